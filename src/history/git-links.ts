// Keeps the history and the log safe from `git clean`, `rm -r` and the removal of a worktree. Each of their files gets
// a hard link inside git's common folder, at .git/store-guard/<the store's path>/<the worktree's id>/. Both names are
// one file, so an append reaches both at no cost, and the content outlives the name in the worktree.
// A linked worktree's reflog gets such a link too, because git deletes it with the worktree.
//
// `git stash --all` takes the history and the log away, and `git stash pop` fails if they exist again. So while a stash
// holds one of them, it is written through its link alone. The link later replaces the old copy that git brings back.

import fs from "node:fs";
import path from "node:path";
import { debugFault } from "../base/output.ts";
import {
  DRAFT_PREFIX,
  errorCode,
  ignoreInGit,
  isFile,
  linkStatOf,
  makeSharedFolder,
  mayAccess,
  modeForWriters,
  namesIn,
  OWNER_ONLY,
  readBytesIfFile,
  readTextIfFile,
  replaceFile,
  shareLikeParent,
  statOf,
  uniqueWord,
} from "../base/paths.ts";
import { LOG_FILE, type Project } from "../forge/project.ts";
import {
  type Checkout,
  commonFolderOf,
  diskPathOf,
  findCheckout,
  isLinkedWorktree,
  registeredDotGit,
  repoPathOf,
  worktreesOf,
} from "../git/checkout.ts";
import { askGit, type ListedCommit, listStashes } from "../git/run.ts";
import { editNotesFolder, workFolder } from "../store/work-folder.ts";
import { CURRENT_HISTORY, DROPPED_LIST, historyFiles } from "./format.ts";
import { beginWatch } from "./watch.ts";

/** The links of a removed worktree are deleted after this long. */
const KEPT_AFTER_REMOVAL_MS = 30 * 86_400_000;
/**
 * This file, in a linked worktree's git folder, holds a random id for the worktree. git's own name for the worktree
 * will not do, because git gives a removed worktree's name to the next one.
 */
const ID_FILE = "store-guard-id";
/** This file, beside the links, holds the worktree's path, so that a removed worktree can still be named. */
const PATH_FILE = "worktree";
const LOG_LINK = "hooks.log";
/** The link to the log that was there before the current one, until it was rotated or wiped. */
const EARLIER_LOG_LINK = "hooks.log.1";
const REFLOG_LINK = "reflog";

/** The history of one worktree's store. */
export interface WorktreeHistory {
  worktree: string;
  store: string;
  /** The folder from which the history's files can be read. See `historyFolder`. */
  folder: string;
  /** The reflog of the worktree's HEAD, or the link to it once git has deleted it. The file need not exist. */
  reflog: string;
  /** When the worktree was removed, in milliseconds since 1970. Absent while it exists. */
  removedAt?: number;
  /** The folder of its links, once it has one. */
  links?: string;
}

/** The folder that holds a folder of links for each worktree. `repoPath` is the store's path inside a worktree. */
function linksRoot(checkout: Checkout, repoPath: string): string {
  return `${commonFolderOf(checkout)}/store-guard/${encodeURIComponent(`/${repoPath}`)}`;
}

/**
 * Returns undefined for a linked worktree that has no id yet. A copy of one, as `cp -a` makes, shares the original's
 * git folder and so its id. The inode of the copy's `.git` file tells the two apart, even after a move.
 */
function linksFolder(checkout: Checkout, repoPath: string): string | undefined {
  const { top, gitFolder } = checkout;
  const root = linksRoot(checkout, repoPath);
  if (commonFolderOf(checkout) === gitFolder) return `${root}/main`;
  const id = /^\w+$/.exec(readTextIfFile(`${gitFolder}/${ID_FILE}`) ?? "")?.[0];
  if (!id) return undefined;
  const inode = statOf(`${top}/.git`)?.ino;
  const originalInode = statOf(registeredDotGit(gitFolder) ?? `${top}/.git`)?.ino;
  const folderAsCopy = `${root}/${id}.${inode}`;
  const isCopy = originalInode === undefined ? fs.existsSync(folderAsCopy) : originalInode !== inode;
  return isCopy ? folderAsCopy : `${root}/${id}`;
}

/** Whether `copy` is another file than `original`, and holds nothing but the start of it. */
function isEarlierCopy(copy: string, original: string): boolean {
  const size = statOf(copy)?.size ?? Infinity;
  if (isSameFile(copy, original) || size > (statOf(original)?.size ?? -1)) return false;
  const content = readBytesIfFile(copy);
  return content !== undefined && readBytesIfFile(original)?.subarray(0, size).equals(content) === true;
}

