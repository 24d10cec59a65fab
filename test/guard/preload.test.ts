import fs from "node:fs";
import readline from "node:readline";
import { describe, expect, test } from "vitest";
import { copyPackage, IS_SANDBOXED, OK, SHIMS, SYSTEM_PATH, scratchFolder, script } from "../support/processes.ts";
import { forgeProject, makeProject, REAL_FORGE, TOOL } from "../support/project.ts";
import { inStore, move, task, words } from "../support/records.ts";

const RUN = [`${SHIMS}/store-guard`, "run", "--"];
const CHILD = `process.exit(require("child_process").spawnSync(process.execPath, process.argv.slice(1), { stdio: "inherit" }).status)`;
const settingsOf = (project, copy, env) =>
  JSON.parse(project.run([`${copy}/shims/store-guard`, "env", "--json"], { env }).stdout);

describe("under store-guard run", () => {
  test.each([
    ["the bare name", ["store-cli"]],
    ["a relative path", ["node", TOOL]],
    ["a symlink with another name", ["node", "link"]],
    ["FORGE_ROOT", ["sh", "-c", 'node "$FORGE_ROOT/tools/store-cli.cjs" "$@"', "sh"]],
    ["a login shell", ["bash", "-lc", `"${process.execPath}" ${TOOL} "$@"`, "bash"]],
    ["a Node child process", ["node", "-e", CHILD, TOOL]],
  ])("a call by %s is blocked if bad and lands if good", (_, opening) => {
    const project = makeProject();
    fs.symlinkSync(project.at(TOOL), project.at("link"));
    const env = { PATH: SYSTEM_PATH, FORGE_ROOT: project.at(".forge") };
    expect(project.run([...RUN, ...opening, ...move("T1", "committed")], { env }).code).toBe(2);
    expect(project.log().match(/decision=/g)).toHaveLength(1);
    expect(project.run([...RUN, ...opening, ...move("T1", "planned")], { env }).code).toBe(0);
    expect(project.record("tasks/T1").status).toBe("planned");
  });

  // The sandbox is loaded by an option of Node's, which a fix would repeat.
  test.skipIf(IS_SANDBOXED)("the message and log entry are the shim's, but for the spelling", () => {
    const project = makeProject();
    const byShim = project.shim(move("T1", "committed")).stderr;
    const typed = process.platform === "linux" ? `./${TOOL}` : `'${project.at(TOOL)}'`;
    expect(project.run([...RUN, "node", `./${TOOL}`, ...move("T1", "committed")]).stderr).toBe(
      byShim.replace("store-cli", `node ${typed}`),
    );
    const lines = project
      .log()
      .replace(/time=\S+| session=\S+/g, "")
      .split("\n");
    expect(lines.slice(3, 6)).toEqual(lines.slice(0, 3).map((line) => line.replace("door=shim", "door=preload")));
  });

  test.each([[{}], [{ FORGE_HOOK_AUDIT: "1" }]])(
    "a call through the shim, a wrapper and the preload is checked once (%j)",
    (mode) => {
      const project = makeProject();
      const env = {
        ...mode,
        FORGE_ALLOW_FORCE: "1",
        STORE_CLI_REAL: script(project.at("wrapper"), `exec node ${TOOL} "$@"`),
      };
      expect(project.run([...RUN, "store-cli", ...move("T1", "committed", "--force")], { env }).code).toBe(0);
      expect(project.log().match(/decision=/g)).toHaveLength(1);
    },
  );

  test("a wrapper's other calls are checked, and do not wait for the shim's lock", () => {
    const project = makeProject();
    const body = `node ${TOOL} update-status bug B1 status fixed; echo $?; node ${TOOL} "$@" --verbose >/dev/null`;
    const env = { STORE_CLI_REAL: script(project.at("wrapper"), body), STORE_GUARD_LOCK_WAIT: "1" };
    expect(project.run([...RUN, "store-cli", ...move("T1", "planned")], { env })).toMatchObject({
      code: 0,
      stdout: "2\n",
    });
    expect(project.record("tasks/T1").status).toBe("planned");
  });

  test("a mark that outlives its call excuses nothing", () => {
    const project = makeProject();
    const env = { STORE_CLI_REAL: script(project.at("wrapper"), 'printf %s "$STORE_GUARD_MARK"') };
    const STORE_GUARD_MARK = project.shim(move("T1", "planned"), { env }).stdout;
    project.put(inStore({ "tasks/T1": task({ status: "committed" }) }));
    expect(project.shim(move("T1", "planned"), { env: { STORE_GUARD_MARK } }).code).toBe(2);
  });

  test("other scripts, -e and workers print nothing and load only the stub", () => {
    const loaded = "console.log(Object.keys(require.cache).filter((file) => file.includes('/dist/')).length)";
    const project = makeProject({ "other.cjs": loaded });
    const worker = 'new (require("worker_threads").Worker)("./other.cjs")';
    for (const args of [["other.cjs"], ["-e", loaded], ["-e", worker], ["-p", "0", TOOL]]) {
      expect(project.run([...RUN, "node", ...args, ...move("T1", "committed")])).toEqual({ ...OK, stdout: "0\n" });
    }
  });
});

