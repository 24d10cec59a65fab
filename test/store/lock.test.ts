import childProcess from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import { describe, expect, test, vi } from "vitest";
import { isHolderDead, lockName, openBusyFile, thisProcess } from "../../src/transaction/lock.ts";
import { entriesOf } from "../support/history.ts";
import { makePausable } from "../support/pause.ts";
import { IS_SANDBOXED, OK, run, scratchFolder, until } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { bug, emit, event, inStore, move, summary, task, words, write } from "../support/records.ts";

const OWN_PIDS = words("unshare --user --map-root-user --pid --fork --kill-child");
const IS_LINUX = process.platform === "linux" && !IS_SANDBOXED;
const hasNamespaces = IS_LINUX && run(["sh", "-c", `${OWN_PIDS.join(" ")} true`]).code === 0;
const PLACES = [["the same pid namespace", []], ...(hasNamespaces ? [["its own pid namespace", OWN_PIDS]] : [])];
const workFiles = (project) => fs.readdirSync(project.at(".forge/store/.guard"));

function staged(files) {
  const project = makeProject({ "s.json": summary(), ...files });
  /** Resolves once each call has said that it waits. `ended` gives their results, less the debug lines. */
  async function startWaiters(calls) {
    const started = calls.map((argv) => project.start(["store-cli", ...argv], { env: { STORE_GUARD_DEBUG: "1" } }));
    await until(() => started.every(({ output }) => output.stderr.includes("debug: lock: waiting for process")));
    const quiet = (result) => ({ ...result, stderr: result.stderr.replace(/^debug: .*\n/gm, "") });
    return { ended: Promise.all(started.map(({ done }) => done.then(quiet))) };
  }
  return { project, ...makePausable(project), startWaiters };
}

describe("the write lock", () => {
  test("makes a second writer wait, and judges it by what the first one left", async () => {
    const reviewed = bug({ status: "in-progress", summaries: { code_review: summary() } });
    const { project, startPaused, resume, startWaiters } = staged(inStore({ "bugs/B1": reviewed }));
    const first = await startPaused(words("store-cli update-status bug B1 status fixed"));
    const { ended } = await startWaiters(
      ["update-status bug B1 status abandoned", "set-bug-summary B1 plan s.json"].map(words),
    );
    expect(project.record("bugs/B1")).toEqual(reviewed);
    resume();
    expect(await first.done).toEqual(OK);
    expect(await ended).toMatchObject([{ code: 2, stderr: expect.stringContaining("fixed → abandoned") }, OK]);
    expect(project.record("bugs/B1")).toMatchObject({ status: "fixed", summaries: { plan: { verdict: "approved" } } });
    expect(workFiles(project)).toEqual([".gitignore", "history.jsonl"]);
  });

  test("holds up no reader and no dry run", async () => {
    const { project, startPaused, resume } = staged();
    const holder = await startPaused(["store-cli", ...move("T1", "planned")]);
    const options = { env: { STORE_GUARD_LOCK_WAIT: "0" } };
    expect(project.shim(words("read task T1"), options).code).toBe(0);
    expect(project.shim(move("T1", "planned", "--dry-run"), options).code).toBe(0);
    resume();
    await holder.done;
  });

  test.each(PLACES)("is never taken from a live holder in %s", async (_, opening) => {
    const { project, startPaused, resume } = staged();
    const holder = await startPaused([...opening, "store-cli", ...move("T1", "planned")]);
    const [lock] = workFiles(project).filter((name) => name.startsWith("lock."));
    fs.utimesSync(project.at(`.forge/store/.guard/${lock}`), 0, 0);
    const { code, stderr } = project.shim(words("set-summary T1 plan s.json"), { env: { STORE_GUARD_LOCK_WAIT: "1" } });
    expect(code).toBe(1);
    expect(stderr).toContain(`locked by process ${opening.length > 0 ? 1 : holder.child.pid} (update-status`);
    resume();
    expect(await holder.done).toEqual(OK);
    expect(project.record("tasks/T1").summaries).toBeUndefined();
  });

  test.each(PLACES)("passes from a killed holder in %s to one waiter at a time", async (_, opening) => {
    const { project, startPaused, startWaiters } = staged();
    const holder = await startPaused([...opening, "store-cli", ...move("T1", "planned")]);
    const phases = ["plan", "review_plan", "implementation", "code_review", "validation", "approve"];
    const { ended } = await startWaiters(phases.map((phase) => ["set-summary", "T1", phase, "s.json"]));
    holder.child.kill("SIGKILL");
    expect(await ended).toEqual(phases.map(() => OK));
    expect(Object.keys(project.record("tasks/T1").summaries).sort()).toEqual(phases.sort());
    expect(workFiles(project)).toEqual([".gitignore", "history.jsonl"]);
  });

  test.skipIf(!IS_LINUX)("passes from a killed holder that its parent has not yet reaped", async () => {
    const { project, startPaused } = staged();
    (await startPaused(["store-cli", ...move("T1", "planned")])).child.kill("SIGKILL");
    expect(project.shim(move("T1", "planned"))).toEqual(OK);
  });

  test("from another machine is respected, however old it is", () => {
    const lock = `.forge/store/.guard/lock.${2 ** 22 + 1}.write.otherboot.1.machine-other.x`;
    const project = makeProject({ [lock]: "" });
    fs.utimesSync(project.at(lock), 1, 1);
    expect(project.shim(move("T1", "planned"), { env: { STORE_GUARD_LOCK_WAIT: "0" } })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(lock),
    });
  });

  test.skipIf(!IS_LINUX)("from before a restart is cleared", () => {
    const lock = `.forge/store/.guard/${lockName({ ...thisProcess("write"), boot: "earlier" })}`;
    const project = makeProject({ [lock]: "" });
    const options = { env: { STORE_GUARD_LOCK_WAIT: "0" } };
    expect(project.shim(move("T1", "planned"), options).code).toBe(1);
    fs.utimesSync(project.at(lock), 1, 1);
    expect(project.shim(move("T1", "planned"), options)).toEqual(OK);
  });

  test("lets each of eight parallel writers make its entry", async () => {
    const project = makeProject();
    const calls = [..."23456789"].map((digit) => write("task", task({ taskId: `T${digit}` })));
    const results = await Promise.all(calls.map((argv) => project.start(["store-cli", ...argv]).done));
    expect(results).toMatchObject(calls.map(() => ({ code: 0, stderr: expect.not.stringContaining("lock") })));
    expect(entriesOf(project)).toHaveLength(calls.length);
  });

  test("that cannot be made is a warning", () => {
    const project = makeProject({ ".forge/store/.guard": "a file in the folder's place" });
    expect(project.shim(move("T1", "planned"))).toEqual({
      ...OK,
      stderr: expect.stringMatching(/^warning: cannot lock[^\n]*\n$/),
    });
    expect(project.record("tasks/T1").status).toBe("planned");
  });

  test("leaves no store behind a call that was blocked or wrote nothing", () => {
    const project = makeProject({ ".forge/store": null });
    expect(project.shim(move("T1", "banana")).code).toBe(2);
    expect(project.shim(emit(event())).code).toBe(1);
    expect(project.has(".forge/store")).toBe(false);
  });
});

