// Adds the guard's line to the script of a git hook, and takes it out again. The script may be the user's, and must go
// on doing exactly what it did. Where that is not certain, the script is left alone, and doctor says what to add by
// hand.

import buffer from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import {
  isFile,
  isInside,
  linkStatOf,
  mayAccess,
  namesIn,
  readBytesIfFile,
  readTextIfFile,
  realPathOf,
} from "../../base/paths.ts";
import { CONFIG_FILE } from "../../forge/project.ts";
import { withMarkedLines, withoutMarkedLines } from "../marked-lines.ts";
import type { TextEdit } from "../text-edits.ts";
import { LFS_HOOK, LFS_LINE, usesLfs } from "./git-lfs.ts";
import { type HookName, isShellScript } from "./hook-lines.ts";

const MARK = "git";
const BARE_HOOK = "#!/bin/sh\n";

/** Where setup runs: the top of the worktree, and the root of the Forge project in it. */
export interface SetupFolders {
  top: string;
  root: string;
}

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
export type Obstacle = "unreadable" | "not executable" | "not a shell script" | "shared";

export function obstacleIn({ file, runner }: HookScript, top: string): Obstacle | undefined {
  if (!linkStatOf(file)) return undefined;
  const text = readTextIfFile(file);
  if (text === undefined) return "unreadable";
  if (runner !== "husky" && !mayAccess(file, fs.constants.X_OK)) return "not executable";
  if (!isText(file) || (runner !== "husky" && !isShellScript(text))) return "not a shell script";
  return isLinkToSharedScript(file, top) ? "shared" : undefined;
}

/**
 * Version 1.1 wrote one line for each project, marked with its folder, such as `./app`. Those lines are removed too,
 * except where they belong to another project that still exists.
 */
function withoutGuardLines(text: string, { top, root }: SetupFolders): string {
  const isOtherProject = (folder: string): boolean =>
    path.resolve(top, folder) !== root && isFile(path.join(top, folder, CONFIG_FILE));
  const markedFolders = [...text.matchAll(/ # store-guard setup: (\.\/.*)$/gm)].map(([, folder = ""]) => folder);
  return [MARK, ...markedFolders.filter((folder) => !isOtherProject(folder))].reduce(withoutMarkedLines, text);
}

/**
 * An earlier version moved a hook in another language to a folder beside git's, and ran it from a shell script. That
 * broke hooks which look for files beside them. These edits move such a hook back. For any other script there are
 * none.
 */
export function restoreMovedHook({ file, name }: HookScript, folders: SetupFolders): TextEdit[] {
  const aside = `${path.dirname(file)}.before-store-guard/${name}`;
  const wrapper = `${BARE_HOOK}exec "\${0%/*}.before-store-guard/${name}" "$@"\n`;
  const original = readBytesIfFile(aside)?.toString();
  if (original === undefined || withoutGuardLines(readTextIfFile(file) ?? "", folders) !== wrapper) return [];
  return [
    { file, add: () => original, remove: () => original },
    { file: aside, add: () => "", remove: () => "" },
  ];
}

/** The script without the guard's lines. If it held nothing else, the text is empty, so that the file is deleted. */
function withoutCheck(text: string, { name, runner }: HookScript, folders: SetupFolders): string {
  const rest = withoutGuardLines(text, folders);
  if (rest === text || rest !== BARE_HOOK) return rest;
  // This hook stood in the place of Git LFS's own. Without one, files that are committed but not yet pushed would
  // never be uploaded.
  const stoodInForLfs = name === "pre-push" && (runner === "git" || text.includes(LFS_LINE));
  return stoodInForLfs && usesLfs(folders.top) ? LFS_HOOK : "";
}

/** Takes the guard's lines out of a script, and adds none. */
export function hookCleanUp(script: HookScript, folders: SetupFolders): TextEdit[] {
  const restoring = restoreMovedHook(script, folders);
  if (restoring.length > 0 || !isText(script.file)) return restoring;
  const remove = (text: string): string => withoutCheck(text, script, folders);
  return [{ file: script.file, add: remove, remove }];
}

/** Makes `line` the first command of the script, which is created if need be. A script with an obstacle gets no line. */
export function hookFileEdits(script: HookScript, line: string, folders: SetupFolders): TextEdit[] {
  const restoring = restoreMovedHook(script, folders);
  if (restoring.length > 0) return restoring;
  const obstacle = obstacleIn(script, folders.top);
  if (obstacle) {
    // An earlier version may have put its line here. In a script in another language that line is a syntax error,
    // so it is taken out at once. In any other script it works, and stays until a removal.
    const cleanUp = hookCleanUp(script, folders);
    return obstacle === "not a shell script" ? cleanUp : cleanUp.map((edit) => ({ ...edit, add: (text) => text }));
  }
  const add = (text: string): string => {
    const rest = withoutGuardLines(text, folders) || BARE_HOOK;
    const takesPlaceOfLfs = script.name === "pre-push" && script.runner === "git" && rest === BARE_HOOK;
    const uploads = takesPlaceOfLfs || text.includes(`${LFS_LINE} # store-guard setup`);
    return withMarkedLines(rest, MARK, uploads ? [line, LFS_LINE] : [line], endOfShebang);
  };
  return [{ file: script.file, isExecutable: true, add, remove: (text) => withoutCheck(text, script, folders) }];
}
