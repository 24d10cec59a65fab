import fs from "node:fs";
import os from "node:os";
import { expect, test } from "vitest";
import { mapped } from "../../src/base/spool.ts";
import { widthOf } from "../../src/base/text.ts";
import { appendEntry } from "../../src/history/append.ts";
import { readEntries } from "../../src/history/read.ts";
import { batch } from "../support/batch.ts";
import { entriesOf, HISTORY, undo } from "../support/history.ts";
import { OK, SHIMS, scratchFolder } from "../support/processes.ts";
import { makeProject, TOOL } from "../support/project.ts";
import { move, task, words, write } from "../support/records.ts";
import { HAS_TMUX, openTerminal } from "../support/terminal.ts";

const T1 = ".forge/store/tasks/T1.json";

test("every door adds one entry, with the changed fields", () => {
  const project = makeProject();
  project.shim(move("T1", "planned"));
  project.guard(["run", "node", TOOL, ...words("delete bug B1")]);
  batch(project, [write("task", task({ taskId: "T2" })), move("T2", "planned")]);
  const [third, second, first] = entriesOf(project);
  expect(first).toMatchObject({
    id: 1,
    time: expect.stringMatching(/^20\d\d-/),
    user: os.userInfo().username,
    door: "shim",
    command: "store-cli update-status task T1 status planned",
    changes: [{ file: "tasks/T1.json", action: "update", fields: [{ field: "status", old: "draft", new: "planned" }] }],
  });
  expect(second).toMatchObject({ id: 2, door: "preload", changes: [{ action: "delete" }] });
  expect(third).toMatchObject({ id: 3, door: "batch", changes: [{ file: "tasks/T2.json", action: "create" }] });
  expect(project.guard(words("history task T1")).stdout).toMatch(
    /^1 store-cli update-status .* \(shim, .*\)\n {4}task T1 {2}status: draft → planned\n$/,
  );
  expect(entriesOf(project, "--limit", "1")).toEqual([third]);
  expect(entriesOf(project, "--since", "2999-01-01")).toEqual([]);
});

test("no entry comes of a block, a refusal, a dry run, audit mode, a failed batch or a call that changes nothing", () => {
  const project = makeProject();
  for (const argv of [
    move("T1", "committed"),
    move("T9", "planned"),
    move("T1", "planned", "--dry-run"),
    move("T1", "draft"),
  ])
    project.shim(argv);
  batch(project, [move("T1", "planned"), move("T9", "planned")]);
  project.shim(move("T1", "planned"), { env: { FORGE_HOOK_AUDIT: "1" } });
  expect(entriesOf(project)).toEqual([]);
});

test("the config turns it off", () => {
  const project = makeProject({ ".forge/guard/config.json": { history: false } });
  expect(project.shim(move("T1", "planned"))).toEqual(OK);
  expect(project.has(HISTORY)).toBe(false);
  expect(project.guard(["history"]).stderr).toContain("turns the history off");
});

test("a record's history shows what was changed outside, between entries and since", () => {
  const project = makeProject();
  project.shim(move("T1", "planned"));
  project.bare(move("T1", "plan-approved"));
  project.shim(move("T1", "implementing"));
  project.put({ [T1]: null });
  const seen = entriesOf(project, "task", "T1").map(({ door, changes: [{ action }] }) => `${door} ${action}`);
  expect(seen).toEqual(["outside delete", "shim update", "outside update", "shim update"]);
});

test("a progress line costs its own bytes", () => {
  const project = makeProject({ ".forge/store/events/S1/progress.log": "x".repeat(100_000) });
  project.shim(words("progress S1 dev forge start"));
  batch(project, Array(3).fill(words("progress S1 dev forge done")));
  expect(project.text(HISTORY).length).toBeLessThan(1000);
});

