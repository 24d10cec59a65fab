// The rules on work that is not done, and work that is taken.

import { expect, test } from "vitest";
import { batch } from "../support/batch.ts";
import { entriesOf, inSession, undo } from "../support/history.ts";
import { OK } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { bug, event, inStore, move, sprint, summary, task, words, write } from "../support/records.ts";
import { verdictOn } from "../support/verdicts.ts";

const revision = (phase) => ({ [phase]: summary({ verdict: "revision" }) });

test.each([
  ["task", "plan-approved", "implementing", "review_plan", true],
  ["task", "review-approved", "approved", "code_review", true],
  ["task", "review-approved", "approved", "validation", true],
  ["task", "approved", "committed", "approve", true],
  ["bug", "in-progress", "fixed", "code_review", true],
  ["task", "planned", "plan-approved", "review_plan", false],
  ["task", "implemented", "review-approved", "code_review", false],
  ["task", "review-approved", "approved", "approve", false],
  ["task", "code-revision-required", "implementing", "code_review", false],
  ["task", "approved", "committed", "plan", false],
])("%s %s → %s over a revision in %s warns: %s", (entity, status, next, phase, warns) => {
  const [id, make] = entity === "task" ? ["T1", task] : ["B1", bug];
  const files = inStore({ [`${entity}s/${id}`]: make({ status, summaries: revision(phase) }) });
  expect(verdictOn(["update-status", entity, id, "status", next], files)).toMatchObject({
    blocks: [],
    warns: warns ? ["gate"] : [],
  });
});

test.each([
  ["draft", "completed", ["gate"]],
  ["draft", "partially-completed", []],
  ["committed", "completed", []],
  ["abandoned", "completed", []],
])("a sprint with a %s task that becomes %s", (status, next, warns) =>
  expect(
    verdictOn(words(`update-status sprint S1 status ${next}`), inStore({ "tasks/T1": task({ status }) })).warns,
  ).toEqual(warns),
);

test("a change to a sprint that is completed already gets no warning", () => {
  const done = sprint({ status: "completed" });
  expect(verdictOn(write("sprint", { ...done, title: "New" }), inStore({ "sprints/S1": done })).warns).toEqual([]);
});

test("a whole task with a revision round in each review gets no warning", () => {
  const project = makeProject({ yes: summary(), no: summary({ verdict: "revision" }) });
  const code = "implementing implemented review-approved code_review:yes";
  const life = `planned plan-revision-required review_plan:no planned plan-approved review_plan:yes implementing implemented
    code-revision-required code_review:no ${code} code-revision-required validation:no ${code} validation:yes
    code-revision-required approve:no ${code} validation:yes approved approved approve:yes committed`;
  const calls = life
    .split(/\s+/)
    .map((step) => (step.includes(":") ? ["set-summary", "T1", ...step.split(":")] : move("T1", step)));
  expect(batch(project, calls, [], inSession("one").env)).toMatchObject({ code: 0, stderr: "" });
});

test("of eight agents that take one task at once, all but the first are told", async () => {
  const project = makeProject();
  const results = await Promise.all(
    [..."abcdefgh"].map((session) => project.start(["store-cli", ...move("T1", "planned")], inSession(session)).done),
  );
  const [{ session }] = entriesOf(project);
  const told = {
    ...OK,
    stderr: expect.stringContaining(`another session (claude ${session}, entry 1) has already set task T1 to planned`),
  };
  expect(results).toEqual([..."abcdefgh"].map((one) => (one === session ? OK : told)));
  expect(project.guard(words("set task T1 status=planned"), inSession("late"))).toMatchObject({
    code: 0,
    stderr: told.stderr,
  });
  for (const options of [inSession(session), {}]) expect(project.shim(move("T1", "planned"), options)).toEqual(OK);
});

test("a write that retitles another session's record is told, unless a session is unknown or set is used", () => {
  const project = makeProject();
  const titled = (taskId, title) => write("task", task({ taskId, title }));
  project.shim(titled("T2", "First"), inSession("a"));
  expect(project.shim(titled("T2", "Second"), inSession("b")).stderr).toMatch(
    /created task T2 as "First".*store-guard undo task T2/,
  );
  expect(batch(project, [titled("T1", "x"), titled("T2", "y")], [], inSession("b").env).stderr).toMatch(
    /^warning: line 2: [^\n]*\n$/,
  );
  expect(project.guard(words("set task T2 title=Third"), inSession("b")).stderr).toBe("");
  for (const options of [inSession("a"), {}])
    expect(project.shim(titled("T2", JSON.stringify(options)), options)).toEqual(OK);
});

test.each(["merge-sidecar S1 old", "resolve-event S1 old --status resolved"])(
  "%s renames a misnamed event, unless its name is taken",
  (line) => {
    const files = inStore({
      "events/S1/old": event({ eventId: "E2" }),
      "events/S1/_old_usage": { eventId: "old", inputTokens: 3 },
    });
    const project = makeProject(files);
    const before = project.snapshot();
    expect(batch(project, [words(line), words("resolve-event S1 E2 --status open")])).toMatchObject({
      code: 0,
      stderr: "",
    });
    expect([project.record("events/S1/E2").eventId, project.has(".forge/store/events/S1/old.json")]).toEqual([
      "E2",
      false,
    ]);
    expect([undo(project).code, project.snapshot()]).toEqual([0, before]);
    expect(
      verdictOn(words(line), { ...files, ...inStore({ "events/S1/E2": event({ eventId: "E2" }) }) }).blocks,
    ).toEqual(["record-id"]);
  },
);
