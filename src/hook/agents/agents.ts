// The one table of agents: how each calls a hook, and where it is told to.
import type { FileTool } from "./file-tools.ts";
import { editTool, patchTool, writeTool } from "./file-tools.ts";

export interface Agent {
  title: string;
  /** The payload's key for the event, and the event before a tool runs. */
  eventKey: "event" | "hook_event_name";
  event: string;
  folderKey: "cwd" | "working_dir";
  /** A key of the tool's input that names a folder relative to that one. */
  subfolderKey?: string;
  shellTools: readonly string[];
  fileTools: Record<string, FileTool>;
  /** Relative to the project's root, or to the home folder. */
  configFile: string;
  /** A variable that moves the user's config, and the file's place inside it. */
  userOverride?: readonly [variable: string, file: string];
  /** A further file that the agent needs beside the config. */
  manifestFile?: string;
  /** In the agent's own unit. */
  timeout: number;
  stillToDo: string;
}

export const AGENTS = {
  goose: {
    title: "goose",
    eventKey: "event",
    event: "PreToolUse",
    folderKey: "working_dir",
    shellTools: ["shell", "developer__shell"],
    fileTools: { write: writeTool("path", "content"), edit: editTool("path", "before", "after") },
    configFile: ".agents/plugins/store-guard/hooks/hooks.json",
    manifestFile: ".agents/plugins/store-guard/plugin.json",
    timeout: 10,
    stillToDo: "Start a new goose session. It finds a project's hook only when started in the project's root.",
  },
  claude: {
    title: "Claude Code",
    eventKey: "hook_event_name",
    event: "PreToolUse",
    folderKey: "cwd",
    shellTools: ["Bash"],
    fileTools: {
      Write: writeTool("file_path", "content"),
      Edit: editTool("file_path", "old_string", "new_string", "replace_all"),
      MultiEdit: editTool("file_path", "old_string", "new_string", "replace_all"),
    },
    configFile: ".claude/settings.json",
    userOverride: ["CLAUDE_CONFIG_DIR", "settings.json"],
    timeout: 10,
    stillToDo: "Start a new Claude Code session, and see that /hooks lists the hook.",
  },
  codex: {
    title: "Codex",
    eventKey: "hook_event_name",
    event: "PreToolUse",
    folderKey: "cwd",
    shellTools: ["Bash"],
    fileTools: { apply_patch: patchTool("command") },
    configFile: ".codex/hooks.json",
    userOverride: ["CODEX_HOME", "hooks.json"],
    timeout: 10,
    stillToDo: "Start Codex and trust the hook with /hooks. Until then Codex skips it.",
  },
  gemini: {
    title: "Gemini CLI",
    eventKey: "hook_event_name",
    event: "BeforeTool",
    folderKey: "cwd",
    subfolderKey: "dir_path",
    shellTools: ["run_shell_command"],
    fileTools: {
      write_file: writeTool("file_path", "content"),
      replace: editTool("file_path", "old_string", "new_string", "allow_multiple"),
    },
    configFile: ".gemini/settings.json",
    userOverride: ["GEMINI_CLI_HOME", ".gemini/settings.json"],
    timeout: 10_000,
    stillToDo: "Start a new Gemini CLI session in a trusted folder, and see that /hooks lists the hook.",
  },
} as const satisfies Record<string, Agent>;

export type AgentName = keyof typeof AGENTS;
export const AGENT_NAMES = Object.keys(AGENTS) as AgentName[];

/** Forge's MCP store tool, under each agent's way of joining a server's name to a tool's. */
export const STORE_TOOL_PATTERN = "(mcp_+)?(plugin_.+_)?forge_+store";
