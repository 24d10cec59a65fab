// Payloads as each agent sends them.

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

export function askHook(project, payload, env = {}) {
  const input = JSON.stringify(typeof payload === "string" ? PAYLOADS.claude(payload, project.root) : payload);
  return project.guard(["hook"], { input, env });
}

const patchOf = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
const marked = (mark, text) => text.split("\n").map((line) => mark + line);
const byPatch = (tool, key) => ({
  write: (file, text) => [tool, { [key]: patchOf(`*** Add File: ${file}`, ...marked("+", text)) }],
  edit: (file, old, next) => [
    tool,
    { [key]: patchOf(`*** Update File: ${file}`, "@@", ...marked("-", old), ...marked("+", next)) },
  ],
});
const byFields = ([writer, editor], pathKey, contentKey, oldKey, newKey) => ({
  write: (file, text) => [writer, { [pathKey]: file, [contentKey]: text }],
  edit: (file, old, next) => [editor, { [pathKey]: file, [oldKey]: old, [newKey]: next }],
});

/** Each gives a tool's name and its input. An edit replaces whole lines. */
export const FILE_TOOLS = {
  goose: byFields(["write", "edit"], "path", "content", "before", "after"),
  claude: byFields(["Write", "Edit"], "file_path", "content", "old_string", "new_string"),
  copilot: byFields(["Write", "Edit"], "path", "file_text", "old_str", "new_str"),
  pi: {
    ...byFields(["write"], "path", "content"),
    edit: (path, oldText, newText) => ["edit", { path, edits: [{ oldText, newText }] }],
  },
  opencode: byFields(["write", "edit"], "filePath", "content", "oldString", "newString"),
  codex: byPatch("apply_patch", "command"),
  gemini: byFields(["write_file", "replace"], "file_path", "content", "old_string", "new_string"),
};

export const toolPayload = (agent, [tool_name, tool_input], cwd) => ({
  ...PAYLOADS[agent]("", cwd),
  tool_name,
  tool_input,
});

export const statusLine = (status) => `  "status": "${status}",`;
