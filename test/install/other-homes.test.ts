// What setup writes into a project is also read under other home folders and by other shells.
import fs from "node:fs";
import { parse as parseToml } from "smol-toml";
import { beforeAll, describe, expect, test } from "vitest";
import { LAUNCHER, UNGUARDED_NOTICE } from "../../src/agents/hook-lines.ts";
import { git } from "../support/git.ts";
import { PAYLOADS } from "../support/hook.ts";
import { OK, ROOT, run, scratchFolder, script } from "../support/processes.ts";
import { makeProject, TOOL } from "../support/project.ts";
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
  const claudeEnvironment = () => JSON.parse(project.text(LOCAL)).env;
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
    ["Claude Code", claudeEnvironment],
    ["Codex's shell", () => codexConfig().shell_environment_policy.set],
    ["Codex's server", () => codexConfig().mcp_servers.forge.env],
  ])("the environment of %s guards under this home, and stops nothing under another", (_, environment) => {
    const inBash = (HOME, ...command) =>
      project.run(["bash", "-c", '"$@"', "bash", ...command], {
        env: { ...environment(), HOME },
        stdio: ["ignore", "pipe", "pipe"],
      });
    expect(inBash(home, "node", TOOL, ...BAD_MOVE).code).toBe(2);
    project.put({ "options.cjs": "console.log(process.env.NODE_OPTIONS)" });
    expect(inBash(home, "node", "options.cjs").stdout).toMatch(/^--require=\S+\n$/);
    project.put({ "main.other": "console.log(require.main === module)" });
    expect(inBash(scratchFolder(), "node", "main.other")).toEqual({ ...OK, stdout: "true\n" });
  });

  test("Claude Code's shell swaps the slow option for the quick one, and keeps the user's", () => {
    const NODE_OPTIONS = `--no-warnings ${claudeEnvironment().NODE_OPTIONS}`;
    const env = { HOME: home, NODE_OPTIONS, CLAUDE_ENV_FILE: `${scratchFolder()}/env file` };
    expect(project.run(["sh", "-c", commandIn(LOCAL, "SessionStart")], { env })).toEqual(OK);
    const { stdout } = project.run(["sh", "-c", '. "$CLAUDE_ENV_FILE"; printenv NODE_OPTIONS'], { env });
    expect(stdout).toMatch(/^--no-warnings +--require=\S+\n$/);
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
    expect(said("doctor claude")).toMatch(/Node does not start under another.*fails under PowerShell/);
    expect(said("doctor copilot")).toContain("old settings");
    expect(said("setup claude codex copilot")).not.toContain("old settings");
    expect(project.text(LOCAL) + project.text(CODEX)).not.toContain("--require");
    const { hooks } = JSON.parse(project.text(LOCAL));
    expect([hooks.PreToolUse.length, hooks.SessionStart.length]).toEqual([1, 1]);
  });

  test("are taken out by setup --remove", () => {
    const { project, said } = earlierProject();
    said("setup --remove");
    expect([project.has(".claude"), project.has(".github")]).toEqual([false, false]);
    expect(project.text(CODEX)).toBe('[mcp_servers.forge]\ncommand = "node"\n');
  });
});
