// The store-guard command: it picks a subcommand, reads its arguments, and turns its outcome into an exit code.

import parse from "yargs-parser";
import { version } from "../../package.json";
import { debugFault, Failure, isFailure, oneOf, print, STDERR } from "../base/output.ts";
import { didYouMean, messageOf, nearMiss, quote, toLines } from "../base/text.ts";
import { LITERAL_WORDS } from "../batch/set.ts";
import { letGitFetch } from "../git/run.ts";
import { batch, set } from "./batch.ts";
import { check, next, states } from "./check.ts";
import { type Command, type Invocation, printLines } from "./command.ts";
import { complete, completion } from "./completion/command.ts";
import { COMPLETE_COMMAND } from "./completion/scripts.ts";
import { doctor } from "./doctor.ts";
import { gitHook, mergeDriver } from "./git-commands.ts";
import { history } from "./history.ts";
import { log } from "./log.ts";
import { recover } from "./recover.ts";
import { scan } from "./scan.ts";
import { env, hook, run, setup } from "./setup.ts";
import {
  COMMAND_NAMES,
  COMMAND_SPECS,
  type CommandName,
  type CommandSpec,
  commandHelp,
  overviewHelp,
} from "./specs.ts";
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

function misuse(name: string, problem: string): Failure {
  return new Failure(`${problem} See store-guard ${name} --help.`);
}

/** Throws a Failure for an unknown flag, a value that a flag does not take, and too few or too many words. */
export function readArguments(name: string, spec: CommandSpec, argv: readonly string[]): Invocation {
  const known = [...Object.keys(spec.flags), "help"];
  const flagsWithValues = known.filter((flag) => spec.flags[flag]?.value);
  const switches = known.filter((flag) => !flagsWithValues.includes(flag));
  const {
    _: beforeDashes,
    "--": afterDashes = [],
    // The parser gives -h under both its names, and the short one must not count as unknown.
    h: _h,
    ...flags
  } = parse([...argv], {
    string: flagsWithValues,
    boolean: switches,
    alias: { help: "h" },
    configuration: {
      "halt-at-non-option": spec.words === "rest",
      "populate--": true,
      ...LITERAL_WORDS,
      "duplicate-arguments-array": false,
    },
  });
  const unknown = Object.keys(flags).find((flag) => !known.includes(flag));
  if (unknown !== undefined) {
    const suggestion = nearMiss(unknown, known);
    throw misuse(name, `unknown option ${quote(`--${unknown}`)}.${didYouMean(suggestion && `--${suggestion}`)}`);
  }
  const words = [...beforeDashes, ...afterDashes].map(String);
  const [least, most] = spec.words === "rest" ? [1, Infinity] : spec.words;
  if (!flags.help && (words.length < least || words.length > most))
    throw misuse(name, `usage: store-guard ${name} ${spec.usage}.`);
  for (const flag of flagsWithValues) {
    const choices = spec.flags[flag]?.choices;
    if (choices && flags[flag] !== undefined) oneOf(flag, flags[flag], choices);
  }
  return { argv, words, switches: new Set(switches.filter((flag) => flags[flag] === true)), values: flags };
}
