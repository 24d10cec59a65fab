// The second door: loaded through NODE_OPTIONS before a script that may be Forge's store-cli. Node then runs it.
import fs from "node:fs";
import path from "node:path";
import { findProject } from "../forge/project.ts";
import { inspectTool } from "../forge/real-tool.ts";
import { isWritingVerb } from "../forge/verb-names.ts";
import { guardCall } from "./guard-call.ts";

/** Two installs may both be in NODE_OPTIONS, and the second would wait for the first one's lock. */
const PASSED = Symbol.for("store-guard.passed");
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

if (isWritingVerb(argv[0]) && !(PASSED in globalThis) && !process.execArgv.some((flag) => RUNS_NO_SCRIPT.test(flag))) {
  const tool = inspectTool(script, "the command line");
  if (tool.kind === "forge") {
    Object.defineProperty(globalThis, PASSED, { value: true });
    guardCall({ door: "preload", argv, project: findProject(process.cwd()), tool, opening });
  }
}
