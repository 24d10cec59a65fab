// record-id: a record would land in the wrong file, or outside the store.
import path from "node:path";
import { isSameValue, stringsAt } from "../../base/json/value.ts";
import { hasControls, quote } from "../../base/text/escape.ts";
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
import type { StoreView } from "../../store/view.ts";
import { type Change, type Name, UNKNOWN } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { caseTwin, listedTwin } from "./case-twin.ts";
import { type Finding, holdsAnotherId, idIn, ownRemedy, type Remedy, subjectOf } from "./rule.ts";

function whyUnsafe(id: unknown): string {
  if (typeof id !== "string" || id === "") return "it must be given as text";
  return id.includes("/") ? "it holds a /" : id.includes("\0") ? "it holds a NUL" : "it names a folder";
}

/** Why an id is surely a slip, although it does name a file. */
function whyOdd(id: string): string | undefined {
  if (hasControls(id)) return "it holds a control character";
  if (id.includes("\\")) return "it holds a \\";
  if (id !== id.trim()) return "it starts or ends with a space";
  return id.toLowerCase().endsWith(".json") ? "it ends in .json, which store-cli adds" : undefined;
}

/** A record that already has an odd name must stay within reach, if only to be deleted. */
function mayExist(name: Name, change: Change, { store }: ProjectView): boolean {
  if (change.action === "inspect") return false;
  if (store.isUnknown || change.id?.value === UNKNOWN || change.folder?.value === UNKNOWN) return true;
  if (name === change.folder) return store.list(eventFolder(String(name.value))).names.size > 0;
  return change.before.state === "found" || change.before.state === "unreadable";
}

function badName(name: Name, change: Change, view: ProjectView): Finding[] {
  const { label, value } = name;
  const isReported = view.levels.schema === "block" && (value === undefined || value === "");
  if (value === UNKNOWN || (isReported && stringsAt(view.schema(change.kind)?.json, ["required"]).includes(label)))
    return [];
  const opening = `${label} ${value === undefined ? "" : `${quote(value)} `}is not one plain file name`;
  const example = [{ path: [label], value: UNKNOWN }];
  if (!staysInFolder(value)) return [{ reason: `${opening}: ${whyUnsafe(value)}.`, code: "bad-name", example }];
  if (name === change.id && change.kind === "event" && change.action === "replace" && eventOfSidecar(`${value}.json`)) {
    return [
      {
        reason: `${label} ${quote(value)} is the name of a usage sidecar, which the event would be taken for.`,
        example,
      },
    ];
  }
  const oddness = whyOdd(value);
  if (!oddness || mayExist(name, change, view)) return [];
  return [
    {
      reason: `${opening}: ${oddness}.`,
      code: "bad-name",
      fix: [{ path: [label], value: value.trim().replace(/\.json$/i, "") }],
    },
  ];
}

/** `isSameRecord`: the caller surely means the stored one. A write may as well mean a new record. */
function differsByCase(name: Name, twin: string | undefined, isSameRecord: boolean): Finding[] {
  if (twin === undefined) return [];
  const difference = twin.normalize() === String(name.value).normalize() ? "Unicode form" : "case";
  return [
    {
      reason: `${name.label} ${quote(name.value)} differs from the stored ${quote(twin)} only by ${difference}. On macOS they are one file.`,
      code: "case-twin",
      value: twin,
      hint: "Use the stored spelling for that record, or an id that differs more for a new one.",
      fix: isSameRecord ? [{ path: [name.label], value: twin }] : undefined,
    },
  ];
}

function recordTwin({ action, id, file, before }: Change, store: StoreView): Finding[] {
  if (!id || !file || (action !== "inspect" && before.state !== "missing")) return [];
  const twin = caseTwin(store, path.dirname(file), path.basename(file));
  return differsByCase(id, twin && placeOf(`${path.dirname(file)}/${twin}`)?.id, action === "amend");
}

function folderTwin({ action, folder, before }: Change, store: StoreView): Finding[] {
  if (action === "inspect" || !staysInFolder(folder?.value) || before.state === "found") return [];
  const sprint = recordFile("sprint", folder.value);
  if (store.read(sprint).state !== "missing" || store.names(EVENTS_FOLDER).includes(folder.value)) return [];
  const sprintTwin = idOfFile(caseTwin(store, path.dirname(sprint), path.basename(sprint)) ?? "");
  return differsByCase(folder, sprintTwin ?? listedTwin(store, EVENTS_FOLDER, folder.value), action === "amend");
}

/** Forge writes a record back under the id inside it, whichever file it came from. */
function wrongOwner(change: Change, view: ProjectView): Finding[] {
  const { action, kind, id, folder, file, before, after } = change;
  const record = action === "inspect" ? after : before.record;
  if (!id || !record || !after || change.isFromSet) return [];
  const held = idIn(record, change);
  const next = idIn(after, change);
  if (action === "amend" && !isSameValue(next, held) && next !== id.value && next !== UNKNOWN) {
    return [
      {
        reason: `this would change the id of ${subjectOf(change)} to ${quote(next)}, and write it over any record of that id.`,
      },
    ];
  }
  if (held === id.value || held === UNKNOWN || change.renamesTo) return [];
  const holds = `${file} holds ${id.label} ${quote(held)}, not ${quote(id.value)}`;
  // There is no remedy, since either the file's name or the id may be the wrong one, or the file may be a mere copy.
  if (action === "inspect")
    return holdsAnotherId(change) ? [{ reason: `${holds}.`, code: "wrong-id", value: held }] : [];
  if (action === "amend") {
    const hint = "Put the right id in the file with an editor. store-guard scan lists all such files.";
    return isSameValue(next, held) && next !== UNKNOWN
      ? [{ reason: `${holds}, so the change would go to another file.`, hint }]
      : [];
  }
  // Writing over a mere copy is its repair. Writing over the only one loses a record.
  const isOnlyCopy =
    staysInFolder(held) && view.store.read(storeFile(kind, held, String(folder?.value))).state === "missing";
  return isOnlyCopy && next !== held ? [{ reason: `${holds}, and that record would be lost.` }] : [];
}

/** A call files a record under the id inside it. An edit can make the two differ. */
function editedId(change: Change): Finding[] {
  const { isDirect, id, file, before, after } = change;
  const held = after && idIn(after, change);
  if (
    !isDirect ||
    !id ||
    !held ||
    held === id.value ||
    (before.record && isSameValue(idIn(before.record, change), held))
  )
    return [];
  const reason = `${file} would hold ${id.label} ${quote(held)}, so Forge would write its later changes to another file.`;
  return [{ reason, fix: [{ path: [id.label], value: id.value }] }];
}

/**
 * The event may have been moved on purpose, as into an archive, or be in the wrong folder. So its sprintId is offered
 * for change only where the folder is a sprint's and the event names no other that exists, and is never changed unasked.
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
    ...wrongOwner(change, view),
    ...editedId(change),
    ...misfiledEvent(change, view.store),
  ];
}
