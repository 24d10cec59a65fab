// The rules on work that is not done, and work that is taken.

import { describe, expect, test } from "vitest";
import { judgeFromStarts } from "../../src/commits/commit-diff.ts";
import { batch } from "../support/batch.ts";
import { git, gitProject } from "../support/git.ts";
import { entriesOf, HISTORY, inSession, undo } from "../support/history.ts";
import { OK } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { bug, event, inStore, move, sprint, summary, task, words, write } from "../support/records.ts";
import { verdictOn, viewOf } from "../support/verdicts.ts";

const GATE_BLOCKS = { ".forge/guard/config.json": { rules: { gate: "block" } } };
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
  const files = inStore({
    [`${entity}s/${id}`]: make({ status, summaries: { code_review: summary(), ...revision(phase) } }),
  });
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

describe("work on a task that depends on another", () => {
  const dependent = (status, other) =>
    inStore({
      "tasks/T1": task({ status, dependencies: ["T2", "gone"] }),
      "tasks/T2": task({ taskId: "T2", status: other }),
    });

  test.each([
    ["draft", "planned", "implemented", ["gate"]],
    ["plan-approved", "implementing", "escalated", ["gate"]],
    ["draft", "planned", "approved", []],
    ["draft", "planned", "committed", []],
    ["draft", "planned", "abandoned", []],
    ["draft", "blocked", "draft", []],
    ["planned", "plan-approved", "draft", []],
    ["code-revision-required", "implementing", "draft", []],
  ])("%s → %s while the other is %s", (status, next, other, warns) =>
    expect(verdictOn(move("T1", next), dependent(status, other)).warns).toEqual(warns),
  );

  test("only warns where the rule is set to block, and names what is open", () => {
    const { blocks, text } = verdictOn(move("T1", "planned"), { ...dependent("draft", "planned"), ...GATE_BLOCKS });
    expect(blocks).toEqual([]);
    expect(text).toContain("task T1 depends on work that is not done: T2 is planned.");
  });

  test("is not held up by one that was done in another worktree, even a removed one", () => {
    const project = gitProject(dependent("draft", "review-approved"));
    git(project, "worktree add -q ../other");
    expect(project.shim(move("T1", "planned", "--dry-run")).stderr).toContain("T2 is review-approved");
    project.shim(move("T2", "approved"), { cwd: "../other" });
    expect(project.shim(move("T1", "planned", "--dry-run")).stderr).toBe("");
    git(project, "worktree remove --force ../other");
    expect(project.shim(move("T1", "planned"))).toEqual(OK);
  });
});

