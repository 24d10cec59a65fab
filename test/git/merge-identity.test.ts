// The merge driver never mixes two records, and never drops a change, where git's pairing of files misleads it.

import { expect, test } from "vitest";
import { recordText } from "../../src/forge/entities.ts";
import { holdsTwoRecords, mergeBranches } from "../../src/merge/record-merge.ts";
import { isRenumbered, isReplacement } from "../../src/store/identity.ts";
import { diverged } from "../support/branches.ts";
import { makeProject } from "../support/project.ts";
import { event, inStore, sprint, summary, task } from "../support/records.ts";
import { viewOf } from "../support/verdicts.ts";

const description = "Accept the three date formats that the importer meets, and report any other with its line number.";
const T1 = task({ description });
const commandsIn = (stderr) => stderr.match(/(?<=^ {2})git .*/gm);

test.each([
  ["merge", "tasks/T1", T1, { status: "planned" }, "tasks/T3", { taskId: "T3", title: "Parse times" }],
  ["rebase", "events/S1/E1", event(), { inputTokens: 5 }, "events/S1/E2", { eventId: "E2" }],
])(
  "a %s that takes a new record for %s renamed stops, and the advice keeps both",
  (verb, old, record, change, name, own) => {
    const changed = { ...record, ...change };
    const created = { ...record, ...own };
    const project = diverged(
      inStore({ [old]: changed }),
      inStore({ [old]: null, [name]: created }),
      inStore({ [old]: record }),
    );
    const { code, stderr } = project.sh(`git ${verb} work`);
    expect([code, stderr]).toEqual([1, expect.stringContaining("may be different records")]);
    const [keepNew, showOld] = commandsIn(stderr);
    project.sh(`${keepNew}; ${showOld} > .forge/store/${old}.json`);
    expect([project.record(old), project.record(name)]).toEqual([changed, created]);
  },
);

test("after the advice for one id and two records, the next merge does not mix them, and can be committed", () => {
  const T2 = (title, fields) => task({ taskId: "T2", title, ...fields });
  const project = diverged(inStore({ "tasks/T2": T2("Ours") }), inStore({ "tasks/T2": T2("Theirs") }));
  project.sh(commandsIn(project.sh("git merge work").stderr)[0].replace("<new id>", "T3"));
  project.put(inStore({ "tasks/T3": T2("Theirs", { taskId: "T3" }) }));
  project.sh("git add .forge/store; git commit -qm merged --no-verify; git switch -q work");
  project.put(inStore({ "tasks/T2": T2("Theirs", { status: "planned" }) }));
  const { code, stderr } = project.sh("git commit -qam planned --no-verify; git switch -q main; git merge work");
  expect([code, stderr]).toEqual([1, expect.stringContaining("task T2 may be two different records")]);
  const [keepNew, showChange] = commandsIn(stderr);
  expect(project.sh(showChange).stdout).toContain('+  "status": "planned"');
  expect(project.sh(`${keepNew}; git commit -qam merged`)).toMatchObject({ code: 0 });
  expect(project.record("tasks/T2")).toEqual(T2("Ours"));
});

test("a record that only got a new id takes the other side's change, as it does without the driver", () => {
  const project = diverged(
    inStore({ "tasks/T1": { ...T1, status: "planned" } }),
    inStore({ "tasks/T1": null, "tasks/T3": { ...T1, taskId: "T3" } }),
    inStore({ "tasks/T1": T1 }),
  );
  expect(project.sh("git merge --no-verify work").code).toBe(0);
  expect(project.record("tasks/T3")).toEqual({ ...T1, taskId: "T3", status: "planned" });
});

test("a number too long for JavaScript is not rounded", () => {
  const saved = (fields) => ({
    ".forge/store/tasks/T1.json": recordText(task({ ticket: 1, ...fields })).replace(
      ": 1\n",
      ": 1234567890123456789\n",
    ),
  });
  const project = diverged(saved({ sprintId: "S2" }), saved({ status: "planned" }), saved({}));
  expect(project.sh("git merge --no-verify work").code).toBe(0);
  expect(project.text(".forge/store/tasks/T1.json")).toContain("1234567890123456789");
});

const view = viewOf(makeProject());
const mergeTask = (base, ours, theirs, past = []) =>
  mergeBranches("tasks/T1.json", { kind: "task", id: "T1" }, base, ours, theirs, view, () => past);

test.each([
  [{ title: "Dates" }, undefined],
  [{ title: "Dates", description: `${description} Also weeks.` }, undefined],
  [{ description: "Quite other words." }, undefined],
  [{ title: "Export", description: "Quite other words." }, "replaced"],
  [{ title: "Export", status: "draft" }, "replaced"],
])("a side that sets %j against a new summary gives the conflict %s", (change, code) => {
  const base = { ...T1, status: "planned" };
  expect(mergeTask(base, { ...base, summaries: { plan: summary() } }, { ...base, ...change }).conflict?.code).toBe(
    code,
  );
});

test("where both sides created one record, a removal on one side is not taken for an addition on the other", () => {
  const created = task({ dependencies: ["A"] });
  const reduced = task({ dependencies: [] });
  const planned = { ...created, status: "planned" };
  expect(mergeTask(undefined, created, planned, [{ before: created, after: planned }])).toEqual({
    ours: planned,
    theirs: planned,
  });
  const { conflict } = mergeTask(undefined, reduced, planned, [{ before: created, after: reduced }]);
  expect(conflict).toEqual({ code: "fields", detail: "dependencies" });
});

test.each([
  ["abc", "abcd", "cba", "cbad", "cbad"],
  ["abc", "bacd", "cba", "bacd", "cbad"],
  ["a", "axy", "ayx", "axy", "ayx"],
])("from the order %s, our %s and their %s give %s and %s", (base, ours, theirs, ourResult, theirResult) => {
  const sides = [base, ours, theirs].map((ids) => sprint({ taskIds: [...ids] }));
  const merge = mergeBranches("sprints/S1.json", { kind: "sprint", id: "S1" }, ...sides, view);
  expect([merge.ours.taskIds.join(""), merge.theirs.taskIds.join("")]).toEqual([ourResult, theirResult]);
  expect(merge.conflict?.code).toBe(ourResult === theirResult ? undefined : "fields");
});

test("two new records with one id and one title are not mixed if they describe different work", () => {
  const other = task({ description: "Quite other words." });
  expect(holdsTwoRecords(mergeTask(undefined, T1, other))).toBe(true);
});

test("a record with a new id counts as renumbered only if a description shows that it is the same one", () => {
  expect(isRenumbered("task", T1, { ...T1, taskId: "T3" })).toBe(true);
  expect(isRenumbered("task", task(), task({ taskId: "T3" }))).toBe(false);
});

test.each([
  [{ title: "Dates" }, false],
  [{ path: "elsewhere", description: "Quite other words." }, false],
  [{ title: "Export", path: "elsewhere" }, true],
  [{ title: "Export", createdAt: "2026-01-01T00:00:00Z" }, true],
])("whether a write of %j replaces a task: %s", (change, expected) => {
  expect(isReplacement("task", T1, { ...T1, ...change })).toBe(expected);
});
