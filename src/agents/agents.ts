// The agents that the guard knows. Those that run a command as their hook are described here, after the command lines
// that their settings share. A project commits those lines, so each must run under any home folder and any shell.
// The agents that load a module instead are described in extensions.ts.
//
// Many settings here are workarounds for one agent. To see that agent's behaviour, run `npm run test:agents -- <name>`.

import path from "node:path";
import type { JsonObject } from "../base/json.ts";
import { type Agent, folderAt, LAUNCHER, matcherOf, type Setting, type Site, UNGUARDED_NOTICE } from "./agent.ts";
import { forgeCli, opencode, pi } from "./extensions.ts";
import { editTool, patchTool, writeTool } from "./file-edit.ts";

const GUARD = `~/${LAUNCHER}`;

/**
 * One action, written for each family of shells. The PowerShell text must hold no double quote: see `lineForAnyShell`.
 */
export interface Statement {
  /** For sh, bash, zsh and fish. */
  unix: string;
  powerShell?: string;
}

/**
 * Joins statements into one line that works in PowerShell and in the Unix shells. It has this form:
 *
 *     echo "\" | Out-Null; <PowerShell statements>; exit 0 #" >/dev/null; <Unix statements>
 *
 * A backslash does not escape a quote in PowerShell. There the string ends at once, the PowerShell statements run, and
 * the rest of the line is a comment. In the other shells those statements are a string that `echo` throws away.
 */
function lineForAnyShell(statements: readonly Statement[]): string {
  const powerShell = statements.flatMap((statement) => statement.powerShell ?? []);
  const unix = statements.map((statement) => statement.unix);
  return `echo "\\" | ${["Out-Null", ...powerShell, "exit 0"].join("; ")} #" >/dev/null; ${unix.join("; ")}`;
}

/** Asks the guard about a tool call, and does nothing where the guard is not set up. */
export function hookLine(agentName: string): string {
  const call = `${GUARD} hook --agent ${agentName}`;
  return lineForAnyShell([
    {
      unix: `test ! -x ${GUARD} || ${call}`,
      // PowerShell would otherwise turn the exit code 2 of a denial into 1.
      powerShell: `if (Test-Path ${GUARD}) { ${call}; exit $LASTEXITCODE }`,
    },
  ]);
}

/** The JSON that a start hook prints. */
export interface StartAnswer {
  [key: string]: string | StartAnswer;
}

/**
 * The notice in the form that Claude Code, Codex and Gemini CLI take. The model is told too, in case no user is
 * watching.
 */
const NOTICE_FOR_USER_AND_MODEL: StartAnswer = {
  systemMessage: UNGUARDED_NOTICE,
  hookSpecificOutput: { hookEventName: "SessionStart", additionalContext: UNGUARDED_NOTICE },
};

function asPowerShell(value: string | StartAnswer): string {
  if (typeof value === "string") return `'${value}'`;
  const fields = Object.entries(value).map(([key, inner]) => `${key}=${asPowerShell(inner)}`);
  return `@{${fields.join("; ")}}`;
}

/**
 * A statement that prints the answer if the guard does not work on this machine. It asks for the guard's version,
 * because the launcher is still there after the guard has been uninstalled, and then prints nothing.
 */
function noticeStatement(answer: StartAnswer): Statement {
  const json = JSON.stringify(answer);
  const table = asPowerShell(answer);
  return {
    unix: `test -x ${GUARD} && ${GUARD} --version | grep -q . || echo '${json}'`,
    powerShell: `if (-not ((Test-Path ${GUARD}) -and (${GUARD} --version))) { ${table} | ConvertTo-Json -Compress }`,
  };
}

/** How long an agent waits for a hook. Gemini CLI wants it in milliseconds. */
const HOOK_TIMEOUT_SECONDS = 10;

/** The hook that runs before a tool use. `timeout` is in the agent's own unit. */
function hookSetting(agent: Agent, file: string, timeout: number = HOOK_TIMEOUT_SECONDS): Setting {
  const hooks = [{ type: "command", command: hookLine(agent.name), timeout }];
  return { type: "hook", file, event: agent.event, entry: { matcher: matcherOf(agent), hooks } };
}

/** A hook that runs when a session starts. `timeout` is in the agent's own unit. */
function startSetting(file: string, statements: readonly Statement[], timeout: number = HOOK_TIMEOUT_SECONDS): Setting {
  const hooks = [{ type: "command", command: lineForAnyShell(statements), timeout }];
  return { type: "hook", file, event: "SessionStart", entry: { hooks } };
}

