// Drives each real agent that is in AGENTS_PATH against the scripted model, after store-guard setup alone.
// Usage: npm run test:agents [-- <text in a test's name>]. docs/maintaining.md says how to get the agents.

import assert from "node:assert/strict";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { UNGUARDED_NOTICE } from "../../src/agents/agent.ts";
import { agentNamed } from "../../src/agents/agents.ts";
import { objectFrom } from "../../src/base/json.ts";
import { shellLine } from "../../src/base/text.ts";
import { git, gitProject } from "../support/git.ts";
import { entriesOf, undo } from "../support/history.ts";
import { statusLine } from "../support/hook.ts";
import { run, SYSTEM_PATH, scratchFolder, until } from "../support/processes.ts";
import { forgeProject, REAL_FORGE, TOOL } from "../support/project.ts";
import { bug, inStore, move, task } from "../support/records.ts";
import { DRIVERS } from "./drivers.ts";
import { startModel } from "./model-server.ts";

const outside = Object.values(os.networkInterfaces())
  .flat()
  .filter(({ internal }) => !internal);
assert.deepEqual(outside, [], "Run this with npm run test:agents, which leaves the agents only loopback.");
assert.ok(REAL_FORGE, "Set FORGE_CHECKOUT to a clone of Forge, for its store-cli and its MCP server.");

const PATH = [process.env.AGENTS_PATH, SYSTEM_PATH].filter(Boolean).join(":");
const fixIn = (result) => /^fix: (.*)$/m.exec(result)?.[1] ?? "echo no fix";

const RUNS = [
  ...Object.keys(DRIVERS).map((name) => ({ name, title: name })),
  { name: "forge-cli", title: "forge-cli in a subagent", isInSubagent: true },
  {
    name: "copilot",
    title: "copilot with a GPT-5 model",
    env: { COPILOT_MODEL: "gpt-5.5", COPILOT_PROVIDER_WIRE_API: "responses" },
    driver: { edit: DRIVERS.codex.edit },
  },
  { name: "claude", title: "claude from a subfolder", cwd: "sub" },
  { name: "claude", title: "claude with Forge's plugin", args: ["--plugin-dir", REAL_FORGE] },
  {
    name: "claude",
    title: "claude in its sandbox",
    home: {
      ".claude/settings.json": { sandbox: { enabled: true, failIfUnavailable: true, allowUnsandboxedCommands: false } },
    },
  },
  {
    name: "claude",
    title: "claude with a .bashrc that resets NODE_OPTIONS",
    home: { ".bashrc": "export NODE_OPTIONS=--no-warnings\n" },
  },
];

/** Gemini CLI lists the commands of a project's hooks, and the start hook's command has the notice's text in it. */
const withoutHookCommands = (output) => output.replace(/^.*Test-Path.*$/gm, "");

/** Each bad step is followed by its fix. Task T1 goes by the shell, T2 by the store tool, and T3 by an edit. */
function scriptFor({ shell, store, edit, read, first, isLoose, partialPath }, project, cwd) {
  const other = project.at(".forge/store/tasks/T4.json");
  // pi overlooks spaces at the ends of lines, and the others indentation.
  const inexact = (status) =>
    ['"title": "Parse dates",', statusLine(status).trim()].join(edit === DRIVERS.pi.edit ? " \n  " : "\n");
  const tool = path.relative(project.at(cwd), project.at(TOOL));
  const file = project.at(".forge/store/tasks/T3.json");
  const [command, ...args] = move("T2", "committed");
  const reading = read ? { read: () => read(file) } : {};
  return {
    ...(first && { first: () => first }),
    "shell call": () => shell(shellLine(["node", tool, ...move("T1", "committed")])),
    shellFix: (result) => shell(fixIn(result)),
    "store-tool call": () => store({ command, args }),
    storeFix: (result) => store(objectFrom(fixIn(result)) ?? { command: "list", args: ["bug"] }),
    ...reading,
    edit: () => edit(file, statusLine("draft"), statusLine("committed")),
    editFix: (result) => shell(fixIn(result)),
    ...(read && { readAgain: reading.read }),
    soundEdit: () => edit(file, statusLine("planned"), statusLine("plan-approved")),
    ...(read && isLoose && { readOther: () => read(other) }),
    ...(isLoose && { "inexact edit": () => edit(other, inexact("draft"), inexact("committed")) }),
    ...(partialPath && { "partial-path edit": () => edit(partialPath, statusLine("draft"), statusLine("committed")) }),
    warning: () => store({ command: "write", args: ["bug", JSON.stringify(bug({ description: undefined }))] }),
  };
}

