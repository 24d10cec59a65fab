// Where a project's schemas and transitions come from.
import path from "node:path";
import { type Cache, cacheFor, unsandboxedCacheFor } from "../base/cache.ts";
import { packagePath } from "../base/package-files.ts";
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

/** Where a view's knowledge comes from. */
export interface Sources {
  schemaFolders: readonly string[];
  /** Undefined leaves transitions unchecked. */
  transitions(): Transitions | undefined;
  cache: Cache;
  /** The view's `inputs`, where several views share them. */
  inputs?: Map<string, string | undefined>;
  /** With this, each history is read from the disk only once. */
  historyCache?: HistoryCache;
  /** Gives the text of the guard's config, where that is not the file on disk. */
  config?(): string | undefined;
  /** The caller's session. A hook has none: its variables may be those of an agent that started its own. */
  session?(): string | undefined;
}

function schemaFoldersFor(project: Project, forgeFolder: string | undefined): string[] {
  const besideTool = forgeFolder ? [`${forgeFolder}/schemas`, `${forgeFolder}/.schemas`] : [];
  return [...new Set([path.resolve(project.base, SCHEMAS_FOLDER), ...besideTool, packagePath("schemas")])];
}

function projectScriptWithMoves(project: Project): Tool | undefined {
  const script = findProjectScript(project, process.env);
  return script && withExportedMoves(script, project);
}

/** For code that may load the real tool. A wrapper is taken to lead to the project's own Forge. */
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
  };
}

/** Reads data only: a hook runs outside the sandbox, and the agent can write to the project. */
export function passiveSources(project: Project, { isByServer }: { isByServer?: boolean } = {}): Sources {
  const script = (isByServer ? findServerScript : findProjectScript)(project, process.env);
  const folder = script && forgeFolderOf(script);
  const version = forgeVersionIn(folder ?? path.join(project.base, ".forge"));
  return {
    schemaFolders: schemaFoldersFor(project, folder),
    transitions: () => (version && bundledTableMatches(version) ? BUNDLED_TRANSITIONS : undefined),
    cache: unsandboxedCacheFor(project.root),
  };
}
