import { type Agent, folderAt, launcherCommand, type Setting, type Site } from "./agent.ts";
import { editTool, writeTool } from "./file-tools.ts";

export const copilot: Agent = {
  name: "copilot",
  title: "Copilot CLI",
  signs: [".github/hooks", ".github/copilot-instructions.md"],
  eventKey: "hook_event_name",
  event: "PreToolUse",
  folderKey: "cwd",
  shellTools: ["Bash"],
  storeTool: "forge-store",
  fileTools: { Write: writeTool("path", "file_text"), Edit: editTool("path", "old_str", "new_str") },
  deniesBy: "json",
  hook(site: Site): Setting[] {
    const folder = site.top ? `${site.top}/.github` : folderAt(site, ".copilot", "COPILOT_HOME");
    const hook = { type: "command", bash: launcherCommand("hook --agent copilot"), timeoutSec: 10 };
    const text = `${JSON.stringify({ version: 1, hooks: { PreToolUse: [hook] } }, null, 2)}\n`;
    return [{ type: "whole-file", file: `${folder}/hooks/store-guard.json`, text }];
  },
  looksUpwards: true,
  stillToDo: "Start a new Copilot CLI session, in a folder that it trusts.",
};
