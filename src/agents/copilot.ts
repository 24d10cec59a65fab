// Describes Copilot CLI. It loads every file in its hooks folder, so the guard keeps a file of its own there.

import type { JsonObject } from "../base/json/value.ts";
import { type Agent, folderAt, HOOK_TIMEOUT_SECONDS, type Setting, type Site } from "./agent.ts";
import { editTool, writeTool } from "./file-tools.ts";
import { hookLine, lineForAnyShell, noticeStatement, UNGUARDED_NOTICE } from "./hook-lines.ts";

function commandHook(line: string): JsonObject {
  return { type: "command", bash: line, powershell: line, timeoutSec: HOOK_TIMEOUT_SECONDS };
}

export const copilot: Agent = {
  name: "copilot",
  title: "Copilot CLI",
  triedMajor: 1,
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
    const hooks: JsonObject = { PreToolUse: [commandHook(hookLine("copilot"))] };
    const notice = noticeStatement({ additionalContext: UNGUARDED_NOTICE });
    if (site.root) hooks.SessionStart = [commandHook(lineForAnyShell([notice]))];
    const text = `${JSON.stringify({ version: 1, hooks }, null, 2)}\n`;
    return [{ type: "whole-file", file: `${folder}/hooks/store-guard.json`, text }];
  },
  looksUpwards: true,
  stillToDo: "Start a new Copilot CLI session, in a folder that it trusts.",
};
