// Keeps the history and the log safe from `git clean`, `rm -r` and the removal of a worktree. Each of their files gets
// a hard link inside git's common folder, at .git/store-guard/<the store's path>/<the worktree's id>/. Both names are
// one file, so an append reaches both at no cost, and the content outlives the name in the worktree.

import fs from "node:fs";
import path from "node:path";
import { debugFault } from "../base/debug.ts";
import { DRAFT_PREFIX, errorCode, isFile, linkStatOf, namesIn, statOf, uniqueWord } from "../base/paths.ts";
import { replaceFile } from "../base/replace-file.ts";
import { makeSharedFolder } from "../base/sharing.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { LOG_FILE, type Project } from "../forge/project.ts";
import { type Checkout, commonFolderOf, findCheckout, repoPathOf, worktreesOf } from "../git/checkout.ts";
import { workFolder } from "../store/work-folder.ts";
import { historyFiles } from "./format.ts";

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

/** The history of one worktree's store. */
export interface WorktreeHistory {
  worktree: string;
  store: string;
  /** The folder from which the history's files can be read. See `historyFolder`. */
  folder: string;
  /** When the worktree was removed, in milliseconds since 1970. Absent while it exists. */
  removedAt?: number;
  /** The folder of its links, once it has one. */
  links?: string;
}

/** The folder that holds a folder of links for each worktree. `repoPath` is the store's path inside a worktree. */
function linksRoot(checkout: Checkout, repoPath: string): string {
  return `${commonFolderOf(checkout)}/store-guard/${encodeURIComponent(`/${repoPath}`)}`;
}

/** Returns undefined for a linked worktree that has no id yet. */
function linksFolder(checkout: Checkout, repoPath: string): string | undefined {
  const isMain = commonFolderOf(checkout) === checkout.gitFolder;
  const id = isMain ? "main" : /^\w+$/.exec(readTextIfFile(`${checkout.gitFolder}/${ID_FILE}`) ?? "")?.[0];
  return id && `${linksRoot(checkout, repoPath)}/${id}`;
}

function readableFolder(checkout: Checkout, repoPath: string): string {
  const own = workFolder(path.join(checkout.top, repoPath));
  return (historyFiles(own).length === 0 && linksFolder(checkout, repoPath)) || own;
}

/** Where the history can be read: in the store's own work folder or, if that has been wiped, in the folder of links. */
export function historyFolder(store: string): string {
  const checkout = historyFiles(workFolder(store)).length === 0 ? findCheckout(store) : undefined;
  return checkout ? readableFolder(checkout, repoPathOf(checkout, store)) : workFolder(store);
}

/** The folders of links that belong to no worktree that git lists. */
function foldersOfRemoved(checkout: Checkout, repoPath: string): string[] {
  const root = linksRoot(checkout, repoPath);
  const liveIds = worktreesOf(checkout).map((worktree) => path.basename(linksFolder(worktree, repoPath) ?? ""));
  return namesIn(root)
    .filter((id) => !liveIds.includes(id))
    .map((id) => `${root}/${id}`);
}

function logLinksIn(folder: string): string[] {
  return [`${folder}/${EARLIER_LOG_LINK}`, `${folder}/${LOG_LINK}`];
}

function keptFiles(folder: string): string[] {
  return [...historyFiles(folder), ...logLinksIn(folder), `${folder}/${PATH_FILE}`];
}

/** When a worktree was removed. That deleted the other name of each linked file, which set the file's ctime. */
function removalTime(folder: string): number {
  return Math.max(...keptFiles(folder).map((file) => statOf(file)?.ctimeMs ?? 0));
}

/** This store's history, and then those of the repository's other worktrees, removed ones too. */
export function worktreeHistories({ store, base }: Project): WorktreeHistory[] {
  const checkout = findCheckout(store);
  if (!checkout) return [{ worktree: base, store, folder: workFolder(store) }];
  const repoPath = repoPathOf(checkout, store);
  const listed = worktreesOf(checkout).map(({ top, gitFolder }) => {
    const folder = readableFolder({ top, gitFolder }, repoPath);
    // git goes on listing a worktree whose folder was deleted by hand, until it is pruned.
    const removedAt = fs.existsSync(top) ? undefined : removalTime(folder);
    return { worktree: top, folder, removedAt, links: linksFolder({ top, gitFolder }, repoPath) };
  });
  const removed = foldersOfRemoved(checkout, repoPath).map((folder) => ({
    worktree: readTextIfFile(`${folder}/${PATH_FILE}`) ?? folder,
    folder,
    removedAt: removalTime(folder),
    links: folder,
  }));
  return [...listed, ...removed].map((history) => ({ ...history, store: path.join(history.worktree, repoPath) }));
}

