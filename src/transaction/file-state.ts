// What a path held before a transaction, and how to tell whether it has changed since.
import fs from "node:fs";
import { readBytesIfFile } from "../base/paths.ts";

interface Owned {
  mode: number;
  uid?: number;
  gid?: number;
}

export type State =
  | { type: "absent" }
  | ({ type: "folder" } & Owned)
  | ({ type: "file"; content: Buffer } & Owned)
  /** `content` is that of the file behind the link. */
  | { type: "link"; target: string; content?: Buffer }
  /** A file that has only been added to. */
  | { type: "log"; size: number };

/** The stamp of a file that is being written in a way that cannot be watched. */
export const ANY_STAMP = "anything";
export const ABSENT_STAMP = "absent";

export interface Note {
  was: State;
  /** The last two stamps that the transaction gave the path. The last change may not have happened. */
  stamps: [string, string];
  /** What the transaction last put in the file, where that is known. Another writer may have changed it since. */
  wrote?: Buffer;
  /** It is noted under its symlink's name too. */
  isBehindLink?: boolean;
}

/** Notes by their paths relative to the store, in the order in which they were first touched. */
export type Notes = Map<string, Note>;

/** Tells one writing of a file from another, even with the same bytes. */
export function stampOf(stats: fs.Stats | undefined): string {
  if (!stats) return ABSENT_STAMP;
  return stats.isDirectory() ? "folder" : `${stats.size}:${stats.ino}:${stats.mtimeMs}`;
}

export function stateOf(file: string, stats: fs.Stats | undefined): State {
  if (!stats) return { type: "absent" };
  const { mode, uid, gid } = stats;
  if (stats.isSymbolicLink()) return { type: "link", target: fs.readlinkSync(file), content: readBytesIfFile(file) };
  if (stats.isDirectory()) return { type: "folder", mode, uid, gid };
  return { type: "file", mode, uid, gid, content: stats.isFile() ? fs.readFileSync(file) : Buffer.alloc(0) };
}

export function contentOf(state: State): Buffer | undefined {
  return "content" in state ? state.content : undefined;
}
