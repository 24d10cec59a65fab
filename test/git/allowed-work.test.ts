// Whatever the shim allows can be committed, merged or rebased, pushed, and passed in CI.

import fc from "fast-check";
import { expect, test } from "vitest";
import { runs } from "../support/arbitraries.ts";
import { teamProject } from "../support/git.ts";
import { inStore, move, sprint, summary, TASK_LIFE, task, words, write } from "../support/records.ts";

const REMOTE = "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main; git tag first";
const TRAILER = "-m 'Store-Guard-Allow: as the docs ask'";
const OPERATOR = { env: { FORGE_ALLOW_FORCE: "1" } };

const anyId = fc.constantFrom("T1", "T1", "T1", "T2");
const anyStatus = fc.constantFrom(...TASK_LIFE, "abandoned", "blocked", "draft");
const anyCall = fc.record({
  kind: fc.constantFrom("advance", "abandon", "summarize", "retitle", "force", "overwrite", "undo", "delete", "renew"),
  id: anyId,
  status: anyStatus,
  phase: fc.constantFrom("plan", "review_plan", "implementation"),
});
const anyBranch = fc.array(fc.array(anyCall, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 2 });
const anyScenario = fc.record({
  start: fc.constantFrom("draft", "implementing", "approved", "committed", "abandoned"),
  onMain: anyBranch,
  onWork: anyBranch,
  isPushedEarly: fc.boolean(),
  joining: fc.constantFrom("merge", "rebase"),
  keptSide: fc.constantFrom("ours", "theirs"),
  usesTrailers: fc.boolean(),
});

const fileOf = (id) => `.forge/store/tasks/${id}.json`;

/** Returns whether the call went through and is one for which the docs ask for the trailer in CI. */
function makeCall(project, { kind, id, status, phase }) {
  const fresh = task({ taskId: id, status });
  const isDone = ({ code }) => code === 0;
  if (kind === "force") return isDone(project.shim(move(id, status, "--force"), OPERATOR));
  if (kind === "overwrite") return isDone(project.shim(write("task", fresh, "--force"), OPERATOR));
  if (kind === "undo") return isDone(project.guard(words("undo --yes")));
  if (kind === "delete") return isDone(project.shim(words(`delete task ${id}`)));
  if (kind === "renew") {
    const wasDeleted = isDone(project.shim(words(`delete task ${id}`)));
    project.shim(write("task", fresh));
    return wasDeleted;
  }
  if (!project.has(fileOf(id))) project.shim(write("task", task({ taskId: id })));
  else if (kind === "abandon") project.shim(move(id, "abandoned"));
  else if (kind === "retitle") project.guard(words(`set task ${id} title=${phase}`));
  else if (kind === "summarize") {
    project.put({ "../summary.json": summary({ objective: status }) });
    project.shim(["set-summary", id, phase, project.at("../summary.json")]);
  } else {
    const next = TASK_LIFE[TASK_LIFE.indexOf(project.record(`tasks/${id}`).status) + 1];
    project.shim(move(id, next ?? "blocked"));
  }
  return false;
}

/** Keeps one side of each marker. A record that one side deleted stays as git left it. */
function settleConflicts(project, keptSide) {
  const markers = /^<{7}.*\n([\s\S]*?)^={7}\n([\s\S]*?)^>{7}.*\n/gm;
  for (const file of ["T1", "T2"].map(fileOf).filter(project.has))
    project.put({ [file]: project.text(file).replace(markers, keptSide === "ours" ? "$1" : "$2") });
}

function play({ start, onMain, onWork, isPushedEarly, joining, keptSide, usesTrailers }, seen) {
  const files = inStore({
    "tasks/T1": task({ status: start, summaries: { plan: summary() } }),
    "tasks/T2": task({ taskId: "T2", title: "Print dates" }),
    "sprints/S1": sprint({ taskIds: ["T1", "T2"] }),
  });
  const project = teamProject(files, { before: REMOTE });
  const mustPass = (line) => {
    const { code, stdout, stderr } = project.sh(line);
    expect(code, `${line}\n${stdout}${stderr}`).toBe(0);
  };
  let lacksTrailer = false;
  const commitCalls = (calls) => {
    const hasOverride = calls.map((call) => makeCall(project, call)).includes(true);
    if (hasOverride) seen.add("override");
    if (hasOverride && !usesTrailers) lacksTrailer = true;
    mustPass(`git add .forge/store; git commit -q --allow-empty -m work ${hasOverride && usesTrailers ? TRAILER : ""}`);
  };

  onMain.forEach(commitCalls);
  mustPass("git push -q origin main; git checkout -qb work first");
  for (const calls of onWork) {
    commitCalls(calls);
    if (isPushedEarly && calls === onWork[0]) mustPass("git push -q origin work");
  }

  let result = project.sh(`git ${joining} main`);
  while (result.code !== 0) {
    expect(result.stdout + result.stderr).toContain("CONFLICT");
    seen.add("conflict");
    settleConflicts(project, keptSide);
    project.sh("git add .forge/store");
    if (joining === "rebase" && usesTrailers) mustPass(`git commit -q --allow-empty -m settled ${TRAILER}`);
    if (joining === "rebase" && !usesTrailers) lacksTrailer = true;
    result = project.sh(`git ${joining} --continue`);
  }
  mustPass("git push -q --force origin work; store-guard scan --since main");
  if (lacksTrailer) return;
  seen.add("ci");
  mustPass("git clone -q -b work ../remote ../ci; cd ../ci; store-guard scan --since origin/main");
  mustPass(`cd ../ci; store-guard scan --since origin/main~${onMain.length}`);
}

test("whatever the shim allows passes every check, with the trailer only where the docs ask for it", () => {
  const seen = new Set();
  fc.assert(
    fc.property(anyScenario, (scenario) => play(scenario, seen)),
    { ...runs(5), endOnFailure: true },
  );
  expect([...seen].sort()).toEqual(["ci", "conflict", "override"]);
}, 3_600_000);
