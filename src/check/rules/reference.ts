// The rule `reference`: a link between records is broken.
//
// Forge plans a sprint by writing its tasks in any order, before the sprint lists them. So a link that a later call may
// still complete, such as a dependency on a task that does not exist, is reported only by `scan`.

import { isListOfText, type JsonObject, type Patch, stringAt, stringsAt, valueAt } from "../../base/json.ts";
import { clip, didYouMean, listed, nearMiss, quote, showName } from "../../base/text.ts";
import {
  type EntityWithStatus,
  entityFolder,
  hasStatus,
  LINKS,
  type Link,
  linkedIds,
  linkedOnlyIn,
  recordFile,
  staysInFolder,
} from "../../forge/entities.ts";
import type { StoreView } from "../../store/view.ts";
import {
  type Change,
  type Finding,
  holdsAnotherId,
  ownRemedy,
  type Remedy,
  replacedRecord,
  subjectOf,
  UNKNOWN,
} from "../change.ts";
import type { ProjectView } from "../project-view.ts";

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

/** A call follows this many tasks at most, so that its cost does not grow with the store. */
const MOST_FOLLOWED = 1000;

/** For each view that is being scanned, the tasks from which no ring can be reached. They need no second search. */
const ringFreeOfStores = new WeakMap<StoreView, Set<string>>();

/** A task on the route that the search is following. */
interface Visit {
  id: string;
  /** Its dependencies that have yet to be followed. */
  pending: string[];
  /** None of the dependencies followed so far leads to a ring. */
  isRingFree: boolean;
}

function ringFreeTasks(store: StoreView): Set<string> {
  const tasks = ringFreeOfStores.get(store) ?? new Set<string>();
  ringFreeOfStores.set(store, tasks);
  return tasks;
}

/**
 * Searches depth first for a ring through the task, and returns it as, for example, `["T1", "T2", "T1"]`.
 *
 * `isStored` means that `dependencies` are the stored ones, as in a scan. The search then has no limit, and what it
 * learns is kept for the store's other tasks.
 */
function ringThrough(
  id: string,
  dependencies: readonly string[],
  store: StoreView,
  { isStored }: { isStored: boolean },
): string[] | undefined {
  const ringFree = isStored ? ringFreeTasks(store) : new Set<string>();
  const seen = new Set([id]);
  const route: Visit[] = [{ id, pending: [...dependencies], isRingFree: true }];
  for (let current = route.at(-1); current; current = route.at(-1)) {
    if (!isStored && seen.size > MOST_FOLLOWED) break;
    const next = current.pending.pop();
    if (next === id) return [...route.map((visit) => visit.id), id];
    if (next === undefined) {
      route.pop();
      const dependent = route.at(-1);
      if (current.isRingFree) ringFree.add(current.id);
      else if (dependent) dependent.isRingFree = false;
    } else if (seen.has(next)) {
      // A task that was seen and is not ring-free is on, or leads to, a ring of other tasks.
      current.isRingFree &&= ringFree.has(next);
    } else if (!ringFree.has(next) && staysInFolder(next)) {
      seen.add(next);
      const { record } = store.read(recordFile("task", next));
      route.push({ id: next, pending: linkedIds(record, "dependencies"), isRingFree: true });
    }
  }
  return undefined;
}

interface SprintLists {
  /** For each task's id, a sprint that lists it. */
  sprintOfTask: Map<string, string>;
  /** False where a sprint cannot be read, and so may list any task. */
  isComplete: boolean;
}

/** The ids that each sprint lists. They are cached, because a scan looks them up for each of the sprint's tasks. */
const listedTasks = new WeakMap<JsonObject, Set<string>>();
/** The lists of each view. They are cached, because building them reads every sprint. */
const listsOfStores = new WeakMap<StoreView, SprintLists>();

function sprintLists(store: StoreView): SprintLists {
  const known = listsOfStores.get(store);
  if (known) return known;
  const lists: SprintLists = { sprintOfTask: new Map(), isComplete: true };
  for (const sprintId of store.ids("sprint")) {
    const { record } = store.read(recordFile("sprint", sprintId));
    if (!record) lists.isComplete = false;
    for (const taskId of linkedIds(record, "taskIds")) lists.sprintOfTask.set(taskId, sprintId);
  }
  listsOfStores.set(store, lists);
  return lists;
}

/** Whether the task may have been taken off the list on purpose: it was abandoned, or its sprint ended without it. */
function mayBeLeftOut(task: JsonObject, sprint: JsonObject): boolean {
  const status = String(task.status).toLowerCase();
  const isSprintOpen = ["planning", "active", "blocked"].includes(String(sprint.status).toLowerCase());
  return status === "abandoned" || (!isSprintOpen && status !== "committed");
}

function unlistedTask({ id, after: task = {} }: Change, store: StoreView): Finding[] {
  const taskId = String(id?.value);
  const [sprintId] = linkedIds(task, "sprintId");
  if (!staysInFolder(sprintId)) return [];
  const file = recordFile("sprint", sprintId);
  const sprint = store.read(file).record;
  if (!sprint) return [];
  const listed = listedTasks.get(sprint) ?? new Set(linkedIds(sprint, "taskIds"));
  listedTasks.set(sprint, listed);
  if (listed.has(taskId)) return [];

  const reason = `task ${showName(taskId)} is in sprint ${showName(sprintId)}, whose taskIds do not list it.`;
  const finding: Finding = { reason, code: "unlisted-task", value: sprintId };
  const { sprintOfTask, isComplete } = sprintLists(store);
  const otherSprint = sprintOfTask.get(taskId);
  if (otherSprint !== undefined) return [{ ...finding, reason: `${reason} Sprint ${showName(otherSprint)} lists it.` }];
  if (!Array.isArray(sprint.taskIds ?? [])) return [finding];

  const idsMatchFiles = task.taskId === taskId && task.sprintId === sprintId && sprint.sprintId === sprintId;
  const remedy: Remedy = {
    file,
    patch: [{ path: ["taskIds"], item: "add", value: taskId }],
    isSafe: idsMatchFiles && isComplete && isListOfText(sprint.taskIds ?? []) && !mayBeLeftOut(task, sprint),
  };
  return [{ ...finding, remedy }];
}
