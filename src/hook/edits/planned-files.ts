// The files that a command has written so far, and what is known of their content.

import type { Content, FileEdit } from "../../agents/file-edit.ts";
import { readBytesIfFile, statOf } from "../../base/paths.ts";
import { withHunks, withReplacements } from "./apply.ts";

const LARGEST_READ = 16 * 1024 * 1024;

/** What a file will hold: bytes, nothing at all, text that a program works out, or anything. */
export type PlannedContent = Buffer | "removed" | "computed" | "unsure";

export class PlannedFiles {
  readonly #results = new Map<string, PlannedContent>();
  /** A program has run that may have changed any file. */
  isDiskStale = false;

  read(file: string): PlannedContent {
    const planned = this.#results.get(file);
    if (planned) return planned;
    if (this.isDiskStale) return "unsure";
    const stats = statOf(file);
    return stats ? (stats.size <= LARGEST_READ && readBytesIfFile(file)) || "unsure" : "removed";
  }

  /** What the edit makes of its file. */
  resultOf(edit: FileEdit): PlannedContent {
    if (edit.type === "remove") return "removed";
    if (edit.type === "write") return this.#written(edit.file, edit.content, edit.appends ?? false);
    const old = this.read((edit.type === "patch" && edit.from) || edit.file);
    const text = old === "removed" ? "" : Buffer.isBuffer(old) ? old.toString() : undefined;
    const result =
      text === undefined
        ? undefined
        : edit.type === "patch"
          ? withHunks(text, edit.hunks)
          : withReplacements(text, edit.replacements, edit.isLoose);
    if (result !== undefined) return Buffer.from(result);
    // Such an edit would either fail or land unseen.
    return edit.isLoose && text ? "computed" : "unsure";
  }

  note(file: string, result: PlannedContent): void {
    this.#results.set(file, result);
  }

  /** After a program that may have changed any file. */
  forget(): void {
    this.isDiskStale = true;
    for (const [file, result] of this.#results) if (result !== "computed") this.#results.set(file, "unsure");
  }

  #written(file: string, content: Content, appends: boolean): PlannedContent {
    if (typeof content === "string") return content;
    const added = "text" in content ? Buffer.from(content.text) : this.read(content.copyOf);
    if (!Buffer.isBuffer(added)) return added === "removed" ? "unsure" : added;
    const old = appends ? this.read(file) : "removed";
    if (Buffer.isBuffer(old)) return old.length + added.length > LARGEST_READ ? "unsure" : Buffer.concat([old, added]);
    return old === "removed" ? added : old;
  }
}
