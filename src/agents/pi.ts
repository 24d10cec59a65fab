// Describes pi. The guard writes an extension for it, which sets up the environment and calls the hook.

import { SERVER_VARIABLE, WITHOUT_SHELL } from "../forge/mcp-server.ts";
import { type Agent, folderAt } from "./agent.ts";
import { extensionStart } from "./extension.ts";
import { editTool, writeTool } from "./file-tools.ts";

/** The part of the extension that follows `extensionStart`, and that connects its functions to pi's events. */
const REGISTRATION = `
import { existsSync, realpathSync } from "node:fs";

export default function (pi) {
  const name = existsSync(process.argv[1] ?? "") && realpathSync(process.argv[1]).includes("/forgecli/") ? "forge-cli" : "pi";
  const notice = addShimAndPreload();
  if (notice) pi.on("session_start", (_, { hasUI, ui }) => (hasUI ? ui.notify(notice, "warning") : console.error(notice)));
  // forge-cli's store tool starts store-cli as a server does. A shell sets _ again, which tells its calls apart.
  process.env.${SERVER_VARIABLE} = process.pid + "${WITHOUT_SHELL}";
  delete process.env._;
  pi.on("tool_call", ({ toolName, input }, { cwd, sessionManager }) => {
    // forge-cli gives each subagent a session of its own. Their work counts as the first session's.
    const first = /^forge-cli (.+)/.exec(process.env.STORE_GUARD_SUPPLIED ?? "")?.[1];
    Object.assign(process.env, author(name, (name === "forge-cli" && first) || sessionManager?.getSessionId()));
    const reason = reasonToDeny(toolName, input, cwd);
    return reason ? { block: true, reason } : undefined;
  });
}
`;

export const pi: Agent = {
  name: "pi",
  title: "pi",
  triedMajor: 1,
  signs: [".pi"],
  eventKey: "event",
  event: "tool_call",
  folderKey: "cwd",
  shellTools: ["bash"],
  storeTool: "mcp__forge__store",
  fileTools: { write: writeTool("path", "content"), edit: editTool("path", "oldText", "newText") },
  matchesLoosely: true,
  deniesBy: "exit-code",
  hook: (site) => [
    {
      type: "whole-file",
      file: `${folderAt(site, ".pi", "PI_CODING_AGENT_DIR", ".pi/agent")}/extensions/store-guard.js`,
      text: extensionStart(pi, site) + REGISTRATION,
    },
  ],
  // The extension sets up the environment when it is loaded, so no further settings are needed.
  environment: () => [],
  givesShims: true,
  stillToDo: "Start a new pi session. It loads a project's extension only once you trust the project.",
};
