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
  environment: (site) => [
    {
      type: "toml-env",
      file: `${folderAt(site, ".codex", "CODEX_HOME")}/config.toml`,
      isPersonal: site.root !== undefined,
    },
  ],
  looksUpwards: true,
  stillToDo: "Start Codex and trust the hooks with /hooks. Until then Codex skips a hook that is new or changed.",
};
