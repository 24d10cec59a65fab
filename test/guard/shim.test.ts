import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { copyPackage, OK, SHIMS, SYSTEM_PATH, scratchFolder } from "../support/processes.ts";
import { comparable, makeProject, TOOL } from "../support/project.ts";
import { emit, event, inStore, manyTasks, move, summary, TASK_LIFE, task, words, write } from "../support/records.ts";
import { HAS_TMUX, openTerminal } from "../support/terminal.ts";

const REVIEWED_TASK = task({ summaries: { review_plan: summary(), code_review: summary() } });

describe("an allowed call", () => {
  const files = {
    ...inStore({ "events/S1/E0": event({ eventId: "E0" }), "events/S1/_E0_usage": { eventId: "E0", inputTokens: 3 } }),
    ".forge/store/events/S1/progress.log": "earlier\n",
    "s.json": summary(),
  };

  test.each([
    [write("task", task({ taskId: "007", title: 'it\'s "ü" $(x) `y`\n--force' }), "--verbose")],
    [write("task", task({ title: "Other" }), "--dry-run")],
    [move("T1", "planned")],
    [move("T9", "planned")],
    [move("T1", "committed", "--force")],
    [emit(event())],
    [words("set-summary T1 plan s.json")],
    [words("set-bug-summary B1 triage s.json")],
    [words("delete bug B1")],
    [words("record-usage S1 E1 --input-tokens 5")],
    [words("resolve-event S1 E0 --status resolved")],
    [words("merge-sidecar S1 E0")],
    [words("purge-events S1")],
    [words("progress S1 dev forge start two words")],
    [words("progress-clear S1")],
    [
      [
        "write-collation-state",
        '{"collatedAt":"2026-03-02T12:00:00Z","featureCount":1,"sprintCount":1,"taskCount":1,"bugCount":1}',
      ],
    ],
    [words("read task T1")],
    [["frobnicate"]],
    [[]],
  ])("gives what the tool alone gives: %j", (argv) => {
    const resultThrough = (door) => {
      const project = makeProject(files);
      return comparable(project, [project[door](argv), project.snapshot()]);
    };
    expect(resultThrough("shim")).toEqual(resultThrough("bare"));
  });

  test("walks a task through its life, from a subfolder, in a store kept elsewhere", () => {
    const project = makeProject({
      ".forge/config.json": { paths: { store: "db" } },
      "db/tasks/T1.json": REVIEWED_TASK,
    });
    expect(project.shim(move("T1", "committed"), { cwd: "sub" }).code).toBe(2);
    for (const status of TASK_LIFE) expect(project.shim(move("T1", status), { cwd: "sub" })).toEqual(OK);
    expect(JSON.parse(project.text("db/tasks/T1.json")).status).toBe("committed");
  });

  test("keeps the script's input, arguments and exit code", () => {
    const project = makeProject();
    project.tamper(
      'console.log(require("fs").readFileSync(0, "utf8"), process.argv.slice(1)[0] === __filename); process.exit(42);',
    );
    expect(project.shim(move("T1", "planned"), { input: "in" })).toEqual({ code: 42, stdout: "in true\n", stderr: "" });
  });

  test("runs a script that uses import(), by way of a link and with a warm cache too", () => {
    const project = makeProject();
    project.tamper('import("node:os").then(() => console.log("imported"));');
    const env = { STORE_CLI_REAL: `${scratchFolder()}/store-cli` };
    fs.symlinkSync(project.at(TOOL), env.STORE_CLI_REAL);
    for (const status of ["planned", "plan-approved"]) {
      expect(project.shim(move("T1", status), { env })).toEqual({ ...OK, stdout: "imported\n" });
    }
  });

  test.each(["", "/", "//", "/."])("runs from a PATH entry that is a link to its folder, ending in %j", (ending) => {
    const project = makeProject();
    const link = `${scratchFolder()}/bin`;
    fs.symlinkSync(SHIMS, link);
    const env = { PATH: `${link}${ending}:${SYSTEM_PATH}` };
    expect(project.shim(move("T1", "committed"), { env }).code).toBe(2);
    expect(project.shim(move("T1", "planned"), { env })).toEqual(OK);
    expect(project.run(["store-guard", "next", "task", "T1"], { env }).stdout).toContain("plan-approved");
  });

  test("sends a large output through a slow pipe, and prints no stack at a closed one", () => {
    const project = makeProject(manyTasks(110, { description: "x".repeat(10_000) }));
    const size = Buffer.byteLength(project.bare(words("list task")).stdout);
    expect(Number(project.run(["sh", "-c", "store-cli list task | (sleep 0.3; wc -c)"]).stdout)).toBe(size);
    expect(project.run(["sh", "-c", "store-cli list task | head -n 1"])).toEqual({ ...OK, stdout: "[\n" });
  });
});

