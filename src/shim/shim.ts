// The shim's entry point. shims/store-cli starts Node on this file, with its own path and then the call's arguments.
// A call that writes is checked first, as the opening comment of checks.ts describes. Then this file runs the
// real tool.

import fs from "node:fs";
import type nodeModule from "node:module";
import { runAttached } from "../base/child.ts";
import { exitBySignal, exitWith, Failure, isFailure } from "../base/output.ts";
import { claimThisProcess } from "../base/runtime.ts";
import { messageOf } from "../base/text.ts";
import { commandFor, runsInThisProcess, type Tool } from "../forge/project.ts";
import { nestedCallEnv } from "../transaction/nested-call.ts";
import type { AllowedCall } from "./checks.ts";
import { findToolForShim } from "./find-tool.ts";
import { checkIfWriting } from "./load-checks.ts";

/** The exit code that a shell gives for a command that exists but cannot be executed. */
const EXIT_CANNOT_RUN = 126;

/** Runs Forge's script as this process's main module, just as `node store-cli.cjs <arguments>` would. */
function runInThisProcess({ file }: Tool, { argv }: AllowedCall): void {
  process.argv = [process.execPath, file, ...argv];
  // The build is CommonJS, so Node's Module class is at hand. Importing node:module would load four more files in every
  // call. To see them, run this as a .cjs file: require("module"); console.log(process.moduleLoadList.slice(-4));
  const loader = module.constructor as typeof nodeModule;
  loader.runMain(fs.realpathSync.native(file));
}

/** Runs any other tool, such as a wrapper in shell, and passes on its exit code or the signal that killed it. */
async function runAsChild(tool: Tool, { project, argv, lockFile, finish }: AllowedCall): Promise<void> {
  try {
    const env = nestedCallEnv(tool, argv, project.store, lockFile);
    const { exitCode, signal, code } = await runAttached(commandFor(tool, argv), env);
    if (exitCode === undefined && signal === undefined)
      throw new Failure(`cannot run ${tool.file} (from ${tool.origin}): ${code}. Is it executable?`, EXIT_CANNOT_RUN);
    finish?.(exitCode);
    if (signal) exitBySignal(signal);
    else process.exitCode = exitCode;
  } catch (error) {
    exitWith(isFailure(error) ? error : new Failure(messageOf(error)));
  }
}

const [, , program = "", ...argv] = process.argv;

// The preload must not check this call again when the real tool is loaded into this process.
claimThisProcess();

const call = checkIfWriting({ door: "shim", program, argv }) ?? { ...findToolForShim(argv), argv };
if (isFailure(call.tool)) exitWith(call.tool);
if (runsInThisProcess(call.tool)) runInThisProcess(call.tool, call);
else void runAsChild(call.tool, call);
