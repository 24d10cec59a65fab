// The merge driver's settings. They go in git's own folder, so they hold in every worktree and on every branch.

import path from "node:path";
import { LAUNCHER } from "../../agents/agent.ts";
import { isFile, isInside } from "../../base/paths.ts";
import { readTextIfFile } from "../../base/text/decode.ts";
import { CONFIG_FILE, type Project } from "../../forge/project.ts";
import { escapeGlob, gitPath } from "../../git/repository.ts";
import { askGit, splitAtNuls } from "../../git/run.ts";
import { DRIVER_EXIT } from "../../merge/driver.ts";
import { markedLinesEdit, type TextEdit } from "../text-edits.ts";

const BLOCK = /^# store-guard setup: project (".*")\r?\n.* merge=store-guard\r?\n/gm;

export const DRIVER_COMMAND = [
  `test -x ~/${LAUNCHER} && ~/${LAUNCHER} merge-driver %O %A %B %L %P`,
  `case $? in ${DRIVER_EXIT.merged}) exit 0;; ${DRIVER_EXIT.conflict}) exit 1;; esac`,
  "git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B || exit 1",
].join("; ");

function attributesFile(top: string): string {
  return gitPath(top, "info/attributes") as string;
}

function hasProject(top: string, folder: string): boolean {
  return isFile(path.join(top, folder, CONFIG_FILE));
}

/** The folders in which setup --git has been run, from the repository's top. */
function listedProjects(top: string): string[] {
  return [...(readTextIfFile(attributesFile(top)) ?? "").matchAll(BLOCK)].map(([, folder = ""]) => JSON.parse(folder));
}

/** The roots of the projects that the hooks check. Where none is listed, or one has moved, those that git tracks. */
export function checkedProjects(top: string): string[] {
  const listed = listedProjects(top);
  const isListGood = listed.length > 0 && listed.every((folder) => hasProject(top, folder));
  const tracked = isListGood ? [] : splitAtNuls(askGit(top, "ls-files", "-z", "--", `:(glob)**/${CONFIG_FILE}`));
  const folders = isListGood ? listed : [".", ...listed, ...tracked.map((file) => path.join(file, "../.."))];
  return [...new Set(folders.filter((folder) => hasProject(top, folder)).map((folder) => path.resolve(top, folder)))];
}

/** Whether another project of the repository still needs the hooks and the driver. */
export function servesOtherProject(top: string, root: string): boolean {
  return listedProjects(top).some((folder) => path.resolve(top, folder) !== root && hasProject(top, folder));
}

export function attributesEdit(top: string, { base, store }: Project): TextEdit {
  const folder = path.relative(top, base) || ".";
  // The pattern leaves out the project's folder, so that it outlasts a rename.
  const place = escapeGlob(path.relative(isInside(store, base) ? base : top, store));
  const block = `# store-guard setup: project ${JSON.stringify(folder)}\n${JSON.stringify(`**/${place}/**/*.json`)} merge=store-guard\n`;
  const isReplaced = (other: string): boolean => other === folder || !hasProject(top, other);
  const remove = (text: string): string =>
    text.replace(BLOCK, (whole, other) => (isReplaced(JSON.parse(other)) ? "" : whole));
  return {
    file: attributesFile(top),
    add: (text) =>
      text.includes(block) && remove(text).length + block.length === text.length
        ? text
        : remove(text).replace(/(?<=[^\n])$/, "\n") + block,
    remove,
  };
}

export function driverEdit(top: string): TextEdit {
  const lines = ['[merge "store-guard"]', `\tdriver = ${JSON.stringify(DRIVER_COMMAND)}`];
  return markedLinesEdit(gitPath(top, "config") as string, "merge driver", lines);
}
