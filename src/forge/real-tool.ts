// Finds the real tool, which is the store-cli that the shim stands in front of, and tells how to start it.
//
// Forge's own script is known by the isLegalTransition function that it exports, which also says which status moves it
// allows. Loading the script is slow, so the answers for every pair of statuses are cached until a file that the script
// read changes.

import fs from "node:fs";
import path from "node:path";
import { type Cache, cacheFor, fingerprint, readTextEntry, writeEntry } from "../base/cache.ts";
import { objectFrom, stringAt } from "../base/json/value.ts";
import { debug, debugFault, isFailure, printWarnings, SetupFailure } from "../base/output.ts";
import { isFile, mayAccess, programsOnPath, readTextIfFile, statOf, versionOf } from "../base/paths.ts";
import { BUILD_ID, IS_NODE, runtimeName } from "../base/runtime.ts";
import { messageOf } from "../base/text/message.ts";
import { ENTITIES_WITH_STATUS } from "./entities.ts";
import { probeScript } from "./probe.ts";
import { CONFIG_FILE, type Project } from "./project.ts";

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
  const key = `${BUILD_ID}${script}\0`;
  const saved = objectFrom(readTextEntry(cache, name, key)) as CachedMoves | undefined;
  if (saved?.versions.every(([file, version]) => versionOf(file) === version)) return saved.moves;
  const { exports, files } = probeScript(script);
  const moves = tabulate(exports ?? {});
  const versions = files && [...files].map((file) => [file, versionOf(file)]);
  if (versions) writeEntry(cache, name, Buffer.from(key), Buffer.from(JSON.stringify({ versions, moves })));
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
