// Keeps track of what each file will hold after the steps of a command that have been followed so far.

import type { FileEdit } from "../../agents/file-edit.ts";
import { readBytesIfFile, statOf } from "../../base/paths.ts";
import { withHunks, withReplacements } from "./apply.ts";

const LARGEST_READ = 16 * 1024 * 1024;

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
