// The rules on where a record is stored.
//
// - `record-id`: it would go to the wrong file, or outside the store. Forge builds a file's path from the record's id, and
//   for an event from its sprint too, without checking either.
// - `stray-store`: it would go to a store that is not the project's.

import path from "node:path";
import { isSameValue, stringsAt } from "../../base/json.ts";
import { hasControls, quote } from "../../base/text.ts";
import {
  EVENTS_FOLDER,
  eventFolder,
  eventOfSidecar,
  idOfFile,
  needsNoSprint,
  placeOf,
  recordFile,
  staysInFolder,
  storeFile,
} from "../../forge/entities.ts";
import { CONFIG_FILE, followsConfig } from "../../forge/project.ts";
import type { StoreView } from "../../store/view.ts";
import {
  type Change,
  type Finding,
  holdsAnotherId,
  idIn,
  type Name,
  ownRemedy,
  type Remedy,
  subjectOf,
  UNKNOWN,
} from "../change.ts";
import type { ProjectView } from "../project-view.ts";

/** Why an id cannot be the name of a file in its folder. */
function whyUnsafe(id: unknown): string {
  if (typeof id !== "string" || id === "") return "it must be given as text";
  if (id.includes("/")) return "it holds a /";
  if (id.includes("\0")) return "it holds a NUL";
  return "it names a folder";
}

/** Why an id is almost surely a mistake, although it is a valid file name. */
function whyOdd(id: string): string | undefined {
  if (hasControls(id)) return "it holds a control character";
  if (id.includes("\\")) return "it holds a \\";
  if (id !== id.trim()) return "it starts or ends with a space";
  return id.toLowerCase().endsWith(".json") ? "it ends in .json, which store-cli adds" : undefined;
}

