import { type Agent, folderAt, hookSetting, type Setting, type Site, startSetting } from "./agent.ts";
import { editTool, writeTool } from "./file-tools.ts";
import { environmentStatement, NOTICE_FOR_USER_AND_MODEL, noticeStatement } from "./hook-lines.ts";

const EDIT = editTool("file_path", "old_string", "new_string", "replace_all");

function sharedFile(site: Site): string {
  return `${folderAt(site, ".claude", "CLAUDE_CONFIG_DIR")}/settings.json`;
}

/** Its shell runs ~/.bashrc, which may replace NODE_OPTIONS. What this hook writes is applied after that. */
function sessionStart({ root }: Site, file: string): Setting {
  // Copilot CLI runs these hooks too, without that variable.
  const environment = environmentStatement("CLAUDE_ENV_FILE");
  return startSetting(file, root ? [noticeStatement(NOTICE_FOR_USER_AND_MODEL), environment] : [environment], 10);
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
    if (!site.top) return [sessionStart(site, shared), { type: "json-env", file: shared }];
    // Started in a subfolder, it reads only this file of the project's. It runs equal hooks once.
    const file = `${site.top}/.claude/settings.local.json`;
    const personal: Setting[] = [
      hookSetting(claude, file, 10),
      sessionStart(site, file),
      { type: "json-env", file, weaker: [shared, sharedFile({ ...site, root: undefined })] },
    ];
    return [sessionStart(site, shared), ...personal.map((setting) => ({ ...setting, isPersonal: true }))];
  },
  offSwitches: [
    [["disableAllHooks"], (value) => value === true],
    [["env", "FORGE_HOOK_AUDIT"], (value) => String(value) === "1"],
    [["env", "STORE_GUARD_AUDIT"], (value) => String(value) === "1"],
  ],
  givesShims: true,
  stillToDo: "Start a new Claude Code session.",
};
