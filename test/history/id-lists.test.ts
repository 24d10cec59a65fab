// Undoing a change to a list of ids, after other changes to that list.

import { expect, test } from "vitest";
import { mergeIds } from "../../src/store/merge.ts";
import { undo } from "../support/history.ts";
import { makeProject } from "../support/project.ts";
import { inStore, sprint, task, words } from "../support/records.ts";

const OTHER_TASKS = inStore(Object.fromEntries(["T2", "T3", "T4"].map((id) => [`tasks/${id}`, task({ taskId: id })])));

function afterSets(record, assignments, taskIds = ["T1"]) {
  const project = makeProject({ ...OTHER_TASKS, ...inStore({ "sprints/S1": sprint({ taskIds }) }) });
  for (const assignment of words(assignments)) expect(project.guard(words(`set ${record} ${assignment}`)).code).toBe(0);
  return project;
}

test.each([
  ["sprint S1", "taskIds+=T2 taskIds-=T2 taskIds+=T2", 3],
  ["task T1", "dependencies+=T2 dependencies-=T2 dependencies+=T2 dependencies+=T3", 3],
  ["sprint S1", "taskIds-=T1 taskIds+=T1 taskIds-=T1", 3],
  ["sprint S1", "taskIds+=T2 taskIds-=T2", 2],
  ["task T1", "dependencies=[] dependencies+=T2", 2],
])("on %s, the first of %s conflicts with entry %i", (record, assignments, later) => {
  const project = afterSets(record, assignments);
  const before = project.snapshot();
  expect(undo(project, 1)).toMatchObject({ code: 2, stderr: expect.stringContaining(`again by entry ${later}:`) });
  expect(project.snapshot()).toEqual(before);
});

test.each([
  ["taskIds=T3,T2,T1 taskIds+=T4", "T1,T2,T3,T4"],
  ["taskIds-=T1 taskIds+=T4", "T1,T2,T3,T4"],
  ["taskIds+=T4 taskIds=T4,T3,T2,T1", "T3,T2,T1"],
])("undoing the first of %s leaves %s, and undoing both leaves the list as it was", (assignments, expected) => {
  const project = afterSets("sprint S1", assignments, ["T1", "T2", "T3"]);
  expect(undo(project, 1).code).toBe(0);
  expect(project.record("sprints/S1").taskIds.join()).toBe(expected);
  expect(undo(project, 2).code).toBe(0);
  expect(project.record("sprints/S1").taskIds).toEqual(["T1", "T2", "T3"]);
});

test("an id that was removed after a new order comes back before the id that followed it then", () => {
  const project = afterSets("sprint S1", "taskIds=T3,T2,T1 taskIds-=T2", ["T1", "T2", "T3"]);
  undo(project, 1);
  expect(project.record("sprints/S1").taskIds).toEqual(["T1", "T3"]);
  undo(project, 2);
  expect(project.record("sprints/S1").taskIds).toEqual(["T2", "T1", "T3"]);
});

test("a field that was set to a value, to another and back again conflicts with the last of those entries", () => {
  const project = afterSets("task T1", "title=A title=B title=A");
  expect(undo(project, 1)).toMatchObject({ code: 2, stderr: expect.stringContaining("again by entry 3:") });
  expect([3, 2, 1].map((entry) => undo(project, entry).code)).toEqual([0, 0, 0]);
  expect(project.record("tasks/T1")).toEqual(task());
});

test.each([
  ["taskIds=T2,T1,T3 taskIds=T3,T2,T1", 2],
  ["taskIds=T2,T1,T3 taskIds-=T2", 2],
  ["taskIds=T3,T2,T1 taskIds-=T2 taskIds+=T2", 3],
])("a new order that was disturbed, as in %s, conflicts with entry %i", (assignments, later) => {
  const project = afterSets("sprint S1", assignments, ["T1", "T2", "T3"]);
  expect(undo(project, 1)).toMatchObject({ code: 2, stderr: expect.stringContaining(`again by entry ${later}:`) });
});

test.each([
  ["a", "ab", "ac", "abc"],
  ["ab", "abc", "xab", "xabc"],
  ["abc", "abcd", "cba", "cbad"],
  ["abc", "bac", "cba", "bac"],
  ["abc", "ac", "cbax", "cax"],
])("from %s, our %s and their %s merge to %s", (base, ours, theirs, merged) => {
  expect(mergeIds([...base], [...ours], [...theirs]).join("")).toBe(merged);
});
