// How setup changes files. Each setting is a TextEdit: a pair of functions that add the setting to a file's text and
// remove it again. Setup, its dry run, its removal and doctor all work from the same pair. The new text of every file is
// worked out before any is written, so nothing is changed if one of the files cannot be parsed or written.

import crypto from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parse as parseToml } from "smol-toml";
import { LAUNCHER } from "../agents/agent.ts";
import { saveInFirst } from "../base/cache.ts";
import { objectFrom } from "../base/json.ts";
import { SetupFailure } from "../base/output.ts";
import {
  errorCode,
  firstUnwritable,
  linkStatOf,
  readTextIfFile,
  replaceFile,
  utf8Text,
  withoutByteOrderMark,
} from "../base/paths.ts";
import { messageOf } from "../base/text.ts";

/**
 * A missing file is passed in as the empty text, and a file whose text comes back empty is deleted. Both functions
 * throw on text that they cannot parse.
 */
export interface TextEdit {
  file: string;
  add(text: string): string;
  remove(text: string): string;
  isExecutable?: boolean;
}

/** Which of an edit's two functions to apply. */
export type Direction = "add" | "remove";

export function markedLinesEdit(
  file: string,
  name: string,
  lines: readonly string[],
  place?: (text: string) => number,
): TextEdit {
  return {
    file,
    add: (text) => withMarkedLines(text, name, lines, place),
    remove: (text) => withoutMarkedLines(text, name),
  };
}

/** What an edit would do to its file as it is now. Both are false for a file that cannot be parsed. */
export interface EditState {
  /** The file has the setting, in this release's form or another. */
  isPresent: boolean;
  /** Running setup would leave the file as it is. */
  isSettled: boolean;
}

export function stateOf({ file, add, remove }: TextEdit): EditState {
  const text = readTextIfFile(file) ?? "";
  try {
    return { isPresent: remove(text) !== text, isSettled: add(text) === text };
  } catch {
    return { isPresent: false, isSettled: false };
  }
}

export function unchanged(text: string): string {
  return text;
}

/**
 * In a file that belongs to someone else, such as a shell's start-up file, each of the guard's lines ends in a comment
 * such as "# store-guard setup: codex". A later run finds the line again by that mark.
 */
function markOf(name: string): string {
  return ` # store-guard setup: ${name}`;
}

/** The text with its last line ended, so that another line can follow. */
export function withLastNewline(text: string, newline: string = "\n"): string {
  return text === "" || text.endsWith("\n") ? text : text + newline;
}

export function withoutMarkedLines(text: string, name: string): string {
  return text
    .split(/(?<=\n)/)
    .filter((line) => !line.trimEnd().endsWith(markOf(name)))
    .join("");
}

/**
 * Replaces the lines that are marked with `name`. If they are already as wanted, they stay where they are. Otherwise
 * they go last, or at the offset that `place` gives in the text without them.
 */
export function withMarkedLines(
  text: string,
  name: string,
  lines: readonly string[],
  place?: (text: string) => number,
): string {
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const block = lines.map((line) => line + markOf(name) + newline).join("");
  const bare = withoutMarkedLines(text, name);
  if (lines.length === 0) return bare;
  const isUpToDate = text.includes(block) && text.length === bare.length + block.length;
  if (isUpToDate) return text;
  const at = place?.(bare) ?? bare.length;
  return withLastNewline(bare.slice(0, at), newline) + block + bare.slice(at);
}

/** TOML is edited as lines of text, to keep its layout, so the result must be checked. */
export function isValidToml(text: string): boolean {
  try {
    parseToml(text);
    return true;
  } catch {
    return false;
  }
}

export interface EditedFile {
  file: string;
  /** `before` and `after` are undefined where there is no file. */
  before: string | undefined;
  after: string | undefined;
  isExecutable: boolean;
  /** It is set where removing the settings again would not give `before` back exactly. */
  original?: Original;
}

/**
 * A file as it was before setup, saved beside the launcher. Adding a setting and removing it again does not always
 * give the same text, for example where a last newline was added. If the user has changed nothing since, a removal
 * puts this text back.
 */
interface Original {
  /** What removing the guard's settings gives, as long as nothing else in the file has changed. */
  stripped: string;
  /** The text before setup, or null if there was no file. */
  text: string | null;
}

function originalFile(file: string): string {
  const digest = crypto.hash("sha256", file).slice(0, 16);
  return path.join(os.homedir(), path.dirname(LAUNCHER), `original-${digest}.json`);
}

/** Undefined where there is no file. Throws where it is not text. */
function readSettings(file: string): string | undefined {
  if (!fs.existsSync(file)) return undefined;
  const text = utf8Text(fs.readFileSync(file));
  if (text === undefined || text.includes("\0")) throw new SyntaxError("it is not UTF-8 text");
  return text;
}

/** A file's content, with its byte order mark set apart. The edits see only `text`, which is empty for no file. */
interface SettingsText {
  before: string | undefined;
  byteOrderMark: string;
  text: string;
}

