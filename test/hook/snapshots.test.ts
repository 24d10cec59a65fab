// What the hook records before it allows a command that might discard files.

import fs from "node:fs";
import { expect, test } from "vitest";
import { readEntries } from "../../src/history/read.ts";
import { git, gitProject } from "../support/git.ts";
import { entriesOf, undo } from "../support/history.ts";
import { askHook, FILE_TOOLS, statusLine, toolPayload } from "../support/hook.ts";
import { makePausable } from "../support/pause.ts";
import { OK } from "../support/processes.ts";
import { inStore, manyTasks, move, task } from "../support/records.ts";

const T1 = ".forge/store/tasks/T1.json";
const LOG = ".forge/store/events/S1/progress.log";

function snapshotsOf(project) {
  const query = { store: `${project.root}/.forge/store`, includesSnapshots: true, warn: () => {} };
  return [...readEntries(query)].filter(({ door }) => door === "snapshot");
}

test("a snapshot holds each uncommitted file that has no entry, once, and is no change", () => {
  const project = gitProject({ ...inStore({ "tasks/T3": task({ taskId: "T3" }) }), [LOG]: "one\n" });
  project.shim(move("T1", "planned"));
  project.put({ ...inStore({ "tasks/T2": task({ taskId: "T2" }) }), [LOG]: "one\ntwo\n" });
  project.put({ ".forge/store/tasks/T3.json": null });
  expect([askHook(project, "git stash -u"), askHook(project, "git stash -u")]).toEqual([OK, OK]);

  const [snapshot, ...others] = snapshotsOf(project);
  expect(others).toEqual([]);
  expect([snapshot.agent, snapshot.session]).toEqual([undefined, undefined]);
  const sides = snapshot.changes.map(({ file, before, after }) => [file, [before?.toString(), after?.toString()]]);
  const newTask = project.text(".forge/store/tasks/T2.json");
  expect(Object.fromEntries(sides)).toEqual({
    "tasks/T2.json": [newTask, newTask],
    "tasks/T3.json": [undefined, undefined],
    "events/S1/progress.log": ["one\ntwo\n", "one\ntwo\n"],
  });

  expect(project.guard(["history"]).stdout).toMatch(/^2 before git stash \[recorded 3 uncommitted files\].*\n1 /);
  expect(undo(project, 2)).toMatchObject({ code: 1, stderr: expect.stringContaining("is a snapshot") });
  expect(undo(project).code).toBe(0);
  expect(entriesOf(project)[0]).toMatchObject({ undoes: 1 });
});

test("an edit that the hook saw stays its session's", () => {
  const project = gitProject();
  const edit = FILE_TOOLS.claude.edit(`${project.root}/${T1}`, statusLine("draft"), statusLine("planned"));
  expect(askHook(project, toolPayload("claude", edit, project.root))).toEqual(OK);
  project.put({ [T1]: project.text(T1).replace("draft", "planned") });
  askHook(project, "git restore .forge/store");
  expect(entriesOf(project)).toMatchObject([{ door: "edit", session: "s" }]);
});

test("only a command that might reach the store takes a snapshot", () => {
  const project = gitProject({ "src/a.txt": "" });
  const isRecordedBefore = (command) => {
    project.put(inStore({ "tasks/T1": task({ title: command }) }));
    const countBefore = snapshotsOf(project).length;
    expect(askHook(project, command).code, command).toBe(0);
    return snapshotsOf(project).length > countBefore;
  };
  const risky = [
    "./save.sh; git reset --hard",
    "git -c a.b=c checkout -- '*.json'",
    "cd .forge/store/tasks && git restore T1.json",
    "git rebase --abort",
    'rm -rf "$FOLDER"',
    "find . -name '*.json' -delete",
  ];
  const harmless = ["git status", "git restore src/a.txt", "rm -rf src"];
  expect([...risky, ...harmless].filter(isRecordedBefore)).toEqual(risky);
});

