// Applies edits to settings files. The new text of every file is worked out before any is written, so nothing is
// changed if one of the files cannot be parsed or written.

import buffer from "node:buffer";
import crypto from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { LAUNCHER } from "../agents/hook-lines.ts";
import { saveInFirst } from "../base/cache.ts";
import { objectFrom } from "../base/json/value.ts";
import { SetupFailure } from "../base/output.ts";
import { errorCode, firstUnwritable, linkStatOf, readTextIfFile, withoutByteOrderMark } from "../base/paths.ts";
import { replaceFile } from "../base/replace-file.ts";
import { messageOf } from "../base/text/message.ts";
import type { Direction, TextEdit } from "./text-edits.ts";

export interface PlannedFile {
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
  const digest = crypto.createHash("sha256").update(file).digest("hex").slice(0, 16);
  return path.join(os.homedir(), path.dirname(LAUNCHER), `original-${digest}.json`);
}

/** Undefined where there is no file. Throws where it is not text. */
function readSettings(file: string): string | undefined {
  if (!fs.existsSync(file)) return undefined;
  const bytes = fs.readFileSync(file);
  if (!buffer.isUtf8(bytes) || bytes.includes(0)) throw new SyntaxError("it is not UTF-8 text");
  return bytes.toString();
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
): Pick<PlannedFile, "after" | "original"> {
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

function planFile(file: string, edits: readonly TextEdit[], direction: Direction): PlannedFile {
  const before = readSettings(file);
  const text = withoutByteOrderMark(before ?? "");
  const content = { before, text, byteOrderMark: before?.slice(0, before.length - text.length) ?? "" };
  const planned = { file, before, isExecutable: edits.some(({ isExecutable }) => isExecutable) };
  if (direction === "add") return { ...planned, ...planAddition(content, edits) };
  return { ...planned, after: contentAfterRemoval(file, content, edits) };
}

/** The files that the edits would change. Throws a SetupFailure if one cannot be read, parsed or written. */
export function planFiles(edits: readonly TextEdit[], direction: Direction): PlannedFile[] {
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
export function writeFiles(files: readonly PlannedFile[], direction: Direction, tops: readonly string[]): void {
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
