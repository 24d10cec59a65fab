// Follows the assignments of shell variables, both bare ones and those of `export` and its relatives.

import type { Assignment, Command } from "unbash";
import { isToolName } from "../../forge/real-tool.ts";
import type { Scope } from "./scope.ts";
import { SOME_TEMPORARY_FILE, SOME_TOOL_PATH, textOf } from "./words.ts";

export const DECLARING_COMMANDS = ["export", "declare", "typeset", "local", "readonly"];

/** These change how the shell splits words and finds folders. The hook needs to know only that they are set. */
const SHELL_SETTINGS = ["IFS", "CDPATH"];

/** Two kinds of value are worth following although their text is unknown: `$ROOT/store-cli.cjs` and `$(mktemp)`. */
function placeholderFor(spelling: string): string | undefined {
  if (isToolName(spelling)) return SOME_TOOL_PATH;
  return /^\$\(mktemp\b[^()]*\)$/.test(spelling) ? SOME_TEMPORARY_FILE : undefined;
}

/** An array, an element of one and `name+=value` all leave the variable unknown. */
export function assign({ name, value, append, index }: Assignment, scope: Scope): void {
  if (SHELL_SETTINGS.includes(name)) scope.set(name, "");
  else if (value.type !== "Word" || append || index) scope.set(name, undefined);
  else scope.set(name, textOf(value, scope) ?? placeholderFor(value.value));
}

/**
 * Follows one of the DECLARING_COMMANDS. An option such as `-n`, or an argument such as `$settings`, may change any
 * variable, so all values are forgotten then.
 */
export function followDeclaration(command: Command, scope: Scope): void {
  const hasOptions = command.args.some((arg) => arg.type === "Word" && arg.value.startsWith("-"));
  for (const arg of command.args) {
    if (arg.type === "Assignment") assign(arg, scope);
    else if (hasOptions || !/^\w+$/.test(arg.value)) scope.variables.clear();
    if (command.name?.value === "export") scope.exported.add(arg.type === "Word" ? arg.value : arg.name);
  }
  if (hasOptions) scope.variables.clear();
}