/**
 * The hook before a tool use, and one that says at the start of a session that the store is unguarded, on a machine
 * without the guard. Only a project's settings reach such a machine, so the user's own settings get no such notice.
 */
function hookAndNotice(agent: Agent, { root }: Site, file: string, answer: StartAnswer, timeout?: number): Setting[] {
  const hook = hookSetting(agent, file, timeout);
  return root ? [hook, startSetting(file, [noticeStatement(answer)], timeout)] : [hook];
}

/** Claude Code's form of payload, which other agents have taken over. */
const CLAUDE_PAYLOAD = { eventKey: "hook_event_name", event: "PreToolUse", folderKey: "cwd" };

const CLAUDE_EDIT = editTool("file_path", "old_string", "new_string", "replace_all");

function claudeSettingsFile(site: Site): string {
  return `${folderAt(site, ".claude", "CLAUDE_CONFIG_DIR")}/settings.json`;
}

/**
 * Claude Code's shell runs ~/.bashrc, which may replace the NODE_OPTIONS of the settings. So this hook also writes the
 * shim and the preload to the script that CLAUDE_ENV_FILE names, which the shell runs after ~/.bashrc.
 */
function claudeStartHook({ root }: Site, file: string): Setting {
  // Copilot CLI runs Claude Code's hooks too, without setting the variable. The statement then does nothing.
  const environment = { unix: `test -z "$CLAUDE_ENV_FILE" || test ! -x ${GUARD} || ${GUARD} env >>"$CLAUDE_ENV_FILE"` };
  const statements = root ? [noticeStatement(NOTICE_FOR_USER_AND_MODEL), environment] : [environment];
  return startSetting(file, statements);
}

const claude: Agent = {
  name: "claude",
  title: "Claude Code",
  triedMajor: 2,
  signs: [".claude", "CLAUDE.md"],
  ...CLAUDE_PAYLOAD,
  shellTools: ["Bash", "Monitor"],
  storeTool: "mcp__forge__store",
  worktreeTool: "ExitWorktree",
  fileTools: { Write: writeTool("file_path", "content"), Edit: CLAUDE_EDIT, MultiEdit: CLAUDE_EDIT },
  deniesBy: "json",
  hook: (site) => [hookSetting(claude, claudeSettingsFile(site))],
  environment(site: Site): Setting[] {
    const shared = claudeSettingsFile(site);
    // Forge's MCP server gets its environment only from `env`, and no hook can add to that.
    const env: Setting = { type: "json-env", file: claudeSettingsFile({ ...site, root: undefined }) };
    if (!site.top) return [claudeStartHook(site, shared), env];
    // When Claude Code is started in a subfolder, this is the only one of the project's settings files that it reads.
    // So the hooks are repeated here. Where it reads both files, it runs two equal hooks only once.
    const file = `${site.top}/.claude/settings.local.json`;
    const personal = [hookSetting(claude, file), claudeStartHook(site, file)];
    return [
      claudeStartHook(site, shared),
      ...personal.map((setting) => ({ ...setting, isPersonal: true })),
      { ...env, hiddenBy: [file, shared] },
    ];
  },
  offSwitches: [
    { path: ["disableAllHooks"], isOff: (value) => value === true },
    { path: ["env", "FORGE_HOOK_AUDIT"], isOff: (value) => String(value) === "1" },
    { path: ["env", "STORE_GUARD_AUDIT"], isOff: (value) => String(value) === "1" },
  ],
  givesShims: true,
  stillToDo: "Start a new Claude Code session.",
};

function codexFile(site: Site, name: string): string {
  return `${folderAt(site, ".codex", "CODEX_HOME")}/${name}`;
}

const codex: Agent = {
  name: "codex",
  title: "Codex",
  triedMajor: 0,
  signs: [".codex"],
  ...CLAUDE_PAYLOAD,
  shellTools: ["Bash"],
  storeTool: "mcp__forge__store",
  fileTools: { apply_patch: patchTool("command") },
  deniesBy: "exit-code",
  hook: (site) => hookAndNotice(codex, site, codexFile(site, "hooks.json"), NOTICE_FOR_USER_AND_MODEL),
  environment(site: Site): Setting[] {
    const env: Setting = { type: "toml-env", file: codexFile({ ...site, root: undefined }, "config.toml") };
    if (!site.root) return [env];
    const file = codexFile(site, "config.toml");
    return [
      { ...env, hiddenBy: [file] },
      { type: "toml-server-env", file },
    ];
  },
  looksUpwards: true,
  stillToDo: "Start Codex and trust the hooks with /hooks. Until then Codex skips a hook that is new or changed.",
};

