// Plans `setup --git`. It sees that git and the repository can guard the store, and then collects the edits for the
// checks and for the merge driver. The driver's command goes in .git/config, and the records that it merges in
// .git/info/attributes. Both are in git's own folder, so they hold in every worktree and on every branch. The attributes
// file also serves as the list of projects that the hooks check.

import path from "node:path";
import { LAUNCHER } from "../../agents/agent.ts";
import { SetupFailure } from "../../base/output.ts";
import { isFile, isFolder, isInside, readTextIfFile, realPathOf } from "../../base/paths.ts";
import { CONFIG_FILE, findProject, type Project } from "../../forge/project.ts";
import { askGit, escapeGlob, gitPath, requireRepositoryTop, splitAtNuls } from "../../git/run.ts";
import { DRIVER_EXIT } from "../../merge/driver.ts";
import { type Direction, markedLinesEdit, type TextEdit, withLastNewline } from "../text-edits.ts";
import { hookEdits } from "./hook-places.ts";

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
function servesOtherProject(top: string, root: string): boolean {
  return listedProjects(top).some((folder) => path.resolve(top, folder) !== root && hasProject(top, folder));
}

/** Lists the project in the attributes file. Both directions also drop the lines of projects that are gone. */
function attributesEdit(top: string, { base, store }: Project): TextEdit {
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

function driverEdit(top: string): TextEdit {
  const lines = ['[merge "store-guard"]', `\tdriver = ${JSON.stringify(DRIVER_COMMAND)}`];
  return markedLinesEdit(gitPath(top, "config") as string, "merge driver", lines);
}

const OLDEST_GIT = "2.25";

export const RUN_SETUP = "Run: store-guard setup --git";

/** Why commits or merges go unguarded, and what to do about it. */
export interface Gap {
  cause: string;
  remedy: string;
  /** Text that the remedy asks the user to put in a file. */
  toAdd?: string;
}

function gapInVersion(top: string): Gap | undefined {
  const version = /\d+\.\d+/.exec(askGit(top, "version") ?? "")?.[0];
  if (!version || version.localeCompare(OLDEST_GIT, "en", { numeric: true }) >= 0) return undefined;
  return {
    cause: `this is git ${version}, and the checks need ${OLDEST_GIT} or later`,
    remedy: "Install a newer git.",
  };
}

/**
 * runGit ignores GIT_DIR unless GIT_WORK_TREE is set too. If GIT_DIR names another repository than the one around the
 * project, the guard and the user's git would therefore look at different repositories.
 */
function gapInEnvironment(top: string): Gap | undefined {
  const { GIT_DIR, GIT_WORK_TREE } = process.env;
  if (!GIT_DIR || GIT_WORK_TREE) return undefined;
  const named = askGit(top, "rev-parse", "--resolve-git-dir", path.resolve(GIT_DIR));
  if (named && realPathOf(named) === askGit(top, "rev-parse", "--absolute-git-dir")) return undefined;
  return { cause: `GIT_DIR does not name the repository at ${top}`, remedy: "Unset it, or set GIT_WORK_TREE too." };
}

function gapInStore(top: string, project: Project): Gap | undefined {
  const store = realPathOf(project.store);
  const remedy = "Keep the store in the project's own repository, or run store-guard scan before you commit it.";
  if (!isInside(store, top))
    return { cause: `the store, ${project.store}, is outside the git repository at ${top}`, remedy };
  const storeTop = isFolder(store) ? askGit(store, "rev-parse", "--show-toplevel") : top;
  if (storeTop === top) return undefined;
  return { cause: `the store is in a submodule or a repository of its own, ${storeTop ?? store}`, remedy };
}

/** The reason, if there is one, why the hooks and the driver could not work here even once they are installed. */
export function unmetRequirement(top: string, project: Project): Gap | undefined {
  return gapInVersion(top) ?? gapInEnvironment(top) ?? gapInStore(top, project);
}

/** `mayEditShared` allows edits in a hooks folder that all of the user's repositories use. */
export function gitEdits(root: string, direction: Direction, mayEditShared: boolean): TextEdit[] {
  const top = requireRepositoryTop(root, "--git needs");
  const project = findProject(root);
  const gap = direction === "add" ? unmetRequirement(top, project) : undefined;
  if (gap) throw new SetupFailure(`${gap.cause}.`, `Nothing was changed. ${gap.remedy}`);
  // The hooks and the driver stay for the other projects. Only this project's attributes go.
  if (direction === "remove" && servesOtherProject(top, root)) return [attributesEdit(top, project)];
  return [attributesEdit(top, project), driverEdit(top), ...hookEdits(top, direction, mayEditShared)];
}
