import { print, STDOUT } from "../base/output.ts";
import { asFishScript, asPosixScript, asValues, guardSettings } from "../setup/environment.ts";
import { type Invocation, printJson } from "./command.ts";

export function env({ switches, values }: Invocation): number {
  const settings = guardSettings(switches);
  if (switches.has("json")) printJson(asValues(settings, process.env));
  else print(STDOUT, `${(values.shell === "fish" ? asFishScript : asPosixScript)(settings).join("\n")}\n`);
  return 0;
}

/**
 * Prints a script that shims/store-guard evaluates. Its exec leaves no process in between, so the terminal, signals
 * and exit code are the command's own.
 */
export function run({ words, switches }: Invocation): number {
  // The command's words never pass through this script: the shell still has them as its own last arguments.
  const start = [`shift $(($# - ${words.length}))`, 'exec "$@"'];
  print(STDOUT, ["# run", ...asPosixScript(guardSettings(switches)), ...start, ""].join("\n"));
  return 0;
}
