// Forge's other tools, and scripts that load its store library, under the preload.

import { describe, expect, test } from "vitest";
import { entriesOf, undo } from "../support/history.ts";
import { makePausable } from "../support/pause.ts";
import { OK } from "../support/processes.ts";
import { comparable, forgeProject, makeProject, REAL_FORGE } from "../support/project.ts";
import { bug, event, inStore, move, summary, task, words } from "../support/records.ts";

const saving = (name, record) =>
  `require("fs").writeFileSync(".forge/store/${name}.json", ${JSON.stringify(JSON.stringify(record))});`;
const under = (project, line, env) => project.guard(["run", "node", ...words(line)], { env });
const FINISHED = inStore({ "tasks/T1": task({ status: "committed", summaries: { plan: summary() } }) });

describe.each([
  ["a tool beside store-cli", ".forge/tools/other.cjs", ""],
  ["a script that loads the library", "own.cjs", 'require("./.forge/tools/store.cjs");'],
])("%s", (_, file, opening) => {
  const isOwn = opening !== "";

  function withScript(code, files = {}) {
    const project = makeProject({ ...files, [file]: opening + code });
    if (!REAL_FORGE) project.put({ ".forge/tools/store.cjs": "" });
    return project;
  }

  test("is recorded, and its moves may take several steps", () => {
    const project = withScript(
      `${saving("tasks/T1", task({ status: "approved" }))} require("fs").promises.rm(".forge/store/bugs/B1.json").then(() => process.exit(3));`,
    );
    const before = project.snapshot();
    expect(under(project, file)).toEqual({ ...OK, code: 3 });
    const entries = entriesOf(project).map(({ door, changes }) =>
      [door, ...changes.map(({ action }) => action)].join(),
    );
    expect(entries).toEqual(isOwn ? ["tool,delete", "tool,update"] : ["tool,update,delete"]);
    expect([entries.map(() => undo(project).code).join(""), project.snapshot()]).toEqual([isOwn ? "00" : "0", before]);
  });

  test.each([
    ["transition", task({ status: "planned", summaries: { plan: summary() } })],
    ["summaries", task({ status: "committed" })],
  ])("is rolled back by the rule %s, unless an operator consents", (rule, record) => {
    const project = withScript(saving("tasks/T2", task({ taskId: "T2" })) + saving("tasks/T1", record), FINISHED);
    const before = project.snapshot();
    expect(under(project, file)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(`^block: true\n(.*\n)*rule: ${rule}\n$`),
    });
    if (isOwn) expect(undo(project).stdout).toMatch(/^Undid 1 .*\n.*T2 {2}deleted/);
    expect([project.snapshot(), entriesOf(project).length]).toEqual([before, isOwn ? 2 : 0]);
    expect([under(project, file, { FORGE_ALLOW_FORCE: "1" }), project.record("tasks/T1")]).toEqual([OK, record]);
  });

  test("is judged and recorded where it writes as it exits", () => {
    const onExit = (record) => withScript(`process.on("exit", () => { ${saving("tasks/T1", record)} });`, FINISHED);
    expect(under(onExit(task()), file).code).toBe(2);
    const project = onExit(task({ status: "committed", title: "Late", summaries: { plan: summary() } }));
    expect([under(project, file), entriesOf(project).length]).toEqual([OK, 1]);
  });

  test("keeps its writes when it is killed, as an entry that undo takes back", () => {
    const project = withScript(`${saving("tasks/T1", task({ title: "Kept" }))} process.kill(process.pid, "SIGTERM");`);
    under(project, file);
    expect(project.shim(move("T1", "draft")).stderr).toMatch(isOwn ? /^$/ : /was stopped.*store-guard undo 1/);
    expect([project.record("tasks/T1").title, undo(project, 1).code, project.record("tasks/T1")]).toEqual([
      "Kept",
      0,
      task(),
    ]);
  });

  test("waits for the lock to write, and not to read", async () => {
    const project = withScript(`if (process.argv[2]) ${saving("tasks/T2", task({ taskId: "T2" }))}`);
    const { startPaused, resume } = makePausable(project);
    const holder = await startPaused(["store-cli", ...move("T1", "planned")]);
    const env = { STORE_GUARD_LOCK_WAIT: "0" };
    expect(under(project, file, env)).toEqual(OK);
    expect(under(project, `${file} write`, env)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("locked by"),
    });
    resume();
    await holder.done;
    expect(project.has(".forge/store/tasks/T2.json")).toBe(false);
  });

  test("lets a store-cli and a set that it starts write", () => {
    const child =
      'require("child_process").execSync("store-cli update-status task T1 status planned && store-guard set task T1 estimate=L");';
    const project = withScript(saving("tasks/T2", task({ taskId: "T2" })) + child);
    expect(under(project, file, { STORE_GUARD_LOCK_WAIT: "1" })).toEqual(OK);
    expect(entriesOf(project).map(({ door }) => door)).toEqual(
      isOwn ? ["set", "shim", "tool"] : ["tool", "set", "shim"],
    );
  });

  test("leaves its child's change standing when it is rolled back", () => {
    const child = 'require("child_process").execSync("store-cli update-status bug B1 status triaged");';
    const project = withScript(
      saving("bugs/B1", bug({ title: "Script" })) + child + saving("tasks/T1", task()),
      FINISHED,
    );
    expect([under(project, file).code, project.record("bugs/B1").status]).toEqual([2, "triaged"]);
  });

  test("keeps what another writer changed between its read and its write", () => {
    const project = withScript(`const fs = require("fs"), file = ".forge/store/tasks/T1.json";
      const stale = JSON.parse(fs.readFileSync(file, "utf8"));
      require("child_process").execSync("store-guard set task T1 estimate=L title=Theirs");
      for (const description of ["one", "two"]) fs.writeFileSync(file, JSON.stringify({ ...stale, title: "Mine", description }));`);
    expect(under(project, file)).toEqual({
      ...OK,
      stderr: expect.stringMatching(isOwn ? /^$/ : /that writer's title stays/),
    });
    expect(project.record("tasks/T1")).toMatchObject({
      estimate: "L",
      description: "two",
      ...(!isOwn && { title: "Theirs" }),
    });
  });
});

