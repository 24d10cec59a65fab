// Finds the Forge that a call will reach: the project and its store, exactly as the real tool will find them, and then
// the real tool itself, which is the store-cli that the shim stands in front of.
//
// Forge's own script is known by the isLegalTransition function that it exports, which also says which status moves it
// allows. Loading the script is slow, so the answers for every pair of statuses are cached until a file that the script
// read changes.

import fs from "node:fs";
import path from "node:path";
import { type Cache, cacheFor, fingerprint, readEntry, writeEntry } from "../base/cache.ts";
import { type JsonObject, objectFrom, stringAt } from "../base/json.ts";
import { debug, debugFault, isFailure, printWarnings, SetupFailure } from "../base/output.ts";
import {
  isFile,
  isInside,
  mayAccess,
  programsOnPath,
  readTextIfFile,
  realPathOf,
  statOf,
  versionOf,
} from "../base/paths.ts";
import { BUILD_ID, IS_NODE, runtimeName } from "../base/runtime.ts";
import { messageOf } from "../base/text.ts";
import { ENTITIES_WITH_STATUS, entityFolder, type Kind, PROGRESS_LOG, placeOf } from "./entities.ts";
import { probeScript } from "./probe.ts";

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

export const TOOL_NAME = "store-cli";
export const SCRIPT_NAME = "store-cli.cjs";
/** The library beside the script, through which Forge's other tools write. */
export const LIBRARY_NAME = "store.cjs";
export const EXIT_NO_TOOL = 127;

/** A comment near the top of shims/store-cli, by which the guard recognises any copy of the shim. */
const SHIM_MARK = "store-guard: the store-cli shim";
const SHIM_MARK_WITHIN = 200;
const LARGEST_SHIM = 8192;

export interface Tool {
  file: string;
  /** The setting or place by which the tool was found, such as PATH. Messages show it. */
  origin: string;
  /** Set by `withExportedMoves`, and only for Forge's own script. */
  moves?: ExportedMoves;
}

/** Whether a command word or a path names store-cli. */
export function isToolName(word: string): boolean {
  return [TOOL_NAME, SCRIPT_NAME].includes(word.slice(word.lastIndexOf("/") + 1));
}

export function isShim(file: string): boolean {
  if ((statOf(file)?.size ?? 0) > LARGEST_SHIM) return false;
  return readTextIfFile(file)?.slice(0, SHIM_MARK_WITHIN).includes(SHIM_MARK) ?? false;
}

/**
 * Adds the status moves that the tool allows. This runs the project's code, so nothing that runs outside an agent's
 * sandbox, such as the hook, may call it.
 */
export function withExportedMoves(tool: Tool, project: Project): Tool {
  try {
    return { ...tool, moves: exportedMoves(tool.file, cacheFor(project.root)) };
  } catch (error) {
    debugFault(error);
    printWarnings([`store-guard cannot read the exports of ${tool.file} (${messageOf(error).split("\n", 1)[0]}).`]);
    return tool;
  }
}

/**
 * Forge's own script is run inside the guard's process, because a second Node process would double a call's time. Any
 * other program is run as a child, and so is the script under Bun or Deno.
 */
export function runsInThisProcess(tool: Tool | undefined): boolean {
  return IS_NODE && tool?.moves !== undefined;
}

/** The places where a project's Forge may be, in the order that they are tried. */
function scriptPlaces(project: Project, env: NodeJS.ProcessEnv): [origin: string, file: string | undefined][] {
  const under = (forgeRoot: string | undefined): string | undefined =>
    forgeRoot ? path.resolve(path.resolve(project.cwd, forgeRoot), `tools/${SCRIPT_NAME}`) : undefined;
  return [
    ["the project's tools", under(path.resolve(project.base, ".forge"))],
    ["FORGE_ROOT", under(env.FORGE_ROOT)],
    [`paths.forgeRoot in ${CONFIG_FILE}`, under(project.forgeRoot)],
  ];
}

/** Finds the script of the project's own Forge. PATH and STORE_CLI_REAL are not consulted. */
export function findProjectScript(project: Project, env: NodeJS.ProcessEnv): Tool | undefined {
  for (const [origin, file] of scriptPlaces(project, env))
    if (file && isFile(file) && !isShim(file)) return { file, origin };
  return undefined;
}

/** The script that Forge's MCP server starts: it prefers paths.forgeRoot to the project's own tools. */
export function findServerScript(project: Project, env: NodeJS.ProcessEnv): Tool | undefined {
  const places = project.forgeRoot
    ? ["tools", "."].map((folder) => `${project.forgeRoot}/${folder}/${SCRIPT_NAME}`)
    : [];
  const file = places.find(isFile);
  return file ? { file, origin: `paths.forgeRoot in ${CONFIG_FILE}` } : findProjectScript(project, env);
}

function nextOnPath(env: NodeJS.ProcessEnv): Tool | undefined {
  const files = programsOnPath(TOOL_NAME, env.PATH);
  const shims = files.map(isShim);
  const firstShim = shims.indexOf(true);
  const afterShim = files.find((_, index) => index > firstShim && !shims[index]);
  // A store-cli ahead of the shim on PATH is the last choice, because it may be a wrapper that has called the shim.
  const file = afterShim ?? files.find((_, index) => !shims[index]);
  return file === undefined ? undefined : { file, origin: "PATH" };
}

