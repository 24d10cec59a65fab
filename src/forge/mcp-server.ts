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

export const SERVER_SCRIPT = "mcp/server.cjs";
/** The preload stub sets this, in the server, to the server's process id. */
export const SERVER_VARIABLE = "STORE_GUARD_SERVER";
/** Follows the process id where that process also starts shells, as forge-cli does. */
export const WITHOUT_SHELL = " without a shell";

/** The server kills a call after 10 seconds, which must leave time to say why it could not have the lock. */
export const SERVER_LOCK_WAIT_SECONDS = 7;

/** The server gives its model a call's stdout alone, and takes {command, args} in place of a command line. */
export function isStartedByServer(): boolean {
  const server = process.env[SERVER_VARIABLE];
  return (
    server !== undefined &&
    (server === String(process.ppid) || (server === process.ppid + WITHOUT_SHELL && !process.env._))
  );
}
