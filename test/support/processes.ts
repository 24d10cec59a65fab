// Starts programs with a scratch HOME and a fixed PATH.

import { spawn, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import setup from "./global-setup.ts";

// The benchmark and the other scripts run without vitest, so nothing has made their scratch folder yet.
if (!process.env.TEST_SCRATCH) setup();

export const ROOT = path.resolve(import.meta.dirname, "../..");
export const SHIMS = path.join(ROOT, "shims");
/** TEST_PATH names folders that come before the system's, to run the tests with another git or shell. */
export const SYSTEM_PATH = [
  process.env.TEST_PATH,
  path.dirname(process.execPath),
  "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin",
]
  .filter(Boolean)
  .join(":");

// Some tests call the guard's functions in this process, and those must start the same git.
if (process.env.TEST_PATH) process.env.PATH = `${process.env.TEST_PATH}:${process.env.PATH}`;

const scratchFolders = [];

/** Makes an empty folder that lasts until the test file ends. With a name, the folder's path ends in that name. */
export function scratchFolder(name = "") {
  const parent = fs.mkdtempSync(`${process.env.TEST_SCRATCH}/`);
  scratchFolders.push(parent);
  // Some tests run as another user.
  fs.chmodSync(parent, 0o755);
  fs.mkdirSync(path.join(parent, name), { recursive: true });
  return path.join(parent, name);
}

/** Returns what `make` returns. The scratch folders that it makes last for the whole run, so later files can use them. */
export function keptForTheRun(make) {
  const countBefore = scratchFolders.length;
  const made = make();
  scratchFolders.splice(countBefore);
  return made;
}

export function removeScratchFolders() {
  for (const folder of scratchFolders.splice(0)) {
    try {
      fs.rmSync(folder, { recursive: true, force: true });
    } catch {
      // A process that a test started is still writing there. The folder goes at the end of the run, with its parent.
    }
  }
}

const HOME = path.join(process.env.TEST_SCRATCH, "home");
const TMPDIR = path.join(process.env.TEST_SCRATCH, "tmp");
for (const folder of [HOME, TMPDIR]) fs.mkdirSync(folder, { recursive: true });

/** In the project "sandbox" of vitest.config.js, each Node that a test starts loads mac-sandbox.cjs. */
export const IS_SANDBOXED = Boolean(process.env.TEST_SANDBOX);
const NODE = IS_SANDBOXED
  ? script(
      `${process.env.TEST_SCRATCH}/sandbox-${process.pid}/node`,
      `exec "${process.execPath}" --require "${ROOT}/test/support/mac-sandbox.cjs" "$@"`,
    )
  : process.execPath;
const fileOf = (program) => (program === process.execPath ? NODE : program);
const PATH = [SHIMS, ...(IS_SANDBOXED ? [path.dirname(NODE)] : []), SYSTEM_PATH].join(":");

export const ENV = { PATH, HOME, TMPDIR, LANG: "C.UTF-8" };
if (process.env.GIT_DEFAULT_REF_FORMAT) ENV.GIT_DEFAULT_REF_FORMAT = process.env.GIT_DEFAULT_REF_FORMAT;

/** The guard's cache of compiled code and schemas, which all the tests of a run share. */
export const CACHE_HOME = path.join(HOME, ".cache");

/** The variables for a new, empty home folder. It uses the shared cache, because filling one takes a third of a second. */
export const newHome = () => ({ HOME: scratchFolder(), XDG_CACHE_HOME: CACHE_HOME });

/** Runs a program to its end. `code` is its exit code, or the name of the signal that killed it. */
export function run([program, ...args], { env = {}, ...options } = {}) {
  const settings = { encoding: "utf8", maxBuffer: 2 ** 28, timeout: 600_000, ...options, env: { ...ENV, ...env } };
  const { status, signal, stdout, stderr, error } = spawnSync(fileOf(program), args, settings);
  if (error && error.code !== "EPIPE") throw error;
  return { code: status ?? signal, stdout, stderr };
}

/** Starts a program without waiting. `output` grows as it prints, and `done` is a promise of what `run` would return. */
export function start([program, ...args], { env = {}, ...options } = {}) {
  const child = spawn(fileOf(program), args, { ...options, env: { ...ENV, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream]?.setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const done = new Promise((resolve) =>
    child.on("close", (code, signal) => resolve({ code: code ?? signal, ...output })),
  );
  return { child, output, done };
}

/** Waits until the condition holds. `describe` says what was awaited, if it never does. */
export async function until(condition, describe = () => String(condition)) {
  for (const deadline = Date.now() + 100_000; !condition(); await delay(10)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for: ${describe()}`);
  }
}

export const isInstalled = (program) => run(["sh", "-c", `command -v ${program}`]).code === 0;

/** Writes an executable shell script, and returns its path. */
export function script(file, body) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return file;
}

/** A copy of the built package, to break or delete. */
export function copyPackage(name = "copy") {
  const folder = scratchFolder(name);
  for (const part of ["dist", "schemas", "shims", "package.json", "install.sh"]) {
    fs.cpSync(path.join(ROOT, part), path.join(folder, part), { recursive: true });
  }
  return folder;
}

export const OK = { code: 0, stdout: "", stderr: "" };
