// Applies edits to settings files. Every file is worked out before any is written, so a file that cannot be parsed stops all.

import buffer from "node:buffer";
import crypto from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { LAUNCHER } from "../agents/agent.ts";
import { SetupFailure } from "../base/failure.ts";
import { objectFrom } from "../base/json/value.ts";
import { errorCode, firstUnwritable, linkStatOf } from "../base/paths.ts";
import { replaceFile } from "../base/replace-file.ts";
import { readTextIfFile, withoutByteOrderMark } from "../base/text/decode.ts";
import { messageOf } from "../base/text/phrases.ts";
import { saveInFirst } from "../base/user-folders.ts";
import type { TextEdit } from "./text-edits.ts";

export interface PlannedFile {
  file: string;
  /** Undefined where there is no file. */
  before: string | undefined;
  after: string | undefined;
  isExecutable: boolean;
  /** What to keep so that a removal can give `before` back. */
  original?: Original;
}

/** Taking the guard's settings out of a file gives `stripped`, where the file was `text` before they went in. */
interface Original {
  stripped: string;
  /** Null where there was no file. */
  text: string | null;
}

function originalFile(file: string): string {
  return path.join(
    os.homedir(),
    path.dirname(LAUNCHER),
    `original-${crypto.createHash("sha256").update(file).digest("hex").slice(0, 16)}.json`,
  );
}

/** Undefined where there is no file. Throws where it is not text. */
function readSettings(file: string): string | undefined {
  if (!fs.existsSync(file)) return undefined;
  const bytes = fs.readFileSync(file);
  if (!buffer.isUtf8(bytes) || bytes.includes(0)) throw new SyntaxError("it is not UTF-8 text");
  return bytes.toString();
}

function planFile(file: string, edits: readonly TextEdit[], isRemoval: boolean): PlannedFile {
  const before = readSettings(file);
  const text = withoutByteOrderMark(before ?? "");
  const mark = before?.slice(0, before.length - text.length) ?? "";
  const strip = (from: string): string => edits.reduceRight((result, edit) => edit.remove(result), from);
  const planned = { file, before, isExecutable: edits.some(({ isExecutable }) => isExecutable) };
  if (!isRemoval) {
    const added = edits.reduce((result, edit) => edit.add(result), text);
    const stripped = strip(added);
    const isLossy =
      added !== text && strip(text) === text && (stripped !== text || (before !== undefined && text === ""));
    return {
      ...planned,
      after: added === text ? before : added === "" ? undefined : mark + added,
      original: isLossy ? { stripped, text: before === undefined ? null : text } : undefined,
    };
  }
  const stripped = strip(text);
  if (stripped === text) return { ...planned, after: before };
  const original = objectFrom(readTextIfFile(originalFile(file))) as Original | undefined;
  if (original?.stripped === stripped)
    return { ...planned, after: original.text === null ? undefined : mark + original.text };
  if (stripped !== "") return { ...planned, after: mark + stripped };
  return { ...planned, after: linkStatOf(file)?.isSymbolicLink() ? (file.endsWith(".json") ? "{}\n" : "") : undefined };
}

/** Only the files that change. */
export function planFiles(edits: readonly TextEdit[], isRemoval: boolean): PlannedFile[] {
  const planned = [...new Set(edits.map(({ file }) => file))].map((file) => {
    try {
      return planFile(
        file,
        edits.filter((edit) => edit.file === file),
        isRemoval,
      );
    } catch (error) {
      if (errorCode(error) === "EACCES") throw new SetupFailure(`you cannot read ${file}.`, "Nothing was changed.");
      throw new SetupFailure(
        `cannot parse ${file}: ${messageOf(error).split("\n", 1)[0]}.`,
        "Nothing was changed; repair it and try again.",
      );
    }
  });
  const changing = planned.filter(({ before, after }) => before !== after);
  const closed = firstUnwritable(changing.map(({ file, after }) => (after === undefined ? path.dirname(file) : file)));
  if (closed)
    throw new SetupFailure(`you cannot write to ${closed}.`, "Nothing was changed; make it writable and try again.");
  return changing;
}

function removeWithEmptyFolders(file: string, tops: readonly string[]): void {
  fs.rmSync(file, { force: true });
  for (
    let folder = path.dirname(file);
    !tops.includes(folder) && !/\/\.git\/(hooks|info)$/.test(folder);
    folder = path.dirname(folder)
  ) {
    if (!fs.lstatSync(folder).isDirectory() || fs.readdirSync(folder).length > 0) return;
    fs.rmdirSync(folder);
  }
}

/** A removed file takes its empty folders with it, up to one of `tops`. */
export function writeFiles(files: readonly PlannedFile[], isRemoval: boolean, tops: readonly string[]): void {
  for (const { file, before, after, isExecutable, original } of files) {
    const saved = originalFile(file);
    if (original) saveInFirst([path.dirname(saved)], path.basename(saved), JSON.stringify(original));
    if (after === undefined) removeWithEmptyFolders(file, tops);
    else {
      fs.mkdirSync(path.dirname(file), { recursive: true });
      replaceFile(file, Buffer.from(after));
      if (isExecutable && before === undefined) fs.chmodSync(file, 0o755);
    }
    if (isRemoval || (before === undefined && !original)) fs.rmSync(saved, { force: true });
  }
}
