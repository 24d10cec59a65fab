// Facts about Forge's MCP server, which offers store-cli to an agent as a tool and starts the script for each call.

import { isFolder } from "../base/paths.ts";
import { findRoot } from "./project.ts";

/** Returns the folder that the server works in. The server stays there even if the agent moves to another worktree. */
export function serverFolder(
  { CLAUDE_PROJECT_DIR }: NodeJS.ProcessEnv,
  agentFolder: string | undefined,
): string | undefined {
  if (CLAUDE_PROJECT_DIR && isFolder(CLAUDE_PROJECT_DIR)) return CLAUDE_PROJECT_DIR;
  return agentFolder && (findRoot(agentFolder) ?? agentFolder);
}

export const SERVER_SCRIPT = "mcp/server.cjs";
/** The scripts besides store-cli that the server starts, and that write the store. */
export const WRITING_SCRIPTS = ["commit-task.cjs", "collate.cjs", "validate-store.cjs"];
/** In the server's process, the preload sets this variable to that process's id. The server's children inherit it. */
export const SERVER_VARIABLE = "STORE_GUARD_SERVER";
/**
 * forge-cli starts store-cli both as a server does and through shells. It appends this to the id in SERVER_VARIABLE,
 * and unsets `_`. A shell sets `_` again, so a call without that variable came from the store tool.
 */
export const WITHOUT_SHELL = " without a shell";

/**
 * The server kills a call after 10 seconds. The guard stops waiting for the lock sooner, so that it can still say why.
 */
export const SERVER_LOCK_WAIT_SECONDS = 7;

/**
 * Such a call needs other messages, because the server shows its model only the stdout of a call that succeeds, and the
 * model sends {command, args} in place of a command line.
 */
export function isStartedByServer(): boolean {
  const server = process.env[SERVER_VARIABLE];
  if (server === undefined) return false;
  if (server === String(process.ppid)) return true;
  return server === `${process.ppid}${WITHOUT_SHELL}` && !process.env._;
}
