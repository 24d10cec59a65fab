import { type Agent, folderAt, hookSetting, launcherCommand, type Setting, type Site } from "./agent.ts";
import { editTool, writeTool } from "./file-tools.ts";

const EDIT = editTool("file_path", "old_string", "new_string", "replace_all");

function sharedFile(site: Site): string {
  return `${folderAt(site, ".claude", "CLAUDE_CONFIG_DIR")}/settings.json`;
}

/** Its shell runs ~/.bashrc, which may replace NODE_OPTIONS. What this hook writes is applied after that. */
function sessionStart(file: string): Setting {
  // Copilot CLI runs these hooks too, without that variable.
  const command = launcherCommand(`env >>"\${CLAUDE_ENV_FILE:-/dev/null}"`);
  return { type: "hook", file, event: "SessionStart", entry: { hooks: [{ type: "command", command, timeout: 10 }] } };
}

export const claude: Agent = {
  name: "claude",
  title: "Claude Code",
  signs: [".claude", "CLAUDE.md"],
  eventKey: "hook_event_name",
  event: "PreToolUse",
  folderKey: "cwd",
  shellTools: ["Bash", "Monitor"],
  storeTool: "mcp__forge__store",
  fileTools: { Write: writeTool("file_path", "content"), Edit: EDIT, MultiEdit: EDIT },
  deniesBy: "json",
  hook: (site) => [hookSetting(claude, sharedFile(site), 10)],
  environment(site: Site): Setting[] {
    const shared = sharedFile(site);
    if (!site.top) return [sessionStart(shared), { type: "json-env", file: shared }];
    // Started in a subfolder, it reads only this file of the project's. It runs equal hooks once.
    const file = `${site.top}/.claude/settings.local.json`;
    const personal: Setting[] = [
      hookSetting(claude, file, 10),
      sessionStart(file),
      { type: "json-env", file, weaker: [shared, sharedFile({ ...site, root: undefined })] },
    ];
    return [sessionStart(shared), ...personal.map((setting) => ({ ...setting, isPersonal: true }))];
  },
  offSwitches: [
    [["disableAllHooks"], (value) => value === true],
    [["env", "FORGE_HOOK_AUDIT"], (value) => String(value) === "1"],
    [["env", "STORE_GUARD_AUDIT"], (value) => String(value) === "1"],
  ],
  givesShims: true,
  stillToDo: "Start a new Claude Code session.",
};
