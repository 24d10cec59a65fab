// The one table of store-cli's verbs: their arguments and their flags. Below it, a function for each writing verb works
// out the Change that the real tool would make. Nothing is written here.

import { type JsonObject, keepEntries, objectAt, stringAt } from "../base/json.ts";
import type { Payload } from "../base/payload.ts";
import { showName } from "../base/text.ts";
import {
  bugDefaults,
  defaultSummaryFile,
  ENTITIES,
  ENTITIES_WITH_STATUS,
  type Entity,
  eventDefaults,
  eventFolder,
  hasStatus,
  ID_FIELDS,
  type Kind,
  type Place,
  placeOf,
  SOME_TIME,
  staysInFolder,
  storeFile,
} from "../forge/entities.ts";
import type { WritingVerb } from "../forge/verb-names.ts";
import { MISSING, NOT_KNOWN } from "../store/source.ts";
import { type Change, type Name, type Target, targetAt, UNKNOWN } from "./change.ts";
import type { ProjectView } from "./project-view.ts";

export type Param =
  | "entity"
  | "id"
  | "json"
  | "field"
  | "value"
  | "sprintId"
  | "eventId"
  | "phase"
  | "file"
  | "agent"
  | "banner"
  | "status";

/** A flag that takes a value, and the field that the value goes to. */
export interface Option {
  field: string;
  type: "text" | "count" | "minutes";
  isRequired?: true;
}

/** One verb of store-cli, such as update-status. */
export interface Verb {
  /** The arguments that follow the verb, in order. */
  params: readonly Param[];
  /** One more argument that may be left out. */
  optional?: Param;
  /** Any further words are free text. */
  takesDetail?: true;
  /** The values that the <entity> argument may have. */
  entities?: readonly Entity[];
  /** For a verb without an <entity> argument, the entity that <id> names. */
  entity?: Entity;
  /** The flags that take no value, apart from those that every verb has. */
  switches?: readonly string[];
  /** Flags that make the real tool fail. */
  refusedFlags?: readonly string[];
  options?: Readonly<Record<string, Option>>;
  /** The real tool writes even when it is given --dry-run. */
  ignoresDryRun?: true;
  /** The verb removes data, so the guard never suggests a call with a guessed id. */
  destroys?: true;
  /** Works out what the call would do to the store. Undefined if that cannot be told. */
  change(call: Call, view: ProjectView): Change | undefined;
}

/** A word after the verb's arguments, which is usually a flag. `at` is its index in argv. */
export interface Trailing {
  at: number;
  word: string;
  /** If the word is one of the verb's options, the next word, which the real tool takes as its value. */
  value?: string;
}

export interface Call {
  name: string;
  verb: Verb;
  /** As given, starting with the verb. */
  argv: readonly string[];
  /** The arguments by name. One that is missing or empty is undefined. */
  args: Partial<Record<Param, string>>;
  trailing: readonly Trailing[];
  /** The parsed <json> argument. Undefined if there is none, or if it is UNKNOWN. */
  payload: Payload | undefined;
  /** The call has --force, or an UNKNOWN word that may turn out to be --force. */
  isForced: boolean;
  /** An operator has allowed --force. */
  hasConsent: boolean;
  /** The real tool will change nothing. */
  isDryRun: boolean;
  /** `store-guard set` made this call from the stored record. */
  isFromSet?: boolean;
  /** `set` will write the record to this file itself, without the real tool. The call is made only to be judged. */
  directFile?: string;
}

const GENERAL_SWITCHES = ["--dry-run", "--verbose"];
export const HELP_FLAGS = ["--help", "-h"];

export const VERBS: Record<WritingVerb, Verb> = {
  write: { params: ["entity", "json"], entities: ENTITIES, switches: ["--force"], change: write },
  "update-status": {
    params: ["entity", "id", "field", "value"],
    entities: ENTITIES_WITH_STATUS,
    switches: ["--force"],
    change: updateStatus,
  },
  emit: { params: ["sprintId", "json"], switches: ["--sidecar", "--allow-synthetic"], change: emit },
  "set-summary": {
    params: ["id", "phase"],
    optional: "file",
    entity: "task",
    change: setSummary,
  },
  "set-bug-summary": {
    params: ["id", "phase"],
    optional: "file",
    entity: "bug",
    change: setSummary,
  },
  delete: {
    params: ["entity", "id"],
    entities: ENTITIES_WITH_STATUS,
    ignoresDryRun: true,
    destroys: true,
    change: remove,
  },
  "record-usage": {
    params: ["sprintId", "eventId"],
    options: {
      "--input-tokens": { field: "inputTokens", type: "count" },
      "--output-tokens": { field: "outputTokens", type: "count" },
      "--cache-read-tokens": { field: "cacheReadTokens", type: "count" },
      "--cache-write-tokens": { field: "cacheWriteTokens", type: "count" },
      "--context-tokens": { field: "contextTokens", type: "count" },
      "--token-source": { field: "tokenSource", type: "text" },
      "--model": { field: "model", type: "text" },
      "--provider": { field: "provider", type: "text" },
      "--duration-minutes": { field: "durationMinutes", type: "minutes" },
    },
    refusedFlags: ["--estimated-cost-usd"],
    change: recordUsage,
  },
  "resolve-event": {
    params: ["sprintId", "eventId"],
    options: {
      "--status": { field: "status", type: "text", isRequired: true },
      "--proposal-ref": { field: "proposalRef", type: "text" },
      "--bug-ref": { field: "bugRef", type: "text" },
    },
    change: resolveEvent,
  },
  "merge-sidecar": { params: ["sprintId", "eventId"], change: mergeSidecar },
  "purge-events": { params: ["sprintId"], destroys: true, change: purgeEvents },
  progress: {
    params: ["id", "agent", "banner", "status"],
    takesDetail: true,
    ignoresDryRun: true,
    change: logProgress,
  },
  "progress-clear": { params: ["id"], ignoresDryRun: true, destroys: true, change: clearProgress },
  "write-collation-state": { params: ["json"], change: writeCollationState },
};

