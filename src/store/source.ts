// Reads the store's files as records. A StoreSource is where a StoreView gets them from, such as the disk or a commit.
// The paths of files and folders are relative to the store.
// A FileChange is a change to one of those files. Transactions make these, and each entry of the history lists them.

import fs from "node:fs";
import { isSameValue, type JsonObject, objectFrom } from "../base/json.ts";
import { roundedNumberIn } from "../base/json-numbers.ts";
import { repeatedKey } from "../base/json-syntax.ts";
import { errorCode, mayAccess, statOf, utf8Text, withoutByteOrderMark } from "../base/paths.ts";

/** A file's bytes, or undefined where there is no such file. */
export type Content = Buffer | undefined;

/** `before` is undefined for a file that was created, and `after` for one that was deleted. */
export interface FileChange {
  /** Relative to the store. */
  file: string;
  before: Buffer | undefined;
  after: Buffer | undefined;
  /** If this is true, `after` holds only the bytes that were added to the end of the file, and `before` is empty. */
  isAppend?: boolean;
  /** The permissions of a deleted file. */
  mode?: number;
  /** The target of a deleted symlink. */
  link?: string;
  /** Whether an operator overrode a rule to make this change. */
  isForced?: boolean;
}

export function isSameContent(one: Buffer | undefined, other: Buffer | undefined): boolean {
  return one && other ? one.equals(other) : one === other;
}

/**
 * What the store has at one path. "unreadable" means that something is there, but it is not a JSON object. "unknown"
 * means that the guard cannot tell, as when an earlier command in the same shell text may have changed the file.
 */
export type Stored = {
  /** What is wrong with the file: it is not UTF-8, it has git's conflict markers, or it is empty. */
  flaw?: "encoding" | "conflict" | "empty";
  /** Set for a missing file if a disk that ignores case answered with another file. It is that file's name. */
  twin?: string;
} & ({ state: "found"; record: JsonObject } | { state: "missing" | "unreadable" | "unknown"; record?: undefined });

export const MISSING: Stored = { state: "missing" };
export const NOT_KNOWN: Stored = { state: "unknown" };

export interface StoreSource {
  read(file: string): Stored;
  /** Returns undefined for a folder that is too large to list. */
  list(folder: string): readonly string[] | undefined;
}

/** The source for a store that something else may have changed in any way. */
export const UNKNOWN_SOURCE: StoreSource = { read: () => NOT_KNOWN, list: () => [] };

/**
 * A folder's own size in bytes, which is enough for about a thousand names. A call does not list a larger folder, so
 * that its time does not grow with the store.
 */
const LARGEST_LISTED_FOLDER = 32 * 1024;

export function isMissingOrUnreadable({ state }: Stored): boolean {
  return state === "missing" || state === "unreadable";
}

export function hasConflictMarkers(text: string): boolean {
  return /^(<{7}|={7}|>{7})( |\r?$)/m.test(text);
}

function flawOfUnreadable(text: string): Stored["flaw"] {
  if (text === "") return "empty";
  return hasConflictMarkers(text) ? "conflict" : undefined;
}

/** Parses a file's content. `bytes` is undefined for a file that is missing. */
export function storedFrom(bytes: Buffer | undefined): Stored {
  if (!bytes) return MISSING;
  const validText = utf8Text(bytes);
  const text = withoutByteOrderMark(validText ?? bytes.toString());
  const record = objectFrom(text);
  if (!record) return { state: "unreadable", flaw: flawOfUnreadable(text) };
  return { state: "found", record, flaw: validText === undefined ? "encoding" : undefined };
}

export function diskSource(store: string, largestListed: number = LARGEST_LISTED_FOLDER): StoreSource {
  return {
    read(name: string): Stored {
      const file = `${store}/${name}`;
      try {
        const stats = fs.statSync(file, { throwIfNoEntry: false });
        if (!stats) return MISSING;
        return stats.isFile() ? storedFrom(fs.readFileSync(file)) : { state: "unreadable" };
      } catch (error) {
        return errorCode(error) === "ENOTDIR" ? MISSING : { state: "unreadable" };
      }
    },
    list(name: string): string[] | undefined {
      const folder = `${store}/${name}`;
      const stats = statOf(folder);
      if (!stats?.isDirectory() || !mayAccess(folder, fs.constants.R_OK)) return [];
      return stats.size > largestListed ? undefined : fs.readdirSync(folder);
    },
  };
}

/**
 * Parses a record. Returns undefined if the bytes are no JSON object, or are not UTF-8, since writing such a record
 * back would garble its text.
 */
export function soundRecord(bytes: Buffer | undefined): JsonObject | undefined {
  const { record, flaw } = storedFrom(bytes);
  return flaw ? undefined : record;
}

/**
 * Like soundRecord, but also returns undefined if parsing would lose something: one value of a repeated key, or some
 * digits of a long number.
 */
export function wholeRecord(bytes: Buffer): JsonObject | undefined {
  const record = soundRecord(bytes);
  const text = bytes.toString();
  return record && repeatedKey(text) === undefined && roundedNumberIn(text) === undefined ? record : undefined;
}

/** Whether two files hold the same record. Line ends, layout and the order of keys do not count. */
export function isSameVersion(one: Buffer | undefined, other: Buffer | undefined): boolean {
  if (isSameContent(one, other)) return true;
  const record = soundRecord(one);
  return record !== undefined && isSameValue(record, soundRecord(other));
}

/** The record in a file's content, for reading. soundRecord gives one that may be written back. */
export function recordIn(content: Buffer | undefined): JsonObject | undefined {
  return storedFrom(content).record;
}

/** The status of the record in a file's content. Undefined where the content is no record with a status. */
export function statusIn(content: Buffer | undefined): string | undefined {
  const status = recordIn(content)?.status;
  return typeof status === "string" ? status : undefined;
}