/** Whether the links have all that `own` has, and perhaps more: after a wipe, a `git stash pop` or a killed restoration. */
function isBehindLinks(own: string, links: string): boolean {
  const [newest] = historyFiles(own);
  if (!newest) return true;
  const linked = historyFiles(links);
  if (!linked[0] || isSameFile(newest, linked[0])) return false;
  if (linked.indexOf(`${links}/${path.basename(newest)}`) > 0) return true;
  return statOf(newest)?.size !== 0 && linked.some((link) => isEarlierCopy(newest, link));
}

function readableFolder(checkout: Checkout, repoPath: string): string {
  const own = workFolder(path.join(checkout.top, repoPath));
  const links = linksFolder(checkout, repoPath);
  return links && isBehindLinks(own, links) ? links : own;
}

function hasLink(file: string): boolean {
  return (statOf(file)?.nlink ?? 0) > 1;
}

/** Where the history can be read: in the store's own work folder or, if that has been wiped, in the folder of links. */
export function historyFolder(store: string): string {
  const checkout = hasLink(`${workFolder(store)}/${CURRENT_HISTORY}`) ? undefined : findCheckout(store);
  return checkout ? readableFolder(checkout, diskPathOf(checkout, store)) : workFolder(store);
}

/** The worktrees that git lists, this one first, and then the copies of them that have links. */
function worktreesWithCopies(checkout: Checkout, repoPath: string): Checkout[] {
  const listed = worktreesOf(checkout);
  const copies = unclaimedFolders(checkout, listed, repoPath).flatMap((folder) => {
    const top = readTextIfFile(`${folder}/${PATH_FILE}`);
    const copy = top && isFile(`${top}/.git`) ? findCheckout(top) : undefined;
    return copy && linksFolder(copy, repoPath) === folder ? [copy] : [];
  });
  return [...listed, ...copies];
}

/** The folders of links that belong to none of these worktrees. */
function unclaimedFolders(checkout: Checkout, worktrees: readonly Checkout[], repoPath: string): string[] {
  const root = linksRoot(checkout, repoPath);
  const ids = worktrees.map((worktree) => path.basename(linksFolder(worktree, repoPath) ?? ""));
  return namesIn(root)
    .filter((id) => !ids.includes(id))
    .map((id) => `${root}/${id}`);
}

function reflogOf({ gitFolder }: Checkout): string {
  return `${gitFolder}/logs/HEAD`;
}

function logLinksIn(folder: string): string[] {
  return [`${folder}/${EARLIER_LOG_LINK}`, `${folder}/${LOG_LINK}`];
}

/** The history's files and its list of dropped entries, oldest first. */
function filesOfHistory(folder: string): string[] {
  return [`${folder}/${DROPPED_LIST}`, ...historyFiles(folder).reverse()].filter(isFile);
}

function keptFiles(folder: string): string[] {
  return [...filesOfHistory(folder), ...logLinksIn(folder), `${folder}/${PATH_FILE}`];
}

/** When a worktree was removed. That deleted the other name of each linked file, which set the file's ctime. */
function removalTime(folder: string): number {
  return Math.max(...keptFiles(folder).map((file) => statOf(file)?.ctimeMs ?? 0));
}

/** This store's history, and then those of the repository's other worktrees, removed ones too. */
export function worktreeHistories({ store, base }: Project): WorktreeHistory[] {
  const checkout = findCheckout(store);
  if (!checkout) return [{ worktree: base, store, folder: workFolder(store), reflog: "" }];
  const repoPath = diskPathOf(checkout, store);
  const worktrees = worktreesWithCopies(checkout, repoPath);
  const listed = worktrees.map((worktree) => {
    const folder = readableFolder(worktree, repoPath);
    const links = linksFolder(worktree, repoPath);
    const reflog = links && !isFile(reflogOf(worktree)) ? `${links}/${REFLOG_LINK}` : reflogOf(worktree);
    // git goes on listing a worktree whose folder was deleted by hand, until it is pruned.
    const removedAt = fs.existsSync(worktree.top) ? undefined : removalTime(folder);
    return { worktree: worktree.top, folder, reflog, removedAt, links };
  });
  const removed = unclaimedFolders(checkout, worktrees, repoPath).map((folder) => ({
    worktree: readTextIfFile(`${folder}/${PATH_FILE}`) ?? folder,
    folder,
    reflog: `${folder}/${REFLOG_LINK}`,
    removedAt: removalTime(folder),
    links: folder,
  }));
  return [...listed, ...removed].map((history) => ({ ...history, store: path.join(history.worktree, repoPath) }));
}

function dropExpired(folder: string): void {
  if (removalTime(folder) <= Date.now() - KEPT_AFTER_REMOVAL_MS) fs.rmSync(folder, { recursive: true });
}

function isSameFile(one: string, other: string): boolean {
  const first = statOf(one);
  const second = statOf(other);
  return first?.ino === second?.ino && first?.dev === second?.dev;
}

