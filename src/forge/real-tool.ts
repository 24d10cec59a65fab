// Where the real store-cli is, and whether it is Forge's own script.
import fs from "node:fs";
import path from "node:path";
import type { Cache } from "../base/cache.ts";
import { SetupFailure } from "../base/failure.ts";
import { objectFrom, stringAt } from "../base/json/value.ts";
import { isFile, programsOnPath, statOf } from "../base/paths.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { CONFIG_FILE, type Project } from "./project.ts";
import { compileScript, type Script } from "./script.ts";

export const TOOL_NAME = "store-cli";
export const SCRIPT_NAME = "store-cli.cjs";
export const EXIT_NO_TOOL = 127;

/** The comment in shims/store-cli by which any copy of it is known. */
const SHIM_MARK = "store-guard: the store-cli shim";
const LARGEST_SCRIPT = 2 * 1024 * 1024;

export interface Tool {
  file: string;
  /** Which setting or place led here. */
  origin: string;
  /** Forge's script can be loaded without being run, and run in this process. */
  kind: "forge" | "foreign" | "shim";
  source: Buffer;
  script?: Script;
}

/** Whether a command word or a path names store-cli. */
export function isToolName(word: string): boolean {
  return [TOOL_NAME, SCRIPT_NAME].includes(word.slice(word.lastIndexOf("/") + 1));
}

export function inspectTool(file: string, origin: string): Tool {
  let text: Buffer = Buffer.alloc(0);
  try {
    if ((statOf(file)?.size ?? 0) < LARGEST_SCRIPT) text = fs.readFileSync(file);
  } catch {
    // A program may be executable without being readable.
  }
  if (text.subarray(0, 200).includes(SHIM_MARK)) return { file, origin, kind: "shim", source: text };
  const isForge = ["require.main === module", "module.exports", "isLegalTransition"].every((sign) =>
    text.includes(sign),
  );
  return { file, origin, kind: isForge ? "forge" : "foreign", source: text };
}

export function scriptOf(tool: Tool, cache: Cache): Script {
  tool.script ??= compileScript(tool.file, tool.source, cache);
  return tool.script;
}

/** The places where a project's Forge may be, in the order that they are tried. */
function scriptPlaces(project: Project, env: NodeJS.ProcessEnv): [origin: string, file: string | undefined][] {
  const under = (forgeRoot: string | undefined): string | undefined =>
    forgeRoot ? path.resolve(project.cwd, forgeRoot, "tools", SCRIPT_NAME) : undefined;
  return [
    ["the project's tools", under(path.join(project.base, ".forge"))],
    ["FORGE_ROOT", under(env.FORGE_ROOT)],
    [`paths.forgeRoot in ${CONFIG_FILE}`, under(project.forgeRoot)],
  ];
}

/** The project's Forge, whatever stands on PATH. */
export function findProjectScript(project: Project, env: NodeJS.ProcessEnv): Tool | undefined {
  for (const [origin, file] of scriptPlaces(project, env)) {
    const tool = file && isFile(file) ? inspectTool(file, origin) : undefined;
    if (tool && tool.kind !== "shim") return tool;
  }
  return undefined;
}

function nextOnPath(env: NodeJS.ProcessEnv): Tool | undefined {
  const tools = programsOnPath(TOOL_NAME, env.PATH).map((file) => inspectTool(file, "PATH"));
  // What stands ahead of the shim comes last: it may be a wrapper that led here.
  const shimAt = tools.findIndex((tool) => tool.kind === "shim");
  return [...tools.slice(shimAt + 1), ...tools].find((tool) => tool.kind !== "shim");
}

function chosenTool(chosen: string, project: Project, env: NodeJS.ProcessEnv): Tool | SetupFailure {
  const onPath = chosen.includes("/") ? undefined : programsOnPath(chosen, env.PATH)[0];
  const file = onPath ?? path.resolve(project.cwd, chosen);
  const tool = isFile(file) ? inspectTool(file, "STORE_CLI_REAL") : undefined;
  if (tool && tool.kind !== "shim") return tool;
  const problem = tool ? "is the store-guard shim itself" : "is not a file";
  return new SetupFailure(
    `STORE_CLI_REAL names ${file}, which ${problem}.`,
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
  if (env.STORE_CLI_REAL) return chosenTool(env.STORE_CLI_REAL, project, env);
  return nextOnPath(env) ?? findProjectScript(project, env) ?? notFound(project, env);
}

/** The folder that holds the tool's `tools/` and `schemas/`. */
export function forgeFolderOf(tool: Tool): string {
  return path.resolve(fs.realpathSync.native(tool.file), "../..");
}

/** Reads the version from the files that Forge installs, without running anything. */
export function forgeVersionIn(forgeFolder: string): string | undefined {
  return ["tools/.forge-tools-version", ".claude-plugin/plugin.json"]
    .map((name) => stringAt(objectFrom(readTextIfFile(path.join(forgeFolder, name))), ["version"]))
    .find(Boolean);
}