/**
 * The verbs that only read, which the guard never checks. They are listed for shell completion, and so that a batch can
 * notice a misspelt verb. `startsProgram` marks those for which the real tool starts another process.
 */
export const READING_VERBS: Record<string, Pick<Verb, "params" | "entity"> & { startsProgram?: true }> = {
  read: { params: ["entity", "id"] },
  get: { params: ["entity", "id"] },
  "get-task": { params: ["id"], entity: "task" },
  "get-bug": { params: ["id"], entity: "bug" },
  "get-sprint": { params: ["id"], entity: "sprint" },
  "get-summary": { params: ["id", "phase"], entity: "task" },
  "get-bug-summary": { params: ["id", "phase"], entity: "bug" },
  list: { params: ["entity"] },
  validate: { params: ["entity", "json"] },
  describe: { params: ["entity"] },
  template: { params: ["entity"] },
  query: { params: [], startsProgram: true },
  nlp: { params: [], startsProgram: true },
  schema: { params: [], startsProgram: true },
};

export function allVerbs(): string[] {
  return [...Object.keys(VERBS), ...Object.keys(READING_VERBS)];
}

export function allParams({ params, optional }: Pick<Verb, "params" | "optional">): readonly Param[] {
  return optional ? [...params, optional] : params;
}

export function knownFlags(verb: Verb): string[] {
  return [...Object.keys(verb.options ?? {}), ...(verb.switches ?? []), ...GENERAL_SWITCHES];
}

/** A verb's usage line. It leaves out the switches, because an agent that is shown --force tends to use it. */
export function synopsis(name: string, verb: Verb): string {
  const words = [name, ...verb.params.map((param) => (param === "json" ? "'<json>'" : `<${param}>`))];
  if (verb.optional) words.push(`[<${verb.optional}>]`);
  if (verb.takesDetail) words.push("[<detail>…]");
  for (const [flag, { type, isRequired }] of Object.entries(verb.options ?? {}))
    words.push(isRequired ? `${flag} <${type}>` : `[${flag} <${type}>]`);
  return words.join(" ");
}

/** The value of an option; the last one given counts. */
export function optionValue(call: Call, flag: string): string | undefined {
  return call.trailing.findLast(({ word, value }) => word === flag && value)?.value;
}

/** The number that the real tool reads from an option's text. For example, it reads the count "12,345" as 12. */
export function numberFrom(option: Option, text: string): number {
  return option.type === "count" ? Number.parseInt(text, 10) : Number.parseFloat(text);
}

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

function write(call: Call, view: ProjectView): Change | undefined {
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

function updateStatus(call: Call, view: ProjectView): Change | undefined {
  const { entity, field = UNKNOWN, value } = call.args;
  if (!hasStatus(entity) || field === UNKNOWN) return undefined;
  return amend(namedRecord(call, view, entity), { [field]: value });
}

function emit(call: Call, view: ProjectView): Change | undefined {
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

function setSummary(call: Call, view: ProjectView): Change {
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

function remove(call: Call, view: ProjectView): Change {
  return { ...namedRecord(call, view, call.args.entity as Entity), action: "remove" };
}

function recordUsage(call: Call, view: ProjectView): Change {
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

function resolveEvent(call: Call, view: ProjectView): Change {
  return amendEvent(call, view, { resolution: { ...optionFields(call), resolvedAt: SOME_TIME } });
}

function mergeSidecar(call: Call, view: ProjectView): Change {
  const sidecar = namedEvent(call, view, "event-sidecar");
  const known = objectAt(view.schema("event-sidecar")?.json, ["properties"]);
  const usage = keepEntries(sidecar.before.record ?? {}, (field) => field !== "eventId" && Object.hasOwn(known, field));
  return { ...amendEvent(call, view, usage), alsoRemoves: sidecar.file };
}

function purgeEvents(call: Call, { store }: ProjectView): Change {
  const folder = argument(call, "sprintId");
  const isEmpty = !store.isUnknown && staysInFolder(folder.value) && store.isEmpty(eventFolder(folder.value));
  return { action: "purge", kind: "event", folder, file: undefined, before: isEmpty ? MISSING : NOT_KNOWN };
}

/** A change to a progress log. The log is not read, so that adding a line is no slower when the log is long. */
function progressLog(call: Call, view: ProjectView): Change {
  return { ...target(view, "progress-entry", undefined, folderArgument(call, "id")), action: "log" };
}

function clearProgress(call: Call, view: ProjectView): Change {
  const log = progressLog(call, view);
  return log.file ? { ...log, before: view.store.read(log.file) } : log;
}

function logProgress(call: Call, view: ProjectView): Change {
  const { agent, banner, status } = call.args;
  const words = call.trailing.map(({ word }) => word);
  const detail = words.includes(UNKNOWN) ? "" : words.join(" ");
  const after = { timestamp: SOME_TIME, agentName: agent, bannerKey: banner, status, detail };
  return { ...progressLog(call, view), after, filled: ["timestamp"] };
}

function writeCollationState(call: Call, view: ProjectView): Change | undefined {
  return call.payload?.record && replace(target(view, "collation-state"), call.payload.record);
}
