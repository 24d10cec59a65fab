// A recovery brings wiped work back, and keeps what commits and other branches have added since.

import { describe, expect, test } from "vitest";
import { git, gitProject, teamProject } from "../support/git.ts";
import { HISTORY, undo } from "../support/history.ts";
import { recover, recoverJson } from "../support/lost-work.ts";
import { move, task, words, write } from "../support/records.ts";

test("recover brings back an uncommitted return to a committed version", () => {
  const project = gitProject();
  project.bare(write("task", task({ title: "Second" })));
  git(project, "commit -am second");
  project.shim(write("task", task()));
  git(project, "reset --hard");
  expect([recover(project).code, project.record("tasks/T1")]).toEqual([0, task()]);
});

test("recover brings back a change that was built on an uncommitted edit", () => {
  const project = gitProject();
  project.bare(write("task", task({ title: "By hand" })));
  project.shim(move("T1", "planned"));
  git(project, "reset --hard");
  expect(recover(project)).toMatchObject({ code: 0, stderr: "" });
  expect(project.record("tasks/T1")).toEqual(task({ title: "By hand", status: "planned" }));
});

describe("with a teammate's commit on the same record", () => {
  const BOTH = task({ status: "planned", estimate: "S" });

  function afterLine(line) {
    const project = teamProject();
    git(project, "switch -c mate");
    project.bare(move("T1", "planned"));
    git(project, "commit -am mate", "switch main");
    expect(project.sh(`store-guard set task T1 estimate=S; ${line}`).code).toBe(0);
    return project;
  }

  test.each([
    "git commit -am x; git rebase mate; rm -r .forge/store",
    "git stash; git merge mate; git stash pop; git reset --hard",
    "git reset --hard; git merge mate",
    "git pack-refs --all; store-guard set task T1 estimate=L; git commit -am x; store-guard set task T1 estimate=S; git rebase --autostash mate; git reset --hard",
  ])("after %s, recover gives both changes", (line) => {
    const project = afterLine(line);
    expect([recover(project).code, project.record("tasks/T1")]).toEqual([0, BOTH]);
  });

  test("undo of the record after a reset to that commit gives both changes", () => {
    const project = afterLine("git reset --hard mate");
    expect([undo(project, "task", "T1").code, project.record("tasks/T1")]).toEqual([0, BOTH]);
  });

  test("a committed change that was reverted stays reverted", () => {
    const project = afterLine("git commit -am x; git revert HEAD");
    expect([undo(project, "--outside").code, project.record("tasks/T1")]).toEqual([1, task()]);
  });

  test("a rebase leaves nothing to undo, and a record broken after it comes back with both changes", () => {
    const project = afterLine("git commit -am x; git rebase mate");
    expect([undo(project, "--outside").code, project.record("tasks/T1")]).toEqual([1, BOTH]);
    project.put({ ".forge/store/tasks/T1.json": "{" });
    expect([undo(project, "task", "T1").code, project.record("tasks/T1")]).toEqual([0, BOTH]);
  });
});

test.each([
  ["a branch", "status"],
  ["a packed branch", "pack-refs --all"],
  ["a detached HEAD", "switch --detach"],
])("an entry made on %s notes HEAD's commit", (_, command) => {
  const project = gitProject();
  git(project, "branch main-too", command);
  project.shim(move("T1", "planned"));
  expect(JSON.parse(project.text(HISTORY).trim().split("\n").at(-1)).commit).toBe(
    git(project, "rev-parse HEAD").trim(),
  );
});

test("a removed worktree's changes are merged into this branch's own", () => {
  const project = gitProject();
  git(project, "worktree add -b work tree");
  project.guard(words("set task T1 title=Theirs estimate=L"), { cwd: "tree" });
  project.guard(words("set task T1 estimate=S"));
  git(project, "worktree remove --force tree");
  expect(recoverJson(project).kept).toMatchObject([{ fields: [{ field: "estimate", kept: "S", lost: "L" }] }]);
  expect(project.record("tasks/T1")).toEqual(task({ title: "Theirs", estimate: "S" }));
});

test("a wiped change that had followed a switch of branches comes back", () => {
  const project = gitProject();
  project.shim(move("T1", "planned"));
  git(project, "switch -c work");
  project.shim(words("delete bug B1"));
  git(project, "reset --hard");
  expect([recover(project).code, project.record("tasks/T1").status]).toEqual([0, "planned"]);
  expect(project.has(".forge/store/bugs/B1.json")).toBe(false);
});

test("where a later entry left the file without the change, the hint is not to undo the record", () => {
  const project = gitProject();
  project.shim(move("T1", "planned"));
  git(project, "stash");
  project.guard(words("set task T1 estimate=S"));
  expect(undo(project, 1).stderr).toMatch(
    /does not hold.*\nhint: .*stash pop.* as entry 2 left it\..*store-guard recover task T1\n/,
  );
});

test("a conflict with a hand edit does not blame a later entry that set another field, and its advice ends", () => {
  const project = gitProject();
  const file = ".forge/store/tasks/T1.json";
  project.shim(move("T1", "planned"));
  project.put({ [file]: project.text(file).replace("planned", "plan-approved") });
  project.guard(["set", "task", "T1", "estimate=M"]);
  // The advice takes back the later entry, and then the hand edit.
  for (const _ of ["entry", "hand edit"]) {
    const { stderr } = project.guard(["undo", "1"]);
    expect(stderr).toContain("status of task T1 was changed again, outside the guard");
    expect(stderr).toContain("Take that back first: store-guard undo task T1");
    expect(project.guard(["undo", "task", "T1"]).code).toBe(0);
  }
  expect(project.guard(["undo", "1"]).code).toBe(0);
  expect(JSON.parse(project.text(file)).status).toBe("draft");
});
