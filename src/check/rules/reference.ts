// reference: a link between records is broken. Sprint planning writes tasks before they are listed, and in any order,
// so a link that a later call may yet make good is reported only for stored records, by `scan`.

import type { Patch } from "../../base/json/patch.ts";
import { isListOfText, stringAt, stringsAt, valueAt } from "../../base/json/value.ts";
import { clip, quote, showName } from "../../base/text/escape.ts";
import { didYouMean, nearMiss } from "../../base/text/near-miss.ts";
import { listed } from "../../base/text/phrases.ts";
import { entityFolder, isTracked, recordFile, staysInFolder, type TrackedEntity } from "../../forge/entities.ts";
import { LINKS, type Link, linkedIds, linkedOnlyIn } from "../../forge/links.ts";
import type { StoreView } from "../../store/view.ts";
import { type Change, UNKNOWN } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { ringThrough } from "./dependency-ring.ts";
import { type Finding, holdsAnotherId, ownRemedy, replacedRecord, subjectOf } from "./rule.ts";
import { unlistedTask } from "./unlisted-task.ts";

const MOST_NAMED = 5;
const MOST_READ = 1000;

/** Every record of the entity, or where there are too many those of the same sprint. */
function candidates(store: StoreView, entity: TrackedEntity, sprintId: string | undefined): string[] {
  const { isWhole, names } = store.list(entityFolder(entity));
  if (isWhole && names.size <= MOST_READ) return store.ids(entity);
  if (!staysInFolder(sprintId) || entity === "feature") return [];
  if (entity === "sprint") return [sprintId];
  const sprint = store.read(recordFile("sprint", sprintId)).record;
  return stringsAt(sprint, ["taskIds"]).slice(0, MOST_READ).filter(staysInFolder);
}

function* referrers(change: Change, store: StoreView): Generator<string> {
  const id = change.id?.value;
  const sprintId = stringAt(change.before.record, ["sprintId"]);
  for (const { from: entity, field } of LINKS.filter(({ to }) => to === change.kind)) {
    for (const other of candidates(store, entity, sprintId)) {
      const named = valueAt(store.read(recordFile(entity, other)).record, [field]);
      const isItself = entity === change.kind && other === id;
      if (!isItself && (Array.isArray(named) ? named.includes(id) : named === id)) yield `${entity} ${showName(other)}`;
    }
  }
}

function stillNamed(change: Change, store: StoreView): Finding[] {
  const names: string[] = [];
  for (const name of referrers(change, store)) {
    if (names.push(names.length < MOST_NAMED ? name : "and more") > MOST_NAMED) break;
  }
  return names.length > 0 ? [{ reason: `${subjectOf(change)} is still referred to by ${listed(names)}.` }] : [];
}

function isMissing(entity: TrackedEntity, id: string, store: StoreView): boolean {
  return (
    !staysInFolder(id) ||
    (!store.isListed(recordFile(entity, id)) && store.read(recordFile(entity, id)).state === "missing")
  );
}

/** The ids that the change puts in a field. A task's sprint is checked on every write. */
function linksToCheck({ action, kind, before, after, sets }: Change, { field, to }: Link): string[] {
  const ids = linkedIds(after, field);
  if (action === "inspect") return ids;
  if (kind !== "task" || to === "task" || sets?.every(([set]) => set !== field)) return [];
  return to === "sprint" ? ids : linkedOnlyIn(after, before.record, field);
}

function missingTargets(change: Change, store: StoreView): Finding[] {
  return LINKS.filter(({ from }) => from === change.kind).flatMap((link) => {
    const { field, to } = link;
    const missing = [...new Set(linksToCheck(change, link))].filter((id) => isMissing(to, id, store));
    return missing.map((id): Finding => {
      const meant = to === "task" ? undefined : nearMiss(id, store.ids(to));
      const patch: Patch =
        link.isList && Array.isArray(change.after?.[field])
          ? [{ path: [field], item: "remove", value: id }]
          : [{ path: [field], value: meant ?? UNKNOWN }];
      const where = field === "sprintId" ? "" : ` in ${field}`;
      const reason = `${subjectOf(change)} names ${to} ${quote(id)}${where}, which does not exist.${didYouMean(meant)}`;
      return { reason, code: "missing-target", path: [field], value: id, remedy: ownRemedy(change, patch) };
    });
  });
}

function ring(change: Change, store: StoreView): Finding[] {
  const { action, kind, id, before, after } = change;
  const dependencies = kind === "task" ? linkedIds(after, "dependencies") : [];
  const isAsStored = action !== "inspect" && linkedOnlyIn(after, before.record, "dependencies").length === 0;
  const found =
    isAsStored || dependencies.length === 0
      ? undefined
      : ringThrough(String(id?.value), dependencies, store, action === "inspect");
  if (!found) return [];
  const how = found.length > 2 ? `, through a ring: ${clip(found.map(showName).join(" → "), 200)}` : "";
  return [
    {
      reason: `${subjectOf(change)} depends on itself${how}.`,
      code: "ring",
      value: found,
      remedy: ownRemedy(change, [{ path: ["dependencies"], item: "remove", value: found[1] }]),
    },
  ];
}

function listedTwice(change: Change): Finding[] {
  const seen = new Set<string>();
  const repeated = new Set(linkedIds(change.after, "taskIds").filter((id) => seen.has(id) || !seen.add(id)));
  return [...repeated].map((id) => ({
    reason: `${subjectOf(change)} lists task ${showName(id)} twice.`,
    code: "listed-twice",
    value: id,
    remedy: ownRemedy(change, [{ path: ["taskIds"], item: "once", value: id }], isListOfText(change.after?.taskIds)),
  }));
}

function droppedTasks(change: Change, store: StoreView): Finding[] {
  const dropped = linkedOnlyIn(replacedRecord(change), change.after, "taskIds").filter(staysInFolder);
  const naming = dropped
    .slice(0, MOST_READ)
    .filter((id) => store.read(recordFile("task", id)).record?.sprintId === change.id?.value);
  if (naming.length === 0) return [];
  const reason = `${subjectOf(change)} drops from its taskIds tasks that still name it: ${listed(naming.map(showName), MOST_NAMED)}.`;
  return [{ reason, hint: "To move a task, use: store-guard set task <id> sprintId=<sprint>" }];
}

export function reference(change: Change, { store }: ProjectView): Finding[] {
  const { action, kind, before, after } = change;
  if (action === "remove")
    return before.state === "found" || before.state === "unreadable" ? stillNamed(change, store) : [];
  if (!after || !isTracked(kind)) return [];
  const isStored = action === "inspect";
  const ofSprint = kind === "sprint" ? (isStored ? listedTwice(change) : droppedTasks(change, store)) : [];
  const ofTask = kind === "task" && isStored && !holdsAnotherId(change) ? unlistedTask(change, store) : [];
  return [...missingTargets(change, store), ...ring(change, store), ...ofSprint, ...ofTask];
}
