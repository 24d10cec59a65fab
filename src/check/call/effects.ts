// What each verb would do to the store.

import { type JsonObject, keepEntries, objectAt, stringAt } from "../../base/json/value.ts";
import { showName } from "../../base/text/escape.ts";
import { bugDefaults, eventDefaults, SOME_TIME } from "../../forge/defaults.ts";
import {
  defaultSummaryFile,
  type Entity,
  eventFolder,
  ID_FIELDS,
  isTracked,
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

/** The folder of a sprint's events. Completing a path leaves a slash after it, which the real tool passes over. */
function folderArgument(call: Call, param: Param): Name {
  return { label: param, value: call.args[param]?.replace(/(?<=[^/])\/$/, "") };
}

function payloadField(record: JsonObject, label: string): Name {
  const value = record[label];
  return { label, value: typeof value === "number" ? String(value) : value };
}

function target(view: ProjectView, kind: Kind, id?: Name, folder?: Name): Target {
  const isPlaced = [id, folder].every((name) => !name || staysInFolder(name.value));
  const file = isPlaced ? storeFile(kind, String(id?.value), String(folder?.value)) : undefined;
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

/** The fields that a call's options give. A number that cannot be read is the usage rule's to report. */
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
  if (directFile)
    return {
      ...replace(targetAt(directFile, placeOf(directFile) as Place, view.store.read(directFile)), record),
      isFromSet: true,
      isDirect: true,
    };
  const folder = entity === "event" ? payloadField(record, "sprintId") : undefined;
  const place = target(view, entity, payloadField(record, ID_FIELDS[entity]), folder);
  return { ...replace(place, record, entity === "bug" ? bugDefaults(record) : {}), isFromSet: call.isFromSet };
}

export function updateStatus(call: Call, view: ProjectView): Change | undefined {
  const { entity, field = UNKNOWN, value } = call.args;
  if (!isTracked(entity) || field === UNKNOWN) return undefined;
  return amend(namedRecord(call, view, entity), { [field]: value });
}

export function emit(call: Call, view: ProjectView): Change | undefined {
  const record = call.payload?.record;
  // An unknown word could be --sidecar, which has another schema.
  if (!record || call.trailing.some(({ word }) => word === UNKNOWN)) return undefined;
  const kind = call.argv.includes("--sidecar") ? "event-sidecar" : "event";
  const place = target(view, kind, payloadField(record, "eventId"), argument(call, "sprintId"));
  if (kind === "event-sidecar") return replace(place, record);
  // An older Forge has no provider, neither in its schema nor among its defaults.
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

function amendEvent(call: Call, view: ProjectView, fields: JsonObject): Change {
  const change = amend(namedEvent(call, view, "event"), fields);
  const held = change.before.record?.eventId;
  const own =
    staysInFolder(held) && held !== change.id?.value
      ? storeFile("event", held, String(change.folder?.value))
      : undefined;
  return own && view.store.read(own).state === "missing" ? { ...change, renamesTo: own } : change;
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

/** The log is not read, so that a line costs the same however long the log is. */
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
