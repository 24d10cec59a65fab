import fs from "node:fs";
import { parse } from "jsonc-parser";
import { describe, expect, test } from "vitest";
import { PAYLOADS } from "../support/hook.ts";
import { copyPackage, OK, scratchFolder } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";

const CLAUDE = ".claude/settings.json";
const BAD = "store-cli update-status task T1 status committed";

describe.each([
  [
    "goose",
    ".agents/plugins/store-guard/hooks/hooks.json",
    "PreToolUse",
    ["shell", "developer__shell", "forge__store"],
    10,
  ],
  ["claude", CLAUDE, "PreToolUse", ["Bash", "Monitor", "ExitWorktree", "Edit", "mcp__forge__store"], 10],
  ["codex", ".codex/hooks.json", "PreToolUse", ["Bash", "mcp__forge__store"], 10],
  ["gemini", ".gemini/settings.json", "BeforeTool", ["run_shell_command", "mcp_forge_store"], 10_000],
])("for %s", (agent, file, event, tools, timeout) => {
  test("installs a hook that works with no node on PATH, once, and leaves nothing when uninstalled", () => {
    const project = makeProject();
    const before = project.snapshot();
    expect(project.guard(["hook", "install", agent], { cwd: "sub" }).code).toBe(0);
    const installed = project.snapshot();
    const [{ matcher, hooks }] = JSON.parse(project.text(file)).hooks[event];
    expect([...tools, "BashOutput", "myshell"].filter((tool) => new RegExp(matcher).test(tool))).toEqual(tools);
    expect(hooks).toEqual([{ type: "command", command: expect.any(String), timeout }]);
    expect(project.has(".agents/plugins/store-guard/plugin.json")).toBe(agent === "goose");
    const input = JSON.stringify(PAYLOADS[agent](BAD, project.root));
    expect(project.run(["/bin/sh", "-c", hooks[0].command], { input, env: { PATH: "/nowhere" } })).toMatchObject(
      agent === "claude"
        ? { code: 0, stdout: expect.stringContaining('"permissionDecision":"deny"') }
        : { code: 2, stdout: "" },
    );

    expect(project.guard(["hook", "install", agent]).stdout).toContain("already");
    expect(project.snapshot()).toEqual(installed);
    expect(project.guard(["hook", "uninstall", agent]).code).toBe(0);
    expect(project.snapshot()).toEqual(before);
  });

  test("--user writes under the home folder", () => {
    const project = makeProject();
    const HOME = scratchFolder();
    project.guard(["hook", "install", agent, "--user"], { env: { HOME } });
    expect([fs.existsSync(`${HOME}/${file}`), project.has(file)]).toEqual([true, false]);
  });
});

const THEIRS = '{ "matcher": "Edit", "hooks": [{ "type": "command", "command": "lint" }] }';

test.each([
  '{"model":"x"}',
  '{\n  // why\n  "model": "x" // this one\n}\n',
  '\ufeff{\r\n\t"url": "http://x",\r\n\t"list": [1,2],\r\n}\r\n',
  `{\n  "hooks": {\n    "Stop": [${THEIRS}]\n  },\n  "last": true\n}`,
  `{\n  "hooks": {\n    "PreToolUse": [\n      /* mine */ ${THEIRS} // keep\n    ]\n  }\n}\n`,
  '{\n  "hooks": {\n    "PreToolUse": [\n      // none yet\n    ]\n  }\n}\n',
])("keeps the settings %j, and gives them back byte for byte", (text) => {
  const project = makeProject({ "dotfiles/settings.json": text, ".claude/.keep": "" });
  fs.symlinkSync("../dotfiles/settings.json", project.at(CLAUDE));
  project.guard(["hook", "install", "claude"]);
  const errors = [];
  const settings = parse(project.text(CLAUDE).trimStart(), errors, { allowTrailingComma: true });
  expect(errors).toEqual([]);
  expect(settings.hooks.PreToolUse.at(-1).hooks[0].command).toMatch(/ hook --agent claude$/);
  project.guard(["hook", "uninstall", "claude"]);
  expect(project.text(CLAUDE)).toBe(text);
  expect(fs.lstatSync(project.at(CLAUDE)).isSymbolicLink()).toBe(true);
});

test("takes only its own hook out of a shared group", () => {
  const ours = { type: "command", command: "store-guard hook" };
  const theirs = { type: "command", command: "my-store-guard hook" };
  const project = makeProject({ [CLAUDE]: { hooks: { PreToolUse: [{ matcher: "Bash", hooks: [ours, theirs] }] } } });
  project.guard(["hook", "uninstall", "claude"]);
  expect(JSON.parse(project.text(CLAUDE))).toEqual({ hooks: { PreToolUse: [{ matcher: "Bash", hooks: [theirs] }] } });
});

test.each([['{"a": '], ["[]"], ['{"hooks": []}'], [Buffer.from("{}", "utf16le")]])(
  "refuses the settings %j",
  (text) => {
    const project = makeProject({ [CLAUDE]: text });
    expect(project.guard(["hook", "install", "claude"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("cannot parse"),
    });
    expect(project.text(CLAUDE)).toBe(String(text));
  },
);

test("a hook whose guard is gone allows, doctor reports it dead, and installing again revives it", () => {
  const project = makeProject();
  const copy = copyPackage("it's old");
  const options = { env: { HOME: scratchFolder() } };
  const hookCheck = () =>
    JSON.parse(project.guard(["doctor", "--json"], options).stdout).checks.filter(({ name }) => name === "claude hook");
  project.run([`${copy}/shims/store-guard`, "hook", "install", "claude"], options);
  expect(hookCheck()).toMatchObject([{ status: "ok" }]);
  fs.rmSync(copy, { recursive: true });
  expect(
    project.run(["sh", "-c", JSON.parse(project.text(CLAUDE)).hooks.PreToolUse[0].hooks[0].command], options),
  ).toEqual(OK);
  expect(hookCheck()).toMatchObject([{ status: "note", detail: expect.stringMatching(/^the hook in .* is dead/) }]);
  project.guard(["hook", "install", "claude"], options);
  expect(hookCheck()).toMatchObject([{ status: "ok" }]);
});