test.skipIf(process.platform !== "linux")(
  "a file system that never shows a file as busy is no proof that the holder is dead",
  () => {
    const self = thisProcess("write");
    const file = `${scratchFolder()}/${lockName({ ...self, pidSpace: "another" })}`;
    fs.closeSync(openBusyFile(file));
    expect(isHolderDead(file, self, { mayProbe: true })).toBe(true);
    const spy = vi.spyOn(childProcess, "spawnSync").mockReturnValue({});
    expect(isHolderDead(file, self, { mayProbe: true })).toBe(false);
    spy.mockRestore();
  },
);

test("on macOS a lock from another machine is respected, and one from another network or before a restart is cleared", () => {
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  const hostname = vi.spyOn(os, "hostname").mockReturnValueOnce("other").mockReturnValue("this");
  const killed = { ...thisProcess("write"), pid: 2 ** 22 + 1 };
  const self = thisProcess("write");
  const other = { ...killed, boot: "machine-other", machine: "machine-other" };
  const left = `${scratchFolder()}/${lockName(killed)}`;
  fs.writeFileSync(left, "");
  expect(isHolderDead(left, self, { mayProbe: true })).toBe(true);
  const theirs = `${scratchFolder()}/${lockName(other)}`;
  const ours = `${scratchFolder()}/${lockName(self)}`;
  for (const file of [theirs, ours]) fs.writeFileSync(file, "");
  expect([theirs, ours].map((file) => isHolderDead(file, self, { mayProbe: true }))).toEqual([false, false]);
  for (const file of [theirs, ours]) fs.utimesSync(file, 1, 1);
  expect([theirs, ours].map((file) => isHolderDead(file, self, { mayProbe: true }))).toEqual([false, true]);
  for (const spy of [platform, hostname]) spy.mockRestore();
});
