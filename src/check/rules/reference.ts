// The rule `reference`: a link between records is broken.
//
// Forge plans a sprint by writing its tasks in any order, before the sprint lists them. So a link that a later call may
// still complete, such as a dependency on a task that does not exist, is reported only by `scan`.

import { isListOfText, type Patch, stringAt, stringsAt, valueAt } from "../../base/json/value.ts";
import { clip, listed, quote, showName } from "../../base/text/message.ts";
import { didYouMean, nearMiss } from "../../base/text/words.ts";
import { type EntityWithStatus, entityFolder, hasStatus, recordFile, staysInFolder } from "../../forge/entities.ts";
import { LINKS, type Link, linkedIds, linkedOnlyIn } from "../../forge/links.ts";
import type { StoreView } from "../../store/view.ts";
import { type Change, UNKNOWN } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { ringThrough } from "./dependency-ring.ts";
import { type Finding, holdsAnotherId, ownRemedy, replacedRecord, subjectOf } from "./rule.ts";
import { unlistedTask } from "./unlisted-task.ts";

const MOST_NAMED = 5;
const LONGEST_RING_TEXT = 200;
/** A call reads this many records of an entity at most, so that its cost does not grow with the store. */
const MOST_READ = 1000;

/** The ids of the records to search for links: all of the entity's, or in a large store only those of one sprint. */
function candidates(store: StoreView, entity: EntityWithStatus, sprintId: string | undefined): string[] {
  const { isWhole, names } = store.list(entityFolder(entity));
  if (isWhole && names.size <= MOST_READ) return store.ids(entity);
  if (!staysInFolder(sprintId) || entity === "feature") return [];
  if (entity === "sprint") return [sprintId];
  const sprint = store.read(recordFile("sprint", sprintId)).record;
  return stringsAt(sprint, ["taskIds"]).slice(0, MOST_READ).filter(staysInFolder);
}

/** Names each record that links to the change's record. */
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
    if (names.length === MOST_NAMED) {
      names.push("and more");
      break;
    }
    names.push(name);
  }
  return names.length > 0 ? [{ reason: `${subjectOf(change)} is still referred to by ${listed(names)}.` }] : [];
}

function isMissing(entity: EntityWithStatus, id: string, store: StoreView): boolean {
  return (
    !staysInFolder(id) ||
    (!store.isListed(recordFile(entity, id)) && store.read(recordFile(entity, id)).state === "missing")
  );
}

/**
 * The ids in a field that must exist. In a stored record that is all of them. In a change it is a task's sprint, and
 * any new link of a task to a record that is not a task.
 */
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
  if (kind !== "task") return [];
  const isStored = action === "inspect";
  const dependencies = linkedIds(after, "dependencies");
  // A change can close a ring only by adding a dependency.
  const addedDependencies = isStored ? dependencies : linkedOnlyIn(after, before.record, "dependencies");
  if (addedDependencies.length === 0) return [];
  const found = ringThrough(String(id?.value), dependencies, store, { isStored });
  if (!found) return [];
  const how = found.length > 2 ? `, through a ring: ${clip(found.map(showName).join(" → "), LONGEST_RING_TEXT)}` : "";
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
  const repeated = new Set<string>();
  for (const id of linkedIds(change.after, "taskIds")) {
    if (seen.has(id)) repeated.add(id);
    seen.add(id);
  }
  const isSafe = isListOfText(change.after?.taskIds);
  return [...repeated].map((id) => ({
    reason: `${subjectOf(change)} lists task ${showName(id)} twice.`,
    code: "listed-twice",
    value: id,
    remedy: ownRemedy(change, [{ path: ["taskIds"], item: "once", value: id }], { isSafe }),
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
  if (!after || !hasStatus(kind)) return [];
  const isStored = action === "inspect";
  const findings = [...missingTargets(change, store), ...ring(change, store)];
  if (kind === "sprint") return findings.concat(isStored ? listedTwice(change) : droppedTasks(change, store));
  if (kind === "task" && isStored && !holdsAnotherId(change)) return findings.concat(unlistedTask(change, store));
  return findings;
}
