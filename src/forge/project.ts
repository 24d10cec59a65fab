// Finds the project and its store exactly as the real tool will: from a working folder, or from the path of a record,
// however that is spelt or linked.

import fs from "node:fs";
import path from "node:path";
import { type JsonObject, objectFrom, stringAt } from "../base/json/value.ts";
import { debug } from "../base/output.ts";
import { isInside, readTextIfFile, realPathOf } from "../base/paths.ts";
import { ENTITIES_WITH_STATUS, entityFolder, isRecordFile, type Kind, PROGRESS_LOG, placeOf } from "./entities.ts";

export const CONFIG_FILE = ".forge/config.json";
export const SCHEMAS_FOLDER = ".forge/schemas";
export const LOG_FILE = ".forge/logs/hooks.log";
const DEFAULT_STORE = ".forge/store";

export interface Project {
  cwd: string;
  /** The nearest folder at or above `cwd` that has .forge/config.json. It is undefined outside any Forge project. */
  root: string | undefined;
  /** The folder that Forge resolves paths against: the root, or `cwd` if there is no root. */
  base: string;
  store: string;
  /**
   * The folder where Forge is installed, if the config's paths.forgeRoot names one. It need not exist on this machine.
   */
  forgeRoot: string | undefined;
  /** Set if the real tool cannot read the config, and so will use the default store. It completes "the config …". */
  configProblem: string | undefined;
}

/** Whether Forge keeps this kind in the store that the config names. It always puts progress logs in .forge/store. */
export function followsConfig(kind: Kind): boolean {
  return kind !== "progress-entry";
}

/** The folder that a kind of file is kept under. */
export function storeFor({ base, store }: Project, kind: Kind): string {
  return followsConfig(kind) ? store : path.resolve(base, DEFAULT_STORE);
}

/**
 * `emit` checks that its sprint exists in .forge/store under the working folder. It ignores the root and the config.
 */
export function storeThatEmitReads({ cwd }: Project): string {
  return path.resolve(cwd, DEFAULT_STORE);
}

/** Whether Forge keeps its data at this absolute path. */
export function isInStore(project: Project, file: string): boolean {
  return isInside(file, project.store) || isInside(file, storeFor(project, "progress-entry"));
}

export function findRoot(cwd: string): string | undefined {
  for (let folder = cwd; ; folder = path.dirname(folder)) {
    if (fs.existsSync(`${folder}/${CONFIG_FILE}`)) return folder;
    if (folder === "/") return undefined;
  }
}

/**
 * Finds the root of the working folder's project. If that folder has been deleted, this returns undefined and leaves
 * the error for later code to report.
 */
export function workingRoot(): string | undefined {
  try {
    return findRoot(process.cwd());
  } catch {
    return undefined;
  }
}

function startsWithByteOrderMark(file: string): boolean {
  return fs.readFileSync(file, "utf8").startsWith("\ufeff");
}

export function configuredStore(root: string, config: JsonObject): string {
  return path.resolve(root, stringAt(config, ["paths", "store"]) ?? DEFAULT_STORE);
}

function readProject(cwd: string): Project {
  const root = findRoot(cwd);
  const base = root ?? cwd;
  const store = path.resolve(base, DEFAULT_STORE);
  const project: Project = { cwd, root, base, store, forgeRoot: undefined, configProblem: undefined };
  if (root === undefined) return project;

  const file = path.resolve(root, CONFIG_FILE);
  const config = objectFrom(readTextIfFile(file));
  if (!config) return { ...project, configProblem: "does not parse" };
  const forgeRoot = stringAt(config, ["paths", "forgeRoot"]);
  if (forgeRoot) project.forgeRoot = path.resolve(root, forgeRoot);
  const configured = configuredStore(root, config);
  // The mark makes the real tool fall back to the default store, which matters only if the config names another.
  if (configured !== store && startsWithByteOrderMark(file)) {
    return { ...project, configProblem: "starts with a byte-order mark, which store-cli cannot read" };
  }
  return { ...project, store: configured };
}

export function findProject(cwd: string): Project {
  const project = readProject(cwd);
  debug("project", `${project.root ?? `none at or above ${cwd}`}, with its store at ${project.store}`);
  return project;
}

export interface Located {
  project: Project;
  /** Relative to the store. */
  file: string;
}

/**
 * Returns the file's path relative to this project's store, or undefined if it is not one of that store's files.
 * `spellings` are the path as it was given and, if that differs, its real path.
 */
function pathInStore({ store }: Project, spellings: readonly string[], real: string): string | undefined {
  for (const folder of [store, realPathOf(store)]) {
    const inside = spellings.find(
      (spelling) => isInside(spelling, folder) && placeOf(spelling.slice(folder.length + 1)),
    );
    if (inside) return inside.slice(folder.length + 1);
  }
  // A record may itself be a link to a file of the same name elsewhere.
  const names = ENTITIES_WITH_STATUS.map((entity) => `${entityFolder(entity)}/${path.basename(real)}`);
  return names.find((name) => fs.existsSync(`${store}/${name}`) && realPathOf(`${store}/${name}`) === real);
}

/** Like locateStoreFile, but a progress log is not found. */
export function locateRecord(file: string, cwd: string | undefined): Located | undefined {
  const located = locateStoreFile(file, cwd);
  return located && isRecordFile(located.file) ? located : undefined;
}

/**
 * Finds the project to which a record or a progress log belongs. It looks above the file, and then above `cwd`, because
 * a project may keep its store outside its own folder.
 */
export function locateStoreFile(file: string, cwd: string | undefined): Located | undefined {
  const real = realPathOf(file);
  const spellings = [...new Set([file, real])].filter(
    (spelling) => spelling.endsWith(".json") || spelling.endsWith(`/${PROGRESS_LOG}`),
  );
  if (spellings.length === 0) return undefined;
  const folders = spellings.map((spelling) => path.dirname(spelling));
  if (cwd) folders.push(cwd);
  for (const root of new Set(folders.map(findRoot))) {
    const project = root ? findProject(root) : undefined;
    const name = project && pathInStore(project, spellings, real);
    if (project && name) return { project, file: name };
  }
  return undefined;
}
