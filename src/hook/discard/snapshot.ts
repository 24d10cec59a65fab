// Takes a snapshot before a command that might throw files away. The history already holds what went through the guard,
// and git holds what was committed. A snapshot is one entry with the rest, such as edits made by hand.
// `recover` can then bring back whatever the command removes, so the rule `discard` may allow a command when in doubt.
// For the same reason, the rule blocks the command if a snapshot is needed and cannot be taken.

import fs from "node:fs";
import path from "node:path";
import { debugFault, isFailure, printWarnings } from "../../base/output.ts";
import {
  filesMatching,
  isFolder,
  isInside,
  linkStatOf,
  readBytesIfFile,
  readTextIfFile,
  realPathOf,
} from "../../base/paths.ts";
import { counted, listed, messageOf } from "../../base/text.ts";
import { judgeFindings } from "../../check/judge.ts";
import { passiveView } from "../../check/project-view.ts";
import { findProject, type Project } from "../../forge/project.ts";
import { type Checkout, findCheckout, prefixOf } from "../../git/checkout.ts";
import { gitPositionOf } from "../../git/reflog.ts";
import type { FileStatus } from "../../git/status.ts";
import { readGitFile } from "../../git/tree.ts";
import { appendEntry, newestEntryNumber } from "../../history/append.ts";
import { CURRENT_HISTORY, type Origin, SNAPSHOT_DOOR } from "../../history/format.ts";
import { linkHistories } from "../../history/git-links.ts";
import { encodedEntries } from "../../history/read.ts";
import { type FileChange, isSameContent } from "../../store/source.ts";
import { hasJournal, workFolder } from "../../store/work-folder.ts";
import { compareWithNext } from "../../timeline/gaps.ts";
import { confirmEdits, confirmEditsUnderLock } from "../../transaction/confirm-edits.ts";
import { acquireLock } from "../../transaction/lock.ts";
import type { RiskStep, ShellStep } from "../shell/steps.ts";
import type { DiscardVerdict } from "./judge.ts";
import { inEachWorktree, rootsBelow, rootsInCheckout } from "./projects.ts";
import { uncommittedWork } from "./uncommitted.ts";

const LONGEST_LOCK_WAIT_SECONDS = 1;

/** Agents give the hook ten seconds in all, so no snapshot of a further store is begun after this long. */
const MOST_MS = 4000;

/** A larger snapshot might not be written within that time. */
const MOST_MIB = 64;