for (const { name, title, cwd = ".", args = [], home = {}, env = {}, driver = {}, isInSubagent } of RUNS.filter((one) =>
  one.title.includes(process.argv[2] ?? ""),
)) {
  const { program = name } = DRIVERS[name];
  const skip = run(["sh", "-c", `command -v ${program}`], { env: { PATH } }).code !== 0 && "not installed";
  test(`${title}: each bad step is refused, its fix lands, and an edit is undone with its session`, {
    skip,
  }, async (context) => {
    const project = forgeProject(
      inStore({
        ...Object.fromEntries(["T2", "T3", "T4"].map((taskId) => [`tasks/${taskId}`, task({ taskId })])),
        "bugs/B1": bug({ description: "Dropped" }),
      }),
    );
    const script = scriptFor({ ...DRIVERS[name], ...driver }, project, cwd);
    const model = await startModel(Object.values(script), isInSubagent && ["subagent", {}]);
    context.after(model.stop);
    const HOME = scratchFolder();
    const configured = DRIVERS[name].configure(model.url, project.root);
    const homeFiles = Object.entries({ ...configured.home, ...home }).map(([file, content]) => [
      `${HOME}/${file}`,
      content,
    ]);
    project.put({ ...configured.project, ...Object.fromEntries(homeFiles) });
    git(project, "init -q");
    const options = {
      env: { ...configured.env, ...env, HOME, PATH, SHELL: "/bin/bash" },
      stdio: ["ignore", "pipe", "pipe"],
      timeout: 90_000,
    };

    // An agent whose settings take no environment gets it from the user's shell, which a terminal starts.
    const needsShell = !agentNamed(name).environment;
    for (const flags of needsShell ? [[], ["--user"]] : [[]])
      assert.equal(project.guard(["setup", name, ...flags], options).code, 0);
    assert.equal(project.guard(["doctor", name], { ...options, cwd }).code, 0);
    const line = `${program}  ${shellLine([...args, ...configured.args])}`;
    const { code, stdout, stderr } = await project.start(["bash", needsShell ? "-ic" : "-c", line], { ...options, cwd })
      .done;

    const results = Object.fromEntries(Object.keys(script).map((step, at) => [step, model.seen.results[at] ?? ""]));
    const all = `${JSON.stringify(results, null, 1)}\n${stdout}${stderr}`;
    assert.equal(code, 0, all);
    assert.ok(![withoutHookCommands(stdout + stderr), ...model.seen.requests].join().includes(UNGUARDED_NOTICE), all);
    assert.match(results.warning, /warning: .*drops stored fields/, all);
    for (const step of Object.keys(script).filter((one) => /(call|edit)$/.test(one))) {
      assert.match(results[step], /draft → committed is not a legal transition/, all);
      assert.doesNotMatch(results[step], /test ! -x/, "The model sees the hook's command.");
    }
    context.diagnostic(`The reason starts: ${JSON.stringify(results["shell call"].split("reason:")[0])}`);
    assert.deepEqual(
      ["T1", "T2", "T3"].map((id) => project.record(`tasks/${id}`).status),
      ["planned", "planned", "plan-approved"],
      all,
    );
    assert.deepEqual(
      entriesOf(project)
        .slice(1)
        .map(({ changes }) => changes[0].file),
      ["T3", "T3", "T2", "T1"].map((id) => `tasks/${id}.json`),
      all,
    );
    const [, byEdit, byFix, byServer, byShell] = entriesOf(project);
    assert.deepEqual([byFix.agent, byServer.agent, byShell.agent], [name, name, name]);
    assert.ok(byShell.session && byShell.session === byFix.session, JSON.stringify([byShell, byFix]));
    assert.equal(byServer.session, byShell.session);
    context.diagnostic(`Session: ${byShell.session} in the shell, ${byServer.session} through the server`);

    assert.deepEqual([byEdit.door, byEdit.agent, byEdit.session], ["edit", name, byShell.session]);
    const undone = undo(project, "--session", byShell.session);
    assert.equal(undone.code, 0, undone.stderr);
    assert.deepEqual(
      ["T1", "T2", "T3"].map((id) => project.record(`tasks/${id}`).status),
      ["draft", "draft", "draft"],
    );
    context.diagnostic(`Undone with its session: ${byEdit.command}`);
  });
}

