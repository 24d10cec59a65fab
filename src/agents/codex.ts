// Describes Codex.

import {
  type Agent,
  folderAt,
  HOOK_TIMEOUT_SECONDS,
  hookSetting,
  noticeSettings,
  type Setting,
  type Site,
} from "./agent.ts";
import { patchTool } from "./file-tools.ts";

function configFile(site: Site): string {
  return `${folderAt(site, ".codex", "CODEX_HOME")}/config.toml`;
}

export const codex: Agent = {
  name: "codex",
  title: "Codex",
  triedMajor: 0,
  signs: [".codex"],
  eventKey: "hook_event_name",
  event: "PreToolUse",
  folderKey: "cwd",
  shellTools: ["Bash"],
  storeTool: "mcp__forge__store",
  fileTools: { apply_patch: patchTool("command") },
  deniesBy: "exit-code",
  hook(site: Site): Setting[] {
    const file = `${folderAt(site, ".codex", "CODEX_HOME")}/hooks.json`;
    return [hookSetting(codex, file, HOOK_TIMEOUT_SECONDS), ...noticeSettings(site, file, HOOK_TIMEOUT_SECONDS)];
  },
  environment(site: Site): Setting[] {
    const env: Setting = { type: "toml-env", file: configFile({ ...site, root: undefined }) };
    if (!site.root) return [env];
    const file = configFile(site);
    return [
      { ...env, hiddenBy: [file] },
      { type: "toml-server-env", file },
    ];
  },
  looksUpwards: true,
  stillToDo: "Start Codex and trust the hooks with /hooks. Until then Codex skips a hook that is new or changed.",
};
