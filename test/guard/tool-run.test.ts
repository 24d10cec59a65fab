// Forge's other tools, and scripts that load its store library, under the preload.

import { describe, expect, test } from "vitest";
import { entriesOf, undo } from "../support/history.ts";
import { makePausable } from "../support/pause.ts";
import { OK, until } from "../support/processes.ts";
import { comparable, forgeProject, makeProject, REAL_FORGE } from "../support/project.ts";
import { event, inStore, move, summary, task, words } from "../support/records.ts";

const saving = (name, record) =>
  `require("fs").writeFileSync(".forge/store/${name}.json", ${JSON.stringify(JSON.stringify(record))});`;
const under = (project, line, env) => project.guard(["run", "node", ...words(line)], { env });
const FINISHED = inStore({ "tasks/T1": task({ status: "committed", summaries: { plan: summary() } }) });

describe.each([
  ["a tool beside store-cli", ".forge/tools/other.cjs", ""],
  ["a script that loads the library", "own.cjs", 'require("./.forge/tools/store.cjs");'],
])("%s", (_, file, opening) => {
  function withScript(code, files = {}) {
    const project = makeProject({ ...files, [file]: opening + code });
    if (!REAL_FORGE) project.put({ ".forge/tools/store.cjs": "" });
    return project;
  }

  test("is one entry, whose moves may take several steps", () => {
    const project = withScript(
      `${saving("tasks/T1", task({ status: "approved" }))} require("fs").promises.rm(".forge/store/bugs/B1.json").then(() => process.exit(3));`,
    );
    const before = project.snapshot();
    expect(under(project, file)).toEqual({ ...OK, code: 3 });
    expect(entriesOf(project)).toMatchObject([{ door: "tool", changes: [{ action: "update" }, { action: "delete" }] }]);
    expect([undo(project).code, project.snapshot()]).toEqual([0, before]);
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
    expect([project.snapshot(), entriesOf(project)]).toEqual([before, []]);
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
    expect(project.shim(move("T1", "draft")).stderr).toMatch(/was stopped.*store-guard undo 1/);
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

  test("shares its lock with a store-cli that it starts", () => {
    const child = `require("child_process").execFileSync("store-cli", ${JSON.stringify(move("T1", "planned"))});`;
    const project = withScript(saving("tasks/T2", task({ taskId: "T2" })) + child);
    expect(under(project, file, { STORE_GUARD_LOCK_WAIT: "1" })).toEqual(OK);
    expect(entriesOf(project).map(({ door }) => door)).toEqual(["tool", "shim"]);
  });
});

test("a long-lived script gives the lock back", async () => {
  const code = `require("./.forge/tools/store.cjs"); ${saving("tasks/T2", task({ taskId: "T2" }))} console.log("wrote"); process.stdin.resume();`;
  const project = makeProject({ "server.cjs": code, ...(!REAL_FORGE && { ".forge/tools/store.cjs": "" }) });
  const { child, output, done } = project.start(words("store-guard run node server.cjs"));
  await until(() => output.stdout);
  expect(project.shim(move("T1", "planned"))).toEqual(OK);
  child.stdin.end();
  expect((await done).code).toBe(0);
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
    const [guarded, alone] = [0, 1].map(() => forgeProject(FILES));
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