const EXIT_TITLE = "claude leaves a worktree";
if (EXIT_TITLE.includes(process.argv[2] ?? "")) {
  const skip = run(["sh", "-c", "command -v claude"], { env: { PATH } }).code !== 0 && "not installed";
  test(`${EXIT_TITLE}: ExitWorktree is refused until its fix has kept the records and the code`, {
    skip,
  }, async (context) => {
    const project = gitProject({}, forgeProject);
    const { shell, configure } = DRIVERS.claude;
    const exit = () => ["ExitWorktree", { action: "remove", discard_changes: true }];
    const script = {
      load: () => ["ToolSearch", { query: "select:EnterWorktree,ExitWorktree" }],
      enter: () => ["EnterWorktree", { name: "job" }],
      code: () => shell("echo done > code.txt && git add code.txt && git commit -qm code"),
      call: () => shell(shellLine(["node", TOOL, ...move("T1", "planned")])),
      handEdit: () =>
        shell(
          `node -e ${shellLine([`fs.writeFileSync(".forge/store/tasks/T2.json", process.argv[1])`, JSON.stringify(task({ taskId: "T2" }))])}`,
        ),
      refused: exit,
      fix: (result) => shell(fixIn(result)),
      removed: exit,
    };
    const model = await startModel(Object.values(script));
    context.after(model.stop);
    const { args, env } = configure(model.url, project.root);
    const options = {
      env: { ...env, HOME: scratchFolder(), PATH, SHELL: "/bin/bash" },
      stdio: ["ignore", "pipe", "pipe"],
      timeout: 90_000,
    };
    assert.equal(project.guard(["setup", "claude"], options).code, 0);
    const line = shellLine(["claude", "--allowedTools", "EnterWorktree,ExitWorktree", ...args]);
    const { code, stdout, stderr } = await project.start(["bash", "-c", line], options).done;

    const results = Object.fromEntries(Object.keys(script).map((step, at) => [step, model.seen.results[at] ?? ""]));
    const all = `${JSON.stringify(results, null, 1)}\n${stdout}${stderr}`;
    assert.equal(code, 0, all);
    assert.match(results.refused, /uncommitted changes to 2 records/, all);
    assert.equal(project.has(".claude/worktrees/job"), false, all);
    assert.deepEqual([project.record("tasks/T1").status, project.record("tasks/T2").taskId], ["planned", "T2"], all);
    assert.equal(git(project, "log --branches --format=%s -- code.txt"), "code\n", all);
    context.diagnostic(`Removed: ${results.removed}`);
  });
}

