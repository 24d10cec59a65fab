// Prints a script that shims/store-guard evaluates. Its exec leaves no process in between, so the terminal, signals
// and exit code are the command's own.
import { print, STDOUT } from "../base/output.ts";
import type { Invocation } from "./command.ts";
import { asPosixScript, guardSettings } from "./env/settings.ts";

export function run({ words, switches }: Invocation): number {
  // The command's words never pass through this script: the shell still has them as its own last arguments.
  const start = [`shift $(($# - ${words.length}))`, 'exec "$@"'];
  print(STDOUT, ["# run", ...asPosixScript(guardSettings(switches)), ...start, ""].join("\n"));
  return 0;
}
