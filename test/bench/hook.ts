// The hook against an empty Node script.
import { SHIMS } from "../support/processes.ts";
import { compare, reportRatio, timed } from "./measure.ts";
import { benchProject } from "./shim.ts";

const COMMANDS = [
  ["no mention of the store", "npm test && git status", 0, 1.15],
  ["an allowed call", "cd sub && store-cli update-status task T1 status planned", 0, 1.6],
  ["a denied call", "cd sub && store-cli update-status task T1 status committed", 2, 1.6],
];

export function benchHook() {
  const project = benchProject();
  project.put({ "empty.cjs": "" });
  for (const [name, command, code, limit] of COMMANDS) {
    const input = JSON.stringify({
      hook_event_name: "PreToolUse",
      cwd: project.root,
      tool_name: "Bash",
      tool_input: { command },
    });
    const hook = () => timed(() => project.run([`${SHIMS}/store-guard`, "hook"], { input }), code);
    const empty = () => timed(() => project.run([process.execPath, "empty.cjs"], { input }));
    reportRatio(`hook: ${name}`, compare(hook, empty), limit);
  }
}
