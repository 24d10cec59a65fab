// A block on a record that has lost work names recover, in place of advice that would have the work done again.

import fs from "node:fs";
import { expect, test } from "vitest";
import { git, gitProject } from "../support/git.ts";
import { askHook, FILE_TOOLS, statusLine, toolPayload } from "../support/hook.ts";
import { call, recover, STORE, set, storeOf, withGitThatFirst } from "../support/lost-work.ts";
import { ROOT, SHIMS, SYSTEM_PATH } from "../support/processes.ts";
import { TOOL } from "../support/project.ts";
import { manyTasks, move, summary, words } from "../support/records.ts";

const TOO_FAR = move("T1", "implementing");
const HINT = /^hint: This record has lost work\. .* Run: (.*store-guard) recover task T1$/m;

function wipedProject() {
  const project = gitProject({ "plan.json": summary() });
  call(project, move("T1", "planned"));
  call(project, move("T1", "plan-approved"));
  call(project, words("set-summary T1 plan plan.json"));
  const before = storeOf(project);
  git(project, "reset -q --hard");
  return { project, before };
}

test("every door names recover and gives no fix, and the call lands after it", () => {
  const { project, before } = wipedProject();
  const edit = FILE_TOOLS.claude.edit(
    project.at(`${STORE}/tasks/T1.json`),
    statusLine("draft"),
    statusLine("implementing"),
  );
  const blocks = {
    shim: project.shim(TOO_FAR),
    preload: project.run([process.execPath, "--require", `${ROOT}/dist/preload.cjs`, TOOL, ...TOO_FAR]),
    check: project.guard(["check", "--", ...TOO_FAR]),
    set: project.guard(words("set task T1 status=implementing")),
    batch: project.guard(["batch", "-"], { input: TOO_FAR.join(" ") }),
    "dry batch": project.guard(words("batch - --dry-run"), { input: TOO_FAR.join(" ") }),
    "hook on a call": askHook(project, `store-cli ${TOO_FAR.join(" ")}`),
    "hook on an edit": askHook(project, toolPayload("claude", edit, project.root)),
  };
  for (const [door, { code, stdout, stderr }] of Object.entries(blocks)) {
    const message = stdout ? JSON.parse(stdout).hookSpecificOutput.permissionDecisionReason : stderr;
    if (!stdout) expect(code, door).toBe(2);
    expect(message, door).toMatch(/^block: true\nreason: /);
    expect(message, door).toMatch(HINT);
    expect(message, door).not.toMatch(/^(fix|route|example):/m);
  }
  const inJson = { fix: null, reasons: [{ rule: "transition", hint: expect.stringContaining("recover task T1") }] };
  expect(JSON.parse(project.guard(["check", "--json", "--", ...TOO_FAR]).stdout)).toMatchObject(inJson);
  const batch = project.guard(words("batch - --json"), { input: TOO_FAR.join(" ") });
  expect(JSON.parse(batch.stdout).blocked).toMatchObject([inJson]);

  const bothAtOnce = `store-guard recover task T1 && store-cli ${TOO_FAR.join(" ")}`;
  expect(askHook(project, bothAtOnce)).toMatchObject({ code: 0, stdout: "" });
  expect(recover(project, "task", "T1").code).toBe(0);
  expect(storeOf(project)).toEqual(before);
  call(project, TOO_FAR);
});

test("a block does not send an agent to a status that it has since begun to redo", () => {
  const { project } = wipedProject();
  call(project, move("T1", "planned"));
  expect(project.shim(TOO_FAR).stderr).toMatch(/^fix: .* plan-approved$/m);
});

test("the fix is given where the work was stashed or its loss dismissed", () => {
  const { project } = wipedProject();
  recover(project, "task", "T1", "--dismiss");
  expect(project.shim(TOO_FAR).stderr).toMatch(/^fix: .* planned$/m);
  set(project, "task T1 estimate=M");
  git(project, "stash -q");
  expect(project.shim(TOO_FAR).stderr).toMatch(/^fix: .* planned$/m);
});

test("where store-guard is not on PATH, the hint gives its path", () => {
  const { project } = wipedProject();
  const { stderr } = project.run([`${SHIMS}/store-cli`, ...TOO_FAR], { env: { PATH: SYSTEM_PATH } });
  expect(HINT.exec(stderr)?.[1]).toBe(`${SHIMS}/store-guard`);
});

test("git is not started for a record without a gap, and no more often for many records than for one", () => {
  const project = gitProject(manyTasks(30));
  const counting = withGitThatFirst(`ls -A ${STORE}/.guard | grep lock >> locks; echo >> starts`);
  const blockedBatch = (count) => {
    project.put({ starts: "" });
    const input = Array.from({ length: count }, (_, n) => move(`N${n}`, "committed").join(" ")).join("\n");
    const { stderr } = project.guard(["batch", "-"], { ...counting, input });
    const savedReport = /run: cat (.*)/.exec(stderr)?.[1];
    const wholeReport = savedReport ? fs.readFileSync(savedReport, "utf8") : stderr;
    return { hints: wholeReport.split("has lost work").length - 1, starts: project.text("starts").length };
  };
  set(project, `task ${Array.from({ length: 30 }, (_, n) => `N${n}`).join(" ")} estimate=M`);
  expect(blockedBatch(30)).toEqual({ hints: 0, starts: 0 });
  git(project, "reset -q --hard");
  const one = blockedBatch(1);
  expect(one.starts).toBeGreaterThan(0);
  expect(blockedBatch(30)).toEqual({ hints: 30, starts: one.starts });
  expect(project.shim(move("N0", "committed"), counting).code).toBe(2);
  expect(project.text("locks")).toBe("");
});

test.each([
  ["fails", "exit 128"],
  ["hangs", "exec sleep 60"],
])("the call is still blocked where git %s", (_, script) => {
  const { project } = wipedProject();
  const { code, stderr } = project.shim(TOO_FAR, withGitThatFirst(script));
  expect(code).toBe(2);
  expect(stderr).toMatch(/^fix: .*\nrule: transition\nwarning: cannot tell whether work was lost/m);
});

test("the hook's search runs no filter or diff program of the project", () => {
  const { project } = wipedProject();
  project.put({ ".gitattributes": "*.json filter=mark diff=mark\n" });
  for (const key of ["filter.mark.clean", "filter.mark.smudge", "diff.mark.textconv", "core.fsmonitor"])
    project.run(["git", "config", key, "touch ran; cat"]);
  const { stdout, stderr } = askHook(project, `store-cli ${TOO_FAR.join(" ")}`);
  expect(stdout + stderr).toContain("recover task T1");
  expect(project.has("ran")).toBe(false);
});
