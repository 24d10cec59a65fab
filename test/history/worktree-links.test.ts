// What the links in git's folder keep of a linked worktree: its reflog, and a history that a copy does not disturb.

import fs from "node:fs";
import { expect, test } from "vitest";
import { worktreeHistories } from "../../src/history/git-links.ts";
import { readEntries } from "../../src/history/read.ts";
import { git, gitProject } from "../support/git.ts";

function withWorktree() {
  const project = gitProject();
  git(project, "worktree add -q -b work tree");
  const run = (script) => {
    const { code, stderr } = project.run(["sh", "-ec", script]);
    expect(code, stderr).toBe(0);
  };
  const histories = (top = ".") =>
    worktreeHistories({ store: project.at(`${top}/.forge/store`), base: project.at(top) });
  run("cd tree; store-guard set task T1 title=First");
  return { project, run, histories };
}

test("a removed worktree's reflog has its last commit, even if git rewrote the reflog before the last write", () => {
  const { run, histories } = withWorktree();
  run("cd tree; git reflog expire --all; store-guard set task T1 title=Second; git commit -qam last");
  expect(histories()[1].reflog).toMatch(/logs\/HEAD$/);
  run("git worktree remove --force tree");
  expect(fs.readFileSync(histories()[1].reflog, "utf8")).toContain("commit: last");
});

test("a worktree and its copy each keep their own history, through a wipe and the removal of either", () => {
  const { project, run, histories } = withWorktree();
  run("cp -a tree copy");
  for (const round of [1, 2])
    for (const top of ["copy", "tree"]) run(`cd ${top}; store-guard set task T1 title=${top}${round}`);
  run("rm -r tree/.forge/store copy/.forge/store");
  const seenFrom = (top) =>
    Object.fromEntries(
      histories(top)
        .filter(({ worktree }) => worktree !== project.at("."))
        .map((history) => [
          `${history.worktree.split("/").at(-1)}${history.removedAt ? " removed" : ""}`,
          [...readEntries({ ...history, warn: () => {} })].map(({ command }) => command.split("=").at(-1)).join(),
        ]),
    );
  const [tree, copy] = ["tree2,tree1,First", "copy2,copy1,First"];
  for (const top of [".", "tree", "copy"]) expect(seenFrom(top)).toEqual({ tree, copy });
  run("rm -r tree");
  for (const top of [".", "copy"]) expect(seenFrom(top)).toEqual({ "tree removed": tree, copy });
});

test("git stash --all can be popped after writes and blocks, and the history and the log stay whole", () => {
  const { project, run, histories } = withWorktree();
  const work = (title) => `store-guard set bug B1 title=${title}; store-cli update-status task T1 status ${title} || :`;
  run(`cd tree; ${work("one")}; git commit -qam one; git stash --all; ${work("two")}; ${work("three")}; git stash pop`);
  const titles = () =>
    [...readEntries({ ...histories("tree")[0], warn: () => {} })].map(({ command }) => command.split("=")[1]);
  expect(titles()).toEqual(["three", "two", "one", "First"]);
  run(`cd tree; ${work("four")}`);
  expect(titles()).toEqual(["four", "three", "two", "one", "First"]);
  expect(histories()).toHaveLength(2);
  expect(project.text("tree/.forge/logs/hooks.log").match(/(?<="value":")\w+/g)).toEqual([
    "one",
    "two",
    "three",
    "four",
  ]);
});
