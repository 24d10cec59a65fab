// What an agent's tool or a shell command does to one file.

export interface Replacement {
  old: string;
  new: string;
  all: boolean;
}

/** Lines to find, after the `anchors` if there are any, and the lines to put in their place. */
export interface Hunk {
  anchors: string[];
  old: string[];
  new: string[];
  isAtEnd?: boolean;
}

/** Text, the content of another file, text that a program works out, or text that git gives. */
export type Content = { text: string } | { copyOf: string } | "computed" | "unsure";

/** `isLoose`: its tool may apply it although the old text does not match. */
export type FileEdit = { file: string; isLoose?: boolean } & (
  | { type: "write"; content: Content; appends?: boolean }
  | { type: "replace"; replacements: Replacement[] }
  | { type: "patch"; hunks: Hunk[]; from?: string }
  | { type: "remove" }
);
