// Makes the history and the log outlive their folders, by hard links in git's common folder. An append then reaches both at no cost.

import fs from "node:fs";
import path from "node:path";
import { debugFault } from "../base/debug.ts";
import { DRAFT_PREFIX, errorCode, isFile, linkStatOf, namesIn, statOf, uniqueWord } from "../base/paths.ts";
import { replaceFile } from "../base/replace-file.ts";
import { makeSharedFolder } from "../base/sharing.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { LOG_FILE, type Project } from "../forge/project.ts";
import { type Checkout, commonFolderOf, findCheckout, placeIn, worktreesOf } from "../git/checkout.ts";
import { workFolder } from "../store/work-folder.ts";
import { historyFiles } from "./format.ts";

const KEPT_AFTER_REMOVAL_MS = 30 * 86_400_000;
/** In a linked worktree's git folder. git gives a removed worktree's name to the next one, so the name cannot serve. */
const ID_FILE = "store-guard-id";
/** Beside the links. It holds the worktree's path. */
const PATH_FILE = "worktree";
const LOG_LINK = "hooks.log";
/** The link to the log that was there before the current one, until it was rotated or wiped. */
const EARLIER_LOG_LINK = "hooks.log.1";

/** The history of one worktree's store. */
export interface WorktreeHistory {
  worktree: string;
  store: string;
  /** Where its files can be read. */
  folder: string;
  /** When the worktree was removed, in milliseconds since 1970. Absent while it exists. */
  removedAt?: number;
  /** The folder of its links, once it has one. */
  links?: string;
}

/** Holds a folder of links for each worktree. `place` is the store's path inside a worktree. */
function linksRoot(checkout: Checkout, place: string): string {
  return `${commonFolderOf(checkout)}/store-guard/${encodeURIComponent(`/${place}`)}`;
}

function linksFolder(checkout: Checkout, place: string): string | undefined {
  const isMain = commonFolderOf(checkout) === checkout.gitFolder;
  const id = isMain ? "main" : /^\w+$/.exec(readTextIfFile(`${checkout.gitFolder}/${ID_FILE}`) ?? "")?.[0];
  return id && `${linksRoot(checkout, place)}/${id}`;
}

function readableFolder(checkout: Checkout, place: string): string {
  const own = workFolder(path.join(checkout.top, place));
  return (historyFiles(own).length === 0 && linksFolder(checkout, place)) || own;
}

/** The store's own work folder, or after a wipe the links. */
export function historyFolder(store: string): string {
  const checkout = historyFiles(workFolder(store)).length === 0 ? findCheckout(store) : undefined;
  return checkout ? readableFolder(checkout, placeIn(checkout, store)) : workFolder(store);
}

function foldersOfRemoved(checkout: Checkout, place: string): string[] {
  const [root, live] = [
    linksRoot(checkout, place),
    worktreesOf(checkout).map((one) => path.basename(linksFolder(one, place) ?? "")),
  ];
  return namesIn(root).flatMap((id) => (live.includes(id) ? [] : `${root}/${id}`));
}

function logLinksIn(folder: string): string[] {
  return [`${folder}/${EARLIER_LOG_LINK}`, `${folder}/${LOG_LINK}`];
}

function keptFiles(folder: string): string[] {
  return [...historyFiles(folder), ...logLinksIn(folder), `${folder}/${PATH_FILE}`];
}

/** Removing a worktree removes one link of each history file and of the log, which sets that file's ctime. */
function removalTime(folder: string): number {
  return Math.max(...keptFiles(folder).map((file) => statOf(file)?.ctimeMs ?? 0));
}

/** This store's history, and then those of the repository's other worktrees, removed ones too. */
export function worktreeHistories({ store, base }: Project): WorktreeHistory[] {
  const checkout = findCheckout(store);
  if (!checkout) return [{ worktree: base, store, folder: workFolder(store) }];
  const place = placeIn(checkout, store);
  const listed = worktreesOf(checkout).map(({ top, gitFolder }) => {
    const folder = readableFolder({ top, gitFolder }, place);
    // git goes on listing a worktree whose folder was deleted by hand, until it is pruned.
    const removedAt = fs.existsSync(top) ? undefined : removalTime(folder);
    return { worktree: top, folder, removedAt, links: linksFolder({ top, gitFolder }, place) };
  });
  const removed = foldersOfRemoved(checkout, place).map((folder) => ({
    worktree: readTextIfFile(`${folder}/${PATH_FILE}`) ?? folder,
    folder,
    removedAt: removalTime(folder),
    links: folder,
  }));
  return [...listed, ...removed].map((history) => ({ ...history, store: path.join(history.worktree, place) }));
}

