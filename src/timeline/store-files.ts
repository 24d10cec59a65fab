// Reads the store's files as they are on the disk today. An empty file counts as gone, because a crash or a stray `>`
// in the shell leaves a record so. A progress log is the exception, since it may rightly be empty.

import fs from "node:fs";
import path from "node:path";
import { readBytesIfFile, statOf } from "../base/paths.ts";
import { isLog } from "../store/parts.ts";

/** A file system may round a file's time down, by up to two seconds. */
const CLOCK_SLACK_MS = 2000;

export function presentContent(file: string, content: Buffer | undefined): Buffer | undefined {
  return content?.length === 0 && !isLog(file) ? undefined : content;
}

export function readPresent(store: string, file: string): Buffer | undefined {
  return presentContent(file, readBytesIfFile(`${store}/${file}`));
}

function regularFilesIn(folder: string): Set<string> {
  try {
    const entries = fs.readdirSync(folder, { withFileTypes: true });
    return new Set(entries.filter((entry) => entry.isFile()).map(({ name }) => name));
  } catch {
    return new Set();
  }
}

/** Reads many of the store's files, each once. One listing of a folder spares a stat for each file in it. */
export class StoreFiles {
  readonly #store: string;
  readonly #regularFiles = new Map<string, ReadonlySet<string>>();
  readonly #texts = new Map<string, string | undefined>();

  constructor(store: string) {
    this.#store = store;
  }

  /** Gives text where it can, since that is quicker to compare and to search than bytes. */
  read(file: string): string | Buffer | undefined {
    const text = this.#textOf(file);
    // A replacement character may stand for bytes that are not UTF-8, so such a file is read again as bytes.
    return text && !text.includes("\ufffd") ? text : readPresent(this.#store, file);
  }

  #textOf(file: string): string | undefined {
    if (!this.#texts.has(file)) this.#texts.set(file, this.#readText(file));
    return this.#texts.get(file);
  }

  /** Node reads text in one native call, which is much quicker than its way of reading bytes. */
  #readText(file: string): string | undefined {
    const folder = path.dirname(file);
    const names = this.#regularFiles.get(folder) ?? regularFilesIn(`${this.#store}/${folder}`);
    this.#regularFiles.set(folder, names);
    try {
      return names.has(path.basename(file))
        ? fs.readFileSync(`${this.#store}/${file}`, { encoding: "utf8" })
        : undefined;
    } catch {
      return undefined;
    }
  }
}

/**
 * When a file last changed, which is taken as the time of its loss. For a file that is gone, this is when the nearest
 * folder above it last changed. `lastSeen` is the time of the file's newest entry, which came before the change.
 */
export function timeOfLastChange(store: string, file: string, lastSeen: number = 0): number {
  for (let place = `${store}/${file}`; ; place = path.dirname(place)) {
    const stats = statOf(place);
    // A copy from a backup may keep a modification time from before that entry. The ctime cannot be set back.
    if (stats) return stats.mtimeMs >= lastSeen - CLOCK_SLACK_MS ? stats.mtimeMs : stats.ctimeMs;
  }
}
