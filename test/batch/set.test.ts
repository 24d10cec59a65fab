import { describe, expect, test } from "vitest";
import { recordText } from "../../src/forge/entities.ts";
import { asText, batch } from "../support/batch.ts";
import { entriesOf, undo } from "../support/history.ts";
import { makeProject, REAL_FORGE } from "../support/project.ts";
import { bug, emit, event, inStore, move, sprint, summary, task, words, write } from "../support/records.ts";

const set = (project, line, ...more) => project.guard(["set", ...words(line), ...more]);
const TASKS = inStore({
  "tasks/T1": { description: "Long", ...task({ summaries: { plan: summary() } }) },
  "tasks/T2": task({ taskId: "T2", status: "committed" }),
  "tasks/T3": task({ taskId: "T3", status: "planned", dependencies: ["T1", "T2"] }),
  "sprints/S1": sprint({ taskIds: ["T1", "T2", "T3"] }),
  "sprints/S2": sprint({ sprintId: "S2", taskIds: [] }),
});

test("changes the named fields in the schema's types, keeps the rest in order, and is one entry", () => {
  const project = makeProject(TASKS);
  expect(
    set(
      project,
      "task T1 title=007 planIterations=2 dependencies=T2,T4 feature_id=null summaries.plan.verdict=revision --unset description",
    ),
  ).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(
      / {4}task T1 {2}title: "Parse dates" → 007\n(.*\n)*Matched 1 task; changed 1\.\nThis is entry 1\..*undo 1\n$/,
    ),
    stderr: "",
  });
  const fields = {
    summaries: { plan: summary({ verdict: "revision" }) },
    planIterations: 2,
    dependencies: ["T2", "T4"],
    feature_id: null,
  };
  expect(project.text(".forge/store/tasks/T1.json")).toBe(recordText(task({ title: "007", ...fields })));
  expect(entriesOf(project)).toMatchObject([{ door: "set" }]);
});

test.each([
  ["task T1 estimate=L", { "tasks/T1": { estimate: "L" } }],
  ["task T3 dependencies-=T1 dependencies+=T2", { "tasks/T3": { dependencies: ["T2"] } }],
  [
    "task T1 T3 sprintId=S2",
    { "tasks/T3": { sprintId: "S2" }, "sprints/S1": { taskIds: ["T2"] }, "sprints/S2": { taskIds: ["T1", "T3"] } },
  ],
  [
    "task --where sprintId=S1 --where status!=committed,abandoned status=abandoned",
    { "tasks/T1": { status: "abandoned" }, "tasks/T2": { status: "committed" }, "tasks/T3": { status: "abandoned" } },
  ],
  ["task --where dependencies=T2 title=Late", { "tasks/T1": { title: "Parse dates" }, "tasks/T3": { title: "Late" } }],
  ["bug B1 title=Old status=escalated", { "bugs/B1": { title: "Old", status: "escalated" } }],
])("%s lands, and one undo takes it back", (line, expected) => {
  const project = makeProject(TASKS);
  const before = project.snapshot();
  expect([set(project, line, "--dry-run").code, project.snapshot()]).toEqual([0, before]);
  expect(set(project, line)).toMatchObject({ code: 0, stderr: "" });
  for (const [name, fields] of Object.entries(expected)) expect(project.record(name)).toMatchObject(fields);
  expect([undo(project).code, project.snapshot()]).toEqual([0, before]);
});

test.each([
  ["task estimate=L", 1, "by id or with --where"],
  ["task T1", 1, "say what to set"],
  ["task T1 T9 estimate=L", 1, "task T9 does not exist"],
  ["task T1 estimate = L", 1, "no space around the sign"],
  ["task T1 taskId=T9", 1, "cannot change taskId"],
  ["task T1 title+=x", 1, "is for a list"],
  ["task T1 title.x=1", 1, "neither inside an object"],
  ["task --where stauts=draft estimate=L", 1, 'Did you mean "status"'],
  ["task --where status!=comitted status=abandoned", 1, 'Did you mean "committed"'],
  ["task --where sprintId!=s1 status=abandoned", 1, 'Did you mean "S1"'],
  ["task --where summaries.pln.verdict!=approved status=abandoned", 1, "no task has the field"],
  ["task --where sprintId=S9 estimate=L", 0, "no task matches"],
  ["task T1 estimate=huge", 2, "rule: schema"],
  ["task T1 --unset summaries", 2, "rule: summaries"],
  ["task T1 T3 status=plan-approved", 2, "fix: store-guard set task T1 status=planned\n"],
])("%s exits %i, says why, and changes nothing", (line, code, says) => {
  const project = makeProject(TASKS);
  const before = project.snapshot();
  expect(set(project, line)).toMatchObject({ code, stderr: expect.stringContaining(says) });
  expect(project.snapshot()).toEqual(before);
});

test("counts what matched and what changed", () => {
  const { stdout } = set(makeProject(TASKS), "task --where status=draft,planned status=planned --json");
  expect(JSON.parse(stdout)).toMatchObject({
    outcome: "applied",
    matched: 2,
    changed: 1,
    changes: [{ file: "tasks/T1.json" }],
  });
});

test("twenty additions to one list at once all land", async () => {
  const project = makeProject();
  const ids = Array.from({ length: 20 }, (_, n) => `N${n}`);
  await Promise.all(ids.map((id) => project.start(words(`store-guard set sprint S1 taskIds+=${id}`)).done));
  expect(project.record("sprints/S1").taskIds.sort()).toEqual(["T1", ...ids].sort());
});

