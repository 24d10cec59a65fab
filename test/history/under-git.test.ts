// Undo and the history under git's stashes, branches, resets and worktrees.

import path from "node:path";
import { expect, test } from "vitest";
import { batch } from "../support/batch.ts";
import { git, gitProject } from "../support/git.ts";
import { entriesOf, HISTORY, undo } from "../support/history.ts";
import { askHook } from "../support/hook.ts";
import { recover, recoverJson } from "../support/lost-work.ts";
import { OK } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { bug, emit, event, move, task, words, write } from "../support/records.ts";
import { as, CAN_SWITCH_USER, OWNER } from "../support/users.ts";

const recordsOf = (project, top = ".") =>
  Object.entries(project.snapshot()).filter(
    ([name, content]) => name.startsWith(path.join(top, ".forge/store/")) && !content.startsWith("40"),
  );

function worked(cwd = ".", project = gitProject()) {
  for (const argv of [
    move("T1", "planned"),
    write("task", task({ taskId: "T2" })),
    words("delete bug B1"),
    emit(event()),
    words("progress S1 a b start"),
    words("progress S1 a b done"),
  ])
    expect(project.shim(argv, { cwd }).code).toBe(0);
  return project;
}

test.each([
  ["a stash", ["stash"], "stash pop"],
  ["another branch", ["switch -c work", "commit -am work", "switch main"], "switch work"],
  ["a reset", ["reset --hard"], undefined],
])("after %s, undo changes nothing and does not use the entry up", (_, away, back) => {
  const project = gitProject();
  project.shim(words("update-status bug B1 status triaged"));
  git(project, "commit -am bug");
  project.shim(move("T1", "planned"));
  git(project, ...away);
  const before = recordsOf(project);
  for (const _ of [1, 2])
    expect(undo(project)).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("does not hold the change of entry 2, made on branch main"),
    });
  expect(recordsOf(project)).toEqual(before);
  if (back) git(project, back);
  else undo(project, "task", "T1");
  expect(project.record("tasks/T1").status).toBe("planned");
  expect([undo(project).code, project.record("tasks/T1").status]).toEqual([0, "draft"]);
});

test("a deletion made on another branch is taken back only when it is named", () => {
  const project = gitProject();
  git(project, "switch -c work");
  project.shim(write("task", task({ taskId: "T2" })));
  project.shim(words("delete task T2"));
  git(project, "switch main");
  expect(undo(project)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/store-guard undo 2.*git switch work/),
  });
  expect([project.has(".forge/store/tasks/T2.json"), undo(project, 2).code, project.record("tasks/T2").taskId]).toEqual(
    [false, 0, "T2"],
  );
});

test("of an entry that git has partly taken away, only the rest is undone, and said to be", () => {
  const project = gitProject();
  batch(project, [move("T1", "planned"), words("delete bug B1")]);
  git(project, "checkout .forge/store/tasks");
  expect(undo(project)).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^Undid part of 1 .*\n.*B1 {2}created\nThis is entry 2\..*\n$/),
    stderr: expect.stringContaining("task T1 does not hold"),
  });
  expect(undo(project).code).toBe(2);
});

test.each([
  ["no entry", (project) => project.run(["bash", "-c", "ulimit -f 4; store-cli update-status task T1 status planned"])],
  [
    "a torn entry",
    (project) => project.shim(move("T1", "planned")) && project.put({ [HISTORY]: project.text(HISTORY).slice(0, -20) }),
  ],
])("where the newest change has %s, bare undo leaves the one before it", (_, change) => {
  const project = makeProject();
  project.shim(write("task", task({ taskId: "T2", title: "x".repeat(5000) })));
  change(project);
  expect(undo(project)).toMatchObject({ code: 1, stderr: expect.stringContaining("store-guard undo 1") });
  expect([project.record("tasks/T1").status, project.record("tasks/T2").taskId]).toEqual(["planned", "T2"]);
  project.shim(words("delete bug B1"));
  expect(undo(project).code).toBe(0);
});

test.each(["git clean -fdx", "rm -r .forge/store", "git reset --hard", "git reset --hard && git clean -fdx"])(
  "after %s, recover brings back every record",
  (wipe) => {
    const project = worked();
    const before = recordsOf(project);
    project.run(["sh", "-c", wipe]);
    expect(entriesOf(project)).toHaveLength(6);
    expect(recover(project)).toMatchObject({ code: 0, stderr: "" });
    expect(recordsOf(project)).toEqual(before);
    expect(recoverJson(project).outcome).toBe("nothing-lost");
    project.put({ ".forge/store": null });
    expect(entriesOf(project).map(({ id }) => id)).toEqual([7, 6, 5, 4, 3, 2, 1]);
  },
);

