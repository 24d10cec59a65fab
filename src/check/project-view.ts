// All that a rule may know of a project. Each part is read when it is first asked for, and only once.
import fs from "node:fs";
import path from "node:path";
import { packagePath } from "../base/bundles.ts";
import { type Cache, cacheFor } from "../base/cache.ts";
import { PAYLOAD_BYTES, type Payload, readPayload, TOO_LARGE } from "../base/json/payload.ts";
import { mayAccess, statOf } from "../base/paths.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { listedStatuses, unlistedStatuses } from "../forge/allowances.ts";
import type { Kind, TrackedEntity } from "../forge/entities.ts";
import type { Project } from "../forge/project.ts";
import { findProjectScript, forgeFolderOf, type Tool } from "../forge/real-tool.ts";
import { StateMachine, type Transitions, transitionsOf } from "../forge/transitions.ts";
import { findSchemaFiles } from "../schema/documents.ts";
import { loadValidator, type Schema } from "../schema/validator.ts";
import { StoreView } from "../store/view.ts";
import { DEFAULT_LEVELS, GUARD_CONFIG, type Levels, levelsIn } from "./levels.ts";

/** Where a view's knowledge comes from. */
export interface Sources {
  schemaFolders: readonly string[];
  /** Undefined leaves transitions unchecked. */
  transitions(): Transitions | undefined;
  cache: Cache;
}

export function schemaFoldersFor(project: Project, forgeFolder: string | undefined): string[] {
  const besideTool = forgeFolder ? [path.join(forgeFolder, "schemas"), path.join(forgeFolder, ".schemas")] : [];
  return [...new Set([path.join(project.base, ".forge/schemas"), ...besideTool, packagePath("schemas")])];
}

/** For code that may load the real tool. A wrapper is taken to lead to the project's own Forge. */
export function sourcesFor(project: Project, tool: Tool | undefined): Sources {
  const cache = cacheFor(project.root);
  let transitions: Transitions | undefined;
  return {
    schemaFolders: schemaFoldersFor(project, tool && forgeFolderOf(tool)),
    transitions: () => {
      transitions ??= transitionsOf(tool?.kind === "forge" ? tool : findProjectScript(project, process.env), cache);
      return transitions;
    },
    cache,
  };
}

export class ProjectView {
  readonly project: Project;
  readonly sources: Sources;
  /** What is wrong with the project's set-up, as opposed to a call. */
  readonly notices = new Set<string>();
  /** Files that will have changed by the time of the call. */
  readonly changingFiles = new Set<string>();
  store: StoreView;
  readonly #schemas = new Map<Kind, Schema | undefined>();
  #levels: Levels | undefined;

  constructor(project: Project, sources: Sources, store: StoreView = new StoreView(project.store)) {
    this.project = project;
    this.sources = sources;
    this.store = store;
  }

  get levels(): Levels {
    this.#levels ??= this.#readLevels();
    return this.#levels;
  }

  schema(kind: Kind): Schema | undefined {
    if (!this.#schemas.has(kind)) this.#schemas.set(kind, this.#loadSchema(kind, this.sources.schemaFolders));
    return this.#schemas.get(kind);
  }

  machine(entity: TrackedEntity): StateMachine | undefined {
    const transitions = this.sources.transitions();
    const listed = listedStatuses(this.schema(entity)?.json);
    const statuses = listed.length > 0 ? [...new Set([...listed, ...unlistedStatuses(entity)])] : [];
    return transitions && new StateMachine(entity, transitions, statuses);
  }

  /** A JSON file that a call names. Undefined where the guard cannot tell what the real tool will find there. */
  input(name: string): Payload | undefined {
    const file = path.resolve(this.project.cwd, name);
    const stats =
      this.store.isForgotten || this.changingFiles.has(file) || /^\/(dev\/(stdin|fd)|proc\/)/.test(file)
        ? undefined
        : statOf(file);
    if (!stats?.isFile() || !mayAccess(file, fs.constants.R_OK)) return undefined;
    // A byte-order mark is kept, since the real tool trips on it.
    return stats.size > PAYLOAD_BYTES ? TOO_LARGE : readPayload(fs.readFileSync(file, "utf8"));
  }

  /** Drops what was read of the store, and what was assumed of it. */
  refresh(): void {
    this.store = new StoreView(this.project.store);
  }

  #loadSchema(name: string, folders: readonly string[]): Schema | undefined {
    const warn = (notice: string): void => void this.notices.add(notice);
    const files = findSchemaFiles(`${name}.schema.json`, folders, warn);
    return files && loadValidator(files, this.sources.cache, warn);
  }

  #readLevels(): Levels {
    const file = path.join(this.project.base, GUARD_CONFIG);
    const text = readTextIfFile(file);
    const schema = text === undefined ? undefined : this.#loadSchema("guard-config", [packagePath("schemas")]);
    if (text === undefined || !schema) return DEFAULT_LEVELS;
    const { record, problem } = readPayload(text);
    const levels = record ? levelsIn(record, schema) : problem;
    if (typeof levels !== "string") return levels;
    this.notices.add(`${file} ${levels} The default rules apply.`);
    return DEFAULT_LEVELS;
  }
}
