// Finds the command behind wrappers, which are programs that only start another one, as in `timeout 5 store-cli …`.

import path from "node:path";
import { isToolName } from "../../forge/real-tool.ts";
import type { Scope } from "./scope.ts";
import type { Field } from "./words.ts";

/** How to skip a wrapper's own arguments. After an option that neither pattern matches, the command cannot be found. */
interface Wrapper {
  /** The options that are one word. */
  plain?: RegExp;
  /** The options whose value is the next word. */
  valued?: RegExp;
  /** How many words come between the options and the command, such as the duration of `timeout`. */
  operands?: number;
}

const WRAPPERS = new Map<string, Wrapper>([
  ["env", { plain: /^(-i?|--ignore-environment|--(unset|chdir)=.*)$/, valued: /^(-[uC]|--unset|--chdir)$/ }],
  [
    "timeout",
    {
      plain: /^(-v|-[sk].+|--[a-z-]+=.*|--(foreground|preserve-status|verbose))$/,
      valued: /^(-[sk]|--signal|--kill-after)$/,
      operands: 1,
    },
  ],
  ["nohup", {}],
  ["command", { plain: /^-p$/ }],
  ["exec", {}],
  ["time", { plain: /^-[pv]$/ }],
  ["nice", { plain: /^-n?-?\d+$/, valued: /^-n$/ }],
  ["stdbuf", { plain: /^-[ioe].+$/, valued: /^-[ioe]$/ }],
  ["setsid", { plain: /^-w$/ }],
  ["sudo", { plain: /^-[En]$/, valued: /^-u$/ }],
  ["store-guard run", { plain: /^--audit$/ }],
  ["node", { plain: /^--(no-[\w-]+|enable-[\w-]+|trace-[\w-]+|(?!eval|print)[\w-]+=.*)$/, valued: /^(-r|--require)$/ }],
]);

const MOST_NESTED_WRAPPERS = 16;

export function programName(field: Field | undefined): string {
  return path.basename(field?.spelling ?? "");
}

/** Applies a wrapper's option to the folder and variables of the command that it starts. */
function noteOption(wrapper: string, option: string, value: string | undefined, scope: Scope): void {
  if (option === "--audit") {
    scope.set("STORE_GUARD_AUDIT", "1");
    scope.exported.add("STORE_GUARD_AUDIT");
  } else if (wrapper === "env" && /^(-C|--chdir)/.test(option)) {
    const folder = value ?? /=(.*)/s.exec(option)?.[1];
    scope.cwd = folder === undefined || scope.cwd === undefined ? undefined : path.resolve(scope.cwd, folder);
  } else if (wrapper === "env") {
    // The other options of env remove some variables, or all.
    scope.variables.clear();
  }
}

/** Applies the `NAME=value` words that env and sudo take before the command, and returns how many there are. */
function noteVariables(fields: readonly Field[], scope: Scope): number {
  let count = 0;
  for (const { spelling, value } of fields) {
    const variable = /^(\w+)=/.exec(spelling)?.[1];
    if (variable === undefined) break;
    scope.set(variable, value?.slice(variable.length + 1));
    scope.exported.add(variable);
    count += 1;
  }
  return count;
}

/**
 * How many fields belong to the wrapper at the start. It is 0 if there is no wrapper, or its command cannot be found.
 */
function wrapperLength(fields: readonly Field[], scope: Scope): number {
  const hasSubcommand = programName(fields[0]) === "store-guard";
  const name = hasSubcommand ? `store-guard ${fields[1]?.value}` : programName(fields[0]);
  const wrapper = WRAPPERS.get(name);
  if (!wrapper) return 0;
  let at = hasSubcommand ? 2 : 1;
  for (let option = fields[at]?.value; option?.startsWith("-"); option = fields[at]?.value) {
    at += 1;
    if (option === "--") break;
    const isValued = wrapper.valued?.test(option);
    if (!isValued && !wrapper.plain?.test(option)) return 0;
    noteOption(name, option, isValued ? fields[at]?.value : undefined, scope);
    if (isValued) at += 1;
  }
  if (name === "env" || name === "sudo") at += noteVariables(fields.slice(at), scope);
  at += wrapper.operands ?? 0;
  // Node counts as a wrapper only around Forge's store-cli script.
  if (name === "node" && !isToolName(fields[at]?.spelling ?? "")) return 0;
  return at < fields.length ? at : 0;
}

/** The command that would really run. `scope` gets the folder and variables that the wrappers give it. */
export function unwrap(fields: readonly Field[], scope: Scope): readonly Field[] {
  let rest = fields;
  for (let depth = 0; depth < MOST_NESTED_WRAPPERS; depth += 1) {
    const length = wrapperLength(rest, scope);
    if (length === 0) break;
    rest = rest.slice(length);
  }
  return rest;
}

export interface ShellStart {
  /** The argument of `-c`, or "input" where the shell reads its script from standard input. */
  script: Field | "input";
  stopsOnError: boolean;
}

/** Reads a command that starts a shell. Returns undefined for another program, and for a shell that runs a file. */
export function shellStart([program, ...args]: readonly Field[]): ShellStart | undefined {
  if (!["sh", "bash", "dash", "zsh"].includes(programName(program))) return undefined;
  let letters = "";
  let at = 0;
  for (let option = args[at]?.value; option?.startsWith("-"); option = args[at]?.value) {
    // -o takes the next word, as in `-euo pipefail`.
    at += /^-[a-z]*o$/.test(option) ? 2 : 1;
    if (!option.startsWith("--")) letters += option;
  }
  // With -n, the shell only checks the script's syntax.
  if (letters.includes("n")) return undefined;
  const stopsOnError = letters.includes("e");
  const operand = args[at];
  if (letters.includes("c")) return operand && { script: operand, stopsOnError };
  return !operand || letters.includes("s") ? { script: "input", stopsOnError } : undefined;
}