function dropExpired(folder: string): void {
  if (removalTime(folder) > Date.now() - KEPT_AFTER_REMOVAL_MS) return;
  for (const file of keptFiles(folder)) fs.rmSync(file, { force: true });
  fs.rmdirSync(folder);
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
  if (!newest || files.some((file) => isSameFile(file, newest))) return true;
  const content = fs.readFileSync(newest);
  return files.some((file) => fs.readFileSync(file).subarray(0, content.length).equals(content));
}

/** Returns the worktree's folder of links. A linked worktree that has no id is given one first. */
function claimLinksFolder(checkout: Checkout, repoPath: string): string {
  if (!linksFolder(checkout, repoPath)) replaceFile(`${checkout.gitFolder}/${ID_FILE}`, Buffer.from(uniqueWord()));
  return linksFolder(checkout, repoPath) as string;
}

function linkFiles(checkout: Checkout, repoPath: string): void {
  const files = historyFiles(workFolder(path.join(checkout.top, repoPath)));
  if (files.length === 0) return;
  const links = claimLinksFolder(checkout, repoPath);
  const linkOf = (file: string): string => `${links}/${path.basename(file)}`;
  const unlinked = files.filter((file) => !isSameFile(file, linkOf(file)));
  if (unlinked.length === 0) return;
  // The links hold a different history. It is moved aside, and from then on is read as that of a removed worktree.
  if (!continuesLinkedHistory(files, links)) fs.renameSync(links, `${links}-${uniqueWord()}`);
  makeSharedFolder(links);
  replaceFile(`${links}/${PATH_FILE}`, Buffer.from(checkout.top));
  for (const file of unlinked.reverse()) {
    const draft = `${links}/${DRAFT_PREFIX}${uniqueWord()}`;
    fs.linkSync(file, draft);
    fs.renameSync(draft, linkOf(file));
    // If another process has just made the same link, the rename does nothing and leaves the draft behind.
    fs.rmSync(draft, { force: true });
  }
  for (const link of historyFiles(links)) if (!files.map(linkOf).includes(link)) fs.unlinkSync(link);
  foldersOfRemoved(checkout, repoPath).forEach(dropExpired);
}

/** Links the history of each worktree's store. Returns why this store's is not linked, if it is not. */
export function linkHistories(store: string): string | undefined {
  const checkout = findCheckout(store);
  if (!checkout) return "the store is in no git repository";
  const problems = worktreesOf(checkout).map((worktree) => {
    try {
      linkFiles(worktree, repoPathOf(checkout, store));
      return undefined;
    } catch (error) {
      debugFault(error);
      return `it cannot be linked into ${commonFolderOf(checkout)} (${errorCode(error)})`;
    }
  });
  // worktreesOf gives this checkout first.
  return problems[0];
}

function linkLog(checkout: Checkout, repoPath: string, log: string): void {
  const stats = linkStatOf(log);
  // A log with two names is linked already. One on another file system cannot be, since a hard link cannot cross those.
  if (!stats?.isFile() || stats.nlink > 1 || stats.dev !== statOf(checkout.gitFolder)?.dev) return;
  const links = claimLinksFolder(checkout, repoPath);
  makeSharedFolder(links);
  replaceFile(`${links}/${PATH_FILE}`, Buffer.from(checkout.top));
  if (isFile(`${links}/${LOG_LINK}`)) fs.renameSync(`${links}/${LOG_LINK}`, `${links}/${EARLIER_LOG_LINK}`);
  fs.linkSync(log, `${links}/${LOG_LINK}`);
}

/** Links each worktree's log, so that `status` can show the blocks of a removed worktree. Failures are ignored. */
export function linkLogs({ store, base }: Project): void {
  const checkout = findCheckout(store);
  if (!checkout) return;
  const logRepoPath = path.join(repoPathOf(checkout, base), LOG_FILE);
  for (const worktree of worktreesOf(checkout)) {
    try {
      linkLog(worktree, repoPathOf(checkout, store), path.join(worktree.top, logRepoPath));
    } catch (error) {
      debugFault(error);
    }
  }
}

/** The links to a worktree's log, oldest first. They need not exist. */
export function linkedLogs({ links }: WorktreeHistory): string[] {
  return links ? logLinksIn(links) : [];
}

/** Brings a wiped history back into the store's work folder. Only the lock's holder may call this. */
export function restoreHistory(store: string): void {
  const own = workFolder(store);
  const links = historyFolder(store);
  if (links === own) return;
  for (const link of historyFiles(links)) {
    const file = `${own}/${path.basename(link)}`;
    try {
      fs.linkSync(link, file);
    } catch {
      // A sandbox may mount .git separately from the worktree. A hard link cannot cross mounts, so the file is copied.
      replaceFile(file, fs.readFileSync(link));
    }
  }
}