const T1 = ".forge/store/tasks/T1.json";
const B1 = ".forge/store/bugs/B1.json";
const byHand = (file) => `require("child_process").execSync("sed -i s/major/minor/ ${file}");`;

test.each([
  ["writeFileSync", "fs.writeFileSync(file, text); go();"],
  ["a descriptor", 'const opened = fs.openSync(file, "w"); fs.writeSync(opened, text); fs.closeSync(opened); go();'],
  ["a callback", "fs.writeFile(file, text, go);"],
  [
    "a handle",
    'fs.promises.open(file, "w").then((opened) => opened.writeFile(text).then(() => opened.close())).then(go);',
  ],
  ["a stream", 'fs.createWriteStream(file).on("close", () => setImmediate(go)).end(text);'],
  ["a draft", 'fs.writeFileSync(file + ".tmp", text); fs.renameSync(file + ".tmp", file); go();'],
])("a script that writes by %s holds the lock only meanwhile", (_, writing) => {
  const code = `require("./.forge/tools/store.cjs"); const fs = require("fs"), file = "${T1}";
    const text = ${JSON.stringify(JSON.stringify(task({ title: "New" })))};
    const go = () => console.log(fs.readdirSync(".forge/store/.guard").join()); ${writing}`;
  const project = makeProject({ "own.cjs": code, ...(!REAL_FORGE && { ".forge/tools/store.cjs": "" }) });
  expect(under(project, "own.cjs")).toEqual({ ...OK, stdout: ".gitignore,history.jsonl\n" });
  expect(entriesOf(project)).toMatchObject([{ changes: [{ file: "tasks/T1.json", fields: [{ new: "New" }] }] }]);
});

