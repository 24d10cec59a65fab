// The store-guard command: picks a subcommand and turns its outcome into an exit code.

import { version } from "../../package.json";
import { debugFault, isFailure, print, STDERR } from "../base/output.ts";
import { messageOf, toLines } from "../base/text/message.ts";
import { oneOf } from "../base/text/words.ts";
import { letGitFetch } from "../git/run.ts";
import { readArguments } from "./arguments.ts";
import { batch } from "./batch.ts";
import { check } from "./check.ts";
import { type Command, printLines } from "./command.ts";
import { complete, completion } from "./completion/command.ts";
import { COMPLETE_COMMAND } from "./completion/scripts.ts";
import { doctor } from "./doctor.ts";
import { env, run } from "./env.ts";
import { gitHook, mergeDriver } from "./git-commands.ts";
import { commandHelp, overviewHelp } from "./help.ts";
import { history } from "./history.ts";
import { hook } from "./hook.ts";
import { log } from "./log.ts";
import { next } from "./next.ts";
import { recover } from "./recover.ts";
import { scan } from "./scan.ts";
import { set } from "./set.ts";
import { setup } from "./setup.ts";
import { COMMAND_NAMES, COMMAND_SPECS, type CommandName } from "./specs.ts";
import { states } from "./states.ts";
import { status } from "./status.ts";
import { undo } from "./undo.ts";

const COMMANDS: Record<CommandName, Command> = {
  setup,
  run,
  env,
  doctor,
  check,
  set,
  batch,
  undo,
  recover,
  status,
  history,
  next,
  states,
  scan,
  log,
  completion,
  hook,
};

async function dispatch([first = "--help", ...rest]: string[]): Promise<number> {
  if (["scan", "git-hook", "merge-driver"].includes(first)) letGitFetch();
  // Only the completion scripts and git run these three, so they have no spec and are not in the help.
  if (first === COMPLETE_COMMAND) return complete(rest);
  if (first === "git-hook") return gitHook(rest);
  if (first === "merge-driver") return mergeDriver(rest);
  if (first === "help" && rest[0]) return dispatch([rest[0], "--help"]);
  if (["--help", "-h", "help", "--version"].includes(first)) {
    printLines(first === "--version" ? [version] : overviewHelp());
    return 0;
  }
  const name = oneOf("command", first, COMMAND_NAMES);
  const invocation = readArguments(name, COMMAND_SPECS[name], rest);
  if (!invocation.switches.has("help")) return COMMANDS[name](invocation);
  printLines(commandHelp(name, COMMAND_SPECS[name]));
  return 0;
}

export async function runCommand(argv: string[]): Promise<void> {
  try {
    const exitCode = await dispatch(argv);
    process.exitCode ??= exitCode;
  } catch (error) {
    if (!isFailure(error)) debugFault(error);
    print(STDERR, toLines([`store-guard: ${messageOf(error)}`]));
    process.exitCode = isFailure(error) ? error.exitCode : 1;
  }
}