describe("the preload's path", () => {
  test("loads with a space, a backslash and a quote in it, and after the package is gone", () => {
    const project = makeProject();
    const copy = copyPackage("my copy");
    const { NODE_OPTIONS } = settingsOf(project, copy, { HOME: scratchFolder('a b\\c"d') });
    const options = { env: { NODE_OPTIONS } };
    expect(project.bare(move("T1", "committed"), options).code).toBe(2);
    fs.writeFileSync(`${copy}/dist/preload.cjs`, "syntax error(");
    expect(project.bare(move("T1", "planned"), options)).toEqual({
      ...OK,
      stderr: expect.stringMatching(/^warning: [^\n]*\n$/),
    });
    fs.rmSync(copy, { recursive: true });
    expect(project.bare(move("T1", "plan-approved"), options)).toEqual(OK);
  });

  test("may stand beside another install's", () => {
    const project = makeProject();
    const env = { ...settingsOf(project, copyPackage()), FORGE_HOOK_AUDIT: "1" };
    expect(project.run([...RUN, "node", TOOL, ...move("T1", "planned")], { env })).toEqual(OK);
    expect(project.log().match(/decision=/g)).toHaveLength(1);
  });
});

describe.skipIf(!REAL_FORGE)("Forge's own programs", () => {
  test("the MCP server's bad call is blocked and its good one lands", async () => {
    const project = forgeProject();
    const { child, done } = project.start([...RUN, "node", ".forge/mcp/server.cjs"]);
    const answers = readline.createInterface(child.stdout)[Symbol.asyncIterator]();
    const ask = async (method, params) => {
      child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })}\n`);
      return JSON.parse((await answers.next()).value).result;
    };
    const store = ([command, ...args]) => ask("tools/call", { name: "store", arguments: { command, args } });
    await ask("initialize", {
      protocolVersion: "2024-11-05",
      capabilities: {},
      clientInfo: { name: "test", version: "1" },
    });
    expect((await store(move("T1", "committed"))).content[0].text).toContain(
      "draft → committed is not a legal transition",
    );
    expect((await store(move("T1", "planned"))).isError).toBeUndefined();
    child.kill();
    await done;
    expect(project.record("tasks/T1").status).toBe("planned");
  });

  test("commit-task.cjs still commits a task", () => {
    const project = forgeProject({
      ...inStore({ "tasks/T1": task({ status: "approved" }) }),
      "work/T1/PLAN.md": "plan",
    });
    project.run(["sh", "-c", "git init -q && git config user.name test && git config user.email test@example.com"]);
    const { stdout } = project.run([
      ...RUN,
      "node",
      ...words(".forge/tools/commit-task.cjs --task T1 --message done --skip-gate"),
    ]);
    expect(JSON.parse(stdout).committed).toBe(true);
    expect(project.record("tasks/T1").status).toBe("committed");
    expect(project.has(".forge/store/.guard")).toBe(true);
  });
});

describe("a call from Forge's MCP server", () => {
  const SERVER = `const { status, stdout, stderr } = require("child_process").spawnSync(process.execPath, process.argv.slice(2), { encoding: "utf8", timeout: 10000 });
    console.log(status === 0 ? stdout : stderr);`;
  const ask = (project, argv) => project.run([...RUN, "node", ".forge/mcp/server.cjs", TOOL, ...argv]).stdout;

  test("shows its model a warning, and gives the fix as the tool's input", () => {
    const project = makeProject({ ".forge/mcp/server.cjs": SERVER });
    expect(ask(project, words("delete sprint S1"))).toMatch(/^warning: sprint S1 is still referred to/);
    expect(ask(project, move("T1", "committed"))).toContain(
      'fix: {"command":"update-status","args":["task","T1","status","planned"]}',
    );
  });

  test("gives up on the lock in time to say why", () => {
    const project = makeProject({
      ".forge/mcp/server.cjs": SERVER,
      ".forge/store/.guard/lock.1.batch.elsewhere.1.x": "",
    });
    expect(ask(project, move("T1", "planned"))).toContain("Gave up after 7 s");
  });
});

test("Gemini CLI mounts the stub in its container, where a call says that it goes unchecked", () => {
  const project = makeProject();
  const copy = copyPackage();
  const gemini = script(project.at("gemini"), 'echo "$SANDBOX_MOUNTS"; echo "$NODE_OPTIONS"');
  const env = { HOME: scratchFolder(), SANDBOX_MOUNTS: "/theirs" };
  const [mounts, NODE_OPTIONS] = project.run([`${copy}/shims/store-guard`, "run", gemini], { env }).stdout.split("\n");
  expect(mounts).toBe(`/theirs,${NODE_OPTIONS.replace("--require=", "")}`);
  fs.rmSync(copy, { recursive: true });
  const options = { env: { NODE_OPTIONS, SANDBOX: "gemini-cli-sandbox" } };
  expect(project.run(["node", "-p", "1"], options)).toEqual({ ...OK, stdout: "1\n" });
  expect(project.bare(move("T1", "planned"), options)).toEqual({
    ...OK,
    stderr: expect.stringMatching(/^warning: .*unchecked\.\n$/),
  });
});
