// What undo does with entries that the guard only observed: an agent's own edits, and snapshots.

import fs from "node:fs";
import { expect, test } from "vitest";
import { changeLine, HISTORY_FORMAT } from "../../src/history/format.ts";
import { gitProject } from "../support/git.ts";
import { entriesOf, HISTORY, inSession, undo } from "../support/history.ts";
import { askHook, FILE_TOOLS, toolPayload } from "../support/hook.ts";
import { makeProject } from "../support/project.ts";
import { inStore, move, task } from "../support/records.ts";

const T1 = ".forge/store/tasks/T1.json";

function retitleAsAgent(project, title) {
  const text = project.text(T1).replace(task().title, title);
  const payload = { ...toolPayload("claude", FILE_TOOLS.claude.write(T1, text), project.root), session_id: "s" };
  expect(askHook(project, payload, inSession("s")).code).toBe(0);
  project.put({ [T1]: text });
}

function addSnapshotOfT1(project, entry) {
  if (!project.has(HISTORY)) project.put({ [HISTORY]: `${JSON.stringify(HISTORY_FORMAT)}\n` });
  const content = fs.readFileSync(project.at(T1));
  const closing = { entry, user: "dev", time: Date.now(), door: "snapshot", command: "git clean -fd", files: 1 };
  const line = changeLine({ file: "tasks/T1.json", before: content, after: content });
  fs.appendFileSync(project.at(HISTORY), `${line}${JSON.stringify(closing)}\n`);
}

test("an agent's edit is taken back with its session", () => {
  const project = makeProject();
  const before = project.snapshot();
  project.shim(move("T1", "planned"), inSession("s"));
  retitleAsAgent(project, "Edited");
  expect(JSON.parse(undo(project, "--session", "s", "--json").stdout)).toMatchObject({
    undoes: 2,
    alsoUndoes: [1],
    changedOutside: [],
  });
  expect(project.snapshot()).toEqual(before);
});

test("a bare undo passes over an agent's edit, and says how to take that back", () => {
  const project = makeProject();
  project.shim(move("T1", "planned"));
  retitleAsAgent(project, "Edited");
  const stderr = expect.stringMatching(/store-guard undo 2\n$/);
  expect(undo(project)).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Undid 1 /), stderr });
  expect(undo(project)).toMatchObject({ code: 1, stderr });
  expect(project.record("tasks/T1")).toEqual(task({ title: "Edited" }));
  expect(undo(project, 2).code).toBe(0);
  expect(project.record("tasks/T1")).toEqual(task());
});

test.each([[[]], [["task", "T1"]], [["--session", "s"]]])("undo %j passes over a snapshot", (choice) => {
  const project = makeProject();
  project.shim(move("T1", "planned"), inSession("s"));
  addSnapshotOfT1(project, 2);
  expect(undo(project, ...choice)).toMatchObject({ code: 0, stderr: "" });
  expect(project.record("tasks/T1")).toEqual(task());
  expect(entriesOf(project)[0]).toMatchObject({ id: 3, undoes: 1, alsoUndoes: [] });
});

test("a snapshot is not blamed for the hand edit that it recorded, and cannot be undone", () => {
  const project = makeProject();
  project.shim(move("T1", "planned"));
  project.put(inStore({ "tasks/T1": task({ status: "blocked" }) }));
  addSnapshotOfT1(project, 2);
  expect(undo(project, 1)).toMatchObject({ code: 2, stderr: expect.stringContaining("store-guard undo task T1") });
  expect(undo(project, 2)).toMatchObject({ code: 1, stderr: expect.stringContaining("is a snapshot") });
  expect([undo(project, "task", "T1").code, undo(project, 1).code]).toEqual([0, 0]);
  expect(project.record("tasks/T1")).toEqual(task());
});

test("a broken record whose only entry is a snapshot gets git's version", () => {
  const project = gitProject();
  project.put({ [T1]: "{" });
  addSnapshotOfT1(project, 1);
  expect(undo(project, "task", "T1").code).toBe(0);
  expect(project.record("tasks/T1")).toEqual(task());
});
