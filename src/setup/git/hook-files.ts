// The guard's lines in a git hook's script, beside whatever is there.

import buffer from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import { isFile, isInside, linkStatOf, mayAccess, namesIn, readBytesIfFile, realPathOf } from "../../base/paths.ts";
import { readTextIfFile } from "../../base/text/decode.ts";
import { CONFIG_FILE } from "../../forge/project.ts";
import { withMarkedLines, withoutMarkedLines } from "../marked-lines.ts";
import type { TextEdit } from "../text-edits.ts";
import { LFS_HOOK, LFS_LINE, usesLfs } from "./git-lfs.ts";
import { type HookName, isShellScript } from "./hook-lines.ts";

const MARK = "git";
const BARE_HOOK = "#!/bin/sh\n";

/** The folders of the worktree and of the project that setup runs in. */
export interface Tops {
  top: string;
  root: string;
}

export interface HookScript {
  file: string;
  name: HookName;
  /** husky gives its scripts to sh, so they need not be executable. */
  runner: "git" | "husky" | "pre-commit";
}

function isText(file: string): boolean {
  const bytes = readBytesIfFile(file);
  return bytes !== undefined && buffer.isUtf8(bytes) && !bytes.includes(0);
}

/** Whether a line in the script that this link leads to would run anywhere but in this one hook. */
function isLinkToSharedScript(file: string, top: string): boolean {
  const target = realPathOf(file);
  const others = namesIn(path.dirname(file)).filter((name) => name !== path.basename(file));
  const hasOtherName = others.some((name) => realPathOf(path.join(file, "..", name)) === target);
  return hasOtherName || (!!linkStatOf(file)?.isSymbolicLink() && !isInside(target, top));
}

/** What makes it unsafe to add a line to a script. The script must go on doing exactly what it did. */
export type Obstacle = "unreadable" | "not executable" | "not a shell script" | "shared";

export function obstacleIn({ file, runner }: HookScript, top: string): Obstacle | undefined {
  if (!linkStatOf(file)) return undefined;
  const text = readTextIfFile(file);
  if (text === undefined) return "unreadable";
  if (runner !== "husky" && !mayAccess(file, fs.constants.X_OK)) return "not executable";
  if (!isText(file) || (runner !== "husky" && !isShellScript(text))) return "not a shell script";
  return isLinkToSharedScript(file, top) ? "shared" : undefined;
}

/** Version 1.1 had a line for each project. That of another project which is still there stays. */
function withoutGuardLines(text: string, { top, root }: Tops): string {
  const isOthers = (folder: string): boolean =>
    path.resolve(top, folder) !== root && isFile(path.join(top, folder, CONFIG_FILE));
  const earlier = [...text.matchAll(/ # store-guard setup: (\.\/.*)$/gm)].map(([, folder = ""]) => folder);
  return [MARK, ...earlier.filter((folder) => !isOthers(folder))].reduce(withoutMarkedLines, text);
}

/**
 * An earlier version moved a hook in another language to a folder beside git's, and ran it from a shell script.
 * That broke hooks which look for files beside them. These edits move such a hook back, and are none for any other.
 */
export function movedHookReturn({ file, name }: HookScript, tops: Tops): TextEdit[] {
  const aside = `${path.dirname(file)}.before-store-guard/${name}`;
  const wrapper = `${BARE_HOOK}exec "\${0%/*}.before-store-guard/${name}" "$@"\n`;
  const original = readBytesIfFile(aside)?.toString();
  if (original === undefined || withoutGuardLines(readTextIfFile(file) ?? "", tops) !== wrapper) return [];
  return [
    { file, add: () => original, remove: () => original },
    { file: aside, add: () => "", remove: () => "" },
  ];
}

function withoutCheck(text: string, { name, runner }: HookScript, tops: Tops): string {
  const rest = withoutGuardLines(text, tops);
  if (rest === text || rest !== BARE_HOOK) return rest;
  // Files that are committed but not yet pushed still need Git LFS to upload them.
  const keptLfsOut = name === "pre-push" && (runner === "git" || text.includes(LFS_LINE));
  return keptLfsOut && usesLfs(tops.top) ? LFS_HOOK : "";
}

/** Takes the guard's lines out of a script, and adds none. */
export function hookCleanUp(script: HookScript, tops: Tops): TextEdit[] {
  const restoring = movedHookReturn(script, tops);
  if (restoring.length > 0 || !isText(script.file)) return restoring;
  const remove = (text: string): string => withoutCheck(text, script, tops);
  return [{ file: script.file, add: remove, remove }];
}

/** Makes `line` the first command of the script, which is created if need be. A script with an obstacle gets no line. */
export function hookFileEdits(script: HookScript, line: string, tops: Tops): TextEdit[] {
  const restoring = movedHookReturn(script, tops);
  if (restoring.length > 0) return restoring;
  const obstacle = obstacleIn(script, tops.top);
  if (obstacle) {
    // An earlier version's line can only break a script in another language. In any other script it still works.
    const cleanUp = hookCleanUp(script, tops);
    return obstacle === "not a shell script" ? cleanUp : cleanUp.map((edit) => ({ ...edit, add: (text) => text }));
  }
  const add = (text: string): string => {
    const rest = withoutGuardLines(text, tops) || BARE_HOOK;
    const takesPlaceOfLfs = script.name === "pre-push" && script.runner === "git" && rest === BARE_HOOK;
    const uploads = takesPlaceOfLfs || text.includes(`${LFS_LINE} # store-guard setup`);
    return withMarkedLines(
      rest,
      MARK,
      uploads ? [line, LFS_LINE] : [line],
      () => /^#!.*\r?\n?/.exec(rest)?.[0].length ?? 0,
    );
  };
  return [{ file: script.file, isExecutable: true, add, remove: (text) => withoutCheck(text, script, tops) }];
}
