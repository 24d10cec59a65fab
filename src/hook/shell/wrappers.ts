// Sees through programs that only start another one.
import path from "node:path";
import { isToolName } from "../../forge/real-tool.ts";
import type { Scope } from "./scope.ts";
import type { Field } from "./words.ts";

interface Wrapper {
  /** Options that stand alone, and options whose value is the next word. Any other hides the command. */
  plain?: RegExp;
  valued?: RegExp;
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
  ["store-guard run", { plain: /^--(audit|inline)$/ }],
  ["node", { plain: /^--(no-[\w-]+|enable-[\w-]+|trace-[\w-]+|(?!eval|print)[\w-]+=.*)$/, valued: /^(-r|--require)$/ }],
]);

export function programName(field: Field | undefined): string {
  return path.basename(field?.spelling ?? "");
}

function noteOption(wrapper: string, option: string, value: string | undefined, scope: Scope): void {
  if (option === "--audit") {
    scope.set("STORE_GUARD_AUDIT", "1");
    scope.exported.add("STORE_GUARD_AUDIT");
  } else if (wrapper === "env" && /^(-C|--chdir)/.test(option)) {
    const folder = value ?? /=(.*)/s.exec(option)?.[1];
    scope.cwd = folder === undefined || scope.cwd === undefined ? undefined : path.resolve(scope.cwd, folder);
  } else if (wrapper === "env") scope.variables.clear();
}

/** How many fields the wrapper at the start takes up; 0 where there is none, or it cannot be followed. */
function wrapperLength(fields: readonly Field[], scope: Scope): number {
  const isRun = programName(fields[0]) === "store-guard";
  const name = programName(fields[0]) + (isRun ? ` ${fields[1]?.value}` : "");
  const wrapper = WRAPPERS.get(name);
  if (!wrapper) return 0;
  let at = isRun ? 2 : 1;
  for (let option = fields[at]?.value; option?.startsWith("-"); option = fields[at]?.value) {
    at += 1;
    if (option === "--") break;
    const isValued = wrapper.valued?.test(option);
    if (!isValued && !wrapper.plain?.test(option)) return 0;
    noteOption(name, option, isValued ? fields[at++]?.value : undefined, scope);
  }
  for (; (name === "env" || name === "sudo") && /^\w+=/.test(fields[at]?.spelling ?? ""); at += 1) {
    const { spelling, value } = fields[at] as Field;
    const variable = spelling.slice(0, spelling.indexOf("="));
    scope.set(variable, value?.slice(variable.length + 1));
    scope.exported.add(variable);
  }
  at += wrapper.operands ?? 0;
  const isFollowed = name !== "node" || isToolName(fields[at]?.spelling ?? "");
  return isFollowed && at < fields.length ? at : 0;
}

/** The command that would really run. `scope` gets the folder and variables that the wrappers give it. */
export function unwrap(fields: readonly Field[], scope: Scope): readonly Field[] {
  let rest = fields;
  for (let depth = 0; depth < 16; depth += 1) {
    const length = wrapperLength(rest, scope);
    if (length === 0) break;
    rest = rest.slice(length);
  }
  return rest;
}

export interface ShellStart {
  /** The text of `-c`; "input" where the shell reads its standard input instead. */
  script: Field | "input";
  stopsOnError: boolean;
}

/** Undefined for another program, or a shell that runs a file or nothing. */
export function shellStart([program, ...args]: readonly Field[]): ShellStart | undefined {
  if (!["sh", "bash", "dash", "zsh"].includes(programName(program))) return undefined;
  let [letters, at] = ["", 0];
  for (let option = args[at]?.value; option?.startsWith("-"); option = args[at]?.value) {
    at += /^-[a-z]*o$/.test(option) ? 2 : 1;
    if (!option.startsWith("--")) letters += option;
  }
  const script = letters.includes("c") ? args[at] : at >= args.length || letters.includes("s") ? "input" : undefined;
  return script && !letters.includes("n") ? { script, stopsOnError: letters.includes("e") } : undefined;
}
