// How Forge's MCP server starts store-cli.
import { isFolder } from "../base/paths.ts";
import { findRoot } from "./project.ts";

/** The folder that the server works in. It stays there when the agent moves, as to a worktree. */
export function serverFolder(
  { CLAUDE_PROJECT_DIR }: NodeJS.ProcessEnv,
  agentFolder: string | undefined,
): string | undefined {
  if (CLAUDE_PROJECT_DIR && isFolder(CLAUDE_PROJECT_DIR)) return CLAUDE_PROJECT_DIR;
  return agentFolder && (findRoot(agentFolder) ?? agentFolder);
}
