// The removal of a worktree is denied while it would lose records, and its fix loses nothing.

import fs from "node:fs";
import { expect, test } from "vitest";
import { shellLine } from "../../src/base/text.ts";
import { git, gitProject } from "../support/git.ts";
import { askHook, PAYLOADS, toolPayload } from "../support/hook.ts";
import { OK, scratchFolder } from "../support/processes.ts";
import { bug, inStore, move, task, write } from "../support/records.ts";

const fixIn = ({ stderr }) => /^fix: (.*)$/m.exec(stderr)?.[1];
const remove = (tree) => shellLine(["git", "worktree", "remove", "--force", tree]);
const recover = (tree) => shellLine(["store-guard", "recover", "--worktree", tree]);
const exitWorktree = (tree, action = "remove") =>
  toolPayload("claude", ["ExitWorktree", { action, discard_changes: true }], tree);
const COMMIT_CODE = "echo done > code.txt; git add code.txt; git commit -qm code";
const codeOnBranches = (main) => git(main, "log --branches --format=%s -- code.txt");

function sh(main, line, cwd = main.root) {
  const result = main.run(["sh", "-ec", line], { cwd });
  expect(result.code, line + result.stderr).toBe(0);
}

function addWorktree(main, tree, ...calls) {
  main.run(["git", "worktree", "add", "--detach", tree]);
  for (const argv of calls) expect(main.shim(argv, { cwd: tree }).code).toBe(0);
  return tree;
}

/** A project whose linked worktree has moved T1 on and made T2. */
function withWorktree(placeIn = () => `${scratchFolder()}/task one`) {
  const main = gitProject();
  return { main, tree: addWorktree(main, placeIn(main), move("T1", "planned"), write("task", task({ taskId: "T2" }))) };
}

/** Runs the fix of a denial as an agent would, which is only if the hook allows it. */
function followFix(main, denial, cwd = main.root) {
  expect(askHook(main, PAYLOADS.claude(fixIn(denial), cwd)), denial.stderr).toEqual(OK);
  sh(main, fixIn(denial), cwd);
}

test.each([
  ["git worktree remove --force", (tree) => [remove(tree)]],
  ["a removal by the worktree's name", () => ["git worktree remove 'task one' -f"]],
  ["rm -r", (tree) => [shellLine(["rm", "-rf", tree])]],
  ["a removal from inside", (tree) => ["git worktree remove -f .", tree]],
])("%s is denied until recover has brought the worktree's records here", (_, commandFor) => {
  const { main, tree } = withWorktree();
  const [command, cwd = main.root] = commandFor(tree);
  const ask = (line) => askHook(main, PAYLOADS.claude(line, cwd));
  const { code, stderr } = ask(command);
  expect([code, stderr]).toEqual([2, expect.stringContaining("2 records: task T1")]);
  const fix = fixIn({ stderr });
  expect([ask(fix), fix.endsWith(` && ${command}`)]).toEqual([OK, true]);

  sh(main, fix.slice(0, -` && ${command}`.length), cwd);
  for (const file of [".forge/store/tasks/T1.json", ".forge/store/tasks/T2.json"])
    expect(main.text(file)).toBe(fs.readFileSync(`${tree}/${file}`, "utf8"));
  expect(ask(command)).toEqual(OK);
});

test.each([
  ["its records are committed on a branch", "git switch -qc work; git add .; git commit -qm work"],
  ["its commits have no record in them", `git restore .; git clean -fdq .forge/store/tasks; ${COMMIT_CODE}`],
  [
    "a branch has a copy of its commit",
    "git add .; git commit -qm work; git branch copy $(git commit-tree -m copy @:)",
  ],
])("a worktree may be removed if %s", (_, script) => {
  const main = gitProject();
  const tree = addWorktree(main, `${scratchFolder()}/job`);
  main.put({ [`${tree}/.forge/store/tasks/T2.json`]: task({ taskId: "T2" }) });
  sh(main, script, tree);
  expect(askHook(main, remove(tree))).toEqual(OK);
});

test("a worktree whose work has been dismissed may be removed", () => {
  const { main, tree } = withWorktree();
  main.guard(["recover", "--worktree", tree, "--dismiss"]);
  expect(askHook(main, remove(tree))).toEqual(OK);
});

test("the fix gives a detached worktree's code a branch, also after a recover by hand", () => {
  const { main, tree } = withWorktree();
  sh(main, COMMIT_CODE, tree);
  expect(askHook(main, `${recover(tree)} && ${remove(tree)}`).code).toBe(2);
  const denial = askHook(main, remove(tree));
  followFix(main, denial);
  expect([main.record("tasks/T1").status, codeOnBranches(main), fs.existsSync(tree)]).toEqual([
    "planned",
    "code\n",
    false,
  ]);
});

