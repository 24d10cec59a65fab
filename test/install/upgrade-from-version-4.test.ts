// What version 1.3 stored must go on working. The samples were written by that version; never regenerate them.

import crypto from "node:crypto";
import fs from "node:fs";
import { expect, test } from "vitest";
import { GIT_ENV, git } from "../support/git.ts";
import { entriesOf, HISTORY, undo } from "../support/history.ts";
import { newHome, ROOT } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { inStore, move, NOON, words } from "../support/records.ts";

const sample = (name) => fs.readFileSync(`${ROOT}/test/fixtures/version-4/${name}`, "utf8");
const LINKS = ".git/store-guard/%2F.forge%2Fstore";
const TASK_IDS = ["T1", "T2", "T3", "T4", "T5"];

/** Old notes and the histories of removed worktrees expire, so each stored time is moved to the last minute. */
function recentSample(name) {
  const lastSampleTime = JSON.parse(sample("edit-note.jsonl").split("\n")[0]).origin.time;
  const shift = Date.now() - 1000 - lastSampleTime;
  return sample(name)
    .replace(/(?<="time":)\d+/g, (time) => String(Number(time) + shift))
    .replace(/(?<= time=)\S+/g, (time) => new Date(Date.parse(time) + shift).toISOString());
}

const taskText = (taskId, title = "t") =>
  `${JSON.stringify({ taskId, sprintId: "S1", title, status: "draft", path: "p" })}\n`;

/** This store and date give the id of the commit that the samples name. */
function committedProject() {
  const sprint = { sprintId: "S1", title: "s", status: "planning", taskIds: TASK_IDS, createdAt: NOON };
  const project = makeProject({
    ...inStore(Object.fromEntries(TASK_IDS.map((id) => [`tasks/${id}`, taskText(id)]))),
    ...inStore({ "sprints/S1": `${JSON.stringify(sprint)}\n`, "bugs/B1": null, "features/F1": null }),
  });
  git(project, "init -qb main", "add .forge/store");
  project.run(words("git commit -qm first"), { env: { ...GIT_ENV, GIT_AUTHOR_DATE: NOON, GIT_COMMITTER_DATE: NOON } });
  expect(sample("history.jsonl")).toContain(git(project, "rev-parse HEAD").trim());
  return project;
}

/**
 * A project as version 1.3 left it. A loss in T1 was dismissed, and one in T2 was recovered. Only a snapshot holds a
 * hand edit of T3. T4 was planned in a worktree that is gone, and an agent's edit of T5 has a note but no entry yet.
 */
function releasedProject() {
  const project = committedProject();
  project.put({
    ...inStore({ "tasks/T2": sample("T2.txt"), "tasks/T5": taskText("T5", "Edited") }),
    [HISTORY]: recentSample("history.jsonl"),
    ".forge/store/.guard/.gitignore": "*\n",
    ".forge/store/.guard/edits/6jeooh786co.jsonl": recentSample("edit-note.jsonl"),
    ".forge/logs/hooks.log": recentSample("hooks.log"),
    [`${LINKS}/main/worktree`]: project.root,
    [`${LINKS}/mwa3dt6bn5o/worktree`]: "/REMOVED",
    [`${LINKS}/mwa3dt6bn5o/history.jsonl`]: recentSample("removed-worktree-history.jsonl"),
    [`${LINKS}/mwa3dt6bn5o/hooks.log`]: recentSample("removed-worktree-hooks.log"),
  });
  fs.linkSync(project.at(HISTORY), project.at(`${LINKS}/main/history.jsonl`));
  fs.linkSync(project.at(".forge/logs/hooks.log"), project.at(`${LINKS}/main/hooks.log`));
  return project;
}

const reportOf = (project, command) => JSON.parse(project.guard([...words(command), "--json"]).stdout);
const recoveredFiles = (project) => reportOf(project, "recover").changes.map(({ file }) => file);

test("the note of an edit becomes an entry, which undo takes back", () => {
  const project = releasedProject();
  expect(entriesOf(project).map(({ door }) => door)).toEqual(words("edit snapshot recover shim recover shim"));
  expect(undo(project, "--session", "third").code).toBe(0);
  expect(project.text(".forge/store/tasks/T5.json")).toBe(taskText("T5"));
});

test("status lists the losses that were not dismissed, and the blocks of both worktrees", () => {
  const { needs, sessions, warnings } = reportOf(releasedProject(), "status");
  expect(needs.map(({ kind, files }) => `${kind} ${files}`).sort()).toEqual([
    "lost tasks/T3.json",
    "lost tasks/T4.json",
  ]);
  const blockedSessions = sessions.filter(({ blocked }) => blocked === 1).map(({ session }) => session);
  expect([blockedSessions.sort(), warnings]).toEqual([["first", "second"], []]);
});

test("recover reads a snapshot and a removed worktree, and respects a dismissal until that is undone", () => {
  const project = releasedProject();
  expect(recoveredFiles(project)).toEqual(["tasks/T3.json", "tasks/T4.json"]);
  expect([project.record("tasks/T3").title, project.record("tasks/T4").status]).toEqual(["By hand", "planned"]);
  expect(undo(project, 2).code).toBe(0);
  expect(recoveredFiles(project)).toEqual(["tasks/T1.json"]);
});

test.each([
  ["call", ["T1"]],
  ["batch", ["T1", "T2"]],
])("a killed %s is rolled back", (kind, writtenIds) => {
  const project = committedProject();
  let journal = sample(`${kind}-undo.jsonl`);
  // A journal knows the file that it wrote by its size, inode and time, which differ in this project.
  for (const line of journal.trim().split("\n").slice(2)) {
    const { path, wrote, becomes } = JSON.parse(line);
    if (wrote === undefined) continue;
    project.put({ [`.forge/store/${path}`]: Buffer.from(wrote, "base64") });
    const { size, ino, mtimeMs } = fs.statSync(project.at(`.forge/store/${path}`));
    journal = journal.replace(becomes, `${size}:${ino}:${mtimeMs}`);
  }
  project.put({ [`.forge/store/.guard/${kind}-undo.jsonl`]: journal });
  expect(project.shim(move("T5", "planned")).stderr).toContain(`an unfinished ${kind} was undone`);
  expect(writtenIds.map((id) => project.text(`.forge/store/tasks/${id}.json`))).toEqual(
    writtenIds.map((id) => taskText(id)),
  );
});

test("setup --remove restores the layout that a settings file had", () => {
  const project = makeProject({ ".claude/settings.json": sample("claude-settings.txt") });
  const env = newHome();
  const digest = crypto.createHash("sha256").update(project.at(".claude/settings.json")).digest("hex").slice(0, 16);
  project.put({ [`${env.HOME}/.local/share/store-guard/original-${digest}.json`]: sample("original-settings.txt") });
  expect(project.guard(words("setup claude --remove"), { env }).code).toBe(0);
  expect(project.text(".claude/settings.json")).toBe('{"model":   "x", "hooks": {}}');
});