function dropExpired(folder: string): void {
  if (removalTime(folder) > Date.now() - KEPT_AFTER_REMOVAL_MS) return;
  for (const file of keptFiles(folder)) fs.rmSync(file, { force: true });
  fs.rmdirSync(folder);
}

function isSameFile(one: string, other: string): boolean {
  const [first, second] = [statOf(one), statOf(other)];
  return first?.ino === second?.ino && first?.dev === second?.dev;
}

/** Whether the files go on from the newest linked one, so that replacing the links loses nothing. */
function continues(files: readonly string[], links: string): boolean {
  const [newest] = historyFiles(links);
  if (!newest || files.some((file) => isSameFile(file, newest))) return true;
  const content = fs.readFileSync(newest);
  return files.some((file) => fs.readFileSync(file).subarray(0, content.length).equals(content));
}

/** Gives a linked worktree its id first, if it has none. */
function claimLinksFolder(checkout: Checkout, place: string): string {
  if (!linksFolder(checkout, place)) replaceFile(`${checkout.gitFolder}/${ID_FILE}`, Buffer.from(uniqueWord()));
  return linksFolder(checkout, place) as string;
}

function linkFiles(checkout: Checkout, place: string): void {
  const files = historyFiles(workFolder(path.join(checkout.top, place)));
  if (files.length === 0) return;
  const links = claimLinksFolder(checkout, place);
  const linkOf = (file: string): string => `${links}/${path.basename(file)}`;
  const unlinked = files.filter((file) => !isSameFile(file, linkOf(file)));
  if (unlinked.length === 0) return;
  // Links to another history stay, as those of a removed worktree do.
  if (!continues(files, links)) fs.renameSync(links, `${links}-${uniqueWord()}`);
  makeSharedFolder(links);
  replaceFile(`${links}/${PATH_FILE}`, Buffer.from(checkout.top));
  for (const file of unlinked.reverse()) {
    const draft = `${links}/${DRAFT_PREFIX}${uniqueWord()}`;
    fs.linkSync(file, draft);
    fs.renameSync(draft, linkOf(file));
    // A rename between two links to one file leaves both, as when two processes link at once.
    fs.rmSync(draft, { force: true });
  }
  for (const link of historyFiles(links)) if (!files.map(linkOf).includes(link)) fs.unlinkSync(link);
  foldersOfRemoved(checkout, place).forEach(dropExpired);
}

/** Links the history of each worktree's store. Returns why this store's is not linked, if it is not. */
export function linkHistories(store: string): string | undefined {
  const checkout = findCheckout(store);
  if (!checkout) return "the store is in no git repository";
  const problems = worktreesOf(checkout).map((worktree) => {
    try {
      return void linkFiles(worktree, placeIn(checkout, store));
    } catch (error) {
      debugFault(error);
      return `it cannot be linked into ${commonFolderOf(checkout)} (${errorCode(error)})`;
    }
  });
  return problems[0];
}

function linkLog(checkout: Checkout, place: string, log: string): void {
  const stats = linkStatOf(log);
  // A hard link cannot cross file systems.
  if (!stats?.isFile() || stats.nlink > 1 || stats.dev !== statOf(checkout.gitFolder)?.dev) return;
  const links = claimLinksFolder(checkout, place);
  makeSharedFolder(links);
  replaceFile(`${links}/${PATH_FILE}`, Buffer.from(checkout.top));
  if (isFile(`${links}/${LOG_LINK}`)) fs.renameSync(`${links}/${LOG_LINK}`, `${links}/${EARLIER_LOG_LINK}`);
  fs.linkSync(log, `${links}/${LOG_LINK}`);
}

/** Links each worktree's log, so that its blocks can be told after its removal. A failure is passed over. */
export function linkLogs({ store, base }: Project): void {
  const checkout = findCheckout(store);
  if (!checkout) return;
  const logPlace = path.join(placeIn(checkout, base), LOG_FILE);
  for (const worktree of worktreesOf(checkout)) {
    try {
      linkLog(worktree, placeIn(checkout, store), path.join(worktree.top, logPlace));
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
  const [own, links] = [workFolder(store), historyFolder(store)];
  for (const link of links === own ? [] : historyFiles(links)) {
    const file = `${own}/${path.basename(link)}`;
    try {
      fs.linkSync(link, file);
    } catch {
      // A sandbox mounts .git apart from the worktree, and no link crosses a mount.
      replaceFile(file, fs.readFileSync(link));
    }
  }
}
