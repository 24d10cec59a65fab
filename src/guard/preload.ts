// The preload: Node loads this, through NODE_OPTIONS, before a script that may be Forge's store-cli, and then runs the script.
import fs from "node:fs";
import path from "node:path";
import { printWarnings } from "../base/output.ts";
import { isFile } from "../base/paths.ts";
import { claimThisProcess } from "../base/runtime.ts";
import { findProject } from "../forge/project.ts";
import { identified, SCRIPT_NAME } from "../forge/real-tool.ts";
import { isWritingVerb } from "../forge/verb-names.ts";
import { guardCall } from "./guard-call.ts";

/** With these, argv[1] is no script that Node is about to run. */
const RUNS_NO_SCRIPT = /^(-[cep]|-pe|--(check|eval|print|test|watch)(=.*)?)$/s;

const [, script = "", ...argv] = process.argv;

/** Node has made argv[1] absolute. Linux still has it as it was typed. */
function opening(): string[] {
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

function guardStoreCli(): void {
  const project = findProject(process.cwd());
  const tool = identified({ file: script, origin: "the command line" }, project);
  if (tool.moves)
    process.argv.splice(2, Infinity, ...guardCall({ door: "preload", argv, project, tool, opening }).argv);
  // Under the shim, which has checked the call, there is nothing to warn of.
  else if (script.endsWith(`/${SCRIPT_NAME}`) && isFile(script) && !process.env.STORE_GUARD_MARK) {
    printWarnings([`${script} does not export isLegalTransition as Forge's does, so this call runs unchecked.`]);
  }
}

if (!process.execArgv.some((flag) => RUNS_NO_SCRIPT.test(flag)) && claimThisProcess() && isWritingVerb(argv[0]))
  guardStoreCli();
