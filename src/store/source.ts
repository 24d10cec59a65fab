// Where a view of the store gets its files from. Files and folders are named relative to the store.

import fs from "node:fs";
import { roundedNumberIn } from "../base/json/numbers.ts";
import { repeatedKey } from "../base/json/syntax.ts";
import { isSameValue, type JsonObject, objectFrom } from "../base/json/value.ts";
import { errorCode, mayAccess, statOf } from "../base/paths.ts";
import { utf8Text, withoutByteOrderMark } from "../base/text/decode.ts";
import { isSameContent } from "./file-change.ts";

export type Stored = {
  /** Why a file that is there cannot be taken as it stands. */
  flaw?: "encoding" | "conflict" | "empty";
  /** The stored name that a file system took this one for. */
  twin?: string;
} & ({ state: "found"; record: JsonObject } | { state: "missing" | "unreadable" | "unknown"; record?: undefined });

export const MISSING: Stored = { state: "missing" };
export const NOT_KNOWN: Stored = { state: "unknown" };

export interface StoreSource {
  read(file: string): Stored;
  /** Undefined for a folder too large to list. */
  list(folder: string): readonly string[] | undefined;
}

/** For a store that something else may have changed in any way. */
export const UNKNOWN_SOURCE: StoreSource = { read: () => NOT_KNOWN, list: () => [] };

/** In bytes, about a thousand names. No call lists a larger folder, so that its cost does not grow with the store. */
const LARGEST_LISTED_FOLDER = 32 * 1024;

export function isMissingOrUnreadable({ state }: Stored): boolean {
  return state === "missing" || state === "unreadable";
}

export function hasConflictMarkers(text: string): boolean {
  return /^(<{7}|={7}|>{7})( |\r?$)/m.test(text);
}

export function storedFrom(bytes: Buffer | undefined): Stored {
  if (!bytes) return MISSING;
  const exact = utf8Text(bytes);
  const text = withoutByteOrderMark(exact ?? bytes.toString());
  const record = objectFrom(text);
  if (!record)
    return { state: "unreadable", flaw: text === "" ? "empty" : hasConflictMarkers(text) ? "conflict" : undefined };
  return { state: "found", record, flaw: exact === undefined ? "encoding" : undefined };
}

export function diskSource(store: string, largestListed: number = LARGEST_LISTED_FOLDER): StoreSource {
  return {
    read(name: string): Stored {
      const file = `${store}/${name}`;
      try {
        const stats = fs.statSync(file, { throwIfNoEntry: false });
        return !stats || stats.isFile() ? storedFrom(stats && fs.readFileSync(file)) : { state: "unreadable" };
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

/** Undefined where the bytes are no record, or one that could not be written back unharmed. */
export function soundRecord(bytes: Buffer | undefined): JsonObject | undefined {
  const { record, flaw } = storedFrom(bytes);
  return flaw ? undefined : record;
}

/** Undefined where reading it as a record would lose something of it: one value of a repeated key, or digits of a number. */
export function wholeRecord(bytes: Buffer): JsonObject | undefined {
  const record = soundRecord(bytes);
  const text = bytes.toString();
  return record && repeatedKey(text) === undefined && roundedNumberIn(text) === undefined ? record : undefined;
}

/** Line ends and layout do not count. */
export function isSameRecord(one: Buffer | undefined, other: Buffer | undefined): boolean {
  if (isSameContent(one, other)) return true;
  const record = soundRecord(one);
  return record !== undefined && isSameValue(record, soundRecord(other));
}
