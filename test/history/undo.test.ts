import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { CALL_FILES, call, runs } from "../support/arbitraries.ts";
import { batch } from "../support/batch.ts";
import { git } from "../support/git.ts";
import { HISTORY, undo } from "../support/history.ts";
import { makeProject } from "../support/project.ts";
import { bug, event, inStore, move, summary, task, words, write } from "../support/records.ts";

const T1 = ".forge/store/tasks/T1.json";
const LOG = ".forge/store/events/S1/progress.log";

test.each([
  [move("T1", "abandoned")],
  [write("task", task({ taskId: "broken" }))],
  [words("delete task T1")],
  [words("delete bug B1")],
  [words("purge-events S1")],
  [words("merge-sidecar S1 E1")],
  [words("progress S1 dev forge start")],
  [words("progress S2 dev forge start")],
  [words("progress-clear S1")],
])("takes back %j byte for byte, and its own undo brings it back", (argv) => {
  const project = makeProject({
    "kept.json": JSON.stringify(task()),
    [LOG]: Buffer.from([0xe9, 10]),
    ...inStore({
      "tasks/T1": null,
      "tasks/broken": "{",
      "events/S1/E1": event(),
      "events/S1/_E1_usage": { eventId: "E1", inputTokens: 2 },
    }),
  });
  fs.symlinkSync("../../../kept.json", project.at(T1));
  fs.chmodSync(project.at(".forge/store/bugs/B1.json"), 0o600);
  const before = project.snapshot();
  expect(project.shim(argv).code).toBe(0);
  const filesOnly = () => Object.entries(project.snapshot()).filter(([, content]) => !content.startsWith("40"));
  const after = filesOnly();
  expect(undo(project, "--dry-run").stdout).toMatch(/^Would undo 1 /);
  expect(filesOnly()).toEqual(after);
  expect(undo(project)).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Undid 1 /), stderr: "" });
  expect(project.snapshot()).toEqual(before);
  expect(undo(project)).toMatchObject({ code: 1, stderr: expect.stringContaining("nothing to undo") });
  expect(undo(project, 2).code).toBe(0);
  expect(filesOnly()).toEqual(after);
  expect([undo(project).code, project.snapshot()]).toEqual([0, before]);
});

test("keeps later changes to other fields and later lines of a log", () => {
  const project = makeProject({ "s.json": summary(), [T1]: JSON.stringify(task()) });
  batch(project, ["set-summary T1 plan s.json", "progress S1 dev forge start"].map(words));
  batch(project, [words("set-summary T1 approve s.json"), move("T1", "planned"), words("progress S1 dev forge done")]);
  expect(undo(project, 1).code).toBe(0);
  expect(project.record("tasks/T1")).toEqual(task({ status: "planned", summaries: { approve: expect.anything() } }));
  expect(project.text(LOG)).toMatch(/^[^\n]*done[^\n]*\n$/);
  expect([undo(project).code, project.text(T1)]).toEqual([0, JSON.stringify(task())]);
});

test.each([
  ["entry 2", (project) => project.shim(move("T1", "plan-approved"))],
  ["entry 3", (project) => ["plan-revision-required", "planned"].map((status) => project.shim(move("T1", status)))],
  ["outside", (project) => project.bare(move("T1", "plan-approved"))],
])("names a later change to the same field (%s), and changes nothing", (name, change) => {
  const project = makeProject();
  batch(project, [words("delete bug B1"), move("T1", "planned")]);
  change(project);
  const before = project.snapshot();
  expect(undo(project, 1)).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(`^block: true\nreason: status of task T1 .*${name}`),
  });
  expect(project.snapshot()).toEqual(before);
});

test("steps back through one record, outside changes included, and leaves the rest of a batch", () => {
  const project = makeProject();
  batch(project, [move("T1", "planned"), words("delete bug B1")]);
  project.put({ [T1]: "" });
  expect([undo(project, "task", "T1").code, project.record("tasks/T1").status]).toEqual([0, "planned"]);
  expect([undo(project, "task", "T1").code, project.record("tasks/T1").status]).toEqual([0, "draft"]);
  expect(undo(project, "task", "T1")).toMatchObject({ code: 1, stderr: expect.stringContaining("git restore") });
  project.bare(move("T1", "blocked"));
  expect(JSON.parse(undo(project, "--json").stdout)).toMatchObject({
    outcome: "undone",
    undoes: 1,
    entry: 4,
    changes: [{ file: "bugs/B1.json" }],
  });
  expect([project.record("bugs/B1"), project.record("tasks/T1").status]).toEqual([bug(), "blocked"]);
});

test("writes nothing outside the store, whatever the history says", () => {
  const project = makeProject();
  project.shim(words("delete bug B1"));
  project.put({ [HISTORY]: project.text(HISTORY).replace("bugs/B1.json", "../../planted") });
  expect([undo(project).code, project.has("planted")]).toEqual([1, false]);
});

