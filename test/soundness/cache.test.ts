import fs from "node:fs";
import { expect, test } from "vitest";
import { OK, scratchFolder } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { task, write } from "../support/records.ts";

const SCHEMA = ".forge/schemas/task.schema.json";
const filesIn = (folder) =>
  fs
    .readdirSync(folder, { recursive: true })
    .map((name) => `${folder}/${name}`)
    .filter((file) => fs.statSync(file).isFile());

function expectRightVerdicts(project, env) {
  expect(project.shim(write("task", task()), { env })).toEqual(OK);
  expect(project.shim(write("task", task({ estimate: "huge" })), { env }).code).toBe(2);
}

test.each([
  ["emptied", () => Buffer.alloc(0)],
  ["cut short", (bytes) => bytes.subarray(0, bytes.length - 1000)],
  ["garbled", (bytes) => bytes.fill(0x41, bytes.length - 900, bytes.length - 800)],
  ["zeroed", (bytes) => bytes.fill(0)],
])("entries that are %s are made again", (_, damage) => {
  const project = makeProject();
  const env = { HOME: scratchFolder() };
  expectRightVerdicts(project, env);
  const damaged = filesIn(env.HOME).map((file) => [file, damage(fs.readFileSync(file))]);
  expect(damaged.length).toBeGreaterThan(2);
  // A fault of the disk leaves a file's times as they were.
  for (const [file, bytes] of damaged) {
    const { atime, mtime } = fs.statSync(file);
    fs.writeFileSync(file, bytes);
    fs.utimesSync(file, atime, mtime);
  }
  expectRightVerdicts(project, env);
  expect(damaged.filter(([file, bytes]) => bytes.equals(fs.readFileSync(file)))).toEqual([]);
});

test("writing an entry drops those of over 30 days, and no others", () => {
  const project = makeProject();
  const env = { HOME: scratchFolder() };
  const aged = (days) => {
    const file = `${env.HOME}/cache/store-guard/entry-${days}`;
    const seconds = Date.now() / 1000 - days * 86_400;
    fs.mkdirSync(`${env.HOME}/cache/store-guard`, { recursive: true, mode: 0o700 });
    fs.writeFileSync(file, "");
    fs.utimesSync(file, seconds, seconds);
    return file;
  };
  const files = [aged(29), aged(31)];
  expectRightVerdicts(project, { ...env, XDG_CACHE_HOME: `${env.HOME}/cache` });
  expect(files.map((file) => fs.existsSync(file))).toEqual([true, false]);
});

test("the first block after an allowed call adds to the cached code, and later calls leave it alone", () => {
  const project = makeProject();
  const env = { HOME: scratchFolder() };
  const entries = () => filesIn(env.HOME).map((file) => [file, fs.statSync(file).ctimeMs]);
  const codeSize = () => fs.statSync(filesIn(env.HOME).find((file) => file.includes("/checks-write-"))).size;
  expect(project.shim(write("task", task()), { env })).toEqual(OK);
  const sizeWhenAllowed = codeSize();
  expectRightVerdicts(project, env);
  expect(codeSize()).toBeGreaterThan(sizeWhenAllowed);
  const settled = entries();
  expectRightVerdicts(project, env);
  expect(entries()).toEqual(settled);
});

test("a schema edited between calls counts at once, even at the same size and time", () => {
  const project = makeProject();
  const { atime, mtime } = fs.statSync(project.at(SCHEMA));
  expect(project.shim(write("task", task({ estimate: "XL" }))).code).toBe(0);
  project.put({ [SCHEMA]: project.text(SCHEMA).replace('"XL"', '"XS"') });
  fs.utimesSync(project.at(SCHEMA), atime, mtime);
  expect(project.shim(write("task", task({ estimate: "XL" }))).code).toBe(2);
});

test("with no usable home the temp folder serves, and with neither the verdicts are the same", () => {
  const project = makeProject();
  const TMPDIR = scratchFolder();
  expectRightVerdicts(project, { HOME: "/dev/null", TMPDIR });
  expect(filesIn(TMPDIR)).not.toEqual([]);
  expectRightVerdicts(project, { HOME: "/dev/null", TMPDIR: "/dev/null" });
});

test("a folder that others can write to is not used, nor one in the project", () => {
  const project = makeProject();
  const TMPDIR = scratchFolder();
  fs.mkdirSync(`${TMPDIR}/store-guard-${process.getuid()}`);
  fs.chmodSync(`${TMPDIR}/store-guard-${process.getuid()}`, 0o777);
  expectRightVerdicts(project, { HOME: project.at("sub"), TMPDIR });
  expect([filesIn(TMPDIR), fs.readdirSync(project.at("sub"))]).toEqual([[], [".keep"]]);
});