/** `chosen` is the value of STORE_CLI_REAL: a path, or the name of a program on PATH. */
function chosenTool(chosen: string, project: Project, env: NodeJS.ProcessEnv): Tool | SetupFailure {
  const onPath = chosen.includes("/") ? undefined : programsOnPath(chosen, env.PATH)[0];
  const file = onPath ?? path.resolve(project.cwd, chosen);
  if (isFile(file) && !isShim(file)) return { file, origin: "STORE_CLI_REAL" };
  return new SetupFailure(
    `STORE_CLI_REAL names ${file}, which ${isFile(file) ? "is the store-guard shim itself" : "is not a file"}.`,
    `Set it to Forge's ${SCRIPT_NAME}, or unset it.`,
    EXIT_NO_TOOL,
  );
}

function notFound(project: Project, env: NodeJS.ProcessEnv): SetupFailure {
  const places = scriptPlaces(project, env).map(([origin, file]) => `${origin} (${file ?? "not set"})`);
  return new SetupFailure(
    `cannot find the real store-cli. Looked at: STORE_CLI_REAL (not set), PATH (no other store-cli), ${places.join(", ")}.`,
    `Work inside a Forge project, or set STORE_CLI_REAL to Forge's ${SCRIPT_NAME}.`,
    EXIT_NO_TOOL,
  );
}

/** The failure is returned, not thrown, since a bad call is blocked even where there is no tool to run. */
export function findRealTool(project: Project, env: NodeJS.ProcessEnv): Tool | SetupFailure {
  const tool = env.STORE_CLI_REAL
    ? chosenTool(env.STORE_CLI_REAL, project, env)
    : (nextOnPath(env) ?? findProjectScript(project, env) ?? notFound(project, env));
  debug("real tool", isFailure(tool) ? tool.problem : `${tool.file}, from ${tool.origin}`);
  return tool;
}

/** The folder that holds the tool's `tools/` and `schemas/`. */
export function forgeFolderOf(tool: Tool): string {
  return path.dirname(path.dirname(fs.realpathSync.native(tool.file)));
}

/** Reads the version from the files that Forge installs, without running anything. */
export function forgeVersionIn(forgeFolder: string): string | undefined {
  return ["tools/.forge-tools-version", ".claude-plugin/plugin.json"]
    .map((name) => stringAt(objectFrom(readTextIfFile(path.join(forgeFolder, name))), ["version"]))
    .find(Boolean);
}

/**
 * Returns the program and arguments that start the tool. A script is started through Node, because Forge's copies of it
 * often lack the executable bit.
 */
export function commandFor({ file }: Tool, argv: readonly string[]): [file: string, args: string[]] {
  const needsNode = file.endsWith(SCRIPT_NAME) || (/\.[cm]?js$/.test(file) && !mayAccess(file, fs.constants.X_OK));
  return needsNode ? [process.execPath, [file, ...argv]] : [file, [...argv]];
}

interface ScriptExports {
  isLegalTransition?: (entity: string, field: string, from: unknown, to: string) => boolean;
  TRANSITION_MAP?: unknown;
}

/** What Forge's script says of status moves. */
export interface ExportedMoves {
  /**
   * Forge's TRANSITION_MAP. It is used only to put statuses in order, since the function allows more moves than it
   * lists.
   */
  rows: unknown;
  /** Every word in that table. The names of the entities are among them, which does no harm. */
  states: string[];
  /** For each entity, a "1" or a "0" for each pair of states. A move is at index `from * states.length + to`. */
  legal: Record<string, string>;
}

interface CachedMoves {
  /** The files that the script read, each with its versionOf at that time. */
  versions: [file: string, version: string][];
  moves?: ExportedMoves;
}

function tabulate({ isLegalTransition, TRANSITION_MAP: rows = {} }: ScriptExports): ExportedMoves | undefined {
  if (typeof isLegalTransition !== "function") return undefined;
  const states = [...new Set(JSON.stringify(rows).match(/[\w-]+/g))];
  const answers = (entity: string): string =>
    states.flatMap((from) => states.map((to) => (isLegalTransition(entity, "status", from, to) ? 1 : 0))).join("");
  return { rows, states, legal: Object.fromEntries(ENTITIES_WITH_STATUS.map((entity) => [entity, answers(entity)])) };
}

/** Returns undefined for a program that is not Forge's script. */
function exportedMoves(script: string, cache: Cache): ExportedMoves | undefined {
  // Each runtime has its own entry, because Bun, say, may fail to load a script that Node can load.
  const name = `moves-${runtimeName()}-${fingerprint(script)}`;
  const key = Buffer.from(`${BUILD_ID}${script}\0`);
  const saved = objectFrom(readEntry(cache, name, key)?.toString()) as CachedMoves | undefined;
  if (saved?.versions.every(([file, version]) => versionOf(file) === version)) return saved.moves;
  const { exports, files } = probeScript(script);
  const moves = tabulate(exports ?? {});
  const versions = files && [...files].map((file) => [file, versionOf(file)]);
  if (versions) writeEntry(cache, name, key, Buffer.from(JSON.stringify({ versions, moves })));
  return moves;
}

/**
 * Returns a function that tells whether a move is legal. It loads the script only for a status that is not in the
 * table.
 */
export function legalityIn(
  script: string,
  { states, legal }: ExportedMoves,
): (entity: string, from: unknown, to: string) => boolean {
  let exports: ScriptExports | undefined;
  return (entity, from, to) => {
    const row = states.indexOf(from as string);
    const column = states.indexOf(to);
    if (row >= 0 && column >= 0) return legal[entity]?.[row * states.length + column] === "1";
    exports ??= probeScript(script).exports as ScriptExports;
    return exports.isLegalTransition?.(entity, "status", from, to) ?? true;
  };
}
