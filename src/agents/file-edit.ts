// What an agent's tool or a shell command does to one file, and how to read that from a tool's input. The agents have
// the same three kinds of file tool, which write, replace text or apply a patch, and differ in the names of the keys.

import path from "node:path";
import { type JsonObject, stringAt, valueAt } from "../base/json.ts";

export interface Replacement {
  old: string;
  new: string;
  /** Every match is replaced. Otherwise the old text must occur exactly once. */
  all: boolean;
}

/** One part of a patch: the `old` lines to find, and the `new` lines to put in their place. */
export interface Hunk {
  /** Lines that must be found first, in order. The old lines are searched for after them. */
  anchors: string[];
  old: string[];
  new: string[];
  /** The old lines are the last of the file. */
  isAtEnd?: boolean;
}

/** What is written to a file: a known text, a copy of another file, or one of two kinds of unknown content. */
export type WrittenContent =
  | { text: string }
  | { copyOf: string }
  /** A program such as sed or jq makes the text. The rule `direct-edit` objects if that rewrites a stored record. */
  | "computed"
  /** Nothing is known, or the text may be a rightful one, such as a version from git. No rule judges it. */
  | "unsure";

/** `isLoose` is true where the agent's tool may apply the edit although its old text does not quite match. */
export type FileEdit = { file: string; isLoose?: boolean } & (
  | { type: "write"; content: WrittenContent; appends?: boolean }
  | { type: "replace"; replacements: Replacement[] }
  /** With `from`, the patch is applied to that file's text, and the result is written to `file`. */
  | { type: "patch"; hunks: Hunk[]; from?: string }
  | { type: "remove" }
);

/** Some agents take `~` for the home folder, and drop the `@` with which a prompt names a file. */
function absolutePath(given: string, cwd: string | undefined): string | undefined {
  let name = given.startsWith("@") ? given.slice(1) : given;
  if (name.startsWith("~/")) name = `${process.env.HOME ?? "~"}${name.slice(1)}`;
  if (name.includes("\0") || (!cwd && !name.startsWith("/"))) return undefined;
  return path.resolve(cwd ?? "/", name);
}

/** The same edit with absolute paths. Returns undefined if a path is relative and the folder is not known. */
export function withAbsolutePaths(edit: FileEdit, cwd: string | undefined): FileEdit | undefined {
  const file = absolutePath(edit.file, cwd);
  if (file === undefined) return undefined;
  if (edit.type !== "patch" || edit.from === undefined) return { ...edit, file };
  const from = absolutePath(edit.from, cwd);
  return from === undefined ? undefined : { ...edit, file, from };
}

/** Turns a tool's input into edits. It returns undefined for an input of another shape. */
export type FileTool = (input: JsonObject) => FileEdit[] | undefined;

export function writeTool(pathKey: string, contentKey: string): FileTool {
  return (input) => {
    const file = stringAt(input, [pathKey]);
    const text = stringAt(input, [contentKey]);
    return file && text !== undefined ? [{ file, type: "write", content: { text } }] : undefined;
  };
}

/** A tool that replaces text. Its input holds either one replacement, or a list of them under `edits`. */
export function editTool(pathKey: string, oldKey: string, newKey: string, allKey: string = ""): FileTool {
  return (input) => {
    const file = stringAt(input, [pathKey]);
    const given: unknown[] = Array.isArray(input.edits) ? input.edits : [input];
    const replacements = given.flatMap((one) => {
      const old = stringAt(one, [oldKey]);
      const next = stringAt(one, [newKey]);
      return old === undefined || next === undefined ? [] : [{ old, new: next, all: valueAt(one, [allKey]) === true }];
    });
    return file && replacements.length === given.length ? [{ file, type: "replace", replacements }] : undefined;
  };
}

export function patchTool(patchKey: string): FileTool {
  return (input) => editsOfPatch(stringAt(input, [patchKey]) ?? "");
}

/** The part of a patch that is about one file. */
interface PatchSection {
  /** "Add File", "Update File" or "Delete File". */
  action: string;
  file: string;
  movedTo?: string;
  lines: string[];
}

function hunksOf(lines: readonly string[]): Hunk[] {
  const hunks: Hunk[] = [];
  for (const line of lines) {
    const isHeader = line.startsWith("@@");
    let hunk = hunks.at(-1);
    // Several @@ lines in a row belong to one hunk.
    if (!hunk || (isHeader && hunk.old.length + hunk.new.length > 0)) {
      hunk = { anchors: [], old: [], new: [] };
      hunks.push(hunk);
    }
    if (isHeader) {
      const anchor = line.slice("@@".length).trim();
      if (anchor) hunk.anchors.push(anchor);
    } else if (line.startsWith("*** End of File")) hunk.isAtEnd = true;
    else {
      // A line that starts with neither sign is context, and belongs to both sides.
      if (!line.startsWith("+")) hunk.old.push(line.slice(1));
      if (!line.startsWith("-")) hunk.new.push(line.slice(1));
    }
  }
  return hunks;
}

function sectionsOf(patch: string): PatchSection[] {
  const sections: PatchSection[] = [];
  for (const line of patch.split(/\r?\n/)) {
    if (line.startsWith("*** End Patch")) break;
    const [, action, file = ""] = /^\*\*\* (Add File|Update File|Delete File|Move to): (.*)/.exec(line) ?? [];
    const current = sections.at(-1);
    if (!action) current?.lines.push(line);
    else if (action !== "Move to") sections.push({ action, file: file.trim(), lines: [] });
    else if (current) current.movedTo = file.trim();
  }
  return sections;
}

function editsOfSection({ action, file, movedTo, lines }: PatchSection): FileEdit[] {
  if (action === "Delete File") return [{ file, type: "remove" }];
  if (action === "Add File") {
    // Each line of a new file starts with a plus sign.
    const text = lines.map((line) => `${line.slice(1)}\n`).join("");
    return [{ file, type: "write", content: { text } }];
  }
  const hunks = hunksOf(lines);
  if (!movedTo) return [{ file, type: "patch", hunks }];
  return [
    { file: movedTo, type: "patch", hunks, from: file },
    { file, type: "remove" },
  ];
}

/**
 * Reads the format of the tool apply_patch, which Codex and OpenCode have. The edits have the paths that the patch
 * gives, which may be relative. A patch looks like this:
 *
 *     *** Begin Patch
 *     *** Update File: tasks/T1.json
 *     @@ an optional line to find first
 *     -  "status": "draft",
 *     +  "status": "planned",
 *     *** End Patch
 */
export function editsOfPatch(patch: string): FileEdit[] {
  return sectionsOf(patch).flatMap(editsOfSection);
}
