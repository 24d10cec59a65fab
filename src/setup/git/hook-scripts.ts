// The line by which the script of a git hook runs the guard's check: how to recognise it, add it and take it out again.
// The script may be the user's, and must go on doing exactly what it did. Where that is not certain, the script is left
// alone, and doctor says what to add by hand.

import fs from "node:fs";
import path from "node:path";
import { LAUNCHER } from "../../agents/agent.ts";
import {
  isInside,
  linkStatOf,
  mayAccess,
  namesIn,
  programsOnPath,
  readBytesIfFile,
  readTextIfFile,
  realPathOf,
  utf8Text,
} from "../../base/paths.ts";
import { shellQuote } from "../../base/text.ts";
import { askGit } from "../../git/run.ts";
import { type TextEdit, unchanged, withMarkedLines } from "../text-edits.ts";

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
function isShellScript(text: string): boolean {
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

/**
 * Git LFS uploads its files from a pre-push hook, which it installs only if the repository has none. A pre-push hook
 * that the guard creates would keep that one from being installed, so it must run the upload too.
 */
const UPLOAD = 'git lfs pre-push "$@"';

/** The upload contacts the remote, so this line skips it until the repository holds a file of Git LFS. */
const LFS_LINE = [
  "if command -v git-lfs >/dev/null &&",
  'test -n "$(git config lfs.storage || ls "$(git rev-parse --git-common-dir)/lfs/objects" 2>/dev/null)";',
  `then ${UPLOAD} || exit; fi`,
].join(" ");

/**
 * The hook that a removal leaves behind. Git LFS recognises this text as an old hook of its own, and may upgrade it.
 */
const LFS_HOOK = `#!/bin/sh\n${UPLOAD}\n`;

/** Whether Git LFS is installed and the repository holds files of it. LFS_LINE tests the same in the shell. */
function usesLfs(top: string): boolean {
  if (programsOnPath("git-lfs", process.env.PATH).length === 0) return false;
  return !!askGit(top, "config", "lfs.storage") || namesIn(`${gitCommonFolder(top)}/lfs/objects`).length > 0;
}

/** The folder that all of a repository's worktrees share. */
export function gitCommonFolder(top: string): string {
  return path.resolve(top, askGit(top, "rev-parse", "--git-common-dir") ?? ".git");
}

const MARK = "git";
const BARE_HOOK = "#!/bin/sh\n";

export interface HookScript {
  file: string;
  name: HookName;
  /** What starts the script. husky passes its scripts to sh, so they need not be executable or have a #! line. */
  runner: "git" | "husky" | "pre-commit";
}

/** The offset after a script's #! line, or 0 if it has none. */
function endOfShebang(text: string): number {
  return /^#!.*\r?\n?/.exec(text)?.[0].length ?? 0;
}

function isText(file: string): boolean {
  const bytes = readBytesIfFile(file);
  return bytes !== undefined && utf8Text(bytes) !== undefined && !bytes.includes(0);
}

/**
 * Whether a line in this script would also run elsewhere, because another hook links to the same file, or because the
 * script is a link to a file outside the repository.
 */
function isLinkToSharedScript(file: string, top: string): boolean {
  const target = realPathOf(file);
  const others = namesIn(path.dirname(file)).filter((name) => name !== path.basename(file));
  const hasOtherName = others.some((name) => realPathOf(path.join(file, "..", name)) === target);
  return hasOtherName || (!!linkStatOf(file)?.isSymbolicLink() && !isInside(target, top));
}

/** What makes it unsafe to add a line to a script. */
export type ScriptObstacle = "unreadable" | "not executable" | "not a shell script" | "shared";

export function obstacleIn({ file, runner }: HookScript, top: string): ScriptObstacle | undefined {
  if (!linkStatOf(file)) return undefined;
  const text = readTextIfFile(file);
  if (text === undefined) return "unreadable";
  if (runner !== "husky" && !mayAccess(file, fs.constants.X_OK)) return "not executable";
  if (!isText(file) || (runner !== "husky" && !isShellScript(text))) return "not a shell script";
  return isLinkToSharedScript(file, top) ? "shared" : undefined;
}

/** The mark is MARK, or in the lines that version 1.1 wrote a project's folder, such as `./app`. */
function withoutGuardLines(text: string): string {
  return text.replace(/^.* # store-guard setup: (git|\.\/.*?)[ \t]*(\r?\n|$)/gm, "");
}

/** The script without the guard's lines. If it held nothing else, the text is empty, so that the file is deleted. */
function withoutCheck(text: string, { name, runner }: HookScript, top: string): string {
  const rest = withoutGuardLines(text);
  if (rest === text || rest !== BARE_HOOK) return rest;
  // This hook stood in the place of Git LFS's own. Without one, files that are committed but not yet pushed would
  // never be uploaded.
  const stoodInForLfs = name === "pre-push" && (runner === "git" || text.includes(LFS_LINE));
  return stoodInForLfs && usesLfs(top) ? LFS_HOOK : "";
}

/** Takes the guard's lines out of a script, and adds none. */
export function hookCleanUp(script: HookScript, top: string): TextEdit[] {
  const remove = (text: string): string => withoutCheck(text, script, top);
  return isText(script.file) ? [{ file: script.file, add: remove, remove }] : [];
}

/** Makes `line` the first command of the script, which is created if need be. A script with an obstacle gets no line. */
export function hookFileEdits(script: HookScript, line: string, top: string): TextEdit[] {
  const obstacle = obstacleIn(script, top);
  // A line of the guard's that is there already is a syntax error in another language, and works in any other script.
  if (obstacle === "not a shell script") return hookCleanUp(script, top);
  if (obstacle) return hookCleanUp(script, top).map((edit) => ({ ...edit, add: unchanged }));
  const add = (text: string): string => {
    const rest = withoutGuardLines(text) || BARE_HOOK;
    const takesPlaceOfLfs = script.name === "pre-push" && script.runner === "git" && rest === BARE_HOOK;
    const uploads = takesPlaceOfLfs || text.includes(`${LFS_LINE} # store-guard setup`);
    return withMarkedLines(rest, MARK, uploads ? [line, LFS_LINE] : [line], endOfShebang);
  };
  return [{ file: script.file, isExecutable: true, add, remove: (text) => withoutCheck(text, script, top) }];
}