const CLEAR_TITLE = "claude after /clear";
if (CLEAR_TITLE.includes(process.argv[2] ?? "")) {
  const skip = run(["sh", "-c", "command -v claude"], { env: { PATH } }).code !== 0 && "not installed";
  test(`${CLEAR_TITLE}: each job's calls through the server have that job's session`, { skip }, async (context) => {
    const project = forgeProject(inStore({ "tasks/T2": task({ taskId: "T2" }) }));
    const { store, first, configure } = DRIVERS.claude;
    let taskId = "T1";
    const plan = () => store({ command: "update-status", args: move(taskId, "planned").slice(1) });
    const model = await startModel([() => first, plan]);
    context.after(model.stop);
    const configured = configure(model.url, project.root);
    project.put(configured.project);
    git(project, "init -q");
    const options = { env: { ...configured.env, HOME: scratchFolder(), PATH, SHELL: "/bin/bash" }, timeout: 90_000 };
    assert.equal(project.guard(["setup", "claude"], options).code, 0);
    const streaming = ["--verbose", "--input-format", "stream-json", "--output-format", "stream-json"];
    const args = configured.args.filter((word) => word !== "go");
    const { child, output, done } = project.start(["claude", ...streaming, ...args], options);
    const results = () => output.stdout.split("\n").filter((line) => objectFrom(line)?.type === "result");
    const say = async (content) => {
      const count = results().length;
      child.stdin.write(`${JSON.stringify({ type: "user", message: { role: "user", content } })}\n`);
      await until(
        () => results().length > count,
        () => output.stdout + output.stderr,
      );
      return objectFrom(results().at(-1)).session_id;
    };

    const firstJob = await say("go");
    await say("/clear");
    taskId = "T2";
    const secondJob = await say("go");
    child.stdin.end();
    await done;

    assert.notEqual(firstJob, secondJob);
    assert.deepEqual(
      entriesOf(project).map(({ session }) => session),
      [secondJob, firstJob],
    );
    assert.equal(undo(project, "--session", firstJob).code, 0);
    assert.deepEqual(
      ["T1", "T2"].map((id) => project.record(`tasks/${id}`).status),
      ["draft", "planned"],
    );
    context.diagnostic(`Sessions: ${firstJob}, then ${secondJob}`);
  });
}

for (const name of Object.keys(DRIVERS)) {
  const title = `${name} under another home`;
  if (!title.includes(process.argv[2] ?? "")) continue;
  const { program = name, shell, store, first, configure } = DRIVERS[name];
  const skip = run(["sh", "-c", `command -v ${program}`], { env: { PATH } }).code !== 0 && "not installed";
  test(`${title}: Node and Forge's server start, and the store is said to be unguarded`, { skip }, async (context) => {
    const project = forgeProject(inStore({ "tasks/T2": task({ taskId: "T2" }) }));
    const [command, ...args] = move("T2", "planned");
    const steps = [shell(shellLine(["node", TOOL, ...move("T1", "planned")])), store({ command, args })];
    if (first) steps.unshift(first);
    const model = await startModel(steps.map((step) => () => step));
    context.after(model.stop);
    const configured = configure(model.url, project.root);
    project.put(configured.project ?? {});
    git(project, "init -q");
    const hostHome = scratchFolder();
    assert.equal(project.guard(["setup", name], { env: { HOME: hostHome, PATH } }).code, 0);

    const HOME = scratchFolder();
    project.put({ [hostHome]: null });
    for (const [file, content] of Object.entries(configured.home ?? {})) project.put({ [`${HOME}/${file}`]: content });
    const env = { ...configured.env, HOME, PATH, SHELL: "/bin/bash" };
    const start = (words) =>
      project.start(["bash", "-c", shellLine([program, ...words])], {
        env,
        stdio: ["ignore", "pipe", "pipe"],
        timeout: 90_000,
      }).done;
    const { code, stdout, stderr } = await start(configured.args);
    // goose shows a start hook's banner only in an interactive session, which ends here at once for want of input.
    const banner = name === "goose" ? (await start(["session"])).stdout : "";

    const all = `${JSON.stringify(model.seen.results, null, 1)}\n${stdout}${stderr}`;
    assert.equal(code, 0, all);
    assert.deepEqual(
      ["T1", "T2"].map((id) => project.record(`tasks/${id}`).status),
      ["planned", "planned"],
      all,
    );
    const told = { user: withoutHookCommands(stdout + stderr + banner), model: model.seen.requests.join() };
    const toldWhom = Object.keys(told).filter((whom) => told[whom].includes(UNGUARDED_NOTICE));
    context.diagnostic(`Told: ${toldWhom}`);
    assert.ok(toldWhom.length > 0, all);
  });
}
