// What a transaction knows of each path that it touches: what the path held before, and its stamps.
//
// A stamp is a short text that identifies one writing of a file, such as "412:9175:1767000000123.5". The transaction
// notes the stamp that each of its changes gives a path. If the path later has another stamp, then some other program,
// such as an editor or git, has written it since.

import fs from "node:fs";
import { readBytesIfFile } from "../base/paths.ts";

export interface Ownership {
  mode: number;
  uid?: number;
  gid?: number;
}

/** What a path holds, in enough detail to put it back. */
export type PathState =
  | { type: "absent" }
  | ({ type: "folder" } & Ownership)
  | ({ type: "file"; content: Buffer } & Ownership)
  /** `content` is that of the file behind the link. */
  | { type: "link"; target: string; content?: Buffer }
  /** The transaction has only added to this file's end, so cutting it back to `size` restores it. */
  | { type: "log"; size: number };

/** Stands in for the stamp while a write is under way whose result cannot be known beforehand, such as a child's. */
export const UNKNOWN_STAMP = "anything";
export const ABSENT_STAMP = "absent";
export const FOLDER_STAMP = "folder";

export interface PathNote {
  /** What the path held before the transaction first changed it. */
  was: PathState;
  /** The stamp that the path has once the transaction's latest change to it is made. */
  stamp: string;
  /**
   * The stamp from before that change. A change is noted before it is made, so the path still has this stamp if the
   * process failed or was killed in between. Both stamps are the same until the first change is noted.
   */
  previousStamp: string;
  /** What the transaction last put in the file, where that is known. Another writer may have changed it since. */
  wrote?: Buffer;
  /** The path was written through a symlink. The symlink has a note too, and the history lists the change under that. */
  isBehindLink?: boolean;
}

/** The keys are paths relative to the store, in the order in which the transaction first touched them. */
export type PathNotes = Map<string, PathNote>;

/** A file's stamp is its size, inode and modification time, so two writings differ even if their bytes are the same. */
export function stampOf(stats: fs.Stats | undefined): string {
  if (!stats) return ABSENT_STAMP;
  return stats.isDirectory() ? FOLDER_STAMP : `${stats.size}:${stats.ino}:${stats.mtimeMs}`;
}

/** Returns undefined for a stamp that is not a file's. */
export function sizeInStamp(stamp: string): number | undefined {
  const size = Number.parseInt(stamp, 10);
  return Number.isNaN(size) ? undefined : size;
}

/** Whether this is the path's stamp from just before or just after the transaction's latest change to it. */
export function isNotedStamp(note: PathNote, stamp: string): boolean {
  return stamp === note.stamp || stamp === note.previousStamp;
}

export function stateOf(file: string, stats: fs.Stats | undefined): PathState {
  if (!stats) return { type: "absent" };
  const { mode, uid, gid } = stats;
  if (stats.isSymbolicLink()) return { type: "link", target: fs.readlinkSync(file), content: readBytesIfFile(file) };
  if (stats.isDirectory()) return { type: "folder", mode, uid, gid };
  return { type: "file", mode, uid, gid, content: stats.isFile() ? fs.readFileSync(file) : Buffer.alloc(0) };
}

export function contentOf(state: PathState): Buffer | undefined {
  return "content" in state ? state.content : undefined;
}
