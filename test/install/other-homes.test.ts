// What setup writes into a project is also read under other home folders and by other shells.
import fs from "node:fs";
import { parse as parseToml } from "smol-toml";
import { beforeAll, describe, expect, test } from "vitest";
import { LAUNCHER, UNGUARDED_NOTICE } from "../../src/agents/agent.ts";
import { git } from "../support/git.ts";
import { PAYLOADS } from "../support/hook.ts";
import { OK, ROOT, run, scratchFolder, script } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { move, words } from "../support/records.ts";

const LOCAL = ".claude/settings.local.json";
const CODEX = ".codex/config.toml";
const BAD_MOVE = move("T1", "committed");

function programNamed(name) {
  return run(["sh", "-c", `command -v ${name}`], { env: { PATH: process.env.PATH } }).stdout.trim();
}

function expectNotice(result) {
  expect(result).toMatchObject({ code: 0, stderr: "" });
  expect(JSON.parse(result.stdout)).toEqual({
    systemMessage: UNGUARDED_NOTICE,
    hookSpecificOutput: { hookEventName: "SessionStart", additionalContext: UNGUARDED_NOTICE },
  });
}

describe("after setup", () => {
  const project = makeProject({ [CODEX]: '[mcp_servers.forge]\ncommand = "node"\n' });
  const home = scratchFolder();
  const commandIn = (file, event) => JSON.parse(project.text(file)).hooks[event][0].hooks[0].command;
  const codexConfig = () => parseToml(project.text(CODEX));

  beforeAll(() => {
    const env = { HOME: home, SHELL: "/bin/bash" };
    expect(project.guard(words("setup claude codex pi opencode"), { env }).code).toBe(0);
  });

  test("no file in the project names the home folder", () => {
    expect(JSON.stringify(project.snapshot())).toContain("NODE_OPTIONS");
    expect(JSON.stringify(project.snapshot())).not.toContain(home.split("/").at(-1));
  });

  test.each([
    ["Claude Code", () => JSON.parse(fs.readFileSync(`${home}/.claude/settings.json`, "utf8")).env],
    ["Codex's shell", () => parseToml(fs.readFileSync(`${home}/${CODEX}`, "utf8")).shell_environment_policy.set],
    ["Codex's server", () => codexConfig().mcp_servers.forge.env],
  ])("the environment of %s guards", (_, environment) => {
    expect(project.bare(BAD_MOVE, { env: { ...environment(), HOME: home } }).code).toBe(2);
  });

  test("only Forge's server gets an option from the project, and it starts under another home", () => {
    expect(JSON.stringify(project.snapshot()).match(/NODE_OPTIONS =|NODE_OPTIONS\\"/g)).toHaveLength(1);
    project.put({ "options.cjs": "console.log(process.env.NODE_OPTIONS)" });
    const optionsUnder = (HOME) =>
      project.run(["node", "options.cjs"], { env: { ...codexConfig().mcp_servers.forge.env, HOME } });
    expect(optionsUnder(home).stdout).toMatch(/^--require=\S+\n$/);
    expect(optionsUnder(scratchFolder())).toEqual({ ...OK, stdout: "\n" });
  });

  for (const name of ["sh", "bash", "zsh", "fish", "pwsh"]) {
    const shell = programNamed(name);
    const inShell = (command, env, input = "") => {
      const flags = name === "pwsh" ? ["-NoProfile", "-Command"] : ["-c"];
      return project.run([shell, ...flags, command], { env, input });
    };
    // Windows has none of the Unix programs.
    const emptyingPath = name === "pwsh" ? "$env:PATH = ''; " : "";
    const withoutGuard = (command) => inShell(emptyingPath + command, { HOME: scratchFolder() });

    test.skipIf(!shell)(`under ${name} the hook denies with exit 2, and without the guard allows in silence`, () => {
      const command = commandIn(".codex/hooks.json", "PreToolUse");
      const input = JSON.stringify(PAYLOADS.codex(`store-cli ${BAD_MOVE.join(" ")}`, project.root));
      expect(inShell(command, { HOME: home }, input)).toMatchObject({ code: 2, stdout: "" });
      expect(withoutGuard(command)).toEqual(OK);
    });

    test.skipIf(!shell)(`under ${name} the start hook speaks only where the guard is missing`, () => {
      const command = commandIn(".claude/settings.json", "SessionStart");
      expect(inShell(command, { HOME: home })).toEqual(OK);
      expectNotice(withoutGuard(command));
      const uninstalled = scratchFolder();
      script(`${uninstalled}/${LAUNCHER}`, "exit 0");
      expectNotice(inShell(command, { HOME: uninstalled }));
    });
  }

  test.each([
    [".pi/extensions", 'm.default({ on: (event, tell) => event === "session_start" && tell({}, { hasUI: false }) })'],
    [".opencode/plugins", "await m.StoreGuard({})"],
  ])("the module in %s speaks only where the guard is missing", (folder, start) => {
    project.put({ "extension.mjs": project.text(`${folder}/store-guard.js`) });
    const command = ["node", "--input-type=module", "-e", `import * as m from "./extension.mjs"; ${start}`];
    expect(project.run(command, { env: { HOME: home } })).toEqual(OK);
    expect(project.run(command, { env: { HOME: scratchFolder() } })).toEqual({
      ...OK,
      stderr: `${UNGUARDED_NOTICE}\n`,
    });
  });
});

describe("the settings of version 1.2", () => {
  const sample = (name) => fs.readFileSync(`${ROOT}/test/fixtures/version-3/${name}.txt`, "utf8");

  function earlierProject() {
    const project = makeProject({
      ".claude/settings.json": sample("claude-settings"),
      [LOCAL]: sample("claude-local-settings"),
      [CODEX]: sample("codex-config"),
      ".github/hooks/store-guard.json": sample("copilot-hooks"),
    });
    git(project, "init -q", `add ${CODEX}`);
    const env = { HOME: scratchFolder(), SHELL: "/bin/bash" };
    const said = (line) => project.guard(words(line), { env }).stdout.replace(/\s+/g, " ");
    return { project, said };
  }

  test("are pointed out by doctor and replaced by setup, in a tracked file too", () => {
    const { project, said } = earlierProject();
    expect(said("doctor claude")).toMatch(/old settings.*Run: store-guard setup claude/);
    expect(said("doctor copilot")).toContain("old settings");
    expect(said("setup claude codex copilot")).not.toContain("old settings");
    expect(project.text(LOCAL) + project.text(CODEX)).not.toContain("--require");
    const { hooks } = JSON.parse(project.text(LOCAL));
    expect([hooks.PreToolUse.length, hooks.SessionStart.length]).toEqual([1, 1]);
  });

  test("with the --import of version 1.3 are pointed out and replaced too", () => {
    const { project, said } = earlierProject();
    const option = "--import=data:text/javascript,store-guard%2Fpreload.cjs%22ERR_UNKNOWN_FILE_EXTENSION";
    for (const file of [LOCAL, CODEX]) project.put({ [file]: project.text(file).replace(/--require=[^"]+/g, option) });
    expect(said("doctor claude")).toContain("old settings");
    said("setup claude codex");
    expect(project.text(LOCAL) + project.text(CODEX)).not.toContain(option);
  });

  test("are taken out by setup --remove", () => {
    const { project, said } = earlierProject();
    project.put({ ".git/info/exclude": `mine\n# store-guard setup\n/${CODEX}\n` });
    said("setup --remove");
    expect(project.text(".git/info/exclude")).toBe("mine\n");
    expect([project.has(".claude"), project.has(".github")]).toEqual([false, false]);
    expect(project.text(CODEX)).toBe('[mcp_servers.forge]\ncommand = "node"\n');
  });
});