function copilotHook(line: string): JsonObject {
  return { type: "command", bash: line, powershell: line, timeoutSec: HOOK_TIMEOUT_SECONDS };
}

/** Copilot CLI loads every file in its hooks folder, so the guard keeps a file of its own there. */
const copilot: Agent = {
  name: "copilot",
  title: "Copilot CLI",
  triedMajor: 1,
  signs: [".github/hooks", ".github/copilot-instructions.md"],
  ...CLAUDE_PAYLOAD,
  shellTools: ["Bash"],
  storeTool: "forge-store",
  fileTools: { Write: writeTool("path", "file_text"), Edit: editTool("path", "old_str", "new_str") },
  deniesBy: "json",
  hook(site: Site): Setting[] {
    const folder = site.top ? `${site.top}/.github` : folderAt(site, ".copilot", "COPILOT_HOME");
    const hooks: JsonObject = { PreToolUse: [copilotHook(hookLine("copilot"))] };
    const notice = noticeStatement({ additionalContext: UNGUARDED_NOTICE });
    if (site.root) hooks.SessionStart = [copilotHook(lineForAnyShell([notice]))];
    const text = `${JSON.stringify({ version: 1, hooks }, null, 2)}\n`;
    return [{ type: "whole-file", file: `${folder}/hooks/store-guard.json`, text }];
  },
  looksUpwards: true,
  stillToDo: "Start a new Copilot CLI session, in a folder that it trusts.",
};

const gemini: Agent = {
  name: "gemini",
  title: "Gemini CLI",
  triedMajor: 0,
  signs: [".gemini", "GEMINI.md"],
  ...CLAUDE_PAYLOAD,
  event: "BeforeTool",
  subfolderKey: "dir_path",
  shellTools: ["run_shell_command"],
  storeTool: "mcp_forge_store",
  fileTools: {
    write_file: writeTool("file_path", "content"),
    replace: editTool("file_path", "old_string", "new_string", "allow_multiple"),
  },
  matchesLoosely: true,
  completesPaths: true,
  deniesBy: "exit-code",
  hook(site: Site): Setting[] {
    const file = path.resolve(site.root ?? (site.env.GEMINI_CLI_HOME || site.home), ".gemini/settings.json");
    return hookAndNotice(gemini, site, file, NOTICE_FOR_USER_AND_MODEL, HOOK_TIMEOUT_SECONDS * 1000);
  },
  allowsComments: true,
  offSwitches: [
    { path: ["hooksConfig", "enabled"], isOff: (value) => value === false },
    { path: ["hooksConfig", "disabled"], isOff: (names) => String(names).includes("store-guard") },
  ],
  mountsVariable: "SANDBOX_MOUNTS",
  stillToDo: "Start a new Gemini CLI session, in a folder that it trusts.",
};

/** goose takes hooks from plugins, so the guard writes a small plugin: a manifest and a file of hooks. */
const goose: Agent = {
  name: "goose",
  title: "goose",
  triedMajor: 1,
  signs: [".goosehints", ".agents/plugins/store-guard"],
  eventKey: "event",
  event: "PreToolUse",
  folderKey: "working_dir",
  shellTools: ["shell", "developer__shell"],
  storeTool: "forge__store",
  fileTools: { write: writeTool("path", "content"), edit: editTool("path", "before", "after") },
  deniesBy: "exit-code",
  hook(site: Site): Setting[] {
    const plugin = `${folderAt(site, ".agents")}/plugins/store-guard`;
    const manifest = {
      name: "store-guard",
      version: "1.0.0",
      description: "Checks calls to Forge's store-cli before they run",
    };
    return [
      ...hookAndNotice(goose, site, `${plugin}/hooks/hooks.json`, { banner: UNGUARDED_NOTICE }),
      { type: "whole-file", file: `${plugin}/plugin.json`, text: `${JSON.stringify(manifest, null, 2)}\n` },
    ];
  },
  stillToDo: "Start a new goose session.",
};

export const AGENTS: readonly Agent[] = [claude, codex, copilot, forgeCli, gemini, goose, opencode, pi];
export const AGENT_NAMES = AGENTS.map(({ name }) => name);

export function agentNamed(name: string | undefined): Agent | undefined {
  return AGENTS.find((agent) => agent.name === name);
}
