// Where the shim and the preload hand over a call that writes. Both functions lead to guardCall in guard-call.ts. The
// build makes one bundle of this file and its imports, so that a write loads them with one read of V8's code cache.

import fs from "node:fs";
import path from "node:path";
import { debug, printWarnings } from "../base/output.ts";
import { isFile } from "../base/paths.ts";
import { findProject } from "../forge/project.ts";
import { SCRIPT_NAME, withExportedMoves } from "../forge/real-tool.ts";
import { guardCall } from "./guard-call.ts";
import { prepareShimCall } from "./shim-call.ts";

/**
 * The words that came before the call's arguments, such as `node .forge/tools/store-cli.cjs`, with which a suggested
 * call starts. Node makes argv[1] absolute, but on Linux /proc still has the path as it was typed.
 */
function commandAsTyped(script: string, argv: readonly string[]): string[] {
  try {
    const words = fs
      .readFileSync("/proc/self/cmdline", "utf8")
      .split("\0")
      .slice(0, -1 - argv.length);
    if (path.resolve(words.at(-1) ?? "") === script) return words;
  } catch {
    // Systems without /proc, such as macOS, get the absolute path.
  }
  return [process.argv0, script];
}

/** Checks a call that came through the shim. Unless it is blocked, returns the function that runs the real tool. */
export function guardShimCall(calledAs: string, argv: readonly string[]): () => void {
  return prepareShimCall(calledAs, argv, guardCall);
}

/** Checks a call that came through the preload, if the script is Forge's store-cli. Node runs the script afterwards. */
export function guardPreloadCall(script: string, argv: readonly string[]): void {
  const project = findProject(process.cwd());
  debug("real tool", `${script}, from the command line`);
  const tool = withExportedMoves({ file: script, origin: "the command line" }, project);
  // Forge's store-cli is recognised by the table of status moves that it exports.
  if (tool.moves) {
    const typedCommand = (): string[] => commandAsTyped(script, argv);
    const checked = guardCall({ door: "preload", argv, project, tool, typedCommand });
    // The arguments differ only if the guard has read a pipe that the call names. They then name a copy of its content.
    process.argv.splice(2, Infinity, ...checked.argv);
    return;
  }
  const isNamedLikeForge = script.endsWith(`/${SCRIPT_NAME}`) && isFile(script);
  // The shim sets this variable for a tool that it starts, and has checked the call already.
  const isUnderShim = Boolean(process.env.STORE_GUARD_MARK);
  if (isNamedLikeForge && !isUnderShim)
    printWarnings([
      `${script} does not export isLegalTransition as Forge's does, so this call runs unchecked. Reinstall Forge's tools, or upgrade store-guard.`,
    ]);
}