function withoutSettings(text: string, edits: readonly TextEdit[]): string {
  return edits.reduceRight((result, edit) => edit.remove(result), text);
}

function planAddition(
  { before, byteOrderMark, text }: SettingsText,
  edits: readonly TextEdit[],
): Pick<EditedFile, "after" | "original"> {
  const added = edits.reduce((result, edit) => edit.add(result), text);
  const stripped = withoutSettings(added, edits);
  if (added === text) return { after: before };
  const after = added === "" ? undefined : byteOrderMark + added;
  const hadNoSettings = withoutSettings(text, edits) === text;
  // A removal deletes a file that it leaves empty, so one that was empty from the start must be remembered too.
  const wasEmptyFile = before !== undefined && text === "";
  const needsOriginal = hadNoSettings && (stripped !== text || wasEmptyFile);
  if (!needsOriginal) return { after };
  return { after, original: { stripped, text: before === undefined ? null : text } };
}

/** The file's content without the guard's settings, or undefined if the file should be deleted. */
function contentAfterRemoval(
  file: string,
  { before, byteOrderMark, text }: SettingsText,
  edits: readonly TextEdit[],
): string | undefined {
  const stripped = withoutSettings(text, edits);
  if (stripped === text) return before;
  const original = objectFrom(readTextIfFile(originalFile(file))) as Original | undefined;
  if (original?.stripped === stripped) return original.text === null ? undefined : byteOrderMark + original.text;
  if (stripped !== "") return byteOrderMark + stripped;
  // A link, such as one into the user's dotfiles, is the user's own. So its file is emptied instead of deleted.
  if (!linkStatOf(file)?.isSymbolicLink()) return undefined;
  return file.endsWith(".json") ? "{}\n" : "";
}

function planFile(file: string, edits: readonly TextEdit[], direction: Direction): EditedFile {
  const before = readSettings(file);
  const text = withoutByteOrderMark(before ?? "");
  const content = { before, text, byteOrderMark: before?.slice(0, before.length - text.length) ?? "" };
  const planned = { file, before, isExecutable: edits.some(({ isExecutable }) => isExecutable) };
  if (direction === "add") return { ...planned, ...planAddition(content, edits) };
  return { ...planned, after: contentAfterRemoval(file, content, edits) };
}

/** The files that the edits would change. Throws a SetupFailure if one cannot be read, parsed or written. */
export function planFiles(edits: readonly TextEdit[], direction: Direction): EditedFile[] {
  const planned = [...new Set(edits.map(({ file }) => file))].map((file) => {
    const editsOfFile = edits.filter((edit) => edit.file === file);
    try {
      return planFile(file, editsOfFile, direction);
    } catch (error) {
      if (errorCode(error) === "EACCES") throw new SetupFailure(`you cannot read ${file}.`, "Nothing was changed.");
      throw new SetupFailure(
        `cannot parse ${file}: ${messageOf(error).split("\n", 1)[0]}.`,
        "Nothing was changed; repair it and try again.",
      );
    }
  });
  const changing = planned.filter(({ before, after }) => before !== after);
  const unwritable = firstUnwritable(
    changing.map(({ file, after }) => (after === undefined ? path.dirname(file) : file)),
  );
  if (unwritable)
    throw new SetupFailure(
      `you cannot write to ${unwritable}.`,
      "Nothing was changed; make it writable and try again.",
    );
  return changing;
}

/** git creates these folders itself, so they stay even when they are empty. */
const GIT_OWN_FOLDER = /\/\.git\/(hooks|info)$/;

function removeWithEmptyFolders(file: string, tops: readonly string[]): void {
  fs.rmSync(file, { force: true });
  let folder = path.dirname(file);
  while (!tops.includes(folder) && !GIT_OWN_FOLDER.test(folder)) {
    if (!fs.lstatSync(folder).isDirectory() || fs.readdirSync(folder).length > 0) return;
    fs.rmdirSync(folder);
    folder = path.dirname(folder);
  }
}

/** Deleting a file also deletes the folders that this leaves empty, up to but not including one of `tops`. */
export function writeFiles(files: readonly EditedFile[], direction: Direction, tops: readonly string[]): void {
  for (const { file, before, after, isExecutable, original } of files) {
    const saved = originalFile(file);
    if (original) saveInFirst([path.dirname(saved)], path.basename(saved), JSON.stringify(original));
    if (after === undefined) removeWithEmptyFolders(file, tops);
    else {
      fs.mkdirSync(path.dirname(file), { recursive: true });
      replaceFile(file, Buffer.from(after));
      if (isExecutable && before === undefined) fs.chmodSync(file, 0o755);
    }
    // An original that an earlier setup saved does not describe a file that has just been created.
    const isSavedStale = before === undefined && !original;
    if (direction === "remove" || isSavedStale) fs.rmSync(saved, { force: true });
  }
}
