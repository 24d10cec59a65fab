// The lines by which a git hook runs the guard's check, and how to recognise them in a script.

import path from "node:path";
import { LAUNCHER } from "../../agents/hook-lines.ts";
import { shellQuote } from "../../base/text/message.ts";

export const CHECK_HOOKS = ["pre-commit", "pre-merge-commit", "pre-push"] as const;
export type CheckHook = (typeof CHECK_HOOKS)[number];
export type HookName = CheckHook | "post-checkout";

const GUARD = `~/${LAUNCHER}`;

/**
 * The shell command that runs the check. It fails only if the check exits 2, for a fault in the store. So it succeeds
 * for a teammate who has no launcher, and where the guard itself breaks, which must not stop work.
 */
export function checkCommand(name: HookName): string {
  return `test ! -x ${GUARD} || ${GUARD} git-hook ${name} >&2 || test $? != 2`;
}

/** What the check prints in doctor's trial, where it refuses without looking at the store. */
export function trialAnswer(name: string, input: string): string {
  return `store-guard: doctor's trial reached the ${name} check with ${JSON.stringify(input)}`;
}

/** The line for a shell script. */
export function hookLine(name: CheckHook): string {
  if (name !== "pre-push") return `${checkCommand(name)} || exit 1`;
  // git writes the pushed refs to the hook's stdin, and the rest of the hook may need them too. So the line saves them
  // in a temporary file, makes that file the script's stdin, and opens it a second time for the check.
  const refs = '"$store_guard_refs"';
  return `store_guard_refs=$(mktemp) && cat >${refs} && exec <${refs} && { { ${checkCommand(name)}; } <${refs} || { rm ${refs}; exit 1; }; rm ${refs}; }`;
}

/** The line for a shell script that git may also run as another hook, through a link. */
function linkedHookLine(name: CheckHook): string {
  return `case $0 in */${name} | */${name}.legacy) ${hookLine(name)} ;; esac`;
}

/** The line that gives a new worktree its hooks, where husky's folder is missing. */
export function postCheckoutLine(huskyRunners: string): string {
  return `test -d ${shellQuote(huskyRunners)} || ${checkCommand("post-checkout")}`;
}

/** The words of a #! line that come before the program: `env`, its options and its variables. */
const BEFORE_INTERPRETER = /^-|=|(^|\/)env$/;
const SHELL_NAME = /^(ba|da|z|k|a)?sh$/;
const COMMAND_SUBSTITUTION = /\$\([^)]*\)/g;
/** A line such as `exec python "$0" "$@"`, outside a comment. */
const EXEC_WITH_OWN_FILE = /^[^#\n]*\bexec\b.* "?\$\{?0\}?"?(\s|$)/m;

/** The program that a script's #! line starts. git gives a script without such a line to sh. */
function interpreterOf(text: string): string {
  const words = /^#!(.*)/.exec(text)?.[1]?.trim().split(/\s+/) ?? ["sh"];
  return path.basename(words.find((word) => !BEFORE_INTERPRETER.test(word)) ?? "");
}

/**
 * Whether only a shell reads the script. Some scripts, such as those that pip installs, start in a shell and then pass
 * their own file to another program, for which a line of shell would be a syntax error.
 */
export function isShellScript(text: string): boolean {
  // A $0 inside `$(...)` is an argument of another command, such as dirname, and not of exec.
  const passesItselfOn = EXEC_WITH_OWN_FILE.test(text.replace(COMMAND_SUBSTITUTION, ""));
  return SHELL_NAME.test(interpreterOf(text)) && !passesItselfOn && !text.includes("\0");
}

/**
 * The line that a user can add to this script by hand. There is none for a pre-push hook that is not a shell script,
 * because the check would use up the lines from git that the rest of the hook may read.
 */
export function lineToAdd(text: string, name: CheckHook): string | undefined {
  if (isShellScript(text)) return linkedHookLine(name);
  if (name === "pre-push") return undefined;
  const command = `'${checkCommand(name)}'`;
  const interpreter = interpreterOf(text);
  if (/^node(js)?$/.test(interpreter))
    return `if (process.getBuiltinModule('child_process').spawnSync(${command}, { shell: true, stdio: 'inherit' }).status) process.exit(1);`;
  if (/^python[\d.]*$/.test(interpreter)) return `if __import__('os').system(${command}): raise SystemExit(1)`;
  if (interpreter === "perl") return `system(${command}) == 0 or exit 1;`;
  if (interpreter === "ruby") return `system(${command}) or exit 1`;
  return undefined;
}

/**
 * One piece of what may come before the check, because it cannot end the script: white space, a comment, a docstring,
 * "use strict", an import or a shell's `set` line.
 */
const PREAMBLE =
  /^(\s+|#.*|\/\/.*|\/\*[\s\S]*?\*\/|"""[\s\S]*?"""|["']use strict["'];?|(import|from|use|require|set) [^;&|\n]*;?(?=\r?\n))/;

/**
 * Whether the check is the first thing that the script does. An earlier command might end the script before the check,
 * and doctor could find that out only by running the user's command.
 */
export function startsWithCheck(text: string, name: CheckHook): boolean {
  let rest = text;
  while (PREAMBLE.test(rest)) rest = rest.replace(PREAMBLE, "");
  const lines = isShellScript(text) ? [hookLine(name), linkedHookLine(name)] : [lineToAdd(text, name)];
  return lines.some((line) => line !== undefined && rest.startsWith(line));
}
