// Works out, for each writing verb, the Change that the real tool would make. Nothing is written here.

import { type JsonObject, keepEntries, objectAt, stringAt } from "../../base/json/value.ts";
import { showName } from "../../base/text/message.ts";
import { bugDefaults, eventDefaults, SOME_TIME } from "../../forge/defaults.ts";
import {
  defaultSummaryFile,
  type Entity,
  eventFolder,
  hasStatus,
  ID_FIELDS,
  type Kind,
  type Place,
  placeOf,
  staysInFolder,
  storeFile,
} from "../../forge/entities.ts";
import { MISSING, NOT_KNOWN } from "../../store/source.ts";
import { type Change, type Name, type Target, targetAt, UNKNOWN } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { type Call, numberFrom, optionValue, type Param } from "./call.ts";

function argument(call: Call, param: Param, label: string = param): Name {
  return { label, value: call.args[param] };
}

/** The argument that names a folder of events. A shell's completion adds a slash, which the real tool also accepts. */
function folderArgument(call: Call, param: Param): Name {
  return { label: param, value: call.args[param]?.replace(/(?<=[^/])\/$/, "") };
}

function payloadField(record: JsonObject, label: string): Name {
  const value = record[label];
  return { label, value: typeof value === "number" ? String(value) : value };
}

/** Finds the file that an id and a folder name, and reads what is stored there. */
function target(view: ProjectView, kind: Kind, id?: Name, folder?: Name): Target {
  const namesOneFile = [id, folder].every((name) => !name || staysInFolder(name.value));
  const file = namesOneFile ? storeFile(kind, String(id?.value), String(folder?.value)) : undefined;
  return { kind, id, folder, file, before: file && kind !== "progress-entry" ? view.store.read(file) : NOT_KNOWN };
}

function namedRecord(call: Call, view: ProjectView, entity: Entity): Target {
  return target(view, entity, argument(call, "id", ID_FIELDS[entity]));
}

function namedEvent(call: Call, view: ProjectView, kind: Kind): Target {
  return target(view, kind, argument(call, "eventId"), folderArgument(call, "sprintId"));
}

function replace(place: Target, record: JsonObject, defaults: JsonObject = {}): Change {
  return { ...place, action: "replace", after: { ...record, ...defaults }, filled: Object.keys(defaults) };
}

function amend(place: Target, fields: JsonObject): Change {
  const sets = Object.keys(fields).map((field) => [field]);
  return { ...place, action: "amend", after: { ...place.before.record, ...fields }, sets };
}

/** The fields that a call's options set. A number that cannot be read is left out, and the rule `usage` reports it. */
function optionFields(call: Call): JsonObject {
  const fields: JsonObject = {};
  for (const [flag, option] of Object.entries(call.verb.options ?? {})) {
    const text = optionValue(call, flag);
    const value = text === undefined || text === UNKNOWN || option.type === "text" ? text : numberFrom(option, text);
    if (value !== undefined && !Number.isNaN(value)) fields[option.field] = value;
  }
  return fields;
}

export function write(call: Call, view: ProjectView): Change | undefined {
  const entity = call.args.entity as Entity;
  const record = call.payload?.record;
  if (!record) return undefined;
  const { directFile } = call;
  if (directFile) {
    const stored = targetAt(directFile, placeOf(directFile) as Place, view.store.read(directFile));
    return { ...replace(stored, record), isFromSet: true, isDirect: true };
  }
  const folder = entity === "event" ? payloadField(record, "sprintId") : undefined;
  const place = target(view, entity, payloadField(record, ID_FIELDS[entity]), folder);
  return { ...replace(place, record, entity === "bug" ? bugDefaults(record) : {}), isFromSet: call.isFromSet };
}

export function updateStatus(call: Call, view: ProjectView): Change | undefined {
  const { entity, field = UNKNOWN, value } = call.args;
  if (!hasStatus(entity) || field === UNKNOWN) return undefined;
  return amend(namedRecord(call, view, entity), { [field]: value });
}

