// Finds the project and its store exactly as the real tool will.

import fs from "node:fs";
import path from "node:path";
import { debug } from "../base/debug.ts";
import { type JsonObject, objectFrom, stringAt } from "../base/json/value.ts";
import { isInside } from "../base/paths.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import type { Kind } from "./entities.ts";

export const CONFIG_FILE = ".forge/config.json";
export const SCHEMAS_FOLDER = ".forge/schemas";
export const LOG_FILE = ".forge/logs/hooks.log";
const DEFAULT_STORE = ".forge/store";

export interface Project {
  cwd: string;
  /** Undefined outside any Forge project. */
  root: string | undefined;
  /** The root, or where there is none the working folder, which is then what Forge uses. */
  base: string;
  store: string;
  forgeRoot: string | undefined;
  /** Why the real tool will pass over the config and use the default store. */
  configProblem: string | undefined;
}

/** Progress logs go to the default store whatever paths.store says. */
export function followsConfig(kind: Kind): boolean {
  return kind !== "progress-entry";
}

/** The folder that a kind of file is kept under. */
export function storeFor({ base, store }: Project, kind: Kind): string {
  return followsConfig(kind) ? store : path.resolve(base, DEFAULT_STORE);
}

/** `emit` looks its sprint up under the working folder, whatever the root and the config are. */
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

/** Undefined also where the working folder is gone, which is for the caller to report later. */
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