describe("in a batch", () => {
  test("set sees what earlier lines did, with the time that the tool gave them", () => {
    const project = makeProject({ "s.json": summary() });
    const calls = [
      words("set-summary T1 plan s.json"),
      write("task", task({ taskId: "T2" })),
      words("store-guard set task --where status=draft estimate=S"),
    ];
    expect(batch(project, calls).stdout).toContain("Applied 3 calls, with 4 changes to the store.\n");
    expect([project.record("tasks/T1").estimate, project.record("tasks/T2").estimate]).toEqual(["S", "S"]);
    expect(Date.now() - Date.parse(project.record("tasks/T1").summaries.plan.written_at)).toBeLessThan(600_000);
    expect(batch(project, [words("set task estimate=M")])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("line 1: name the tasks"),
    });
  });

  test("a dry run shows each field, and counts no call that changes nothing", () => {
    const calls = [
      write("task", task({ title: "New", estimate: "S" })),
      move("T1", "draft"),
      write("bug", bug()),
      words("purge-events S1"),
    ];
    expect(batch(makeProject(), calls, ["--dry-run"]).stdout).toBe(
      'line 1: replace task T1\n    title: "Parse dates" → New\n    estimate: (none) → S\nDry run: 4 calls would make 1 change. Nothing was changed.\n',
    );
  });

  test.each([
    [move("T9", "planned"), "."],
    [words("read task T9"), "."],
    [words("updat task"), "."],
    [words("list bogus"), "."],
    [move("T1", "committed", "--force"), "."],
    [["emit", "S9", JSON.stringify(event({ sprintId: "S9" }))], "."],
    [emit(event()), "sub"],
    [words("record-usage S1 E1 --estimated-cost-usd 1"), "."],
    [words("set-summary T1 plan gone.json"), "."],
    ...(REAL_FORGE ? [[words("set-summary T1 plan long.json"), "."]] : []),
  ])("a dry run of %j in %s exits 1 as the real run does, and check warns", (argv, cwd) => {
    const project = makeProject({ "long.json": summary({ files_changed: ["x".repeat(301)] }) });
    const codes = [["--dry-run"], []].map(
      (flags) => project.guard(["batch", "-", ...flags], { input: asText([argv]), cwd }).code,
    );
    expect(codes).toEqual([1, 1]);
    expect(project.guard(["check", ...argv], { cwd })).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/^warning: .*refuse/),
    });
  });

  test("--create-only imports payload objects, and writes over nothing", () => {
    const project = makeProject();
    const importing = (...ids) =>
      project.guard(words("batch --create-only -"), {
        input: ids.map((taskId) => JSON.stringify(["write", "task", task({ taskId })])).join("\n"),
      });
    expect(importing("T1", "T2", "T2").stderr).toMatch(
      /line 1: task T1 is stored already.*line 3: task T2 is given twice/s,
    );
    expect([importing("T2", "T3").code, project.record("tasks/T3")]).toEqual([0, task({ taskId: "T3" })]);
  });
});

test("an event is named by its id, or with its folder where several sprints have that id", () => {
  const project = makeProject(
    inStore({
      "events/S1/E1": event(),
      "events/bugs/E1": event({ sprintId: "bugs" }),
      "events/S1/E2": event({ eventId: "E2" }),
    }),
  );
  expect(set(project, "event E1 iteration=2")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("such as S1/E1"),
  });
  expect(set(project, "event bugs/E1 E2 iteration=2").code).toBe(0);
  expect(["S1/E1", "bugs/E1", "S1/E2"].map((name) => project.record(`events/${name}`).iteration)).toEqual([
    undefined,
    2,
    2,
  ]);
  expect(set(project, "event E2 iteration=many").code).toBe(2);
});

test("an id of the wrong type does not block a change to another field", () => {
  const project = makeProject(inStore({ "tasks/T1": task({ taskId: [] }) }));
  expect(project.guard(words("set task T1 estimate=M")).code).toBe(0);
  expect(project.record("tasks/T1")).toEqual(task({ taskId: [], estimate: "M" }));
});

test("a text that becomes a number is shown with its quotes", () => {
  const project = makeProject(inStore({ "tasks/T1": task({ planIterations: "2" }) }));
  expect(set(project, "task T1 planIterations=2").stdout).toContain('planIterations: "2" → 2');
});

test("one fault of two is mended, and a third is refused", () => {
  const project = makeProject(inStore({ "tasks/T1": task({ path: undefined, estimate: "huge" }) }));
  expect([set(project, "task T1 estimate=M").code, set(project, "task T1 owner=me").code]).toEqual([0, 2]);
  expect(project.record("tasks/T1")).toEqual(task({ path: undefined, estimate: "M" }));
});

test("a tool that exits 0 having written elsewhere is no success", () => {
  const project = makeProject();
  project.tamper('require("fs").writeFileSync(".forge/store/tasks/undefined.json", "{}"); process.exit(0);');
  const before = project.snapshot();
  expect(set(project, "task T1 title=New")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("left tasks/T1.json as it was"),
  });
  expect(project.snapshot()).toEqual(before);
  expect([set(project, "feature F1 title=New").code, project.record("features/F1").title]).toEqual([0, "New"]);
});
