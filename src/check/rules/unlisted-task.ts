// Part of the rule `reference`: a stored task names a sprint that does not list it.

import { isListOfText, type JsonObject } from "../../base/json/value.ts";
import { showName } from "../../base/text/message.ts";
import { recordFile, staysInFolder } from "../../forge/entities.ts";
import { linkedIds } from "../../forge/links.ts";
import type { StoreView } from "../../store/view.ts";
import type { Change } from "../change.ts";
import type { Finding, Remedy } from "./rule.ts";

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

export function unlistedTask({ id, after: task = {} }: Change, store: StoreView): Finding[] {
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
