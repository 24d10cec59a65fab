// Adds the guard's line to the script of a git hook, and takes it out again. The script may be the user's, and must go
// on doing exactly what it did. Where that is not certain, the script is left alone, and doctor says what to add by
// hand.

import buffer from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import {
  isInside,
  linkStatOf,
  mayAccess,
  namesIn,
  readBytesIfFile,
  readTextIfFile,
  realPathOf,
} from "../../base/paths.ts";
import { withMarkedLines } from "../marked-lines.ts";
import { type TextEdit, unchanged } from "../text-edits.ts";
import { LFS_HOOK, LFS_LINE, usesLfs } from "./git-lfs.ts";
import { type HookName, isShellScript } from "./hook-lines.ts";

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
  return bytes !== undefined && buffer.isUtf8(bytes) && !bytes.includes(0);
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
