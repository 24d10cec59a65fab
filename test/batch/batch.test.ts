import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { shellLine } from "../../src/base/text/shell-quote.ts";
import { asText, batch } from "../support/batch.ts";
import { askHook } from "../support/hook.ts";
import { makePausable } from "../support/pause.ts";
import { SHIMS, script } from "../support/processes.ts";
import { comparable, makeProject, TOOL } from "../support/project.ts";
import { emit, event, inStore, manyTasks, move, sprint, summary, task, words, write } from "../support/records.ts";
import { HAS_TMUX, openTerminal } from "../support/terminal.ts";

/** One of each kind of change, some building on others. */
const MIXED = [
  write("sprint", sprint({ sprintId: "S2", taskIds: [] })),
  write("task", task({ taskId: "T2", sprintId: "S2" })),
  move("T2", "planned"),
  move("T2", "plan-approved"),
  move("T1", "planned"),
  words("set-summary T1 plan s.json"),
  ["emit", "S2", JSON.stringify(event({ sprintId: "S2" }))],
  words("record-usage S2 E1 --input-tokens 4"),
  words("merge-sidecar S2 E1"),
  words("progress S2 dev forge start"),
  words("purge-events S1"),
  emit(event({ eventId: "E5" })),
  words("delete bug B1"),
];

function mixedProject() {
  const project = makeProject({
    "s.json": summary(),
    "kept.json": task(),
    ...inStore({ "events/S1/E0": event({ eventId: "E0" }), "tasks/T1": null }),
  });
  fs.symlinkSync("../../../kept.json", project.at(".forge/store/tasks/T1.json"));
  fs.chmodSync(project.at(".forge/store/bugs/B1.json"), 0o600);
  return project;
}

const TOOLS = [
  ["Forge's script", () => ({})],
  [
    "a wrapper",
    (project) => ({
      STORE_CLI_REAL: script(project.at(".forge/tools/wrapper"), `cat >/dev/null; exec node ${TOOL} "$@"`),
    }),
  ],
];

describe("checking", () => {
  test("reports every bad line by its number, and changes nothing", () => {
    const project = makeProject();
    const before = project.snapshot();
    const input = `${asText([move("T1", "planned")])}\n# note\n${asText([move("T1", "committed")])}write task '\n`;
    const { code, stdout, stderr } = project.guard(["batch", "-"], { input });
    expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
    expect(stderr.match(/^reason: line \d+: \S+ \S+ \S+/gm)).toEqual([
      "reason: line 4: planned → committed",
      "reason: line 5: cannot be read:",
    ]);
    expect(project.snapshot()).toEqual(before);
    const { outcome, blocked } = JSON.parse(project.guard(["batch", "--json", "-"], { input }).stdout);
    expect({ outcome, blocked }).toMatchObject({
      outcome: "blocked",
      blocked: [{ line: 4, fix: move("T1", "plan-approved") }, { line: 5 }],
    });
  });

  test("sees what earlier lines create, summarise and delete", () => {
    const project = makeProject({ "s.json": summary() });
    const calls = [
      write("task", task({ taskId: "Aa" })),
      write("task", task({ taskId: "aA" })),
      words("set-summary T1 plan s.json"),
      write("task", task()),
    ];
    expect(batch(project, calls).stderr.match(/^(reason: line \d|rule: .*)/gm)).toEqual([
      "reason: line 2",
      "rule: record-id",
      "reason: line 4",
      "rule: summaries",
    ]);
    expect(batch(project, [words("delete task T1"), write("task", task({ status: "approved" }))]).code).toBe(0);
  });

  test("--dry-run prints what would change", () => {
    const project = mixedProject();
    const before = project.snapshot();
    const { code, stdout } = batch(project, MIXED, ["--dry-run"]);
    expect(code).toBe(0);
    expect(stdout).toContain(
      "line 2: create task T2\nline 3: task T2: draft → planned\nline 4: task T2: planned → plan-approved\n",
    );
    expect(project.snapshot()).toEqual(before);
  });

  test("audit mode logs and goes on", () => {
    const project = makeProject();
    expect(
      batch(project, [write("task", task({ status: "approved" })), move("T1", "committed")], [], {
        FORGE_HOOK_AUDIT: "1",
      }).code,
    ).toBe(0);
    expect(project.log().match(/decision=\S+/g)).toEqual(["decision=would-block", "decision=would-allow"]);
    expect(project.record("tasks/T1").status).toBe("committed");
  });

  test("reads a file the same with a byte-order mark, CRLF and stray spaces", () => {
    const lines = ["# moves", shellLine(move("T1", "planned")), "", JSON.stringify(move("T1", "plan-approved"))];
    const project = makeProject({
      clean: lines.join("\n"),
      saved: `\ufeff${lines.map((line) => `\t ${line} \u00a0\r\n`).join("")}\r\n`,
    });
    const clean = project.guard(["batch", "clean", "--dry-run"]);
    expect(clean.stdout).toContain("line 4: task T1: planned → plan-approved");
    expect(project.guard(["batch", "saved", "--dry-run"])).toEqual(clean);
  });

  test.each([["utf16le"], ["latin1"]])("says that a file in %s is not UTF-8", (encoding) => {
    const project = makeProject({ calls: Buffer.from("progress S1 dev forge done café\n", encoding) });
    expect(project.guard(["batch", "calls"])).toMatchObject({ code: 2, stderr: expect.stringContaining("not UTF-8") });
  });
});

