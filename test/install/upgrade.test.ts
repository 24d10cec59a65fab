// What earlier versions stored must go on working. The samples were written by those versions; never regenerate them.
import fs from "node:fs";
import { expect, test } from "vitest";
import { shellQuote } from "../../src/base/text.ts";
import { entriesOf, HISTORY, undo } from "../support/history.ts";
import { PAYLOADS } from "../support/hook.ts";
import { OK, ROOT, SYSTEM_PATH, scratchFolder } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { move, words } from "../support/records.ts";

const sample = (name) => fs.readFileSync(`${ROOT}/test/fixtures/version-1/${name}`, "utf8");
const sampleOfSecond = (name) => fs.readFileSync(`${ROOT}/test/fixtures/version-2/${name}`, "utf8");
const T1 = ".forge/store/tasks/T1.json";
const FIRST_T1 = '{"taskId":"T1","sprintId":"S1","title":"t","status":"planned","path":"p"}\n';

test("a killed batch is undone", () => {
  const project = makeProject({
    [T1]: sample("T1-after-batch.txt"),
    ".forge/store/bugs/B1.json": null,
    ".forge/store/.guard/batch-undo.jsonl": sample("batch-undo.jsonl"),
  });
  expect(project.shim(words("update-status feature F1 status active")).stderr).toBe(
    "warning: an unfinished batch was undone: 2 files restored.\n",
  );
  expect([project.text(T1), project.record("bugs/B1")]).toEqual([FIRST_T1, { bugId: "B1" }]);
});

test("the history reads, and is undone to its start", () => {
  const project = makeProject({
    [T1]: sample("T1-after-history.txt"),
    ".forge/store/events/S1/progress.log": sample("progress.log"),
    [HISTORY]: sample("history.jsonl"),
  });
  expect(entriesOf(project).map(({ id, door, undoneBy }) => [id, door, undoneBy])).toEqual([
    [4, "undo", null],
    [3, "shim", 4],
    [2, "shim", null],
    [1, "shim", null],
  ]);
  expect([undo(project).code, undo(project).code, project.text(T1), project.has(".forge/store/events")]).toEqual([
    0,
    0,
    FIRST_T1,
    false,
  ]);
});

test("the config, the log and a batch file read as before", () => {
  const project = makeProject({
    ".forge/guard/config.json": sample("config.json"),
    ".forge/logs/hooks.log": sample("hooks.log"),
    calls: sample("calls.txt"),
  });
  expect(JSON.parse(project.guard(words("log --json")).stdout)).toMatchObject({
    calls: 2,
    rules: { transition: 1 },
    forced: { count: 1 },
  });
  expect(project.shim(words("delete sprint S1")).code).toBe(2);
  expect(project.guard(words("batch calls"))).toEqual({
    ...OK,
    stdout:
      "Applied 3 calls, with 3 changes to the store.\nThis is entry 1. To take it back, run: store-guard undo 1\n",
  });
});

test("the preload's stub guards store-cli", () => {
  const project = makeProject({ "stub.cjs": sample("preload-stub.txt").replace("/PACKAGE", ROOT) });
  const options = { env: { NODE_OPTIONS: "--require=./stub.cjs" } };
  expect(["committed", "planned"].map((status) => project.bare(move("T1", status), options).code)).toEqual([2, 0]);
  expect(entriesOf(project)).toHaveLength(1);
});

test("a hook entry denies, allows with a warning once its Node is gone, and is replaced by setup", () => {
  const settings = sample("claude-settings.txt").replaceAll("/PACKAGE", shellQuote(ROOT).replaceAll("\\", "\\\\"));
  const project = makeProject({ ".claude/settings.json": settings });
  const hooks = () => JSON.parse(project.text(".claude/settings.json")).hooks.PreToolUse;
  const input = JSON.stringify(PAYLOADS.claude("store-cli update-status task T1 status committed", project.root));
  const ask = (PATH) => project.run(["/bin/sh", "-c", hooks()[0].hooks[0].command], { input, env: { PATH } });
  expect(ask(SYSTEM_PATH)).toMatchObject({ code: 2, stdout: "" });
  expect(ask("/nowhere")).toEqual({ ...OK, stderr: expect.stringMatching(/^warning: .*no node/) });
  expect(project.guard(words("setup claude"), { env: { HOME: scratchFolder() } }).code).toBe(0);
  expect(hooks()).toMatchObject([{ hooks: [{ command: expect.not.stringContaining(ROOT) }] }]);
});

test("version 1.1's history and killed batch read, and give the same JSON", () => {
  const project = makeProject({
    [T1]: sampleOfSecond("T1.txt"),
    ".forge/store/bugs/B1.json": null,
    [HISTORY]: sampleOfSecond("history.jsonl"),
    ".forge/store/.guard/batch-undo.jsonl": sampleOfSecond("batch-undo.jsonl"),
  });
  expect({ entries: entriesOf(project) }).toMatchObject(JSON.parse(sampleOfSecond("history-json.txt")));
  expect(entriesOf(project)[0]).toMatchObject({ agent: null, session: null, branch: null });
  // A copy of the killed batch's file is not the very file, so the batch becomes an entry.
  expect(project.shim(words("delete feature F1")).stderr).toContain("store-guard undo 4");
  while (undo(project).code === 0);
  expect([project.text(T1), project.record("bugs/B1")]).toEqual([FIRST_T1, { bugId: "B1" }]);
});

test("doctor asks for setup where it finds version 1.1's extension, and setup replaces that", () => {
  const project = makeProject();
  const options = { env: { HOME: scratchFolder() } };
  project.guard(words("setup pi"), options);
  project.put({ ".pi/extensions/store-guard.js": sampleOfSecond("pi-extension.txt") });
  expect(project.guard(words("doctor pi"), options)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("store-guard setup pi"),
  });
  expect(project.guard(words("setup pi"), options).stdout).toContain("Changed .pi/extensions/store-guard.js");
});
