// A call through the preload: checks it, if the script is Forge's. Node runs the script afterwards.
import fs from "node:fs";
import path from "node:path";
import { resolveModulePathsNatively } from "../base/loader-paths.ts";
import { printWarnings } from "../base/output.ts";
import { isFile } from "../base/paths.ts";
import { findProject } from "../forge/project.ts";
import { identified, SCRIPT_NAME } from "../forge/real-tool.ts";
import { guardCall } from "./guard-call.ts";

/** Node has made argv[1] absolute. Linux still has it as it was typed. */
function openingOf(script: string, argv: readonly string[]): string[] {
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

export function preloadCall(script: string, argv: readonly string[]): void {
  const project = findProject(process.cwd());
  const tool = identified({ file: script, origin: "the command line" }, project);
  if (tool.moves) {
    const opening = (): string[] => openingOf(script, argv);
    process.argv.splice(2, Infinity, ...guardCall({ door: "preload", argv, project, tool, opening }).argv);
    resolveModulePathsNatively();
    return;
  }
  // Under the shim, which has checked the call, there is nothing to warn of.
  if (script.endsWith(`/${SCRIPT_NAME}`) && isFile(script) && !process.env.STORE_GUARD_MARK)
    printWarnings([`${script} does not export isLegalTransition as Forge's does, so this call runs unchecked.`]);
}
