// record-id: a record would land in the wrong file, or outside the store.
import path from "node:path";
import { stringsAt } from "../../base/json/value.ts";
import { hasControls, quote } from "../../base/text/escape.ts";
import {
  eventFolder,
  eventOfSidecar,
  idOfFile,
  isTracked,
  recordFile,
  staysInFolder,
  storeFile,
} from "../../forge/entities.ts";
import { type Call, type Change, type Name, UNKNOWN, withArgument, withPayload } from "../call/call.ts";
import type { ProjectView } from "../project-view.ts";
import { caseTwin } from "./case-twin.ts";
import { type Finding, idIn, subjectOf } from "./rule.ts";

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

function renamed(call: Call, name: Name, id: string): string[] | undefined {
  if (call.verb.destroys) return undefined;
  if (name.at !== undefined) return withArgument(call, name.at, id);
  return withPayload(call, { ...call.payload?.record, [name.label]: id });
}

/** A record that already has an odd name must stay within reach, if only to be deleted. */
function mayExist(name: Name, change: Change, { store }: ProjectView): boolean {
  if (change.action === "inspect") return false;
  if (store.isForgotten || change.id?.value === UNKNOWN || change.folder?.value === UNKNOWN) return true;
  if (name === change.folder) return store.list(eventFolder(String(name.value))).names.size > 0;
  return change.before.state === "found" || change.before.state === "unreadable";
}

function badName(name: Name, change: Change, view: ProjectView): Finding[] {
  const { label, value } = name;
  const isReported = view.levels.schema === "block" && (value === undefined || value === "");
  if (value === UNKNOWN || (isReported && stringsAt(view.schema(change.kind)?.json, ["required"]).includes(label)))
    return [];
  const opening = `${label} ${value === undefined ? "" : `${quote(value)} `}is not one plain file name`;
  if (!staysInFolder(value)) return [{ reason: `${opening}: ${whyUnsafe(value)}.` }];
  if (name === change.id && change.kind === "event" && change.action === "replace" && eventOfSidecar(`${value}.json`)) {
    return [{ reason: `${label} ${quote(value)} is the name of a usage sidecar, which the event would be taken for.` }];
  }
  const oddness = whyOdd(value);
  if (!oddness || mayExist(name, change, view)) return [];
  return [
    { reason: `${opening}: ${oddness}.`, fix: (call) => renamed(call, name, value.trim().replace(/\.json$/i, "")) },
  ];
}

function differsByCase(name: Name | undefined, file: string | undefined, view: ProjectView): Finding[] {
  const twin = name && file && caseTwin(view.store, path.dirname(file), path.basename(file));
  if (!twin) return [];
  const stored = quote(idOfFile(twin));
  return [
    {
      reason: `${name.label} ${quote(name.value)} differs from the stored ${stored} only by case. On macOS they are one file.`,
    },
  ];
}

function caseClashes(change: Change, view: ProjectView): Finding[] {
  const { action, id, folder, file, before } = change;
  if (action === "inspect") return differsByCase(id, file, view);
  if (action !== "replace" || before.state !== "missing") return [];
  const sprint = folder && recordFile("sprint", String(folder.value));
  const isNewSprint = sprint !== undefined && view.store.read(sprint).state === "missing";
  return [...differsByCase(id, file, view), ...(isNewSprint ? differsByCase(folder, sprint, view) : [])];
}

/** Forge writes a record back under the id inside it, whichever file it came from. */
function wrongOwner(change: Change, view: ProjectView): Finding[] {
  const { action, kind, id, folder, file, before, after } = change;
  const record = action === "inspect" ? after : before.record;
  if (!id || !record || !after) return [];
  const [held, next] = [idIn(record, change), idIn(after, change)];
  if (action === "amend" && next !== held && next !== id.value && next !== UNKNOWN) {
    return [
      {
        reason: `this would change the id of ${subjectOf(change)} to ${quote(next)}, and write it over any record of that id.`,
      },
    ];
  }
  if (held === id.value || held === UNKNOWN) return [];
  const holds = `${file} holds ${id.label} ${quote(held)}, not ${quote(id.value)}`;
  if (action === "inspect") return typeof held === "string" && held !== "" ? [{ reason: `${holds}.` }] : [];
  if (action === "amend") {
    const hint = "Write the record again with the right id, or delete the copy.";
    return next === held && next !== UNKNOWN
      ? [{ reason: `${holds}, so the change would go to another file.`, hint }]
      : [];
  }
  // Writing over a mere copy is its repair. Writing over the only one loses a record.
  const isOnlyCopy =
    staysInFolder(held) && view.store.read(storeFile(kind, held, String(folder?.value))).state === "missing";
  const isSameFile =
    typeof held === "string" && held.toLowerCase() === String(id.value).toLowerCase() && isTracked(kind);
  return isOnlyCopy || isSameFile ? [{ reason: `${holds}, and that record would be lost.` }] : [];
}

function misfiledEvent({ action, kind, folder, after }: Change): Finding[] {
  const [named, filed] = [after?.sprintId, folder?.value];
  if (kind !== "event" || action === "amend" || typeof named !== "string" || named === "") return [];
  if (named === filed || filed === UNKNOWN) return [];
  return [
    { reason: `the event names sprint ${quote(named)} but is filed under ${quote(filed)}. The two must be the same.` },
  ];
}

export function recordId(change: Change, view: ProjectView): Finding[] {
  const badNames = [change.id, change.folder].flatMap((name) => (name ? badName(name, change, view) : []));
  return [...badNames, ...caseClashes(change, view), ...wrongOwner(change, view), ...misfiledEvent(change)];
}