test("undoing all of a random run of calls, batches and undos restores the store byte for byte", { timeout: 0 }, () => {
  const env = { FORGE_ALLOW_FORCE: "1" };
  const step = fc.oneof(
    { weight: 3, arbitrary: call.map((argv) => (project) => project.shim(argv, { env })) },
    {
      weight: 2,
      arbitrary: fc
        .array(call, { maxLength: 3 })
        .map(
          (calls) => (project) =>
            project.guard(["batch", "-"], { env, input: calls.map((argv) => JSON.stringify(argv)).join("\n") }),
        ),
    },
    fc.constantFrom([], [1], [2], [3], ["task", "T1"]).map((choice) => (project) => undo(project, ...choice)),
  );
  let undone = 0;
  const property = fc.property(fc.array(step, { minLength: 14, maxLength: 14 }), (steps) => {
    const project = makeProject({ ...CALL_FILES, ...inStore({ "events/S1/E1": event() }) });
    const before = project.snapshot();
    for (const take of steps) take(project);
    let result = undo(project);
    for (; result.code === 0; result = undo(project)) undone += 1;
    expect(result.stderr).toContain("nothing to undo");
    expect(project.snapshot()).toEqual(before);
  });
  fc.assert(property, { ...runs(4), endOnFailure: true });
  expect(undone).toBeGreaterThan(4);
});

test("a conflict with an undo names that undo", () => {
  const project = makeProject();
  for (const estimate of ["S", "M"]) project.guard(words(`set task T1 estimate=${estimate}`));
  undo(project);
  undo(project);
  expect(undo(project, 3).stderr).toContain("hint: Nothing was changed. Take that back first: store-guard undo 4\n");
});

test("a record that is emptied before its first entry comes back from git", () => {
  const project = makeProject();
  git(project, "init -q", "add .forge/store");
  project.put({ [T1]: "" });
  expect([undo(project, "task", "T1").code, project.record("tasks/T1")]).toEqual([0, task()]);
});

test("a purged link to a folder comes back", () => {
  const project = makeProject({ "elsewhere/E1.json": event(), ".forge/store/events/.keep": "" });
  fs.symlinkSync(project.at("elsewhere"), project.at(".forge/store/events/S1"));
  project.shim(words("purge-events S1"));
  expect([undo(project).code, project.record("events/S1/E1")]).toEqual([0, event()]);
});

test("changes nothing where its own entry cannot be written, so a change made outside is not lost", () => {
  const project = makeProject();
  project.shim(write("task", task({ title: "x".repeat(5000) })));
  project.shim(write("task", task()));
  project.put({ [T1]: task({ title: "By hand" }) });
  const before = project.snapshot();
  expect(project.run(["bash", "-c", "trap '' XFSZ; ulimit -f 4; store-guard undo task T1"])).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/nothing was changed: cannot write the history .*EFBIG/),
  });
  expect(project.snapshot()).toEqual(before);
  expect(undo(project, "task", "T1").code).toBe(0);
  expect(project.record("tasks/T1")).toEqual(task());
});

test("refuses an entry that has lost a line, and one that is undone already", () => {
  const project = makeProject();
  batch(project, [move("T1", "planned"), words("delete bug B1")]);
  const whole = project.text(HISTORY);
  project.put({ [HISTORY]: whole.replace(/^\{"file":"tasks.*\n/m, "") });
  expect(undo(project, 1)).toMatchObject({ code: 1, stderr: expect.stringContaining("entry 1 is damaged") });
  expect(project.has(".forge/store/bugs/B1.json")).toBe(false);
  project.put({ [HISTORY]: whole });
  expect(undo(project, 1).code).toBe(0);
  project.bare(move("T1", "planned"));
  expect(undo(project, 1)).toMatchObject({ code: 1, stderr: expect.stringContaining("was undone by entry 2") });
  expect(project.record("tasks/T1").status).toBe("planned");
});

test("removes no folder outside the store, whatever the history says", () => {
  const project = makeProject();
  fs.mkdirSync(project.at("empty"));
  project.shim(words("progress S1 dev forge start"));
  project.put({ [HISTORY]: project.text(HISTORY).replace('"folders":[', '"folders":["../../empty",') });
  expect([undo(project).code, project.has("empty"), project.has(".forge/store/events")]).toEqual([0, true, false]);
});

test("a later change that was taken back for this record alone is no conflict", () => {
  const project = makeProject();
  project.shim(move("T1", "planned"));
  batch(project, [move("T1", "plan-approved"), words("delete bug B1")]);
  undo(project, "task", "T1");
  expect([undo(project, 1).code, project.record("tasks/T1")]).toEqual([0, task()]);
});

test("a file that was taken back singly is left alone when the rest of its entry is", () => {
  const project = makeProject();
  batch(project, [move("T1", "planned"), words("delete bug B1")]);
  undo(project, "task", "T1");
  project.shim(move("T1", "planned"));
  expect([undo(project, 1).code, project.record("tasks/T1").status, project.record("bugs/B1")]).toEqual([
    0,
    "planned",
    bug(),
  ]);
});