describe.each(TOOLS)("applying through %s", (_, envFor) => {
  test("gives what the calls give one by one", () => {
    const [project, oneByOne] = [mixedProject(), mixedProject()];
    expect(batch(project, MIXED, [], envFor(project))).toEqual({
      code: 0,
      stdout: "Applied 13 calls, with 13 changes to the store.\n",
      stderr: "",
    });
    for (const argv of MIXED) oneByOne.shim(argv, { env: envFor(oneByOne), input: "" });
    expect(comparable(project, project.snapshot())).toEqual(comparable(oneByOne, oneByOne.snapshot()));
    expect(fs.readdirSync(project.at(".forge/store/.guard"))).toEqual([".gitignore", "history.jsonl"]);
  });

  test("puts the store back byte for byte when the tool fails", () => {
    const project = mixedProject();
    const before = project.snapshot();
    const { code, stderr } = batch(project, [...MIXED, move("T9", "planned")], [], envFor(project));
    expect(code).toBe(1);
    expect(stderr).toMatch(/line 14: store-cli failed \(exit 1\):\n {2}Entity not found[^\n]*\nThe batch was undone/);
    expect(project.snapshot()).toEqual(before);
  });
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

test("a fix copies nothing that an earlier line has yet to stamp", () => {
  const { stderr } = batch(makeProject({ "s.json": summary() }), [
    words("set-summary T1 plan s.json"),
    write("task", task()),
  ]);
  expect(stderr).toContain("rule: summaries");
  expect(stderr).not.toContain("fix:");
});

test("passes on what reading calls print", () => {
  const { stdout } = batch(makeProject(), [move("T1", "planned"), words("read task T1 --json")]);
  expect(JSON.parse(stdout.split("\n")[0])).toEqual(task({ status: "planned" }));
});

test.skipIf(!HAS_TMUX)("shows a progress bar on a terminal, and then only the summary", async () => {
  const project = makeProject({ ...manyTasks(3), calls: asText([0, 1, 2].map((n) => move(`N${n}`, "planned"))) });
  const { resume } = makePausable(project);
  const terminal = openTerminal([`${SHIMS}/store-guard`, "batch", "calls"], {
    cwd: project.root,
    env: { PAUSE_AT: "2" },
  });
  await terminal.waitFor(/░ \d\/3 calls/);
  resume();
  await terminal.waitFor(/^Applied 3 calls.*\n\[ended 0\]/);
});

test("a merged sidecar is gone for the lines after it", () => {
  const files = inStore({ "events/S1/E1": event(), "events/S1/_E1_usage": { eventId: "E1" } });
  const { stdout } = batch(makeProject(files), ["merge-sidecar S1 E1", "record-usage S1 E1"].map(words), ["--dry-run"]);
  expect(stdout).toContain("line 2: create event-sidecar E1");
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