export function emit(call: Call, view: ProjectView): Change | undefined {
  const record = call.payload?.record;
  // An unknown word could be --sidecar, which has another schema.
  if (!record || call.trailing.some(({ word }) => word === UNKNOWN)) return undefined;
  const kind = call.argv.includes("--sidecar") ? "event-sidecar" : "event";
  const place = target(view, kind, payloadField(record, "eventId"), argument(call, "sprintId"));
  if (kind === "event-sidecar") return replace(place, record);
  // Older versions of Forge neither have the field `provider` in their schema nor fill it in.
  const declared = objectAt(view.schema("event")?.json, ["properties"]);
  const defaults = keepEntries(eventDefaults(record), (field) => field !== "provider" || field in declared);
  return replace(place, record, defaults);
}

/** The file that a summary verb reads: the one named, or else the one in the record's folder. */
export function summaryFileOf({ verb, args: { phase = UNKNOWN, file } }: Call, { before }: Target): string | undefined {
  const recordPath = stringAt(before.record, ["path"]);
  return file ?? (recordPath && defaultSummaryFile(verb.entity ?? "task", phase, recordPath));
}

export function setSummary(call: Call, view: ProjectView): Change {
  const { entity = "task" } = call.verb;
  const { phase = UNKNOWN } = call.args;
  const place = namedRecord(call, view, entity);
  const name = summaryFileOf(call, place);
  const payload = name && !name.includes(UNKNOWN) ? view.input(name) : undefined;
  const summary = { ...(payload?.record ?? { objective: UNKNOWN }), written_at: SOME_TIME };
  const summaries = { ...objectAt(place.before.record, ["summaries"]), [phase]: summary };
  const input = name && payload ? { name: `the file ${showName(name)}`, payload } : undefined;
  return { ...amend(place, { summaries }), sets: phase === UNKNOWN ? [] : [["summaries", phase]], input };
}

export function remove(call: Call, view: ProjectView): Change {
  return { ...namedRecord(call, view, call.args.entity as Entity), action: "remove" };
}

export function recordUsage(call: Call, view: ProjectView): Change {
  return replace(namedEvent(call, view, "event-sidecar"), { eventId: call.args.eventId, ...optionFields(call) });
}

/** If the event's file is not named after its eventId, Forge renames it, unless a file of that name exists. */
function amendEvent(call: Call, view: ProjectView, fields: JsonObject): Change {
  const change = amend(namedEvent(call, view, "event"), fields);
  const storedId = change.before.record?.eventId;
  if (!staysInFolder(storedId) || storedId === change.id?.value) return change;
  const properFile = storeFile("event", storedId, String(change.folder?.value));
  return view.store.read(properFile).state === "missing" ? { ...change, renamesTo: properFile } : change;
}

export function resolveEvent(call: Call, view: ProjectView): Change {
  return amendEvent(call, view, { resolution: { ...optionFields(call), resolvedAt: SOME_TIME } });
}

export function mergeSidecar(call: Call, view: ProjectView): Change {
  const sidecar = namedEvent(call, view, "event-sidecar");
  const known = objectAt(view.schema("event-sidecar")?.json, ["properties"]);
  const usage = keepEntries(sidecar.before.record ?? {}, (field) => field !== "eventId" && Object.hasOwn(known, field));
  return { ...amendEvent(call, view, usage), alsoRemoves: sidecar.file };
}

export function purgeEvents(call: Call, { store }: ProjectView): Change {
  const folder = argument(call, "sprintId");
  const isEmpty = !store.isUnknown && staysInFolder(folder.value) && store.isEmpty(eventFolder(folder.value));
  return { action: "purge", kind: "event", folder, file: undefined, before: isEmpty ? MISSING : NOT_KNOWN };
}

/** A change to a progress log. The log is not read, so that adding a line is no slower when the log is long. */
function progressLog(call: Call, view: ProjectView): Change {
  return { ...target(view, "progress-entry", undefined, folderArgument(call, "id")), action: "log" };
}

export function clearProgress(call: Call, view: ProjectView): Change {
  const log = progressLog(call, view);
  return log.file ? { ...log, before: view.store.read(log.file) } : log;
}

export function logProgress(call: Call, view: ProjectView): Change {
  const { agent, banner, status } = call.args;
  const words = call.trailing.map(({ word }) => word);
  const detail = words.includes(UNKNOWN) ? "" : words.join(" ");
  const after = { timestamp: SOME_TIME, agentName: agent, bannerKey: banner, status, detail };
  return { ...progressLog(call, view), after, filled: ["timestamp"] };
}

export function writeCollationState(call: Call, view: ProjectView): Change | undefined {
  return call.payload?.record && replace(target(view, "collation-state"), call.payload.record);
}