test("records that only a detached worktree's commits hold stop a removal without force too", () => {
  const { main, tree } = withWorktree();
  const command = shellLine(["git", "worktree", "remove", tree]);
  expect(askHook(main, command), "git itself refuses this one").toEqual(OK);
  sh(main, `git add .; ${COMMIT_CODE}`, tree);
  const denial = askHook(main, command);
  expect(denial.stderr).toContain("on no branch, with work on task T1");
  expect(askHook(main, `${shellLine(["git", "-C", tree, "branch", "mine"])} && ${command}`)).toEqual(OK);
  followFix(main, denial);
  expect([codeOnBranches(main), fs.existsSync(tree)]).toEqual(["code\n", false]);
});

test("a change to a record that only the worktree's commits have cannot come here, so there is no fix", () => {
  const { main, tree } = withWorktree();
  sh(main, "git switch -qc work; git add .; git commit -qm work", tree);
  main.shim(move("T2", "planned"), { cwd: tree });
  const denial = askHook(main, remove(tree));
  expect([denial.code, fixIn(denial), denial.stderr]).toEqual([2, undefined, expect.stringContaining("Commit the")]);
});

test("of two different bugs with one id, the second keeps its worktree until it has another id", () => {
  const main = gitProject();
  const folder = scratchFolder();
  const filed = (title, bugId = "B2") => write("bug", bug({ bugId, title }));
  const [one, two] = ["Crash on save", "Slow search"].map((title, at) =>
    addWorktree(main, `${folder}/job-${at}`, filed(title)),
  );
  const expectNoFix = (line) => {
    const denial = askHook(main, line);
    expect([denial.code, fixIn(denial), denial.stderr], line).toEqual([
      2,
      undefined,
      expect.stringContaining("id of bug B2"),
    ]);
  };
  const [first, second] = [one, two].map((tree) => askHook(main, remove(tree)));
  expectNoFix(`rm -rf ${folder}/job-*`);
  expectNoFix(`${fixIn(first)} && ${fixIn(second)}`);
  followFix(main, first);
  expectNoFix(fixIn(second));
  expectNoFix(remove(two));

  for (const argv of [filed("Slow search", "B3"), ["delete", "bug", "B2"]])
    expect(main.shim(argv, { cwd: two }).code).toBe(0);
  followFix(main, askHook(main, remove(two)));
  expect(["B2", "B3"].map((id) => main.record(`bugs/${id}`).title)).toEqual(["Crash on save", "Slow search"]);
});

test("the fix for a pattern removes each worktree that it matches", () => {
  const { main, tree } = withWorktree();
  const other = addWorktree(main, tree.replace(/one$/, "two"), write("bug", bug()));
  followFix(main, askHook(main, `rm -rf ${tree.replace(/task one$/, "task*")}`));
  expect([tree, other].filter(fs.existsSync)).toEqual([]);
  expect([main.record("tasks/T1").status, main.record("bugs/B1").bugId]).toEqual(["planned", "B1"]);
});

test.each([
  ["nothing else", {}],
  ["a new record", inStore({ "tasks/T3": task({ taskId: "T3" }) })],
])("git clean -ffd over a nested worktree and %s has a fix that keeps every record", (_, files) => {
  const { main, tree } = withWorktree((project) => project.at(".claude/worktrees/job"));
  expect(askHook(main, "git clean -fd"), "one -f leaves a worktree alone").toEqual(OK);
  main.put(files);
  followFix(main, askHook(main, "git clean -ffd"));
  expect([fs.existsSync(tree), main.record("tasks/T1").status]).toEqual([false, "planned"]);
  expect([".forge/store/tasks/T2.json", ...Object.keys(files)].filter((file) => !main.has(file))).toEqual([]);
});

test.each(["./save.sh; git clean -ffd", 'for tree in .claude/worktrees/*; do rm -rf "$tree"; done'])(
  "%s is allowed after a snapshot of the worktree's hand edits",
  (line) => {
    const main = gitProject();
    const tree = addWorktree(main, main.at(".claude/worktrees/job"));
    main.put({ [`${tree}/.forge/store/tasks/T2.json`]: task({ taskId: "T2" }) });
    expect(askHook(main, line)).toEqual(OK);
    sh(main, `rm -rf .claude; ${recover(tree)}`);
    expect(main.record("tasks/T2").taskId).toBe("T2");
  },
);

test("ExitWorktree is denied until the records are here, and the commits on a branch that it does not delete", () => {
  const { main, tree } = withWorktree();
  sh(main, `git switch -qc worktree-job; ${COMMIT_CODE}`, tree);
  expect(askHook(main, exitWorktree(tree, "keep"))).toEqual(OK);
  followFix(main, askHook(main, exitWorktree(`${tree}/.forge`)), tree);
  expect(askHook(main, exitWorktree(tree))).toEqual(OK);
  sh(main, `${remove(tree)}; git branch -qD worktree-job`);
  expect([main.record("tasks/T1").status, codeOnBranches(main)]).toEqual(["planned", "code\n"]);
});