/** The ids that a slip in a script produces, each with its cause. */
const SLIPS: readonly [pattern: RegExp, cause: string][] = [
  [/\$[\w{(]|^%\w+%$/, "it holds a variable that was not expanded"],
  [/^(<.*>|\{.*\})$/, "it is a placeholder"],
  [/^(undefined|null|NaN|None|\[object Object\])$/, "it is what a script prints for a missing value"],
  [/^-/, "it starts with a hyphen, as a flag does"],
];

function causeOfSlip(id: string): string | undefined {
  // The second pattern loads Unicode's tables, which an ASCII id does not need.
  const hasInvisible = /[^ -~]/.test(id) && /\p{Default_Ignorable_Code_Point}|[^\S ]/u.test(id);
  return hasInvisible ? "it holds an invisible character" : SLIPS.find(([pattern]) => pattern.test(id))?.[1];
}

/**
 * Whether a record or folder may have this odd name already. Calls on it are then allowed, so that it can be deleted.
 */
function mayExist(name: Name, change: Change, { store }: ProjectView): boolean {
  if (change.action === "inspect") return false;
  if (store.isUnknown || change.id?.value === UNKNOWN || change.folder?.value === UNKNOWN) return true;
  if (name === change.folder) return store.list(eventFolder(String(name.value))).names.size > 0;
  return change.before.state === "found" || change.before.state === "unreadable";
}

function badName(name: Name, change: Change, view: ProjectView): Finding[] {
  const { label, value } = name;
  if (value === UNKNOWN) return [];
  // The rule `schema` reports a required field that is missing or empty.
  const isLeftToSchema =
    view.levels.schema === "block" &&
    (value === undefined || value === "") &&
    stringsAt(view.schema(change.kind)?.json, ["required"]).includes(label);
  if (isLeftToSchema) return [];
  const opening = `${label} ${value === undefined ? "" : `${quote(value)} `}is not one plain file name`;
  const example = [{ path: [label], value: UNKNOWN }];
  if (!staysInFolder(value)) return [{ reason: `${opening}: ${whyUnsafe(value)}.`, code: "bad-name", example }];
  const isIdOfWrittenEvent = name === change.id && change.kind === "event" && change.action === "replace";
  if (isIdOfWrittenEvent && eventOfSidecar(`${value}.json`)) {
    return [
      {
        reason: `${label} ${quote(value)} is the name of a usage sidecar, which the event would be taken for.`,
        example,
      },
    ];
  }
  const oddness = whyOdd(value);
  // A stored record with such an id works in Forge, so only a new one is a fault.
  const isStored = change.action === "inspect" || change.before.state === "found";
  const slip = isStored ? undefined : causeOfSlip(value);
  if (!(oddness ?? slip) || mayExist(name, change, view)) return [];
  if (!oddness) return [{ reason: `${label} ${quote(value)} is a mistake: ${slip}.`, code: "bad-name", example }];
  return [
    {
      reason: `${opening}: ${oddness}.`,
      code: "bad-name",
      fix: [{ path: [label], value: value.trim().replace(/\.json$/i, "") }],
    },
  ];
}

/** Only an `amend` gets a fix, since it must mean the stored record. A `write` may be meant to create a new one. */
function differsByCase(name: Name, twin: string | undefined, action: Change["action"]): Finding[] {
  if (twin === undefined) return [];
  const difference = twin.normalize() === String(name.value).normalize() ? "Unicode form" : "case";
  return [
    {
      reason: `${name.label} ${quote(name.value)} differs from the stored ${quote(twin)} only by ${difference}. On macOS they are one file.`,
      code: "case-twin",
      value: twin,
      hint: "Use the stored spelling for that record, or an id that differs more for a new one.",
      fix: action === "amend" ? [{ path: [name.label], value: twin }] : undefined,
    },
  ];
}

function recordTwin({ action, id, file, before }: Change, store: StoreView): Finding[] {
  if (!id || !file || (action !== "inspect" && before.state !== "missing")) return [];
  const twin = caseTwin(store, path.dirname(file), path.basename(file));
  return differsByCase(id, twin && placeOf(`${path.dirname(file)}/${twin}`)?.id, action);
}

/** An event would start a new folder whose name differs only by case from that of a sprint or of another folder. */
function folderTwin({ action, folder, before }: Change, store: StoreView): Finding[] {
  if (action === "inspect" || !staysInFolder(folder?.value) || before.state === "found") return [];
  const sprint = recordFile("sprint", folder.value);
  if (store.read(sprint).state !== "missing" || store.names(EVENTS_FOLDER).includes(folder.value)) return [];
  const sprintTwin = idOfFile(caseTwin(store, path.dirname(sprint), path.basename(sprint)) ?? "");
  return differsByCase(folder, sprintTwin ?? listedTwin(store, EVENTS_FOLDER, folder.value), action);
}

/**
 * Reports a file whose record has another id than the file's name, and a call that would change a record's id. Forge
 * writes a record back under the id inside it, whichever file it read, so either can overwrite another record.
 */
function idMismatch(change: Change, view: ProjectView): Finding[] {
  const { action, kind, id, folder, file, before, after } = change;
  const record = action === "inspect" ? after : before.record;
  if (!id || !record || !after || change.isFromSet) return [];
  const storedId = idIn(record, change);
  const newId = idIn(after, change);
  const keepsId = isSameValue(newId, storedId);
  if (action === "amend" && !keepsId && newId !== id.value && newId !== UNKNOWN) {
    const reason = `this would change the id of ${subjectOf(change)} to ${quote(newId)}, and write it over any record of that id.`;
    return [{ reason }];
  }
  if (storedId === id.value || storedId === UNKNOWN || change.renamesTo) return [];

  const mismatch = `${file} holds ${id.label} ${quote(storedId)}, not ${quote(id.value)}`;
  if (action === "inspect") {
    // There is no remedy, since either the file's name or the id may be the wrong one, or the file may be a copy.
    return holdsAnotherId(change) ? [{ reason: `${mismatch}.`, code: "wrong-id", value: storedId }] : [];
  }
  if (action === "amend") {
    if (!keepsId) return [];
    const hint = "Put the right id in the file with an editor. store-guard scan lists all such files.";
    return [{ reason: `${mismatch}, so the change would go to another file.`, hint }];
  }
  // If the record in this file also has a file of its own, writing over this copy is a repair. Otherwise it is lost.
  const isOnlyCopy =
    staysInFolder(storedId) && view.store.read(storeFile(kind, storedId, String(folder?.value))).state === "missing";
  return isOnlyCopy && newId !== storedId ? [{ reason: `${mismatch}, and that record would be lost.` }] : [];
}

/** An edit would give the record an id that differs from its file's name. A call cannot, as its id picks the file. */
function editedId(change: Change): Finding[] {
  const { isDirect, id, file, before, after } = change;
  if (!isDirect || !id || !after) return [];
  const newId = idIn(after, change);
  if (!newId || newId === id.value) return [];
  const isStoredAlready = before.record && isSameValue(idIn(before.record, change), newId);
  if (isStoredAlready) return [];
  const reason = `${file} would hold ${id.label} ${quote(newId)}, so Forge would write its later changes to another file.`;
  return [{ reason, fix: [{ path: [id.label], value: id.value }] }];
}

/**
 * Suggests setting a stored event's sprintId to its folder's name, if the folder is a sprint's and the event names a
 * sprint that does not exist. It is never safe, since the event may instead be in the wrong folder.
 */
function sprintIdRemedy(change: Change, named: string, store: StoreView): Remedy | undefined {
  const filed = change.folder?.value;
  const isSprint = (id: unknown): boolean =>
    staysInFolder(id) && store.read(recordFile("sprint", id)).state !== "missing";
  if (change.action !== "inspect" || !isSprint(filed) || isSprint(named) || needsNoSprint(named)) return undefined;
  return ownRemedy(change, [{ path: ["sprintId"], value: filed }]);
}

function misfiledEvent(change: Change, store: StoreView): Finding[] {
  const { action, kind, folder, before, after, isDirect } = change;
  const named = after?.sprintId;
  const filed = folder?.value;
  if (kind !== "event" || action === "amend" || typeof named !== "string" || named === "") return [];
  if (named === filed || filed === UNKNOWN || (isDirect && before.record?.sprintId === named)) return [];
  return [
    {
      reason: `the event names sprint ${quote(named)} but is filed under ${quote(filed)}. The two must be the same.`,
      code: "misfiled",
      value: named,
      remedy: sprintIdRemedy(change, named, store),
    },
  ];
}

export function recordId(change: Change, view: ProjectView): Finding[] {
  const badNames = [change.id, change.folder].flatMap((name) => (name ? badName(name, change, view) : []));
  return [
    ...badNames,
    ...recordTwin(change, view.store),
    ...folderTwin(change, view.store),
    ...idMismatch(change, view),
    ...editedId(change),
    ...misfiledEvent(change, view.store),
  ];
}

/** Enough for every mix of upper, lower and title case in three words. */
const MOST_GUESSES = 27;

/** Spellings that a twin is likely to have. For `ab-1` they are `AB-1`, `ab-1` and `Ab-1`, in both Unicode forms. */
function likelySpellings(stem: string): Set<string> {
  let spellings = [""];
  for (const [piece] of stem.matchAll(/[a-zA-Z]+|[^a-zA-Z]+/g)) {
    const upper = piece.toUpperCase();
    const lower = piece.toLowerCase();
    const cases = [...new Set([upper, lower, upper.slice(0, 1) + lower.slice(1)])];
    const ends = spellings.length * cases.length > MOST_GUESSES ? [piece] : cases;
    spellings = spellings.flatMap((start) => ends.map((end) => start + end));
  }
  return new Set(
    [stem.toUpperCase(), stem.toLowerCase(), ...spellings].flatMap((one) => [
      one.normalize("NFC"),
      one.normalize("NFD"),
    ]),
  );
}

/** Looks for a twin only in the folder's listing. */
function listedTwin(store: StoreView, folder: string, name: string): string | undefined {
  return store
    .list(folder)
    .spellingsOf(name)
    .find((other) => other !== name);
}

/**
 * A twin is a stored file whose name differs only by case or Unicode form, as T1.json does from t1.json. On macOS the two
 * are one file. In a folder that is too large to list, only the likely spellings are tried.
 */
function caseTwin(store: StoreView, folder: string, name: string): string | undefined {
  const listed = listedTwin(store, folder, name);
  if (listed || store.list(folder).isWhole) return listed;
  const guesses = [...likelySpellings(name.slice(0, -".json".length))].map((stem) => `${stem}.json`);
  // A file system that ignores case may itself have answered this name with a twin.
  const { twin = name } = store.read(`${folder}/${name}`);
  return [...guesses, twin].find((guess) => guess !== name && store.read(`${folder}/${guess}`).state === "found");
}

export function strayStore({ action, kind, isDirect }: Change, { project }: ProjectView): Finding[] {
  const { root, cwd, store, configProblem } = project;
  if (isDirect || (action !== "replace" && action !== "log")) return [];
  if (root === undefined) {
    return [
      {
        reason: `there is no Forge project (${CONFIG_FILE}) at or above ${cwd}, so this call writes to a stray store, ${store}.`,
      },
    ];
  }
  if (!configProblem || !followsConfig(kind)) return [];
  return [
    { reason: `${root}/${CONFIG_FILE} ${configProblem}, so this call ignores paths.store and writes to ${store}.` },
  ];
}