/**
 * Whether one of the files is the newest linked file, or starts with its content. Replacing the links then loses
 * nothing.
 */
function continuesLinkedHistory(files: readonly string[], links: string): boolean {
  const [newest] = historyFiles(links);
  return !newest || files.some((file) => isSameFile(file, newest) || isEarlierCopy(newest, file));
}

/** Whoever shares git's folder must be able to read the file, whatever this user's umask is. */
function writeShared(file: string, text: string): void {
  replaceFile(file, Buffer.from(text));
  shareLikeParent(file);
}

/** Returns the worktree's folder of links. A linked worktree that has no id is given one first. */
function claimLinksFolder(checkout: Checkout, repoPath: string): string {
  if (!linksFolder(checkout, repoPath)) writeShared(`${checkout.gitFolder}/${ID_FILE}`, uniqueWord());
  return linksFolder(checkout, repoPath) as string;
}

function replaceLink(file: string, link: string, make: (from: string, to: string) => void = fs.linkSync): void {
  const draft = `${path.dirname(link)}/${DRAFT_PREFIX}${uniqueWord()}`;
  make(file, draft);
  fs.renameSync(draft, link);
  // If another process has just made the same link, the rename does nothing and leaves the draft behind.
  fs.rmSync(draft, { force: true });
}

/** `git gc` and `git reflog expire` replace the reflog with a new file, which the old link does not follow. */
export function lacksReflogLink(store: string): boolean {
  const checkout = findCheckout(store);
  return checkout !== undefined && isLinkedWorktree(checkout) && statOf(reflogOf(checkout))?.nlink === 1;
}

/** A failure is ignored, because the history can be read without the reflog. */
function linkReflog(checkout: Checkout, repoPath: string): void {
  const reflog = reflogOf(checkout);
  const links = isLinkedWorktree(checkout) && isFile(reflog) && linksFolder(checkout, repoPath);
  if (!links || !fs.existsSync(links) || isSameFile(reflog, `${links}/${REFLOG_LINK}`)) return;
  try {
    replaceLink(reflog, `${links}/${REFLOG_LINK}`);
  } catch (error) {
    debugFault(error);
  }
}

function linkFiles(checkout: Checkout, repoPath: string): void {
  const own = workFolder(path.join(checkout.top, repoPath));
  if (historyFiles(own).length === 0) return;
  const files = filesOfHistory(own);
  const links = claimLinksFolder(checkout, repoPath);
  const linkOf = (file: string): string => `${links}/${path.basename(file)}`;
  if (files.every((file) => isSameFile(file, linkOf(file))) || isBehindLinks(own, links)) return;
  // The links hold a different history. It is moved aside, and from then on is read as that of a removed worktree.
  if (!continuesLinkedHistory(files, links)) fs.renameSync(links, `${links}-${uniqueWord()}`);
  makeSharedFolder(links);
  writeShared(`${links}/${PATH_FILE}`, checkout.top);
  for (const file of files) if (!isSameFile(file, linkOf(file))) replaceLink(file, linkOf(file));
  for (const link of historyFiles(links)) if (!files.map(linkOf).includes(link)) fs.unlinkSync(link);
  unclaimedFolders(checkout, worktreesWithCopies(checkout, repoPath), repoPath).forEach(dropExpired);
}

/** Links the history of each worktree's store. Returns why this store's is not linked, if it is not. */
export function linkHistories(store: string): string | undefined {
  const checkout = findCheckout(store);
  if (!checkout) return "the store is in no git repository";
  beginWatch(store);
  const problems = worktreesOf(checkout).map((worktree) => {
    try {
      linkFiles(worktree, diskPathOf(checkout, store));
      linkReflog(worktree, diskPathOf(checkout, store));
      return undefined;
    } catch (error) {
      debugFault(error);
      return `it cannot be linked into ${commonFolderOf(checkout)} (${errorCode(error)})`;
    }
  });
  // worktreesOf gives this checkout first.
  return problems[0];
}

/**
 * Gives each linked worktree that has no history an empty one, to be linked. A writer that may not change git's folder,
 * as in Codex's sandbox, then reaches the link with its very first entry.
 */
export function beginHistories(store: string): void {
  const checkout = findCheckout(store);
  if (!checkout) return;
  const repoPath = diskPathOf(checkout, store);
  for (const worktree of worktreesOf(checkout).filter(isLinkedWorktree)) {
    const itsStore = path.join(worktree.top, repoPath);
    if (!fs.existsSync(itsStore) || historyFiles(readableFolder(worktree, repoPath)).length > 0) continue;
    const own = workFolder(itsStore);
    try {
      makeSharedFolder(own);
      ignoreInGit(own);
      fs.writeFileSync(`${own}/${CURRENT_HISTORY}`, "", { flag: "wx", mode: OWNER_ONLY });
      shareLikeParent(`${own}/${CURRENT_HISTORY}`, modeForWriters);
    } catch (error) {
      debugFault(error);
    }
  }
}

