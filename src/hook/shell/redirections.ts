// Turns a command's output redirections, such as `> T1.json`, into the steps that write those files.

import path from "node:path";
import type { Redirection } from "unbash";
import type { Content } from "../../agents/file-edit.ts";
import type { Scope } from "./scope.ts";
import { type ShellStep, unknownEffect } from "./steps.ts";
import { temporaryPath, textOf } from "./words.ts";

const DEVICE = /^\/dev\/(null|stdout|stderr|tty)$/;
/** The target of `2>&1` or `>&-`. */
const DESCRIPTOR = /^(\d+|-)$/;
/** `>`, `>>` or `>|`, alone or after `1` or `&`. These take the standard output, which `2>` does not. */
const OF_STANDARD_OUTPUT = /^[1&]?>[>|]?(?![&>|])/;

function namesNoFile(operator: string, name: string): boolean {
  return DEVICE.test(name) || (operator === ">&" && DESCRIPTOR.test(name));
}

/** In `cat a > a` the shell empties the file before cat reads it, so the result is not a copy of what was there. */
function contentWrittenTo(file: string, output: Content): Content {
  const isOwnCopy = typeof output === "object" && "copyOf" in output && output.copyOf === file;
  return isOwnCopy ? "computed" : output;
}

/** `output` is what the command prints, and `source` is the shell text that the redirections were parsed from. */
export function redirectionSteps(
  redirections: readonly Redirection[],
  output: Content,
  scope: Scope,
  source: string,
): ShellStep[] {
  return redirections.flatMap((redirection): ShellStep[] => {
    if (redirection.type !== "Redirect" || !redirection.operator.includes(">") || !redirection.target) return [];
    const { operator, target, pos, end } = redirection;
    const name = textOf(target, scope) ?? temporaryPath(target.value, scope);
    if (name && namesNoFile(operator, name)) return [];
    const folder = name?.startsWith("/") ? "/" : scope.cwd;
    if (!name || !folder) return [unknownEffect(target.text)];
    const file = path.resolve(folder, name);
    const content = OF_STANDARD_OUTPUT.test(source.slice(pos, end)) ? contentWrittenTo(file, output) : "unsure";
    const appends = operator.endsWith(">>");
    return [{ type: "edit", edit: { file, type: "write", content, appends }, ...scope.circumstances }];
  });
}
