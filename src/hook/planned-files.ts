// Works out what each file will hold after the steps of a tool use. Replacements and patches are applied here, in
// memory, as the agent's tool would apply them.
//
// If the tool use is allowed, the changes to the store's files are left as a note. The user may still decline the tool
// use, so the note becomes an entry only when a later process finds that the changes have happened.

import fs from "node:fs";
import path from "node:path";
import type { FileEdit, Hunk, Replacement } from "../agents/file-edit.ts";
import { debugFault, printWarnings } from "../base/output.ts";
import {
  filesMatching,
  firstUnwritable,
  isFolder,
  isInside,
  linkStatOf,
  readBytesIfFile,
  realPathOf,
  statOf,
  withContents,
} from "../base/paths.ts";
import { PAYLOAD_BYTES } from "../base/payload.ts";
import { commandText, messageOf } from "../base/text.ts";
import { placeOf } from "../forge/entities.ts";
import type { Located, Project } from "../forge/project.ts";
import type { Author } from "../history/author.ts";
import { type FileChange, isSameContent } from "../store/source.ts";
import { forgetWaitingRemovals, noteEdit } from "../transaction/edit-notes.ts";

/** Past this many comparisons of lines, a patch counts as one that cannot be worked out. */
const MOST_COMPARISONS = 5_000_000;
const LONGEST_RESULT = 16 * 1024 * 1024;

const LARGEST_READ = 16 * 1024 * 1024;

/** Splits a text at each match of `old`, ignoring all white space in both. The pieces keep their own white space. */
function splitLoosely(text: string, old: string): string[] {
  const wanted = old.replace(/\s/g, "");
  // For each character of the text without its white space, the index that it has in the whole text.
  const indexes = [...text.matchAll(/\S/g)].map(({ index }) => index);
  const pieces: string[] = [];
  let start = 0;
  for (const { length } of text.replace(/\s/g, "").split(wanted)) {
    const afterPreviousMatch = start === 0 ? 0 : (indexes[start - 1] ?? 0) + 1;
    pieces.push(text.slice(afterPreviousMatch, indexes[start + length]));
    start += length + wanted.length;
  }
  return pieces;
}

/** Agents match text whatever its line ends are, and line ends make no difference to JSON. */
function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

function withReplacement(text: string, replacement: Replacement, isLoose: boolean): string | undefined {
  const { old, new: next, all } = replacement;
  // An empty old text asks for a new file, and fails on a file that has content.
  if (old === "") return text === "" ? next : undefined;
  const exactPieces = text.split(withLf(old));
  const isInexact = exactPieces.length === 1 && isLoose && old.trim() !== "" && text.length <= PAYLOAD_BYTES;
  const pieces = isInexact ? splitLoosely(text, old) : exactPieces;
  const matches = pieces.length - 1;
  if (matches === 0 || (matches > 1 && !all) || pieces.length * next.length > LONGEST_RESULT) return undefined;
  return pieces.join(isInexact ? next.trim() : next);
}

/**
 * Returns undefined where the agent's tool would fail, or would have to guess what is meant.
 * With `isLoose`, an old text that is not found is searched again without regard to white space.
 */
export function withReplacements(
  text: string,
  replacements: readonly Replacement[],
  isLoose: boolean = false,
): string | undefined {
  let result = withLf(text);
  for (const replacement of replacements) {
    const replaced = withReplacement(result, replacement, isLoose);
    if (replaced === undefined) return undefined;
    result = replaced;
  }
  return result;
}

/**
 * Finds the wanted lines at or after `start`, or returns -1. Like apply_patch, it compares the lines as they are, then
 * without the spaces at their ends, and then without the spaces at both sides.
 */
function indexOfLines(lines: readonly string[], wanted: readonly string[], start: number): number {
  for (const tidy of [(line: string) => line, (line: string) => line.trimEnd(), (line: string) => line.trim()]) {
    for (let at = Math.max(0, start); at + wanted.length <= lines.length; at += 1) {
      if (wanted.every((line, offset) => tidy(lines[at + offset] ?? "") === tidy(line))) return at;
    }
  }
  return -1;
}

export function withHunks(text: string, hunks: readonly Hunk[]): string | undefined {
  let lines = text.replace(/\n$/, "").split("\n");
  const linesToFind = hunks.reduce((sum, { anchors, old }) => sum + anchors.length + old.length + 1, 0);
  if (lines.length * linesToFind > MOST_COMPARISONS) return undefined;
  // Each hunk is searched for after the one before it.
  let cursor = 0;
  for (const { anchors, old, new: next, isAtEnd } of hunks) {
    for (const anchor of anchors) {
      cursor = indexOfLines(lines, [anchor], cursor) + 1;
      if (cursor === 0) return undefined;
    }
    // A hunk that only adds lines does not say where they go, and the agents put them in different places.
    if (old.length === 0) return undefined;
    const at = indexOfLines(lines, old, isAtEnd ? lines.length - old.length : cursor);
    if (at < 0) return undefined;
    lines = [...lines.slice(0, at), ...next, ...lines.slice(at + old.length)];
    cursor = at + next.length;
  }
  return `${lines.join("\n")}\n`;
}

/** What a file will hold. It is "removed" if there will be no file. `Content` explains "computed" and "unsure". */
export type PlannedContent = Buffer | "removed" | "computed" | "unsure";

export class PlannedFiles {
  readonly #results = new Map<string, PlannedContent>();
  /** An earlier step may change any file, so the disk does not show what a later step will find. */
  isDiskStale = false;

