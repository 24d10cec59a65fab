// Describes Gemini CLI.

import path from "node:path";
import { type Agent, HOOK_TIMEOUT_SECONDS, hookSetting, noticeSettings, type Setting, type Site } from "./agent.ts";
import { editTool, writeTool } from "./file-tools.ts";

export const gemini: Agent = {
  name: "gemini",
  title: "Gemini CLI",
  triedMajor: 0,
  signs: [".gemini", "GEMINI.md"],
  eventKey: "hook_event_name",
  event: "BeforeTool",
  folderKey: "cwd",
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
    const timeoutMs = HOOK_TIMEOUT_SECONDS * 1000;
    return [hookSetting(gemini, file, timeoutMs), ...noticeSettings(site, file, timeoutMs)];
  },
  allowsComments: true,
  offSwitches: [
    { path: ["hooksConfig", "enabled"], isOff: (value) => value === false },
    { path: ["hooksConfig", "disabled"], isOff: (names) => String(names).includes("store-guard") },
  ],
  mountsVariable: "SANDBOX_MOUNTS",
  stillToDo: "Start a new Gemini CLI session, in a folder that it trusts.",
};