test("what an unfinished merge has staged is nobody's work", () => {
  const project = gitProject();
  git(project, "switch -qc other");
  project.put(inStore({ "tasks/T1": task({ title: "Theirs" }) }));
  git(project, "commit -qam theirs", "switch -q main", "merge -q --no-ff --no-commit other");
  expect(askHook(project, "git merge --abort")).toEqual(OK);
  expect(snapshotsOf(project)).toEqual([]);
});

test("recover brings back the hand edits that an allowed command discarded", () => {
  const project = gitProject({ [LOG]: "one\n" });
  const edited = inStore({ "tasks/T1": task({ title: "By hand" }), "tasks/T2": task({ taskId: "T2" }) });
  project.put({ ...edited, [LOG]: "one\ntwo\n" });
  const contents = () => [...Object.keys(edited), LOG].map((file) => project.text(file));
  const before = contents();
  expect(askHook(project, "git stash -u && git stash drop")).toEqual(OK);
  git(project, "stash -u", "stash drop");
  expect([project.guard(["recover"]).code, contents()]).toEqual([0, before]);
});

test("in a large store that git ignores, a later snapshot has the file that was edited since the last one", () => {
  const project = gitProject({ ".gitignore": ".forge/store\n", ...manyTasks(250) });
  const command = "./save.sh; git clean -fdx";
  expect(askHook(project, command)).toEqual(OK);
  project.put(inStore({ "tasks/T1": task({ title: "By hand" }) }));
  expect(askHook(project, command)).toEqual(OK);
  expect(snapshotsOf(project)[0].changes.map(({ file }) => file)).toEqual(["tasks/T1.json"]);
});

test("the files of an interrupted batch are not recorded as someone's work, and a warning says so", () => {
  const project = gitProject();
  project.put({ ...inStore({ "tasks/T1": task({ status: "planned" }) }), ".forge/store/.guard/batch-undo.jsonl": "" });
  expect(askHook(project, "git stash")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("an interrupted write has not been rolled back"),
  });
  expect(snapshotsOf(project)).toEqual([]);
});

const WIPE = "./save.sh; git reset --hard";
const denialOf = (project) => JSON.stringify(askHook(project, WIPE));

test("a wipe is denied while its snapshot must wait for the lock, and allowed afterwards", async () => {
  const project = gitProject();
  const { startPaused, resume } = makePausable(project);
  const writer = await startPaused(["store-cli", ...move("T1", "planned")]);
  project.put(inStore({ "tasks/T2": task({ taskId: "T2" }) }));
  const denial = denialOf(project);
  resume();
  await writer.done;
  expect(denial).toMatch(/"code":2.*holds the store's lock.*run the command again/);
  expect(project.log()).toContain("rule=discard");
  expect(askHook(project, WIPE)).toEqual(OK);
});

test("a wipe is denied if the history cannot be written, unless the rule is lowered or nothing needs a snapshot", () => {
  const project = gitProject();
  fs.mkdirSync(project.at(".forge/store/.guard/history.jsonl"), { recursive: true });
  expect(askHook(project, WIPE)).toEqual(OK);
  project.put(inStore({ "tasks/T1": task({ title: "By hand" }) }));
  expect(denialOf(project)).toMatch(/"code":2.*cannot be written.*Commit the store's changes/);
  project.put({ ".forge/guard/config.json": { rules: { discard: "warn" } } });
  expect(denialOf(project)).toMatch(/"code":0.*no snapshot can be taken/);
});

test("a snapshot takes 5 MiB whole, and a wipe of more than 64 MiB is denied until that is committed", () => {
  const project = gitProject();
  project.put({ [LOG]: "x".repeat(5 * 2 ** 20) });
  expect(askHook(project, WIPE)).toEqual(OK);
  expect(snapshotsOf(project)[0].changes[0].after.length).toBe(5 * 2 ** 20);
  project.put({ [LOG]: "y".repeat(65 * 2 ** 20) });
  expect(denialOf(project)).toMatch(/"code":2.*more than 64 MiB/);
  git(project, "add .", "commit -qm large");
  expect(askHook(project, WIPE)).toEqual(OK);
});