const LONGEST_SEARCHED = 2000;
const QUOTED_TEXT_OR_WORD = /(?<=")[^"]*(?=")|(?<=')[^']*(?=')|[^\s;&|()'"=]+/g;
/** The first part of a path that has a wildcard, and all that follows it. */
const FROM_WILDCARD = /[^/]*[*?[].*/s;

/** The projects at the folders, or below one of the `searched`. */
function projectsNear(folders: readonly string[], searched: readonly string[]): Project[] {
  const existing = [...new Set(searched)].filter(isFolder);
  return [...new Set([...folders, ...existing, ...existing.flatMap(rootsBelow)])].map(findProject);
}

/** The projects, in any worktree, whose store is in one of the paths or holds one. */
function projectsTargeted(paths: readonly string[], folder: string, sessionFolder: string): Project[] {
  const targets = paths
    // A pattern also stands for the folder that it searches, since git's wildcards match at any depth.
    .flatMap((name) => [...filesMatching(path.resolve(folder, name)), name.replace(FROM_WILDCARD, "")])
    .map((name) => path.resolve(folder, name))
    .filter((target) => fs.existsSync(target))
    .map(realPathOf);
  if (targets.length === 0) return [];
  return projectsNear([sessionFolder, folder], targets)
    .flatMap((project) => [project, ...inEachWorktree(project).map((worktree) => worktree.project)])
    .filter(({ store }) => {
      const realStore = realPathOf(store);
      return targets.some((target) => isInside(realStore, target) || isInside(target, realStore));
    });
}

function projectsReached({ reach, cwd }: RiskStep, command: string, sessionFolder: string): Project[] {
  const folder = path.resolve(cwd ?? sessionFolder, reach.folder);
  if (cwd && reach.paths) return projectsTargeted(reach.paths, folder, sessionFolder);
  // The step may get its folder from any word of the command, as in `for app in a b; do git -C $app stash; done`.
  const words = command.slice(0, LONGEST_SEARCHED).match(QUOTED_TEXT_OR_WORD) ?? [];
  const named = words.map((word) => path.resolve(cwd ?? sessionFolder, word.replace(FROM_WILDCARD, "")));
  const near = projectsNear([sessionFolder, folder, ...rootsInCheckout(folder)], named);
  if (!reach.mayRemoveWorktree) return near;
  // The text may not show which worktree goes: git accepts the end of a path as a name, and a loop may remove several.
  return [...near, ...near.flatMap(inEachWorktree).flatMap(({ isLinked, project }) => (isLinked ? project : []))];
}

/** The projects that need a snapshot before a command. One is included when in doubt, which costs only time. */
export function projectsAtRisk(command: string, steps: readonly ShellStep[], sessionFolder: string): Project[] {
  // A long script may repeat one wipe many times, and each search starts git.
  const risks = new Map(steps.flatMap((step) => (step.type === "risk" ? [[JSON.stringify(step), step]] : [])));
  const atRisk = [...risks.values()].flatMap((step) => projectsReached(step, command, sessionFolder));
  const byStore = new Map(atRisk.map((project) => [realPathOf(project.store), project]));
  return [...byStore.values()].filter(({ store }) => isFolder(store));
}

/**
 * Returns the files whose present content the history does not hold. In `contents`, a deleted file has undefined.
 *
 * A record is compared with its newest entry. Most entries of a progress log hold only the lines that they added, so
 * the history holds the log only if what came before those lines is empty, is committed, or is held in its turn.
 */
function filesNotInHistory(
  store: string,
  checkout: Checkout | undefined,
  contents: ReadonlyMap<string, Buffer | undefined>,
): Set<string> {
  const unrecorded = new Set(contents.keys());
  const undecided = new Set(contents.keys());
  if (undecided.size === 0) return unrecorded;
  const committed = new Map<string, Buffer | undefined>();
  const isCommitted = (file: string, content: Buffer | undefined): boolean => {
    if (checkout && !committed.has(file))
      committed.set(file, readGitFile(checkout.top, "HEAD", prefixOf(checkout, store) + file));
    return isSameContent(committed.get(file), content);
  };
  const entries = encodedEntries({ store, wants: (file) => undecided.has(file), warn: () => {} });
  for (const { file, gap, beforeAppend } of compareWithNext(entries, (name) => contents.get(name))) {
    if (!gap && beforeAppend?.length && !isCommitted(file, beforeAppend)) continue;
    if (!gap) unrecorded.delete(file);
    undecided.delete(file);
    if (undecided.size === 0) break;
  }
  return unrecorded;
}

/**
 * A store that git ignores may have tens of thousands of uncommitted files. Past this many, the file LAST_CHECK notes
 * when they were compared with the history, and the next snapshot reads only those that have changed since.
 */
const MANY_FILES = 200;
const LAST_CHECK = "snapshot-check";
/** Some file systems round a file's times down to two seconds. */
const CLOCK_SLACK_MS = 2000;

/** The uncommitted files that may have changed since LAST_CHECK was written. Without that file, it is all of them. */
function filesToCheck(store: string, work: ReadonlyMap<string, FileStatus>, { commit = "", time }: Origin): string[] {
  const [checkedAt, checkedCommit] = readTextIfFile(`${workFolder(store)}/${LAST_CHECK}`)?.split(" ") ?? [];
  // A note that is missing or damaged, or whose time is in the future, rules out no file.
  const since = Number(checkedAt) <= time ? Number(checkedAt) - CLOCK_SLACK_MS : 0;
  return [...work.keys()].filter((file) => {
    const stats = linkStatOf(`${store}/${file}`);
    // A deleted file has no time to go by.
    if (!stats) return true;
    if (!stats.isFile()) return false;
    // Moving HEAD can make a file uncommitted without touching it.
    return stats.ctimeMs >= since || (checkedCommit !== commit && work.get(file) !== "ignored");
  });
}

function noteCheck(store: string, { commit = "", time }: Origin): void {
  const file = `${workFolder(store)}/${LAST_CHECK}`;
  try {
    // The hook runs outside the agent's sandbox, so it must not write through a symlink that the agent has left here.
    // Removing the file and creating it with "wx" makes sure of that.
    fs.rmSync(file, { force: true });
    fs.writeFileSync(file, `${time} ${commit}`, { flag: "wx" });
  } catch (error) {
    debugFault(error);
  }
}

/** Reads those of the files that no entry holds. A snapshot changes nothing, so `before` and `after` are the same. */
function readUnrecorded(store: string, checkout: Checkout | undefined, files: readonly string[]): FileChange[] {
  const contents = new Map(files.map((file) => [file, readBytesIfFile(`${store}/${file}`)]));
  return [...filesNotInHistory(store, checkout, contents)].map((file) => ({
    file,
    before: contents.get(file),
    after: contents.get(file),
  }));
}

function isStillOnDisk(store: string, { file, after }: FileChange): boolean {
  return isSameContent(after, readBytesIfFile(`${store}/${file}`));
}

/** The files were read before the lock was taken, so that writers do not wait. They are read again only if something changed. */
function appendSnapshot(store: string, origin: Origin, entryBefore: number, changes: FileChange[]): void {
  if (changes.reduce((bytes, { after }) => bytes + (after?.length ?? 0), 0) > MOST_MIB * 1024 * 1024)
    throw new Error(`they take more than ${MOST_MIB} MiB`);
  const lock = acquireLock(store, "snapshot", LONGEST_LOCK_WAIT_SECONDS);
  try {
    // A journal means that a writer was killed. The next writer will roll its files back, so what they hold now must
    // not be recorded as work to recover.
    if (hasJournal(store))
      throw new Error("an interrupted write has not been rolled back yet, which the next guarded write will do");
    // An edit that the hook saw belongs to its session, and must not be recorded without an author.
    printWarnings(confirmEditsUnderLock(store));
    const isCurrent = newestEntryNumber(store) === entryBefore && changes.every((one) => isStillOnDisk(store, one));
    const current = isCurrent
      ? changes
      : readUnrecorded(
          store,
          findCheckout(store),
          changes.map(({ file }) => file),
        );
    const { id, warnings } = appendEntry(store, { ...origin, time: Date.now() }, current.values());
    if (id === undefined && warnings.length > 0) throw new Error("the history cannot be written, as on a full disk");
    printWarnings(warnings);
  } finally {
    lock?.release();
  }
}

/** Appends a snapshot to the history, if there is anything to record. Where that fails, it returns the reason. */
function takeSnapshot(store: string, command: string): string | undefined {
  const checkout = findCheckout(store);
  const origin: Origin = { door: SNAPSHOT_DOOR, command, ...gitPositionOf(store) };
  const entryBefore = newestEntryNumber(store);
  const work = uncommittedWork(store, checkout);
  const changes = readUnrecorded(store, checkout, filesToCheck(store, work, origin));
  try {
    if (changes.length > 0) appendSnapshot(store, origin, entryBefore, changes);
  } catch (error) {
    debugFault(error);
    const cause = isFailure(error) ? "another writer holds the store's lock" : messageOf(error);
    return `this may throw away the only copy of ${counted(changes.length, "file")} in ${store}, and no snapshot can be taken (${cause}).`;
  }
  // While a stash holds the history, it holds this note too, and a new one would make `git stash pop` fail.
  if (work.size > MANY_FILES && fs.existsSync(`${workFolder(store)}/${CURRENT_HISTORY}`)) noteCheck(store, origin);
  return undefined;
}

/** Takes a snapshot of each store that the command may reach. Returns a verdict for the first that needs one in vain. */
export function snapshotBefore(
  command: string,
  steps: readonly ShellStep[],
  sessionFolder: string,
): DiscardVerdict | undefined {
  const deadline = Date.now() + MOST_MS;
  const reaches = steps.flatMap((step) => (step.type === "risk" ? step.reach : []));
  const actions = [...new Set(reaches.map(({ action }) => action))];
  const isSelfSaving = reaches.every(({ keepsCopy }) => keepsCopy);
  for (const project of projectsAtRisk(command, steps, sessionFolder)) {
    try {
      const view = passiveView(project);
      if (!view.config.keepsHistory) continue;
      if (Date.now() > deadline) throw new Error("the hook ran out of time");
      // The command may remove a worktree, and with it the notes of edits that have no entry yet.
      printWarnings(confirmEdits(project.store));
      const reason = takeSnapshot(project.store, `before ${listed(actions)}`);
      linkHistories(project.store);
      if (!reason) continue;
      const caution = "Commit the store's changes, or run the command again once that cause is gone.";
      const verdict = judgeFindings("discard", [{ reason, caution }], view);
      if (verdict.blocks.length > 0 && !isSelfSaving) return { ...verdict, project, spellFix: () => undefined };
      printWarnings([reason]);
    } catch (error) {
      debugFault(error);
      printWarnings([
        `edits made by hand in ${project.store} were not recorded before this command (${messageOf(error)}), so store-guard recover could not bring them back. Commit them to keep them safe.`,
      ]);
    }
  }
  return undefined;
}
