// A batch is all or nothing, also after a signal or a kill, on a full disk, and after git has moved on.
import fs from "node:fs";
import { expect, test } from "vitest";
import { asText, batch } from "../support/batch.ts";
import { git } from "../support/git.ts";
import { entriesOf, HISTORY, undo } from "../support/history.ts";
import { askHook } from "../support/hook.ts";
import { MIXED, mixedProject } from "../support/mixed-batch.ts";
import { makePausable } from "../support/pause.ts";
import { isInstalled, OK, ROOT, run, scratchFolder, script } from "../support/processes.ts";
import { makeProject, TOOL } from "../support/project.ts";
import { manyTasks, move, task, words, write } from "../support/records.ts";

const MOUNT = words("unshare --user --map-root-user --mount sh -ec");
const canMount = isInstalled("unshare") && run([...MOUNT, `mount -t tmpfs none ${scratchFolder()}`]).code === 0;
const moves = (count) => Array.from({ length: count }, (_, n) => move(`N${n}`, "planned"));

test.skipIf(!canMount)("on a full disk it is undone whole", () => {
  const project = makeProject({ ...manyTasks(100), calls: asText(moves(100)) });
  const { stdout, stderr } = project.run([
    ...MOUNT,
    `cp -a .forge/store before; mount -t tmpfs -o size=600k none .forge/store; cp -a before/. .forge/store
     store-guard batch calls || echo "exit $?"; diff -r -x .guard before .forge/store; ls -A .forge/store/.guard`,
  ]);
  expect(stdout).toBe("exit 1\n.gitignore\n");
  expect(stderr).toMatch(/ENOSPC.*undone|undone.*ENOSPC/s);
});

async function killBatch(project, calls) {
  project.put({ calls: asText([...calls, words("list task")]) });
  const { child, done } = await makePausable(project).startPaused(words("store-guard batch calls"), {
    at: calls.length + 1,
  });
  child.kill("SIGKILL");
  await done;
}

test.each([[[move("T1", "planned"), words("delete bug B1")]], [[words("delete bug B1")]]])(
  "a killed one is left to undo where git has checked out the same changes: %j",
  async (calls) => {
    const project = makeProject({ ".forge/store/bugs/.keep": "" });
    git(project, "init -qb main", "add .forge/store", "commit -m first", "checkout -b done");
    for (const argv of calls) project.bare(argv);
    git(project, "commit -am second", "checkout main");
    await killBatch(project, calls);
    git(project, "reset --hard", "checkout done");
    const { stderr } = project.shim(words("update-status feature F1 status draft"));
    expect(stderr).toMatch(/^warning: an unfinished batch was not undone.*bugs\/B1\.json.*store-guard undo 1\n$/);
    expect(git(project, "status --porcelain -uno")).toBe("");
    expect([undo(project, 1).code, git(project, "add .forge/store", "diff --cached main")]).toEqual([0, ""]);
  },
);

test("undo after a kill takes back that batch and no more", async () => {
  const project = makeProject();
  project.shim(move("T1", "planned"));
  await killBatch(project, [move("T1", "abandoned")]);
  expect([undo(project).code, project.record("tasks/T1").status]).toEqual([0, "planned"]);
});

test("a kill after its entry is written leaves it standing", () => {
  const project = makeProject();
  project.tamper(
    'const fs = require("fs"), { unlinkSync } = fs; if (process.env.DIE) fs.unlinkSync = (file) => file.endsWith(".jsonl") ? process.kill(process.pid, "SIGKILL") : unlinkSync(file);',
  );
  expect(batch(project, [move("T1", "planned")], [], { DIE: "1" }).code).toBe("SIGKILL");
  expect(project.shim(move("T1", "plan-approved"))).toEqual(OK);
  expect(entriesOf(project, "task", "T1").map(({ door }) => door)).toEqual(["shim", "batch"]);
});

test.each([
  ["ignores case", { NODE_OPTIONS: `--require "${ROOT}/test/support/ignore-case.cjs"` }],
  ["does not", {}],
])("a record that gets another spelling comes back, on a disk that %s", (_, env) => {
  const calls = [words("delete task T1"), write("task", task({ taskId: "t1", title: "Respelt" }))];
  const recordsOf = (project) => JSON.parse(project.shim(words("list task"), { env }).stdout);
  const failed = makeProject();
  const undone = makeProject();
  expect(batch(failed, [...calls, words("read task none")], [], env).code).toBe(1);
  expect(batch(undone, calls, [], env).code).toBe(0);
  expect(recordsOf(undone)).toEqual([task({ taskId: "t1", title: "Respelt" })]);
  expect(undone.guard(["undo"], { env }).code).toBe(0);
  for (const project of [failed, undone]) {
    expect(recordsOf(project)).toEqual([task()]);
    expect(project.shim(move("T1", "planned"), { env })).toEqual(OK);
  }
});

test("a signal that comes after the last call, while the kept files are removed, still undoes it", () => {
  const project = makeProject();
  project.tamper(`
    const { promises } = require("fs");
    const { readdir } = promises;
    promises.readdir = (folder) => process.kill(process.pid, "SIGINT") && require("timers/promises").setTimeout(50, folder).then(readdir);`);
  const before = project.snapshot();
  expect(batch(project, [move("T1", "planned")]).code).toBe("SIGINT");
  expect(project.snapshot()).toEqual(before);
});

