// All that a writing call runs of the guard, through either door. It is one bundle, so it is one read of the code cache.
import fs from "node:fs";
import path from "node:path";
import { debug } from "../base/debug.ts";
import { printWarnings } from "../base/output.ts";
import { isFile } from "../base/paths.ts";
import { findProject } from "../forge/project.ts";
import { SCRIPT_NAME, withExportedMoves } from "../forge/real-tool.ts";
import { guardCall } from "./guard-call.ts";
import { prepareShimCall } from "./shim-call.ts";

/** Node has made argv[1] absolute. Linux still has it as it was typed. */
function commandAsTyped(script: string, argv: readonly string[]): string[] {
  try {
    const words = fs
      .readFileSync("/proc/self/cmdline", "utf8")
      .split("\0")
      .slice(0, -1 - argv.length);
    if (path.resolve(words.at(-1) ?? "") === script) return words;
  } catch {
    // No /proc here.
  }
  return [process.argv0, script];
}

/** Returns the function that runs the real tool. */
export function guardShimCall(calledAs: string, argv: readonly string[]): () => void {
  return prepareShimCall(calledAs, argv, guardCall);
}

/** Checks the call if the script is Forge's. Node runs the script afterwards. */
export function guardPreloadCall(script: string, argv: readonly string[]): void {
  const project = findProject(process.cwd());
  debug("real tool", `${script}, from the command line`);
  const tool = withExportedMoves({ file: script, origin: "the command line" }, project);
  if (tool.moves) {
    const typedCommand = (): string[] => commandAsTyped(script, argv);
    process.argv.splice(2, Infinity, ...guardCall({ door: "preload", argv, project, tool, typedCommand }).argv);

    return;
  }
  // Under the shim, which has checked the call, there is nothing to warn of.
  if (script.endsWith(`/${SCRIPT_NAME}`) && isFile(script) && !process.env.STORE_GUARD_MARK)
    printWarnings([
      `${script} does not export isLegalTransition as Forge's does, so this call runs unchecked. Reinstall Forge's tools, or upgrade store-guard.`,
    ]);
}