describe("a blocked call", () => {
  test("exits 2 with the reason on stderr, and leaves no trace in the store", () => {
    const project = makeProject();
    const before = project.snapshot();
    const { code, stdout, stderr } = project.shim(write("task", task({ taskId: undefined, sprintId: "S9" })), {
      env: { CI: "1" },
    });
    expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
    expect(stderr).toMatch(
      /^block: true\nreason: missing required field: taskId\n.*\nrule: schema\nwarning: [^\n]*\n$/s,
    );
    expect(project.snapshot()).toEqual(before);
    expect(project.has(".forge/store/.guard")).toBe(false);
  });

  test("has a fix that a shell can run, starting as the call did", () => {
    const project = makeProject();
    const title = "it's $(touch pwned) \\\\ \u009b\n";
    const env = { PATH: SYSTEM_PATH };
    const { stderr } = project.run([`${SHIMS}/store-cli`, ...write("tasks", task({ title }))], { env });
    const fix = /^fix: (.*)$/m.exec(stderr)[1];
    expect(fix).toContain(`${SHIMS}/store-cli`);
    expect(project.run(["sh", "-c", fix], { env })).toEqual(OK);
    expect(project.record("tasks/T1").title).toBe(title);
  });

  test("is blocked with no Forge on the machine", () => {
    const project = makeProject({ ".forge/tools": null, ".forge/schemas": null });
    expect(project.shim(move("T1", "committed")).code).toBe(2);
    expect(project.shim(write("task", { title: "x" })).code).toBe(2);
  });

  test("follows the installed Forge's transitions, not the bundled ones", () => {
    const project = makeProject(inStore({ "tasks/T1": REVIEWED_TASK }));
    project.put({
      [TOOL]: project
        .text(TOOL)
        .replace(/function isLegalTransition\(.*\) \{/, '$& return arguments[3] === "approved";'),
    });
    expect(project.shim(move("T1", "planned")).stderr).toContain("Legal next states from draft: approved.");
    expect(project.shim(move("T1", "approved"))).toEqual(OK);
  });

  test.skipIf(!HAS_TMUX)("has colour and mentions --force only on a terminal", async () => {
    const project = makeProject();
    expect(project.shim(move("T1", "committed")).stderr).not.toContain("--force");
    for (const [env, isColoured] of [
      [{}, true],
      [{ NO_COLOR: "1" }, false],
    ]) {
      const terminal = openTerminal([`${SHIMS}/store-cli`, ...move("T1", "committed")], { cwd: project.root, env });
      await terminal.waitFor(/ended 2/);
      expect(terminal.screen()).toContain("add --force");
      expect(terminal.screen("-e").includes("\u001b[31m")).toBe(isColoured);
    }
  });
});

test("a deleted working folder gets a message, not a stack", () => {
  const { code, stderr } = makeProject().run([
    "sh",
    "-c",
    "mkdir gone && cd gone && rmdir ../gone && store-cli list task",
  ]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/store-cli: the working folder no longer exists[^\n]*\n$/);
});

test("the tool finds its modules behind symlinks, and its own real paths, as it does alone", () => {
  const project = makeProject({
    "vendor/deep/first.cjs": "module.exports = [__filename, require('../second.cjs')];",
    "vendor/second.cjs": "module.exports = __filename;",
  });
  fs.symlinkSync("../../vendor/deep", project.at(".forge/tools/linked"));
  // Node's own realpathSync takes out the ".." before it follows the link. The system's does so after.
  project.tamper(`console.log(require("./linked/first.cjs"), require("fs").realpathSync(__dirname + "/linked/.."));`);
  const call = write("task", task());
  const alone = project.bare(call);
  expect(alone.stdout).toContain("vendor/second.cjs");
  expect(project.shim(call)).toEqual(alone);
  expect(project.guard(["run", "--", "node", TOOL, ...call])).toEqual(alone);
});

describe("a broken guard", () => {
  test.each(["checks", "compile"])("warns and runs the tool once when its %s bundle is damaged", (bundle) => {
    const project = makeProject();
    const copy = copyPackage();
    fs.writeFileSync(`${copy}/dist/${bundle}.cjs`, "syntax error(");
    const { code, stderr } = project.run([`${copy}/shims/store-cli`, ...words("progress S1 dev forge start")], {
      env: { HOME: copy, TMPDIR: copy },
    });
    expect(code).toBe(0);
    expect(stderr).toMatch(/^warning: store-guard failed [^\n]*\n$/);
    expect(project.text(".forge/store/events/S1/progress.log").match(/\n/g)).toHaveLength(1);
  });

  test("reads without a word when its checks are gone", () => {
    const project = makeProject();
    const copy = copyPackage();
    fs.rmSync(`${copy}/dist/checks.cjs`);
    const read = words("read task T1");
    expect(project.run([`${copy}/shims/store-cli`, ...read])).toEqual(project.bare(read));
  });

  test("still takes the lock, and logs the fault, when only a rule throws", () => {
    const project = makeProject();
    const copy = copyPackage();
    fs.rmSync(`${copy}/dist/compile.cjs`);
    project.tamper('console.log(require("fs").readdirSync(".forge/store/.guard").join());');
    const { stdout } = project.run([`${copy}/shims/store-cli`, ...move("T1", "planned")], {
      env: { HOME: copy, TMPDIR: copy },
    });
    expect(stdout).toContain("lock.");
    expect(project.log()).toContain("fault=store-guard failed");
  });
});

test.each([
  ["the shim", "store-cli set-summary T1 plan /dev/stdin"],
  ["the preload", `store-guard run -- node ${TOOL} set-summary T1 plan /dev/stdin`],
  ["a batch", "store-guard batch calls"],
])("%s waits for a piped summary before it takes the lock, and checks it", (_, call) => {
  const project = makeProject({
    "good.json": summary(),
    "bad.json": summary({ verdict: "LGTM" }),
    calls: "set-summary T1 plan /dev/stdin",
  });
  const producer = "sleep 0.7; STORE_GUARD_LOCK_WAIT=0 store-cli progress S1 dev forge done && cat good.json";
  expect(project.run(["sh", "-c", `cat bad.json | ${call}`]).code).toBe(2);
  expect(project.run(["sh", "-c", `(${producer}) | ${call}`])).toMatchObject({ code: 0, stderr: "" });
  expect(project.record("tasks/T1").summaries.plan.verdict).toBe("approved");
});

test("the log is not written through a symlink", () => {
  const project = makeProject({ precious: "mine", ".forge/logs/.gitignore": "*\n" });
  fs.symlinkSync("../../precious", project.at(".forge/logs/hooks.log"));
  expect(project.shim(move("T1", "committed")).code).toBe(2);
  expect(project.text("precious")).toBe("mine");
});

test("a forced override is logged only if the tool takes it", () => {
  const project = makeProject();
  expect([project.shim(move("T1", "committed", "--force")).code, project.log()]).toEqual([1, ""]);
  project.shim(move("T1", "committed", "--force"), { env: { FORGE_ALLOW_FORCE: "1" } });
  expect(project.log()).toContain("forced=transition");
});

test("STORE_GUARD_DEBUG=1 says where each fact came from, and gives the stack of a fault", () => {
  const project = makeProject();
  const copy = copyPackage();
  const env = { STORE_GUARD_DEBUG: "1" };
  const { code, stdout, stderr } = project.shim(move("T1", "planned"), { env });
  expect([code, stdout]).toEqual([0, ""]);
  for (const line of [
    `project: ${project.root}`,
    `real tool: ${project.at(TOOL)}`,
    `schema of task: ${project.at(".forge/schemas")}`,
    `transitions: ${project.at(TOOL)}`,
    "lock: taken after ",
  ])
    expect(stderr).toContain(`debug: ${line}`);
  fs.rmSync(`${copy}/dist/checks.cjs`);
  expect(project.run([`${copy}/shims/store-cli`, ...move("T1", "draft")], { env }).stderr).toMatch(
    /^debug: fault: +at /m,
  );
});