describe("between two git versions", () => {
  const reviewed = { review_plan: summary(), code_review: summary() };
  const stepOf = (from, fields, files = {}) => {
    const before = Buffer.from(JSON.stringify(task({ status: from })));
    const after = Buffer.from(JSON.stringify(task(fields)));
    return judgeFromStarts("tasks/T1.json", [before], after, viewOf(makeProject(files)));
  };
  const reasons = (...step) => stepOf(...step).warnings.map(({ reason }) => reason);

  test.each([
    ["draft", "committed", {}, "summary of its review_plan, code_review."],
    ["draft", "implemented", revision("review_plan"), "summary of its review_plan."],
    ["implemented", "approved", { code_review: summary({ verdict: "n/a" }) }, "summary of its code_review."],
    ["draft", "committed", { ...reviewed, ...revision("validation") }, "its validation is revision."],
  ])("%s → %s warns of a review that did not approve", (from, status, summaries, reason) =>
    expect(reasons(from, { status, summaries })).toEqual([expect.stringContaining(reason)]),
  );

  test.each([
    ["draft", "committed", reviewed],
    ["draft", "plan-approved", {}],
    ["draft", "abandoned", {}],
    ["implementing", "review-approved", revision("code_review")],
    ["implemented", "planned", revision("review_plan")],
    ["approved", "committed", {}],
  ])("%s → %s has passed no review without its approval", (from, status, summaries) =>
    expect(reasons(from, { status, summaries })).toEqual([]),
  );

  test("no summary is asked of a Forge that keeps none, or for a review that the pipeline lacks", () => {
    const oldSchema = { ".forge/schemas/task.schema.json": { type: "object", properties: { taskId: {} } } };
    expect(reasons("draft", { status: "committed" }, oldSchema)).toEqual([]);
    expect(reasons("draft", { status: "committed", summaries: { plan: summary() } }, oldSchema)).toHaveLength(1);
    const phases = ["implement", "review-code"].map((role) => ({ command: role, role }));
    const config = { ".forge/config.json": { pipelines: { quick: { phases } } } };
    expect(reasons("draft", { status: "committed", pipeline: "quick" }, config)).toEqual([
      expect.stringContaining("summary of its code_review."),
    ]);
  });

  test("a task that the new commits created is judged from its first status", () => {
    const project = gitProject({ ".forge/guard/config.json": { rules: { reference: "off" } } });
    const commitTask = (taskId, status) => {
      project.put(inStore({ [`tasks/${taskId}`]: task({ taskId, status }) }));
      git(project, "add .", "commit -qm next");
    };
    commitTask("imported", "committed");
    commitTask("T2", "draft");
    commitTask("T2", "committed");
    const { code, stdout } = project.guard(words("scan --since HEAD~3 --json"));
    expect(code).toBe(0);
    expect(JSON.parse(stdout).findings).toMatchObject([
      { level: "warning", rule: "gate", reason: expect.stringContaining("task T2 went draft → committed") },
    ]);
  });

  test("set to block, the rule refuses a commit past a revision until it has consent, but not one without a plan's review", () => {
    expect(stepOf("draft", { status: "committed", summaries: { code_review: summary() } }, GATE_BLOCKS).blocks).toEqual(
      [],
    );
    const project = gitProject(GATE_BLOCKS);
    project.put(inStore({ "tasks/T1": task({ status: "committed", summaries: revision("code_review") }) }));
    git(project, "add .");
    expect(project.guard(words("scan --staged"))).toMatchObject({
      code: 2,
      stdout: expect.stringContaining("FORGE_ALLOW_FORCE=1 git commit"),
    });
    expect(project.guard(words("scan --staged"), { env: { FORGE_ALLOW_FORCE: "1" } }).code).toBe(0);
  });
});

test("a session that takes up a task is told of one that did so in another worktree, while that work goes on", () => {
  const project = gitProject({ ".forge/guard/config.json": { rules: { claim: "block" } } });
  git(project, "worktree add -q ../other");
  const there = { ...inSession("first"), cwd: "../other" };
  const takeUp = (session) => project.shim(move("T1", "planned", "--dry-run"), inSession(session));
  project.shim(move("T1", "planned"), there);
  project.shim(move("T1", "plan-approved"), there);
  expect(takeUp("second")).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/claude first, entry 1.*taken up task T1 in the worktree .*other.*is plan-approved/),
  });
  expect(takeUp("first").stderr).toBe("");
  project.shim(move("T1", "escalated"), there);
  expect(takeUp("second").stderr).toBe("");
});

test("a claim ends when a review sends the work back, or after a day", () => {
  const project = makeProject({ yes: summary(), no: summary({ verdict: "revision" }) });
  const planAgain = () => project.shim(move("T1", "planned"), inSession("second")).stderr;
  batch(project, [move("T1", "planned"), words("set-summary T1 plan yes")], [], inSession("first").env);
  expect(planAgain()).toContain("has already set task T1 to planned");

  const history = project.text(HISTORY);
  project.put({ [HISTORY]: history.replace(/"time":\d+/, `"time":${Date.now() - 25 * 3_600_000}`) });
  expect(planAgain()).toBe("");

  project.put({ [HISTORY]: history });
  project.shim(words("set-summary T1 review_plan no"), inSession("reviewer"));
  expect(planAgain()).toBe("");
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
