import { type Agent, folderAt } from "./agent.ts";
import { extensionStart } from "./extension.ts";
import { editTool, writeTool } from "./file-tools.ts";

const REGISTRATION = `
export default function (pi) {
  addShimAndPreload();
  pi.on("tool_call", ({ toolName, input }, { cwd, sessionManager }) => {
    Object.assign(process.env, author(sessionManager?.getSessionId()));
    const reason = reasonToDeny(toolName, input, cwd);
    return reason ? { block: true, reason } : undefined;
  });
}
`;

export const pi: Agent = {
  name: "pi",
  title: "pi",
  signs: [".pi"],
  eventKey: "event",
  event: "tool_call",
  folderKey: "cwd",
  shellTools: ["bash"],
  storeTool: "mcp__forge__store",
  fileTools: { write: writeTool("path", "content"), edit: editTool("path", "oldText", "newText") },
  deniesBy: "exit-code",
  hook: (site) => [
    {
      type: "whole-file",
      file: `${folderAt(site, ".pi", "PI_CODING_AGENT_DIR", ".pi/agent")}/extensions/store-guard.js`,
      text: extensionStart(pi) + REGISTRATION,
      earlier: ["4407554bf9faf105b00d87eba212fa3f47cef75d5d893fcb23b71dd8d76f0a74"],
    },
  ],
  // The extension sets it.
  environment: () => [],
  givesShims: true,
  stillToDo: "Start a new pi session. It loads a project's extension only once you trust the project.",
};