test.each(["git reset --hard", "rm -r .forge/store"])("after a merge and %s, recover keeps the merge", (wipe) => {
  const project = worked();
  git(project, "add .", "commit -m mine", "switch -c other");
  project.bare(move("T1", "plan-approved"));
  project.bare(write("bug", bug({ title: "Another crash" })));
  git(project, "add .", "commit -m theirs", "switch main", "merge other");
  project.shim(move("T2", "planned"));
  const before = recordsOf(project);
  project.run(["sh", "-c", wipe]);
  expect(recover(project)).toMatchObject({ code: 0, stderr: "" });
  expect(recordsOf(project)).toEqual(before);
  expect(recoverJson(project).outcome).toBe("nothing-lost");
});

test("a removed worktree's history is listed, and brings its records back on that branch", () => {
  const project = gitProject();
  git(project, "worktree add -b work tree");
  const before = recordsOf(worked("tree", project), "tree");
  git(project, "worktree remove --force tree");
  expect(entriesOf(project)).toEqual([]);
  git(project, "worktree add tree work");
  expect(project.guard(["recover"], { cwd: "tree" }).code).toBe(0);
  expect(recordsOf(project, "tree")).toEqual(before);
  expect(entriesOf(project, "--all")).toMatchObject(Array(7).fill({ worktree: project.at("tree"), branch: "work" }));
});

test("another worktree's entries are not listed under numbers of this one", () => {
  const project = gitProject();
  project.shim(move("T1", "planned"));
  git(project, "worktree add tree");
  project.run(["sh", "-ec", "cd tree; store-guard set task T1 title=Other; store-guard undo"]);
  const headings = () => project.guard(["history", "--all"]).stdout.match(/^\S.*/gm);
  expect(headings()).toEqual([
    expect.stringMatching(/^tree:2 .*\[undoes tree:1\]/),
    expect.stringMatching(/^tree:1 .*\[undone by tree:2\]/),
    expect.stringMatching(/^1 /),
  ]);
  git(project, "worktree remove --force tree");
  expect(headings().map((line) => line.includes("in the removed worktree"))).toEqual([true, true, false]);
  expect(entriesOf(project, "--all").map(({ worktreeRemoved }) => worktreeRemoved)).toEqual([true, true, false]);
});

test("a removed worktree's history goes after 30 days", () => {
  const project = gitProject();
  git(project, "worktree add tree");
  project.shim(move("T1", "planned"), { cwd: "tree" });
  git(project, "worktree remove --force tree");
  for (const [days, entries] of [
    [29, 1],
    [31, 0],
  ]) {
    project.put({
      "later.cjs": `const now = Date.now(); Date.now = () => now + ${days} * 864e5;`,
      ".git/store-guard/%2F.forge%2Fstore/main": null,
    });
    project.shim(write("bug", bug({ title: `${days}` })), { env: { NODE_OPTIONS: "--require=./later.cjs" } });
    expect(entriesOf(project, "--all", "--branch", "tree")).toHaveLength(entries);
  }
});

test("the links follow a history that fills up, and another history does not replace them", () => {
  const project = gitProject();
  for (const letter of "abcdefghijklmn") project.shim(write("task", task({ title: letter.repeat(100_000) })));
  project.put({ ".forge/store/.guard": null });
  expect(entriesOf(project)).toHaveLength(14);
  project.put({ [HISTORY]: "" });
  project.shim(move("T1", "planned"));
  expect(entriesOf(project, "--all")).toHaveLength(15);
});

test.skipIf(!CAN_SWITCH_USER)("where .git is read-only a call gets its entry, and the hook links it", () => {
  const project = gitProject();
  project.run(words(`chown -R ${OWNER} .forge`));
  expect(project.run([...as(OWNER), "store-cli", ...move("T1", "planned")])).toEqual(OK);
  expect(project.run([...as(OWNER), ...words("store-guard doctor --json")]).stdout).toContain("not safe");
  askHook(project, "store-cli list task");
  project.put({ ".forge/store": null });
  expect([recover(project).code, project.record("tasks/T1").status]).toEqual([0, "planned"]);
});