test.each([
  ["after the tool's write", "", "Script"],
  [
    "between two of its writes",
    `const fs = require("fs"); fs.writeFileSync("${B1}", fs.readFileSync("${B1}", "utf8").replace("Script", "Again"));`,
    "Crash",
  ],
])("a rollback keeps an edit made by hand %s", (_, again, title) => {
  const code = saving("bugs/B1", bug({ title: "Script" })) + byHand(B1) + again + saving("tasks/T1", task());
  const project = makeProject({ ...FINISHED, ".forge/tools/other.cjs": code });
  const { code: exitCode, stderr } = under(project, ".forge/tools/other.cjs");
  expect([exitCode, project.record("bugs/B1")]).toEqual([2, bug({ title, severity: "minor" })]);
  if (again) return;
  expect(stderr).toMatch(/bugs\/B1.json.*store-guard undo 1/);
  expect([undo(project, 1).code, project.record("bugs/B1")]).toEqual([0, bug({ severity: "minor" })]);
});

test("after a killed tool and an edit by hand, undo does what its dry run says, and keeps the edit", () => {
  const project = makeProject({
    ".forge/tools/other.cjs": `${saving("bugs/B1", bug({ title: "Script" }))} process.kill(process.pid, "SIGKILL");`,
  });
  under(project, ".forge/tools/other.cjs");
  project.put({ [B1]: bug({ title: "Script", severity: "minor" }) });
  const foreseen = JSON.parse(undo(project, "--dry-run", "--json").stdout);
  const done = JSON.parse(undo(project, "--json").stdout);
  expect(foreseen.warnings).toEqual([expect.stringContaining("its writes stay")]);
  expect([foreseen.changes, project.record("bugs/B1")]).toEqual([done.changes, bug({ severity: "minor" })]);
});

test("a call keeps an edit made by hand while the tool runs", () => {
  const project = makeProject();
  project.tamper(`const files = require("fs"), { writeFileSync } = files;
    files.writeFileSync = (...args) => { files.writeFileSync = writeFileSync; ${byHand(B1)} return writeFileSync(...args); };`);
  expect(project.shim(words("update-status bug B1 status triaged"))).toEqual(OK);
  expect(project.record("bugs/B1")).toEqual(bug({ status: "triaged", severity: "minor" }));
  expect([undo(project).code, project.record("bugs/B1")]).toEqual([0, bug({ severity: "minor" })]);
});

describe.skipIf(!REAL_FORGE)("Forge's own tools", () => {
  const FILES = {
    ".forge/config.json": {
      project: { name: "p", prefix: "P" },
      paths: { store: ".forge/store", engineering: "engineering" },
    },
    "engineering/sprints/P-S01-first/P-S01-T01-start/PLAN.md": "# Start",
    "engineering/MASTER_INDEX.md": "",
    "run/agent-a.jsonl": [
      { type: "user", message: { role: "user", content: 'eventId="E1"' } },
      {
        type: "assistant",
        message: {
          model: "m",
          usage: { input_tokens: 5, output_tokens: 7 },
          content: [
            {
              type: "tool_use",
              name: "mcp__forge__store",
              input: { command: "emit", args: ["S1", JSON.stringify(event({ action: "complete" }))] },
            },
          ],
        },
      },
    ]
      .map((line) => JSON.stringify(line))
      .join("\n"),
    ...inStore({
      "events/S1/E1": event({ action: "complete" }),
      "events/S1/misnamed": event({ eventId: "E2" }),
    }),
  };

  test.each([
    "seed-store.cjs",
    "collate.cjs",
    "collate.cjs S1 --purge-events",
    "validate-store.cjs --fix",
    "forge-usage-report.cjs --sprint S1 --workflow-dir run --apply",
  ])("%s works as it does alone, and can be undone", (line) => {
    const guarded = forgeProject(FILES);
    const alone = forgeProject(FILES);
    const storeOf = (project) => Object.entries(project.snapshot()).filter(([name]) => name.startsWith(".forge/store"));
    const before = storeOf(guarded);
    const results = [under(guarded, `.forge/tools/${line}`), alone.run(["node", ...words(`.forge/tools/${line}`)])];
    expect(comparable(guarded, [results[0], storeOf(guarded)])).toEqual(
      comparable(alone, [results[1], storeOf(alone)]),
    );
    expect(entriesOf(guarded), results[0].stdout + results[0].stderr).toHaveLength(1);
    expect([undo(guarded).code, storeOf(guarded)]).toEqual([0, before]);
  });
});
