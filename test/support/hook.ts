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