function linkLog(checkout: Checkout, repoPath: string, log: string): void {
  const stats = linkStatOf(log);
  // A log with two names is linked already. One on another file system cannot be, since a hard link cannot cross those.
  if (!stats?.isFile() || stats.nlink > 1 || stats.dev !== statOf(checkout.gitFolder)?.dev) return;
  const links = claimLinksFolder(checkout, repoPath);
  if (stats.size > 0 && isEarlierCopy(log, `${links}/${LOG_LINK}`)) {
    replaceLink(`${links}/${LOG_LINK}`, log);
    return;
  }
  makeSharedFolder(links);
  writeShared(`${links}/${PATH_FILE}`, checkout.top);
  if (isFile(`${links}/${LOG_LINK}`)) fs.renameSync(`${links}/${LOG_LINK}`, `${links}/${EARLIER_LOG_LINK}`);
  fs.linkSync(log, `${links}/${LOG_LINK}`);
}

/** Links each worktree's log, so that `status` can show the blocks of a removed worktree. Failures are ignored. */
export function linkLogs({ store, base }: Project): void {
  const checkout = findCheckout(store);
  if (!checkout) return;
  const logRepoPath = path.join(diskPathOf(checkout, base), LOG_FILE);
  for (const worktree of worktreesOf(checkout)) {
    try {
      linkLog(worktree, diskPathOf(checkout, store), path.join(worktree.top, logRepoPath));
    } catch (error) {
      debugFault(error);
    }
  }
}

/** The links to a worktree's log, oldest first. They need not exist. */
export function linkedLogs({ links }: WorktreeHistory): string[] {
  return links ? logLinksIn(links) : [];
}

/** Whether the file is gone, a stash holds it, and its link can be written in its place. */
function isStashed(checkout: Checkout, file: string, link: string): boolean {
  if (fs.existsSync(file) || !mayAccess(link, fs.constants.W_OK)) return false;
  const holdsFile = ({ commit }: ListedCommit): boolean =>
    askGit(checkout.top, "cat-file", "-e", `${commit}^3:${repoPathOf(checkout, file)}`) !== undefined;
  return listStashes(checkout.top).some(holdsFile);
}

/**
 * The stash that holds the history also holds the work folder's .gitignore, so the one that a writer has made must go
 * again. It stays while notes of edits need it. Only the lock's holder may call this.
 */
export function makeWayForStash(store: string): void {
  const own = workFolder(store);
  const checkout = fs.existsSync(editNotesFolder(store)) ? undefined : findCheckout(store);
  const links = checkout && linksFolder(checkout, diskPathOf(checkout, store));
  if (checkout && links && isStashed(checkout, `${own}/${CURRENT_HISTORY}`, links))
    fs.rmSync(`${own}/.gitignore`, { force: true });
}

/** The file that has the log's newest lines: the log itself, or its link while a stash holds the log. */
export function currentLog(project: Project): string {
  const log = path.join(project.base, LOG_FILE);
  const checkout = hasLink(log) ? undefined : findCheckout(project.store);
  const links = checkout && linksFolder(checkout, diskPathOf(checkout, project.store));
  if (!checkout || !links) return log;
  linkLogs(project);
  return isStashed(checkout, log, `${links}/${LOG_LINK}`) ? `${links}/${LOG_LINK}` : log;
}

/**
 * Returns the folder whose history gets the next entry. A wiped history is first brought back into the store's work
 * folder, unless a stash holds it. Only the lock's holder may call this.
 */
export function folderForNextEntry(store: string): string {
  const own = workFolder(store);
  const links = historyFolder(store);
  if (links === own) return own;
  if (isStashed(findCheckout(store) as Checkout, `${own}/${CURRENT_HISTORY}`, links)) return links;
  const linked = filesOfHistory(links);
  for (const link of linked) {
    const file = `${own}/${path.basename(link)}`;
    if (isSameFile(link, file)) continue;
    try {
      replaceLink(link, file);
    } catch {
      // A sandbox may mount .git separately from the worktree. A hard link cannot cross mounts, so the file is copied.
      if (mayAccess(link, fs.constants.R_OK)) replaceLink(link, file, fs.copyFileSync);
    }
  }
  // The current file that git brought back may have been filled, and renamed, while it was in the stash.
  if (linked.length > 0 && !linked.includes(`${links}/${CURRENT_HISTORY}`))
    fs.rmSync(`${own}/${CURRENT_HISTORY}`, { force: true });
  return own;
}
