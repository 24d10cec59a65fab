// What an agent's tool or a shell command does to one file.

import path from "node:path";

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
export type Content =
  | { text: string }
  | { copyOf: string }
  /** A program such as sed or jq makes the text. The rule `direct-edit` objects if that rewrites a stored record. */
  | "computed"
  /** Nothing is known, or the text may be a rightful one, such as a version from git. No rule judges it. */
  | "unsure";

/** `isLoose` is true where the agent's tool may apply the edit although its old text does not quite match. */
export type FileEdit = { file: string; isLoose?: boolean } & (
  | { type: "write"; content: Content; appends?: boolean }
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
