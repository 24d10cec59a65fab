// Says where a ProjectView gets its schemas and legal status moves. Most code asks the project's Forge for the moves,
// which means loading its script. The hook must run nothing from the project, so it uses the guard's own table.

import path from "node:path";
import { type Cache, cacheFor, unsandboxedCacheFor } from "../base/cache.ts";
import { packagePath } from "../base/runtime.ts";
import { isStartedByServer } from "../forge/mcp-server.ts";
import { type Project, SCHEMAS_FOLDER } from "../forge/project.ts";
import {
  findProjectScript,
  findServerScript,
  forgeFolderOf,
  forgeVersionIn,
  type Tool,
  withExportedMoves,
} from "../forge/real-tool.ts";
import { BUNDLED_TRANSITIONS, bundledTableMatches, type Transitions, transitionsOf } from "../forge/transitions.ts";
import { currentAuthor } from "../history/author.ts";
import type { HistoryCache } from "../history/read.ts";

export interface Sources {
  /** The folders to search for a schema. The first that has it wins. */
  schemaFolders: readonly string[];
  /** The legal status moves. If it returns undefined, moves are not checked. */
  transitions(): Transitions | undefined;
  cache: Cache;
  /** The map to use as ProjectView's `inputs`, if several views must share one. */
  inputs?: Map<string, string | undefined>;
  /** With this, each history is read from the disk only once. */
  historyCache?: HistoryCache;
  /** Gives the text of the guard's config, if it is not to be read from the disk, as when a commit is judged. */
  config?(): string | undefined;
  /**
   * The caller's session. The hook leaves this out, because its environment may name another agent's session: that of
   * an agent which started the one whose action is being checked.
   */
  session?(): string | undefined;
  /** Whether an agent reads the messages, which must then not say how to give consent. */
  isForAgent(): boolean;
}

export function isAgentCalling(): boolean {
  return isStartedByServer() || currentAuthor(process.env).agent !== undefined;
}

function schemaFoldersFor(project: Project, forgeFolder: string | undefined): string[] {
  const besideTool = forgeFolder ? [`${forgeFolder}/schemas`, `${forgeFolder}/.schemas`] : [];
  return [...new Set([path.resolve(project.base, SCHEMAS_FOLDER), ...besideTool, packagePath("schemas")])];
}

function projectScriptWithMoves(project: Project): Tool | undefined {
  const script = findProjectScript(project, process.env);
  return script && withExportedMoves(script, project);
}

/**
 * The sources for code that may load Forge's script. If the real tool is a wrapper, which has no table of moves to
 * read, it is assumed to run the project's own Forge.
 */
export function sourcesFor(project: Project, tool: Tool | undefined): Sources {
  const cache = cacheFor(project.root);
  let transitions: Transitions | undefined;
  return {
    schemaFolders: schemaFoldersFor(project, tool && forgeFolderOf(tool)),
    transitions: () => {
      transitions ??= transitionsOf(tool?.moves ? tool : projectScriptWithMoves(project));
      return transitions;
    },
    cache,
    session: () => currentAuthor(process.env).session,
    isForAgent: isAgentCalling,
  };
}

/**
 * The sources for the hook, which reads files but runs none. A hook runs outside the agent's sandbox, and the agent can
 * write to the project, so loading the project's Forge would let it run any code there. `isByServer` is for a call
 * through Forge's MCP server, which may use another copy of Forge than the shell does.
 */
export function passiveSources(project: Project, { isByServer }: { isByServer?: boolean } = {}): Sources {
  const script = (isByServer ? findServerScript : findProjectScript)(project, process.env);
  const folder = script && forgeFolderOf(script);
  const version = forgeVersionIn(folder ?? path.join(project.base, ".forge"));
  return {
    schemaFolders: schemaFoldersFor(project, folder),
    transitions: () => (version && bundledTableMatches(version) ? BUNDLED_TRANSITIONS : undefined),
    cache: unsandboxedCacheFor(project.root),
    isForAgent: () => true,
  };
}
