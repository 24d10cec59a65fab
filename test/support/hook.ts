// The payloads that each agent sends to the hook before it uses a tool.

/** For each agent, the payload for a shell command. */
export const PAYLOADS = {
  goose: (command, cwd) => ({
    event: "PreToolUse",
    matcher_context: "shell",
    tool_name: "shell",
    tool_input: { command },
    working_dir: cwd,
  }),
  claude: (command, cwd) => ({
    session_id: "s",
    hook_event_name: "PreToolUse",
    cwd,
    tool_name: "Bash",
    tool_input: { command, description: "d" },
  }),
  codex: (command, cwd) => ({
    hook_event_name: "PreToolUse",
    cwd,
    permission_mode: "default",
    tool_name: "Bash",
    tool_input: { command },
  }),
  copilot: (command, cwd) => ({ hook_event_name: "PreToolUse", cwd, tool_name: "Bash", tool_input: { command } }),
  pi: (command, cwd) => ({ event: "tool_call", cwd, tool_name: "bash", tool_input: { command } }),
  opencode: (command, cwd) => ({ event: "tool.execute.before", cwd, tool_name: "bash", tool_input: { command } }),
  gemini: (command, cwd) => ({
    hook_event_name: "BeforeTool",
    cwd,
    tool_name: "run_shell_command",
    tool_input: { command },
  }),
};

/** Runs the hook. A string stands for Claude Code's payload for that shell command. */
export function askHook(project, payload, env = {}) {
  const input = JSON.stringify(typeof payload === "string" ? PAYLOADS.claude(payload, project.root) : payload);
  return project.guard(["hook"], { input, env });
}

const patchOf = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
const marked = (mark, text) => text.split("\n").map((line) => mark + line);

/** The file tools of an agent that has one tool for patches, which takes the patch under `key`. */
const byPatch = (tool, key) => ({
  write: (file, text) => [tool, { [key]: patchOf(`*** Add File: ${file}`, ...marked("+", text)) }],
  edit: (file, old, next) => [
    tool,
    { [key]: patchOf(`*** Update File: ${file}`, "@@", ...marked("-", old), ...marked("+", next)) },
  ],
});

/** The file tools of an agent that has one tool to write a file and one to edit it. `keys` names their input's fields. */
const byFields = (writeTool, editTool, keys) => ({
  write: (file, text) => [writeTool, { [keys.path]: file, [keys.content]: text }],
  edit: (file, old, next) => [editTool, { [keys.path]: file, [keys.old]: old, [keys.new]: next }],
});

/**
 * For each agent, `write(file, text)` and `edit(file, old, next)` return a tool's name and its input, for toolPayload.
 * `old` and `next` must be whole lines, because a patch can replace nothing smaller.
 */
export const FILE_TOOLS = {
  goose: byFields("write", "edit", { path: "path", content: "content", old: "before", new: "after" }),
  claude: byFields("Write", "Edit", { path: "file_path", content: "content", old: "old_string", new: "new_string" }),
  copilot: byFields("Write", "Edit", { path: "path", content: "file_text", old: "old_str", new: "new_str" }),
  pi: {
    write: (path, content) => ["write", { path, content }],
    edit: (path, oldText, newText) => ["edit", { path, edits: [{ oldText, newText }] }],
  },
  opencode: byFields("write", "edit", { path: "filePath", content: "content", old: "oldString", new: "newString" }),
  codex: byPatch("apply_patch", "command"),
  gemini: byFields("write_file", "replace", {
    path: "file_path",
    content: "content",
    old: "old_string",
    new: "new_string",
  }),
};

export const toolPayload = (agent, [tool_name, tool_input], cwd) => ({
  ...PAYLOADS[agent]("", cwd),
  tool_name,
  tool_input,
});

/** The line of a record's file that holds its status. */
export const statusLine = (status) => `  "status": "${status}",`;
