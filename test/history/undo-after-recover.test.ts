// Undoing entries once a recovery has followed them.

import { expect, test } from "vitest";
import { git, gitProject } from "../support/git.ts";
import { inSession, undo } from "../support/history.ts";
import { recover, set } from "../support/lost-work.ts";
import { task } from "../support/records.ts";

function loseInWorktree(project, line) {
  git(project, "worktree add -q ../w HEAD");
  set(project, line, { cwd: "../w" });
  git(project, "worktree remove --force ../w");
}

test("of the entries that a recovery brought back, the later one is in the way of the earlier", () => {
  const project = gitProject();
  set(project, "task T1 estimate=S");
  set(project, "task T1 estimate=L");
  git(project, "reset -q --hard");
  recover(project);
  expect(undo(project, 1)).toMatchObject({ code: 2, stderr: expect.stringContaining("first: store-guard undo 2") });
  expect([2, 1].map((entry) => undo(project, entry).code)).toEqual([0, 0]);
  expect(recover(project).stdout).toBe("Nothing is lost.\n");
  expect(project.record("tasks/T1")).toEqual(task());
});

test("a conflict with another worktree's value names the recovery, and not a later write to another field", () => {
  const project = gitProject();
  set(project, "task T1 estimate=S");
  git(project, "commit -qam work");
  loseInWorktree(project, "task T1 estimate=L");
  recover(project);
  set(project, "task T1 title=New");
  expect(undo(project, 1)).toMatchObject({ code: 2, stderr: expect.stringContaining("first: store-guard undo 2") });
  expect([2, 1].map((entry) => undo(project, entry).code)).toEqual([0, 0]);
  expect(project.record("tasks/T1")).toEqual(task({ title: "New" }));
});

test("an undo of a session that recovered takes back its own work for good, and keeps the work of others", () => {
  const project = gitProject();
  set(project, "task T1 title=New", inSession("other"));
  set(project, "task T1 estimate=S", inSession("mine"));
  git(project, "reset -q --hard");
  project.guard(["recover"], inSession("mine"));
  expect(undo(project, "--session", "mine")).toMatchObject({ code: 0, stderr: "" });
  expect(project.record("tasks/T1")).toEqual(task({ title: "New" }));
  expect(recover(project).stdout).toBe("Nothing is lost.\n");
});

test("an undo of a session takes back what it recovered from another worktree", () => {
  const project = gitProject();
  loseInWorktree(project, "task T1 estimate=L");
  expect(project.guard(["recover"], inSession("mine")).stdout).toContain("Brought back");
  expect(undo(project, "--session", "mine").code).toBe(0);
  expect(project.record("tasks/T1")).toEqual(task());
});
