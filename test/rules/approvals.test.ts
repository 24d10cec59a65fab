// Work that is finished without the approvals that Forge's gates ask for.

import { describe, expect, test } from "vitest";
import { unmetApprovals } from "../../src/check/rules/gate.ts";
import { batch } from "../support/batch.ts";
import { git, gitProject } from "../support/git.ts";
import { askHook, FILE_TOOLS, toolPayload } from "../support/hook.ts";
import { makeProject } from "../support/project.ts";
import { bug, inStore, move, summary, task, words, write } from "../support/records.ts";
import { SILENT, verdictOn, viewOf } from "../support/verdicts.ts";

const GATE_BLOCKS = { ".forge/guard/config.json": { rules: { gate: "block" } } };
const OPERATOR = { env: { FORGE_ALLOW_FORCE: "1" } };
const CODE_REVIEWED = { code_review: summary() };
const REVIEWED = { review_plan: summary(), ...CODE_REVIEWED };
const NO_REVIEWS = { phases: [{ command: "implement", role: "implement" }] };
const FIX = words("update-status bug B1 status fixed");
const almostDone = (summaries?) =>
  inStore({
    "tasks/T1": task({ status: "review-approved", summaries }),
    "bugs/B1": bug({ status: "in-progress", summaries }),
  });

test.each([
  ["task", { status: "committed" }, ["review_plan", "code_review"]],
  ["task", { status: "committed", summaries: REVIEWED }, []],
  ["task", { status: "committed", summaries: { ...REVIEWED, approve: summary({ verdict: "revision" }) } }, ["approve"]],
  ["task", { status: "approved", summaries: { ...REVIEWED, approve: summary({ verdict: "revision" }) } }, []],
  ["task", { status: "committed", pipeline: "quick" }, []],
  ["task", { status: "review-approved" }, []],
  ["bug", { status: "fixed" }, ["code_review"]],
  ["bug", { status: "fixed", summaries: CODE_REVIEWED }, []],
  ["sprint", { status: "completed" }, []],
])("a %s with %j lacks %j", (kind, record, phases) => {
  const view = viewOf(makeProject({ ".forge/config.json": { pipelines: { quick: NO_REVIEWS } } }));
  expect(unmetApprovals(kind, record, view)).toEqual(phases);
});

describe.each([[move("T1", "approved")], [FIX], [write("bug", bug({ status: "fixed" }))]])("%j", (call) => {
  test("warns without an approval, and is blocked if the project asks for that", () => {
    expect(verdictOn(call, almostDone())).toMatchObject({ blocks: [], warns: ["gate"] });
    expect(verdictOn(call, { ...almostDone(), ...GATE_BLOCKS }).blocks).toEqual(["gate"]);
  });

  test("is silent where the pipeline has no review", () => {
    const config = { ".forge/config.json": { pipelines: { default: NO_REVIEWS, bug: NO_REVIEWS } } };
    expect(verdictOn(call, { ...almostDone(), ...config })).toMatchObject(SILENT);
  });

  test("is silent when an operator forces it", () =>
    expect(makeProject({ ...almostDone(), ...GATE_BLOCKS }).shim([...call, "--force"], OPERATOR)).toMatchObject({
      code: 0,
      stderr: expect.not.stringContaining("warning:"),
    }));
});

test("an approved record is finished in silence, and an illegal move gets no second finding", () => {
  for (const call of [move("T1", "approved"), FIX])
    expect(verdictOn(call, almostDone(CODE_REVIEWED))).toMatchObject(SILENT);
  expect(verdictOn(move("T1", "committed"))).toMatchObject({ blocks: ["transition"], warns: [] });
});

test.each([
  [{}, 0],
  [GATE_BLOCKS, 2],
])("with %j, set, batch and the hook name the missing approval, and exit %i", (config, code) => {
  const project = makeProject({ ...almostDone(), ...config });
  const approved = JSON.stringify(task({ status: "approved" }));
  const edit = FILE_TOOLS.claude.write(project.at(".forge/store/tasks/T1.json"), approved);
  for (const result of [
    askHook(project, toolPayload("claude", edit, project.root)),
    project.guard(words("set task T1 status=approved")),
    batch(project, [FIX]),
  ])
    expect(result).toMatchObject({ code, stderr: expect.stringContaining("no approving summary of its code_review") });
});

test("a script that stores the approval first is not blocked, even if the hook cannot read the summary", () => {
  const project = makeProject({ ...almostDone(), ...GATE_BLOCKS, "review.json": summary() });
  const finish = "store-cli update-status task T1 status approved";
  for (const file of ["review.json", "later.json", '"$file"'])
    expect(askHook(project, `store-cli set-summary T1 code_review ${file} && ${finish}`).code).toBe(0);
  expect(batch(project, [words("set-summary T1 code_review review.json"), move("T1", "approved")]).code).toBe(0);
});

test("set to block, the commit check and CI refuse it until a trailer consents", () => {
  const project = gitProject({ ...almostDone(), ...GATE_BLOCKS });
  project.put(inStore({ "tasks/T1": task({ status: "approved" }), "bugs/B1": bug({ status: "fixed" }) }));
  git(project, "add .");
  expect(project.guard(words("scan --staged"))).toMatchObject({ code: 2, stdout: expect.stringContaining("2 faults") });
  git(project, "commit -qm done");
  expect(project.guard(words("scan --since HEAD~1")).code).toBe(2);
  git(project, "commit -q --amend --no-edit --trailer Store-Guard-Allow:reviewed");
  expect(project.guard(words("scan --since HEAD~1")).code).toBe(0);
});