  read(file: string): PlannedContent {
    const planned = this.#results.get(file);
    if (planned) return planned;
    if (this.isDiskStale) return "unsure";
    const stats = statOf(file);
    if (!stats) return "removed";
    if (stats.size > LARGEST_READ) return "unsure";
    return readBytesIfFile(file) ?? "unsure";
  }

  /** What the edit's file will hold after it. */
  resultOf(edit: FileEdit): PlannedContent {
    if (edit.type === "remove") return "removed";
    if (edit.type === "write") return this.#written(edit);
    const movedFrom = edit.type === "patch" ? edit.from : undefined;
    const old = this.read(movedFrom ?? edit.file);
    if (old === "computed" || old === "unsure") return "unsure";
    const text = old === "removed" ? "" : old.toString();
    const result =
      edit.type === "patch" ? withHunks(text, edit.hunks) : withReplacements(text, edit.replacements, edit.isLoose);
    if (result !== undefined) return Buffer.from(result);
    // The old text was not found. Most tools then fail and change nothing, but a tool that matches loosely may still
    // apply the edit, with a result that no rule has seen.
    return edit.isLoose && text !== "" ? "computed" : "unsure";
  }

  note(file: string, result: PlannedContent): void {
    this.#results.set(file, result);
  }

  /** Gives up what is known, after a step that may change any file. A computed file stays one that no rule has seen. */
  forget(): void {
    this.isDiskStale = true;
    for (const [file, result] of this.#results) if (result !== "computed") this.#results.set(file, "unsure");
  }

  #written({ file, content, appends }: FileEdit & { type: "write" }): PlannedContent {
    if (typeof content === "string") return content;
    const added = "text" in content ? Buffer.from(content.text) : this.read(content.copyOf);
    if (!Buffer.isBuffer(added)) return added === "removed" ? "unsure" : added;
    const old = appends ? this.read(file) : "removed";
    if (Buffer.isBuffer(old)) return old.length + added.length > LARGEST_READ ? "unsure" : Buffer.concat([old, added]);
    return old === "removed" ? added : old;
  }
}

/** What an undo needs, beyond the content, to bring a removed file back as it was. */
function factsOfRemoved(place: string): Pick<FileChange, "mode" | "link"> {
  const stats = linkStatOf(place);
  if (stats?.isSymbolicLink()) return { link: fs.readlinkSync(place) };
  return { mode: stats && stats.mode & 0o7777 };
}

export class ForeseenChanges {
  /** The stores from which a wipe, such as `git clean`, may remove files that are not listed here. */
  readonly storesAtRisk = new Set<string>();
  /** For each store, the net change to each of its files. */
  readonly #stores = new Map<string, { changes: Map<string, FileChange>; removesFolders?: boolean }>();

  /** `old` is what the file holds when the step is reached, and `result` what the step makes of it. */
  add({ project: { store }, file }: Located, old: PlannedContent, result: PlannedContent): void {
    if (result === "computed" || result === "unsure") return;
    const place = `${store}/${file}`;
    const foreseen = this.#stores.get(store) ?? { changes: new Map<string, FileChange>() };
    const earlier = foreseen.changes.get(file);
    const before = earlier ? earlier.before : readBytesIfFile(place);
    // If an earlier program may change the file first, the disk does not show what this step overwrites. No change is
    // noted then, since an undo of the session would take back that program's change as well.
    if (old === "unsure" && result !== "removed" && before) return;
    const change = result === "removed" ? { after: undefined, ...factsOfRemoved(place) } : { after: result };
    foreseen.changes.set(file, { file, before, ...change });
    this.#stores.set(store, foreseen);
  }

  /**
   * Adds the files that `rm -r` of a path or pattern removes from inside the store. Removing the whole store, or a
   * whole folder such as `tasks`, does not count as the session's change. It is a wipe, and `recover` brings the files back.
   */
  addRemoval(project: Project, target: string): void {
    const store = realPathOf(project.store);
    const pattern = path.join(realPathOf(path.dirname(target)), path.basename(target));
    if (!isInside(pattern, store)) return;
    const removed = filesMatching(pattern);
    if (removed.some((place) => place === store || (path.dirname(place) === store && isFolder(place)))) return;
    for (const place of removed.flatMap(withContents)) {
      const file = path.relative(store, place);
      if (placeOf(file)) this.add({ project, file }, "unsure", "removed");
    }
    const foreseen = this.#stores.get(project.store);
    if (foreseen && removed.some(isFolder)) foreseen.removesFolders = true;
  }

  /** Call this once the tool use is allowed. A note that cannot be written never stops it. */
  leaveNotes(author: Author, tool: string, cwd: string = "/"): void {
    try {
      // A file that a wipe removes must not be recorded as the work of an earlier command that was expected to remove it.
      for (const store of this.storesAtRisk) forgetWaitingRemovals(store);
    } catch (error) {
      debugFault(error);
    }
    for (const [store, foreseen] of this.#stores) {
      const changes = [...foreseen.changes.values()].filter(({ before, after }) => !isSameContent(before, after));
      // A call that may yet be declined must not create a store.
      if (changes.length === 0 || !isFolder(store)) continue;
      const files = changes.map(({ file }) => `${store}/${file}`);
      // The history shows none of a shell command's text, which may hold secrets.
      const command = commandText([tool, ...files.map((file) => path.relative(cwd, file))]);
      try {
        noteEdit(store, author, { ...foreseen, changes, command });
      } catch (error) {
        // In a read-only store the edit itself will fail, and its tool will say so.
        if (firstUnwritable(files)) debugFault(error);
        else
          printWarnings([
            `this edit could not be recorded (${messageOf(error)}), so the history will show it as made outside the guard, with no author.`,
          ]);
      }
    }
  }
}
