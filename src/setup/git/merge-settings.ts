// The merge driver's settings: its command in .git/config, and the records that it merges in .git/info/attributes.
// Both are in git's own folder, so they hold in every worktree and on every branch. The attributes file also serves as
// the list of projects that the hooks check.

import path from "node:path";
import { LAUNCHER } from "../../agents/hook-lines.ts";
import { isFile, isFolder, isInside, readTextIfFile } from "../../base/paths.ts";
import { CONFIG_FILE, type Project } from "../../forge/project.ts";
import { escapeGlob, gitPath } from "../../git/repository.ts";
import { askGit, splitAtNuls } from "../../git/run.ts";
import { DRIVER_EXIT } from "../../merge/driver.ts";
import { withLastNewline } from "../marked-lines.ts";
import { markedLinesEdit, type TextEdit } from "../text-edits.ts";

/** One project's two lines in the attributes file: a comment with its folder as a JSON string, and its pattern. */
const PROJECT_BLOCK = /^# store-guard setup: project (".*")\r?\n.* merge=store-guard\r?\n/gm;

/**
 * The command runs the guard's driver. If that is missing or merges nothing (see DRIVER_EXIT), it runs git's text
 * merge.
 */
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
  const attributes = readTextIfFile(attributesFile(top)) ?? "";
  return [...attributes.matchAll(PROJECT_BLOCK)].map(([, folder = ""]) => JSON.parse(folder));
}

/**
 * The roots of the projects that the hooks check. These are the listed ones. If the list is empty, or a listed project
 * has moved, every project that git tracks is checked too, so that the checks do not stop in silence. If no
 * project is left, the listed ones are still checked, since the commit may be the one that deletes them.
 */
export function checkedProjects(top: string): string[] {
  const listed = listedProjects(top);
  const isListCurrent = listed.length > 0 && listed.every((folder) => hasProject(top, folder));
  const folders = isListCurrent ? listed : [".", ...listed, ...trackedProjects(top)];
  const present = folders.filter((folder) => hasProject(top, folder));
  const checked = present.length > 0 ? present : listed.filter((folder) => isFolder(path.join(top, folder)));
  return [...new Set(checked.map((folder) => path.resolve(top, folder)))];
}

/** The folders of the projects whose config git tracks, from the repository's top. */
function trackedProjects(top: string): string[] {
  const configs = splitAtNuls(askGit(top, "ls-files", "-z", "--", `:(glob)**/${CONFIG_FILE}`));
  return configs.map((file) => path.join(file, "../.."));
}

/** Whether another project of the repository still needs the hooks and the driver. */
export function servesOtherProject(top: string, root: string): boolean {
  return listedProjects(top).some((folder) => path.resolve(top, folder) !== root && hasProject(top, folder));
}

/** Lists the project in the attributes file. Both directions also drop the lines of projects that are gone. */
export function attributesEdit(top: string, { base, store }: Project): TextEdit {
  const folder = path.relative(top, base) || ".";
  // The pattern leaves out the project's folder, so that it still matches after that folder is renamed.
  const place = escapeGlob(path.relative(isInside(store, base) ? base : top, store));
  const block = `# store-guard setup: project ${JSON.stringify(folder)}\n${JSON.stringify(`**/${place}/**/*.json`)} merge=store-guard\n`;
  const isReplaced = (other: string): boolean => other === folder || !hasProject(top, other);
  const remove = (text: string): string =>
    text.replace(PROJECT_BLOCK, (whole, other) => (isReplaced(JSON.parse(other)) ? "" : whole));
  const add = (text: string): string => {
    const rest = remove(text);
    const isUpToDate = text.includes(block) && rest.length + block.length === text.length;
    return isUpToDate ? text : withLastNewline(rest) + block;
  };
  return { file: attributesFile(top), add, remove };
}

export function driverEdit(top: string): TextEdit {
  const lines = ['[merge "store-guard"]', `\tdriver = ${JSON.stringify(DRIVER_COMMAND)}`];
  return markedLinesEdit(gitPath(top, "config") as string, "merge driver", lines);
}
