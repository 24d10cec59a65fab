// Harmless changes to Forge's source must cost no guarantee.

import { describe, expect, test } from "vitest";
import { batch } from "../support/batch.ts";
import { askHook } from "../support/hook.ts";
import { OK } from "../support/processes.ts";
import { makeProject, TOOL } from "../support/project.ts";
import { move, task, words, write } from "../support/records.ts";

const MAIN = "if (require.main === module) {";
const SOURCES = [TOOL, ".forge/tools/store.cjs", ".forge/tools/lib/json-io.cjs"];

function everywhere(project, pattern, replacement) {
  for (const file of SOURCES.filter(project.has))
    project.put({ [file]: project.text(file).replaceAll(pattern, replacement) });
}

/** Moves the work of the main block into a function, and starts it with `call`. */
function deferMain(project, call) {
  project.put({
    [TOOL]: `${project.text(TOOL).replace(`\n${MAIN}`, "\nfunction runMain() {")}\nif (require.main === module) ${call};`,
  });
}

const REWORDINGS = {
  "an options object": (project) =>
    everywhere(project, /(writeFileSync\(.*)['"]utf8['"]\)/g, "$1{ encoding: 'utf8' })"),
  "a write through a descriptor": (project) =>
    everywhere(project, "fs.writeFileSync(", "((file, text) => fs.writeSync(fs.openSync(file, 'w'), text))("),
  "a write by another program": (project) =>
    everywhere(
      project,
      "fs.writeFileSync(",
      "((file, input) => require('child_process').execFileSync('tee', [file], { input }))(",
    ),
  "the main test reversed": (project) => everywhere(project, MAIN, "if (module === require.main) {"),
  "no parent in place of main": (project) => everywhere(project, MAIN, "if (!module.parent) {"),
  "a promise": (project) => deferMain(project, "Promise.resolve().then(runMain)"),
  "a timer": (project) => deferMain(project, "setTimeout(runMain, 5)"),
  "an import()": (project) => deferMain(project, "import('node:os').then(runMain)"),
  "arguments read by another file": (project) => {
    project.put({ ".forge/tools/words.cjs": "module.exports = process.argv.slice(2);" });
    everywhere(project, "process.argv.slice(2)", "require('./words.cjs')");
  },
};

describe.each(Object.entries(REWORDINGS))("with %s", (_, reword) => {
  function rewordedProject() {
    const project = makeProject();
    const before = SOURCES.filter(project.has).map(project.text);
    reword(project);
    expect(SOURCES.filter(project.has).map(project.text)).not.toEqual(before);
    return project;
  }

  test("both doors block a bad call and land a good one", () => {
    const project = rewordedProject();
    for (const [door, status] of [
      [["store-cli"], "planned"],
      [words(`store-guard run -- node ${TOOL}`), "plan-approved"],
    ]) {
      expect(project.run([...door, ...write("task", task({ status: "committed" }))]).code).toBe(2);
      expect(project.run([...door, ...move("T1", status)])).toEqual(OK);
      expect(project.record("tasks/T1").status).toBe(status);
    }
  });

  test("a batch runs in one process, and lands whole or not at all", () => {
    const project = rewordedProject();
    project.put({ [TOOL]: `${project.text(TOOL)}\nconsole.log(process.pid);` });
    const before = project.snapshot();
    const calls = [move("T1", "planned"), move("T1", "plan-approved")];
    expect(batch(project, [...calls, move("T9", "planned")]).code).toBe(1);
    expect(project.snapshot()).toEqual(before);
    const [first, second] = batch(project, calls).stdout.split("\n");
    expect([project.record("tasks/T1").status, first]).toEqual(["plan-approved", second]);
  });
});

test("a table in another file is read again when that file changes", () => {
  const project = makeProject({ ".forge/tools/only.json": '"planned"' });
  project.put({
    [TOOL]: project
      .text(TOOL)
      .replace(/function isLegalTransition\(.*\) \{/, '$& return arguments[3] === require("./only.json");'),
  });
  expect(project.guard(["check", ...move("T1", "approved")]).code).toBe(2);
  project.put({ ".forge/tools/only.json": '"approved"' });
  expect(project.guard(["check", ...move("T1", "approved")]).code).toBe(0);
});

test("a script named store-cli.cjs that is not Forge's runs once, with a warning from the preload", () => {
  const body = `(async () => { const fs = require("fs"); fs.appendFileSync("runs", fs.readFileSync(0)); })();`;
  const project = makeProject({ "own/store-cli.cjs": body });
  const result = project.guard(["run", "node", "own/store-cli.cjs", ...move("T1", "committed")], { input: "once" });
  expect(result).toEqual({ ...OK, stderr: expect.stringMatching(/^warning: .*runs unchecked\. Reinstall .*\n$/) });
  expect(project.text("runs")).toBe("once");
});

describe("on another runtime", () => {
  const pretending = (project, versions) => {
    project.put({
      "pretend.cjs": `Object.defineProperty(process, "versions", { value: { ...process.versions, ...${JSON.stringify(versions)} } });`,
    });
    return { env: { NODE_OPTIONS: "--require=./pretend.cjs" } };
  };

  test("that is not Node, the real tool runs as a child", () => {
    const project = makeProject();
    project.tamper("console.log(process.execArgv.length);");
    const options = pretending(project, { bun: "1.3.0" });
    expect(project.shim(move("T1", "committed"), options).code).toBe(2);
    expect(project.shim(move("T1", "planned"), options)).toEqual({ ...OK, stdout: "0\n" });
  });

  test("that cannot read the script's exports, Node still can", () => {
    const project = makeProject();
    everywhere(project, /^(#!.*\n)?/g, "$&if (process.versions.bun) throw new Error();");
    expect(project.shim(move("T1", "planned"), pretending(project, { bun: "1.3.0" })).code).toBe(1);
    expect(project.guard(["run", "node", TOOL, ...move("T1", "committed")]).code).toBe(2);
  });

  test("that is too old, one line says so", () => {
    const project = makeProject();
    const options = pretending(project, { node: "18.20.0" });
    const line = expect.stringMatching(/^[^\n]*needs Node 20\.19[^\n]*\n$/);
    expect(project.shim(move("T1", "planned"), options)).toEqual({ ...OK, stderr: line });
    expect(project.guard(["scan"], options)).toEqual({ code: 1, stdout: "", stderr: line });
    expect(askHook(project, "store-cli delete task T1 --dry-run", options.env)).toEqual({ ...OK, stderr: line });
  });
});
