import { type Agent, folderAt, hookSetting } from "./agent.ts";
import { patchTool } from "./file-tools.ts";

export const codex: Agent = {
  name: "codex",
  title: "Codex",
  signs: [".codex"],
  eventKey: "hook_event_name",
  event: "PreToolUse",
  folderKey: "cwd",
  shellTools: ["Bash"],
  storeTool: "mcp__forge__store",
  fileTools: { apply_patch: patchTool("command") },
  deniesBy: "exit-code",
  hook: (site) => [hookSetting(codex, `${folderAt(site, ".codex", "CODEX_HOME")}/hooks.json`, 10)],
  environment: (site) => [
    {
      type: "toml-env",
      file: `${folderAt(site, ".codex", "CODEX_HOME")}/config.toml`,
      isPersonal: site.root !== undefined,
    },
  ],
  looksUpwards: true,
  stillToDo: "Start Codex and trust the hook with /hooks. Until then Codex skips it.",
};
