// Works out what each file will hold after the steps of a command that have been followed so far. Replacements and
// patches are applied here, in memory, as the agent's tool would apply them.

import type { FileEdit, Hunk, Replacement } from "../../agents/file-edit.ts";
import { PAYLOAD_BYTES } from "../../base/json/payload.ts";
import { readBytesIfFile, statOf } from "../../base/paths.ts";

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
