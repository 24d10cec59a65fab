// undo --outside takes back uncommitted edits, and nothing that git or the guard has put into the files.

import { expect, test } from "vitest";
import { git, gitProject } from "../support/git.ts";
import { HISTORY, undo } from "../support/history.ts";
import { askHook } from "../support/hook.ts";
import { recover } from "../support/lost-work.ts";
import { bug, inStore, move, task, words } from "../support/records.ts";

const T1 = ".forge/store/tasks/T1.json";
const LOG = ".forge/store/events/S1/progress.log";
const SET = "store-guard set task T1";

function afterLine(line, project = gitProject()) {
  const result = project.run(["sh", "-ec", line]);
  expect(result.code, result.stderr).toBe(0);
  return project;
}

/** A commit on the branch `mate` has planned T1, without an entry. */
function withTeammate() {
  const project = gitProject();
  git(project, "switch -c mate");
  project.bare(move("T1", "planned"));
  git(project, "commit -am mate", "switch main");
  return project;
}

function editByHand(project, fields) {
  project.put(inStore({ "tasks/T1": { ...project.record("tasks/T1"), ...fields } }));
}

function expectNothingToUndo(project) {
  const before = project.snapshot();
  expect(undo(project, "--outside")).toMatchObject({ code: 1, stderr: expect.stringContaining("nothing to undo") });
  expect(project.snapshot()).toEqual(before);
}

test.each([
  [
    "a change that followed a switch",
    `${SET} estimate=S; git commit -am x; git switch -c f; ${SET} estimate=L; git switch main`,
  ],
  [
    "a switch with an ignored store",
    `git rm -r --cached .forge/store; echo store > .forge/.gitignore; git commit -m x
     ${SET} estimate=S; git switch -c f; ${SET} estimate=L; git switch main`,
  ],
  ["a reverted deletion", "store-cli delete bug B1; git commit -am x; git revert --no-edit HEAD"],
  ["a deletion by a commit", `${SET} estimate=S; git commit -am x; git rm ${T1}; git commit -m y`],
  ["a kept stash", `${SET} estimate=S; git stash -a`],
  ["a popped stash", `${SET} estimate=S; git stash; ${SET} title=New; git commit -am x; git stash pop`],
  ["an unfinished merge", `${SET} title=New; store-guard undo; git merge --no-ff --no-commit mate`],
  ["a reset that keeps the files", `${SET} title=New; store-guard undo; git merge mate; git reset HEAD~`],
])("after %s, there is nothing to undo", (_, line) => {
  expectNothingToUndo(afterLine(line, withTeammate()));
});

test.each([
  ["git has pruned", (text) => text.replace(/"commit":"\w+"/, `"commit":"${"1".repeat(40)}"`)],
  ["version 1.1 did not note", (text) => text.replace(/,"(commit|branch)":"\w+"/g, "")],
])("a teammate's change stays where %s the entry's commit", (_, rewrite) => {
  const project = afterLine(`${SET} estimate=S; git commit -am x`);
  const older = rewrite(project.text(HISTORY));
  expect(older).not.toBe(project.text(HISTORY));
  project.put({ [HISTORY]: older });
  editByHand(project, { estimate: "L" });
  git(project, "commit -am mate");
  expectNothingToUndo(project);
  editByHand(project, { estimate: "M" });
  expect([undo(project, "--outside").code, project.record("tasks/T1")]).toEqual([0, task({ estimate: "L" })]);
});

test("a log comes back with its committed lines, and keeps a line that was added by hand", () => {
  const project = afterLine("store-cli progress S1 a b done", gitProject({ [LOG]: "committed\n" }));
  const whole = project.text(LOG);
  project.put({ ".forge/store": null });
  expect([recover(project).code, project.text(LOG)]).toEqual([0, whole]);
  project.put({ [LOG]: `${whole}by hand\n` });
  expectNothingToUndo(project);
});

test("an edit goes, and the wiped value under it and a teammate's value come out", () => {
  const line = `${SET} estimate=S; git reset --hard; ${SET} title=New; git commit -am x; git merge -X ours mate`;
  const project = afterLine(line, withTeammate());
  editByHand(project, { estimate: "L", status: "committed" });
  expect(undo(project, "--outside")).toMatchObject({ code: 0, stderr: expect.stringContaining("store-guard recover") });
  recover(project);
  const { status } = JSON.parse(git(project, `show HEAD:${T1}`));
  expect(project.record("tasks/T1")).toEqual(task({ title: "New", estimate: "S", status }));
  expectNothingToUndo(project);
});

test("an edit that a snapshot has recorded goes too, and comes back with the undo's undo", () => {
  const project = afterLine(`${SET} estimate=S`);
  editByHand(project, { title: "By hand" });
  askHook(project, "git stash");
  expect(project.text(HISTORY)).toContain('"door":"snapshot"');
  const { entry } = JSON.parse(undo(project, "--outside", "--json").stdout);
  expect(project.record("tasks/T1")).toEqual(task({ estimate: "S" }));
  expectNothingToUndo(project);
  expect([undo(project, entry).code, project.record("tasks/T1").title]).toEqual([0, "By hand"]);
});

test("broken JSON is restored and a re-created record goes, but conflict markers stay", () => {
  const project = afterLine(`${SET} estimate=S; store-cli delete bug B1`);
  project.put({ [T1]: "<<<<<<< ours\n{}\n=======\n{}\n>>>>>>> theirs\n" });
  expectNothingToUndo(project);
  project.put({ [T1]: "{", ...inStore({ "bugs/B1": bug({ title: "By hand" }) }) });
  expect(undo(project, "--outside").code).toBe(0);
  expect(project.record("tasks/T1")).toEqual(task({ estimate: "S" }));
  expect(project.has(".forge/store/bugs/B1.json")).toBe(false);
});

test("an undo of a record brings back a stashed value, and keeps a teammate's", () => {
  const project = afterLine(`${SET} estimate=S; git stash; git merge mate`, withTeammate());
  expect(undo(project, "task", "T1").code).toBe(0);
  expect(project.record("tasks/T1")).toEqual(task({ estimate: "S", status: "planned" }));
});

test.each([
  ["a field", `${SET} estimate=S; git reset --hard`],
  ["a field, with a later write", `${SET} estimate=S; git reset --hard; ${SET} title=New; store-guard undo`],
  ["a new record", `store-cli write task '${JSON.stringify(task({ taskId: "T2" }))}'; git clean -fd`],
  ["a line of a log", "store-cli progress S1 a b done; git clean -fd"],
])("after a wipe of %s, the hint's command lets the entry be undone", (_, line) => {
  const project = afterLine(line);
  const [, advice] = /wiped, run: (store-guard recover.*)/.exec(undo(project, 1).stderr);
  expect(project.run(words(advice)).stdout).toContain("Brought back");
  expect(undo(project, 1).code).toBe(0);
  expect(git(project, "status --porcelain")).toBe("");
});

test("an undo of a record that has no entry leaves its conflict markers to git", () => {
  const project = gitProject();
  const conflicted = "<<<<<<< ours\n{}\n=======\n{}\n>>>>>>> theirs\n";
  project.put({ [T1]: conflicted });
  expect([undo(project, "task", "T1").code, project.text(T1)]).toEqual([1, conflicted]);
});
