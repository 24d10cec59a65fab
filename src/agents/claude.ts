// Describes Claude Code.

import {
  type Agent,
  folderAt,
  HOOK_TIMEOUT_SECONDS,
  hookSetting,
  type Setting,
  type Site,
  startSetting,
} from "./agent.ts";
import { editTool, writeTool } from "./file-tools.ts";
import { environmentStatement, NOTICE_FOR_USER_AND_MODEL, noticeStatement } from "./hook-lines.ts";

const EDIT = editTool("file_path", "old_string", "new_string", "replace_all");

function sharedFile(site: Site): string {
  return `${folderAt(site, ".claude", "CLAUDE_CONFIG_DIR")}/settings.json`;
}

/**
 * Claude Code's shell runs ~/.bashrc, which may replace the NODE_OPTIONS of the settings. So this hook also writes the
 * shim and the preload to the script that CLAUDE_ENV_FILE names, which the shell runs after ~/.bashrc.
 */
function sessionStart({ root }: Site, file: string): Setting {
  // Copilot CLI runs Claude Code's hooks too, without setting the variable. The statement then does nothing.
  const environment = environmentStatement("CLAUDE_ENV_FILE");
  const statements = root ? [noticeStatement(NOTICE_FOR_USER_AND_MODEL), environment] : [environment];
  return startSetting(file, statements, HOOK_TIMEOUT_SECONDS);
}

export const claude: Agent = {
  name: "claude",
  title: "Claude Code",
  triedMajor: 2,
  signs: [".claude", "CLAUDE.md"],
  eventKey: "hook_event_name",
  event: "PreToolUse",
  folderKey: "cwd",
  shellTools: ["Bash", "Monitor"],
  storeTool: "mcp__forge__store",
  worktreeTool: "ExitWorktree",
  fileTools: { Write: writeTool("file_path", "content"), Edit: EDIT, MultiEdit: EDIT },
  deniesBy: "json",
  hook: (site) => [hookSetting(claude, sharedFile(site), HOOK_TIMEOUT_SECONDS)],
  environment(site: Site): Setting[] {
    const shared = sharedFile(site);
    // Forge's MCP server gets its environment only from `env`, and no hook can add to that.
    const env: Setting = { type: "json-env", file: sharedFile({ ...site, root: undefined }) };
    if (!site.top) return [sessionStart(site, shared), env];
    // When Claude Code is started in a subfolder, this is the only one of the project's settings files that it reads.
    // So the hooks are repeated here. Where it reads both files, it runs two equal hooks only once.
    const file = `${site.top}/.claude/settings.local.json`;
    const personal = [hookSetting(claude, file, HOOK_TIMEOUT_SECONDS), sessionStart(site, file)];
    return [
      sessionStart(site, shared),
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
