// Everything that a rule may know about a project: its records, schemas, legal status moves and the guard's config.
// Each part is read when it is first asked for, and then kept.
//
// A view's Sources say where the schemas and moves come from. Most code asks the project's Forge for the moves, which
// means loading its script. The hook must run nothing from the project, so it uses the guard's own table.

import fs from "node:fs";
import path from "node:path";
import { type Cache, cacheFor, unsandboxedCacheFor } from "../base/cache.ts";
import type { JsonObject } from "../base/json.ts";
import { debug } from "../base/output.ts";
import { mayAccess, readTextIfFile, statOf } from "../base/paths.ts";
import { PAYLOAD_BYTES, type Payload, readPayload, readPayloadBytes, TOO_LARGE } from "../base/payload.ts";
import { packagePath } from "../base/runtime.ts";
import { type EntityWithStatus, type Kind, listedStatuses, unlistedStatuses } from "../forge/entities.ts";
import { readPipelines } from "../forge/gates.ts";
import { isStartedByServer } from "../forge/mcp-server.ts";
import {
  findProjectScript,
  findServerScript,
  forgeFolderOf,
  forgeVersionIn,
  type Project,
  SCHEMAS_FOLDER,
  type Tool,
  withExportedMoves,
} from "../forge/project.ts";
import {
  BUNDLED_TRANSITIONS,
  bundledTableMatches,
  StateMachine,
  type Transitions,
  transitionsOf,
} from "../forge/transitions.ts";
import { currentAuthor } from "../history/author.ts";
import type { HistoryCache } from "../history/read.ts";
import { findSchemaFiles, type HiddenSchemas, hiddenSchemas } from "../schema/documents.ts";
import { loadValidator, type Schema } from "../schema/validator.ts";
import { diskSource } from "../store/source.ts";
import { StoreView } from "../store/view.ts";
import { type Config, configIn, DEFAULT_CONFIG, GUARD_CONFIG, type Levels } from "./config.ts";
import type { Audience } from "./consent.ts";

/** What is kept across the views of one project, which differ only in the records that they show. */
interface Shared {
  notices: Set<string>;
  inputs: Map<string, string | undefined>;
  schemas: Map<Kind, Schema | undefined>;
  hiddenSchemas?: Partial<Record<Kind, HiddenSchemas>>;
  machines: Partial<Record<EntityWithStatus, StateMachine>>;
  config?: Config;
  pipelines?: JsonObject;
}

/** Paths such as /dev/stdin, whose content depends on the process that reads them, and may be read only once. */
const PROCESS_SPECIFIC_PATH = /^\/(dev\/(stdin|fd)|proc\/)/;

export class ProjectView {
  readonly project: Project;
  readonly sources: Sources;
  readonly store: StoreView;
  readonly #shared: Shared;

  constructor(
    project: Project,
    sources: Sources,
    store: StoreView = new StoreView(diskSource(project.store)),
    shared: Shared = { notices: new Set(), inputs: sources.inputs ?? new Map(), schemas: new Map(), machines: {} },
  ) {
    this.project = project;
    this.sources = sources;
    this.store = store;
    this.#shared = shared;
  }

  /** A view of the same project with other records, such as those of a git commit. */
  withStore(store: StoreView): ProjectView {
    return new ProjectView(this.project, this.sources, store, this.#shared);
  }

  /** A view of the same project that reads the store from the disk again, as is needed after taking the lock. */
  reread(): ProjectView {
    return this.withStore(new StoreView(diskSource(this.project.store)));
  }

  /** A view that reads the disk again and lists every folder. Other views skip very large folders, for speed. */
  withFullListings(): ProjectView {
    return this.withStore(new StoreView(diskSource(this.project.store, Infinity)));
  }

  /** Warnings about the project's set-up, such as a broken schema. They are printed beside a call's findings. */
  get notices(): Set<string> {
    return this.#shared.notices;
  }

  /**
   * Maps the path of a JSON file that a call names to the file to read in its place, such as the saved copy of a pipe.
   * The hook maps a path to undefined if an earlier command will write content there that cannot be known.
   */
  get inputs(): Map<string, string | undefined> {
    return this.#shared.inputs;
  }

  get config(): Config {
    this.#shared.config ??= this.#readConfig();
    return this.#shared.config;
  }

  get levels(): Levels {
    return this.config.levels;
  }

  /** The pipelines of phases that the project defines in Forge's config. */
  get pipelines(): JsonObject {
    this.#shared.pipelines ??= readPipelines(this.project);
    return this.#shared.pipelines;
  }

  schema(kind: Kind): Schema | undefined {
    const { schemas } = this.#shared;
    if (!schemas.has(kind)) schemas.set(kind, this.#loadSchema(kind, this.sources.schemaFolders));
    return schemas.get(kind);
  }

  /** The schemas that the project's own copy hides, such as those of the installed Forge, which may be newer. */
  hiddenSchemas(kind: Kind): HiddenSchemas {
    this.#shared.hiddenSchemas ??= {};
    this.#shared.hiddenSchemas[kind] ??= hiddenSchemas(this.schema(kind)?.file ?? "", this.sources.schemaFolders);
    return this.#shared.hiddenSchemas[kind];
  }

  /** The entity's legal status moves. Undefined only in the hook, if it does not know this Forge's version. */
  machine(entity: EntityWithStatus): StateMachine | undefined {
    this.#shared.machines[entity] ??= this.#loadMachine(entity);
    return this.#shared.machines[entity];
  }

  /** Reads a JSON file that a call names. Undefined if the guard cannot tell what the real tool will find in it. */
  input(name: string): Payload | undefined {
    const named = path.resolve(this.project.cwd, name);
    const file = this.inputs.has(named) ? this.inputs.get(named) : named;
    if (!file || this.store.isUnknown || PROCESS_SPECIFIC_PATH.test(file)) return undefined;
    const stats = statOf(file);
    if (!stats?.isFile() || !mayAccess(file, fs.constants.R_OK)) return undefined;
    return stats.size > PAYLOAD_BYTES ? TOO_LARGE : readPayloadBytes(fs.readFileSync(file));
  }

  #loadMachine(entity: EntityWithStatus): StateMachine | undefined {
    const transitions = this.sources.transitions();
    debug("transitions", transitions?.source ?? "unchecked, as the version of this Forge is not known");
    const listed = listedStatuses(this.schema(entity)?.json);
    const statuses = listed.length > 0 ? [...new Set([...listed, ...unlistedStatuses(entity)])] : [];
    return transitions && new StateMachine(entity, transitions, statuses);
  }

  #loadSchema(name: string, folders: readonly string[]): Schema | undefined {
    const warn = (notice: string): void => void this.notices.add(notice);
    const files = findSchemaFiles(`${name}.schema.json`, folders, warn);
    debug(`schema of ${name}`, files?.file ?? "none found");
    return files && loadValidator(files, this.sources.cache, warn);
  }

  #readConfig(): Config {
    const file = path.resolve(this.project.base, GUARD_CONFIG);
    const text = this.sources.config ? this.sources.config() : readTextIfFile(file);
    const schema = text === undefined ? undefined : this.#loadSchema("guard-config", [packagePath("schemas")]);
    if (text === undefined || !schema) return DEFAULT_CONFIG;
    const { record, problem } = readPayload(text);
    const config = record ? configIn(record, schema) : problem;
    if (typeof config !== "string") return config;
    this.notices.add(`${file} ${config} The default rules apply.`);
    return DEFAULT_CONFIG;
  }
}

export interface Sources extends Audience {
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

export function passiveView(project: Project): ProjectView {
  return new ProjectView(project, passiveSources(project));
}