test("a file that someone else changes during a failing batch is spared, and its old content is in the history", async () => {
  const project = makeProject({
    calls: asText([move("T1", "planned"), words("delete bug B1"), words("read task none")]),
  });
  const { startPaused, resume } = makePausable(project);
  const { done } = await startPaused(words("store-guard batch calls"), { at: 3 });
  project.put({ ".forge/store/tasks/T1.json": task({ status: "planned", title: "By hand" }) });
  resume();
  expect(await done).toMatchObject({ code: 1, stderr: expect.stringMatching(/T1.json\. .* store-guard undo 1\n/) });
  expect(project.record("tasks/T1").title).toBe("By hand");
  expect(entriesOf(project)).toMatchObject([{ changes: [{ file: "tasks/T1.json" }] }]);
  expect(undo(project, 1).code).toBe(0);
  expect(project.record("tasks/T1")).toEqual(task({ title: "By hand" }));
});

test("Ctrl-C puts the store back, even during the last call", async () => {
  const project = mixedProject();
  project.put({ calls: asText(MIXED) });
  const { startPaused, resume } = makePausable(project);
  const before = project.snapshot();
  const { child, done } = await startPaused(words("store-guard batch calls"), { at: MIXED.length });
  child.kill("SIGINT");
  resume();
  expect(await done).toMatchObject({ code: "SIGINT", stderr: expect.stringContaining("undone") });
  project.put({ go: null });
  expect(project.snapshot()).toEqual(before);
});

test("SIGTERM ends a wrapper that hangs, and puts the store back", () => {
  const project = mixedProject();
  const body = `node ${TOOL} "$@"; if [ "$1" = emit ]; then kill $PPID; exec sleep 600; fi`;
  const STORE_CLI_REAL = script(project.at(".forge/tools/wrapper"), body);
  const before = project.snapshot();
  expect(batch(project, MIXED, [], { STORE_CLI_REAL }).code).toBe("SIGTERM");
  expect(project.snapshot()).toEqual(before);
});

test("after SIGKILL the next write undoes the batch, sparing what someone else has changed", async () => {
  const project = mixedProject();
  project.put({ calls: asText([...MIXED, move("T1", "plan-approved")]) });
  const { startPaused } = makePausable(project);
  const before = project.snapshot();
  const { child, done } = await startPaused(words("store-guard batch calls"), { at: MIXED.length + 1 });
  child.kill("SIGKILL");
  await done;
  fs.appendFileSync(project.at(".forge/store/.guard/batch-undo.jsonl"), '{"path":"cut sho');
  expect(askHook(project, "store-cli update-status task T1 status draft").code).toBe(0);
  expect(project.guard(words("next task T1")).stderr).toContain("in the middle of a batch");
  project.bare(move("T2", "implementing"));
  const spared = project.snapshot()[".forge/store/tasks/T2.json"];

  const { code, stderr } = project.shim(move("T1", "draft"));
  expect(code).toBe(0);
  expect(stderr).toMatch(/^warning: an unfinished batch was undone: .*tasks\/T2\.json/);
  expect(project.snapshot()).toEqual({ ...before, ".forge/store/tasks/T2.json": spared });
  expect(project.shim(move("T1", "draft")).stderr).toBe("");
});

test("undo data that cannot be read stops a batch, and is named", () => {
  const project = makeProject({ ".forge/store/.guard/batch-undo.jsonl": '"a later format"\n' });
  expect(batch(project, [move("T1", "planned")])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/could not be undone.*batch-undo/),
  });
});

test("a failed batch restores a log that is not UTF-8, logs no override, and prints nothing of its calls", () => {
  const project = makeProject({ ".forge/store/events/S1/progress.log": Buffer.from([0xe9, 10]) });
  project.tamper(
    'if (process.argv[2] === "query") { require("child_process").spawnSync("echo", ["found"], { stdio: "inherit" }); process.exit(0); }',
  );
  const before = project.snapshot();
  const calls = [
    words("progress S1 dev forge start"),
    write("task", task({ status: "approved" }), "--force"),
    ["query"],
    words("read task T9"),
  ];
  expect(JSON.parse(batch(project, calls, ["--json"]).stdout)).toMatchObject({
    outcome: "failed",
    failure: { line: 4 },
    undone: { spared: [] },
  });
  expect([project.snapshot(), project.log()]).toEqual([before, ""]);
});

test("a kill between journalling a write and making it undoes the writes before it", () => {
  const project = makeProject();
  project.tamper(
    'if (process.argv.includes("plan-approved")) require("fs").renameSync = () => process.kill(process.pid, "SIGKILL");',
  );
  const before = project.snapshot();
  expect(batch(project, [move("T1", "planned"), move("T1", "plan-approved")]).code).toBe("SIGKILL");
  expect(project.shim(move("T1", "draft")).stderr).toBe("warning: an unfinished batch was undone: 1 file restored.\n");
  expect(project.snapshot()).toEqual(before);
});

test("a rollback that cannot record what it spares says so, and leaves that to the next writer", async () => {
  const project = makeProject({
    calls: asText([move("T1", "planned"), words("read task none")]),
    [`${HISTORY}/in-the-way`]: "",
  });
  const { startPaused, resume } = makePausable(project);
  const { done } = await startPaused(words("store-guard batch calls"), { at: 2 });
  project.put({ ".forge/store/tasks/T1.json": task({ status: "planned", title: "By hand" }) });
  resume();
  expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining("warning: cannot write the history") });
  project.put({ [HISTORY]: null });
  expect(project.shim(words("delete bug B1")).stderr).toContain("store-guard undo 1");
});
