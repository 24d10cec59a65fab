import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { OK } from "../support/processes.ts";
import { makeProject, TOOL } from "../support/project.ts";
import { inStore, move, summary, task, words } from "../support/records.ts";
import { as, CAN_SWITCH_USER, IS_ROOT, OWNER } from "../support/users.ts";

const T1 = ".forge/store/tasks/T1.json";
const LARGE = { ...inStore({ "tasks/T1": task({ description: "x".repeat(20_000) }) }), "s.json": summary() };
const LIMITED = ["sh", "-c", 'ulimit -f 4; exec "$@"', "sh"];
const WRITES = [[move("T1", "planned")], [words("set-summary T1 plan s.json")]];

describe.each([
  ["shim", ["store-cli"]],
  ["preload", ["store-guard", "run", "--", "node", TOOL]],
])("through the %s", (_, door) => {
  test.each(WRITES)("a write that fails midway leaves the old record and no litter: %j", (argv) => {
    const project = makeProject(LARGE);
    project.guard(["env"]);
    const before = project.snapshot();
    expect(project.run([...LIMITED, ...door, ...argv])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("EFBIG"),
    });
    expect(project.snapshot()).toEqual(before);
  });

  test.each(WRITES)("a record keeps its mode and its symlink: %j", (argv) => {
    const project = makeProject({ ...LARGE, "kept/T1.json": task(), [T1]: null });
    fs.chmodSync(project.at("kept/T1.json"), 0o640);
    fs.symlinkSync("../../../kept/T1.json", project.at(T1));
    expect(project.run([...door, ...argv])).toEqual(OK);
    expect(fs.readdirSync(project.at(".forge/store/tasks"))).toEqual(["T1.json"]);
    expect(fs.lstatSync(project.at(T1)).isSymbolicLink()).toBe(true);
    expect(fs.statSync(project.at(T1)).mode & 0o777).toBe(0o640);
    expect(project.record("tasks/T1")).not.toEqual(task());
  });
});

test("the same failure does destroy the record without the guard", () => {
  const project = makeProject(LARGE);
  project.run([...LIMITED, "node", TOOL, ...move("T1", "planned")]);
  expect(() => project.record("tasks/T1")).toThrow(SyntaxError);
});

test("a kill in mid-write leaves the old record, and the next writer clears up", () => {
  const project = makeProject(LARGE);
  project.tamper('if (process.env.DIE) require("fs").fchmodSync = () => process.kill(process.pid, "SIGKILL");');
  const before = project.snapshot();
  expect(project.shim(move("T1", "planned"), { env: { DIE: "1" } }).code).toBe("SIGKILL");
  expect(project.snapshot()).toEqual(before);
  expect(project.shim(move("T1", "planned"))).toEqual(OK);
  expect(fs.readdirSync(project.at(".forge/store/.guard"))).toEqual([".gitignore", "history.jsonl"]);
});

test("a reader that has the record open sees all of the old one", () => {
  const project = makeProject(LARGE);
  const old = project.text(T1);
  const reader = fs.openSync(project.at(T1));
  expect(project.shim(move("T1", "planned"))).toEqual(OK);
  expect(fs.readFileSync(reader, "utf8")).toBe(old);
  fs.closeSync(reader);
});

test("a progress line that does not fit is not left in part", () => {
  const project = makeProject();
  project.run([...LIMITED.slice(0, 2), "ulimit -f 4; head -c 9999 /dev/zero >full"]);
  const log = { ".forge/store/events/S1/progress.log": "x".repeat(project.text("full").length - 10) };
  project.put(log);
  const before = project.snapshot();
  expect(project.run([...LIMITED, ...words("store-cli progress S1 dev forge start")]).code).toBe(1);
  expect(project.snapshot()).toEqual(before);
});

test.skipIf(IS_ROOT && !CAN_SWITCH_USER)("a read-only record stays protected", () => {
  const project = makeProject();
  const user = IS_ROOT ? as(OWNER) : [];
  if (IS_ROOT) project.run(["chown", "-R", `${OWNER}:${OWNER}`, "."]);
  fs.chmodSync(project.at(T1), 0o444);
  const result = project.run([...user, "store-cli", ...move("T1", "planned")]);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("EACCES") });
  expect(project.record("tasks/T1")).toEqual(task());
});

test("a summary call that is killed before its rename leaves nothing among the records once the next writer has come", () => {
  const project = makeProject(LARGE);
  project.tamper(
    'if (process.env.DIE) require("fs").renameSync = ((rename) => (from, to) => from.endsWith(".tmp") ? process.kill(process.pid, "SIGKILL") : rename(from, to))(require("fs").renameSync);',
  );
  const before = project.snapshot();
  expect(project.shim(words("set-summary T1 plan s.json"), { env: { DIE: "1" } }).code).toBe("SIGKILL");
  expect(project.shim(move("T1", "draft")).code).toBe(0);
  expect(project.snapshot()).toEqual(before);
});

test("an empty .gitignore, as a full disk once left beside the log, is written again", () => {
  const project = makeProject({ ".forge/logs/.gitignore": "" });
  project.shim(move("T1", "committed"));
  expect(project.text(".forge/logs/.gitignore")).toBe("*\n");
});

test("an edit that is saved in place just before the rename is kept, and stays after an undo", () => {
  const project = makeProject({
    "save.sh": `text=$(sed 's/Parse dates/By hand/' ${T1}); echo "$text" > ${T1}`,
    "edit.cjs": `const fs = require("fs");
      const { renameSync } = fs;
      let renames = 0;
      fs.renameSync = (from, to) => {
        if (to.endsWith("T1.json") && ++renames === 1) require("child_process").execSync("sh save.sh");
        renameSync(from, to);
      };`,
  });
  expect(project.shim(move("T1", "planned"), { env: { NODE_OPTIONS: "--require ./edit.cjs" } })).toEqual(OK);
  expect(project.record("tasks/T1")).toMatchObject({ title: "By hand", status: "planned" });
  expect(project.guard(["undo"]).code).toBe(0);
  expect(project.record("tasks/T1")).toMatchObject({ title: "By hand", status: "draft" });
});