test("a torn line warns, and costs only its own entry", () => {
  const project = makeProject();
  project.shim(move("T1", "planned"));
  project.shim(words("delete bug B1"));
  project.put({ [HISTORY]: project.text(HISTORY).slice(0, -30) });
  expect(project.shim(move("T1", "plan-approved"))).toEqual({
    ...OK,
    stderr: expect.stringMatching(/^warning: .*torn line.*\n$/),
  });
  const { stdout, stderr } = project.guard(words("history --json"));
  expect([JSON.parse(stdout).entries.map(({ id }) => id), stderr]).toEqual([
    [3, 1],
    expect.stringContaining("torn line"),
  ]);
  expect([undo(project).code, undo(project).code, project.record("tasks/T1")]).toEqual([0, 0, task()]);
});

test("one that cannot be written warns, and the call lands", () => {
  const project = makeProject({ [`${HISTORY}/in-the-way`]: "" });
  expect(project.shim(move("T1", "planned"))).toEqual({
    ...OK,
    stderr: expect.stringMatching(/^warning: cannot write the history.*\n$/),
  });
  expect(project.record("tasks/T1").status).toBe("planned");
});

test("the oldest entries go at 64 MiB, and never the newest", () => {
  const store = scratchFolder();
  fs.mkdirSync(`${store}/.guard`);
  const add = (size) =>
    appendEntry(
      store,
      { time: 0, door: "shim", command: "c" },
      mapped([Buffer.alloc(size, "x")], (after) => ({ file: "f", after })),
    );
  const ids = () => [...readEntries({ store, wants: () => false, warn: expect.unreachable })].map(({ entry }) => entry);
  for (let count = 0; count < 70; count += 1) add(2 ** 20);
  const bytes = fs
    .readdirSync(`${store}/.guard`)
    .reduce((sum, name) => sum + fs.statSync(`${store}/.guard/${name}`).size, 0);
  expect(bytes / 2 ** 20).toSatisfy((size) => size > 59 && size <= 64);
  expect(ids()).toEqual(Array.from({ length: ids().length }, (_, n) => 70 - n));
  add(65 * 2 ** 20);
  expect(ids()).toEqual([71]);
  expect(add(1).id).toBe(72);
});

test("stored text stays text", () => {
  const project = makeProject();
  project.shim(write("task", task({ title: "a\u001b[2J\n9 forged\u009b" })));
  expect(project.guard(["history"]).stdout).toMatch(/^1 [^\p{Cc}]*\n {4}task T1 {2}title: [^\p{Cc}]*\n$/u);
});

test("completion offers entries, and the ids of deleted records", () => {
  const project = makeProject();
  project.shim(words("delete bug B1"));
  const offered = (...line) => project.guard(["__complete", "store-guard", ...line, ""]).stdout.split("\n");
  expect(offered("undo")).toEqual(expect.arrayContaining(["1", "task"]));
  expect(offered("history", "bug")).toContain("B1");
});

test.skipIf(!HAS_TMUX)("on a terminal it has colour", async () => {
  const project = makeProject();
  project.shim(move("T1", "planned"));
  const terminal = openTerminal([`${SHIMS}/store-guard`, "history"], { cwd: project.root });
  await terminal.waitFor(/ended 0/);
  expect(terminal.screen("-e")).toContain("\u001b[32mplanned");
});

test.skipIf(!HAS_TMUX)("on a terminal, --all gives 20 entries, in lines that fit", async () => {
  const project = makeProject();
  project.guard(["set", "task", "T1", `title=${"長い題名".repeat(30)}`]);
  // One real entry, copied under later numbers, saves starting 21 more processes.
  const file = project.at(HISTORY);
  const entry = fs.readFileSync(file, "utf8");
  const copies = Array.from({ length: 22 }, (_, n) => entry.replace(/"(id|entry)":1\b/g, `"$1":${n + 1}`));
  fs.writeFileSync(file, copies.join(""));
  const terminal = openTerminal([`${SHIMS}/store-guard`, "history", "--all"], { cwd: project.root });
  await terminal.waitFor(/older entries.*ended 0/s);
  const lines = terminal.screen("-S", "-").split("\n");
  expect(lines.filter((line) => /^\d+ store-guard set/.test(line))).toHaveLength(20);
  expect(lines.filter((line) => widthOf(line.trimEnd()) > 80)).toEqual([]);
});
