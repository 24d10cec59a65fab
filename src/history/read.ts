// Reads the history, newest entry first. Unless the caller gives a cache, only one entry is in memory at a time.

import fs from "node:fs";
import { linesBackwards } from "../base/lines-backwards.ts";
import { mayAccess } from "../base/paths.ts";
import type { Project } from "../forge/project.ts";
import type { FileChange } from "../store/source.ts";
import { workFolder } from "../store/work-folder.ts";
import {
  CLOSING_START,
  type ClosingLine,
  closingOfLine,
  decodedChange,
  type EncodedChange,
  encodedChangeOf,
  HISTORY_FORMAT,
  historyFiles,
  SNAPSHOT_DOOR,
  textOfLine,
  UNRECORDED_MARK,
} from "./format.ts";
import { historyFolder } from "./git-links.ts";

export interface Entry extends ClosingLine {
  /** The entry's changes to those files that the query wants. */
  changes: FileChange[];
  /** One of its lines is missing or cannot be read. */
  isDamaged?: boolean;
}

/** An entry whose changes are decoded only where a reader turns out to need them. */
export interface EncodedEntry {
  closing: ClosingLine;
  changes: EncodedChange[];
  isDamaged: boolean;
  /** Warns of a damaged line in the file that the entry is from. */
  onDamage(): void;
}

/** Each history folder's entries, for a command that changes nothing and reads one history many times. */
export type HistoryCache = Map<string, EncodedEntry[]>;

export interface HistoryQuery {
  store: string;
  /** Where the files are, for another worktree's history. */
  folder?: string;
  /**
   * Chooses the files whose changes are read. Without it, all are. An entry is returned even if none of its files is
   * wanted.
   */
  wants?(file: string, entry: ClosingLine): boolean;
  /** Give this where `wants` accepts only these files. Entries that change none of them may then be left out. */
  onlyAbout?: ReadonlySet<string>;
  /** A snapshot is no change, so it is left out unless the reader asks for it. */
  includesSnapshots?: boolean;
  cache?: HistoryCache;
  warn(warning: string): void;
}

function formatOf(descriptor: number): string | undefined {
  const start = Buffer.alloc(64);
  fs.readSync(descriptor, start, 0, start.length, 0);
  return /^"(store-guard history \d+)"/.exec(start.toString("latin1"))?.[1];
}

/**
 * Reads one history file backwards. A closing line opens an entry, and says how many of the lines before it belong to
 * it. `onDamage` is called for each line that cannot be read or belongs to no entry, and for an entry that lacks lines.
 */
function* entriesIn(
  lines: Iterable<string>,
  wants: HistoryQuery["wants"],
  onDamage: () => void,
): Generator<EncodedEntry> {
  const formatLine = JSON.stringify(HISTORY_FORMAT);
  let entry: EncodedEntry | undefined;
  let linesLeft = 0;
  for (const line of lines) {
    if (line === formatLine) continue;
    const isClosing = line.length > CLOSING_START.length && line.startsWith(CLOSING_START);
    // Another closing line has come before the open entry had all its lines.
    if (isClosing && entry) {
      onDamage();
      yield { ...entry, isDamaged: true };
      entry = undefined;
    }
    try {
      if (isClosing) {
        entry = { closing: closingOfLine(textOfLine(line)), changes: [], isDamaged: false, onDamage };
        linesLeft = entry.closing.files;
      } else if (!entry) onDamage();
      else {
        linesLeft -= 1;
        const change = encodedChangeOf(line, entry.closing);
        if (!wants || wants(change.file, entry.closing)) entry.changes.push(change);
      }
    } catch {
      if (entry) entry.isDamaged = true;
      onDamage();
    }
    if (entry && linesLeft <= 0) {
      // A list that has grown by push keeps spare room, and a copy has none. Some readers keep a year's entries.
      entry.changes = entry.changes.toReversed();
      yield entry;
      entry = undefined;
    }
  }
  if (!entry) return;
  onDamage();
  yield { ...entry, isDamaged: true };
}

/** A line that cannot be decoded is left out, with a warning. */
export function decodedEntry({ closing, changes, isDamaged, onDamage }: EncodedEntry): Entry {
  const entry: Entry = { ...closing, changes: [], isDamaged };
  for (const change of changes) {
    try {
      entry.changes.push(decodedChange(change));
    } catch {
      entry.isDamaged = true;
      onDamage();
    }
  }
  return entry;
}

/** A search of the bytes is far quicker than reading the entries, but each name needs a search of its own. */
const MOST_NAMES_SEARCHED = 10;

/**
 * The lines of the entries that change one of the files, last line first. The history file's oldest entry is
 * among them in any case, so that a reader can tell how far back it has come.
 */
function linesAbout(descriptor: number, files: ReadonlySet<string>): string[] {
  const content = fs.readFileSync(descriptor);
  const closingStart = `\n${CLOSING_START}`;
  const endOfLine = (position: number): number => content.indexOf("\n", position + 1);
  const startsByEnd = new Map<number, number>();
  const addEntryAt = (position: number): void => {
    const [previous, closing] = [content.lastIndexOf(closingStart, position), content.indexOf(closingStart, position)];
    if (closing >= 0) startsByEnd.set(endOfLine(closing), previous < 0 ? 0 : endOfLine(previous));
  };
  addEntryAt(0);
  for (const file of files) {
    const name = `\n{"file":${JSON.stringify(file)},`;
    for (let at = content.indexOf(name); at >= 0; at = content.indexOf(name, at + 1)) addEntryAt(at);
  }
  const entries = [...startsByEnd].sort(([one], [other]) => one - other);
  const lines = entries.flatMap(([end, start]) => content.toString("latin1", start, end).split("\n"));
  return lines.filter(Boolean).reverse();
}

function* entriesOnDisk(query: HistoryQuery): Generator<EncodedEntry> {
  const { store, folder, wants, onlyAbout, warn } = query;
  for (const file of historyFiles(folder ?? historyFolder(store))) {
    if (!mayAccess(file, fs.constants.R_OK)) {
      warn(`you may not read ${file}, so its entries were left out.`);
      continue;
    }
    const descriptor = fs.openSync(file, "r");
    try {
      const isSearched = onlyAbout && onlyAbout.size <= MOST_NAMES_SEARCHED;
      const lines = isSearched ? linesAbout(descriptor, onlyAbout) : linesBackwards(descriptor);
      if ((formatOf(descriptor) ?? HISTORY_FORMAT) !== HISTORY_FORMAT)
        warn(`${file} is from a later store-guard, and was left out.`);
      else yield* entriesIn(lines, wants, () => warn(`${file} has a torn line, which was left out.`));
    } finally {
      fs.closeSync(descriptor);
    }
  }
}

function cachedEntries({ store, folder, wants, warn }: HistoryQuery, cache: HistoryCache): readonly EncodedEntry[] {
  const place = folder ?? historyFolder(store);
  const entries = cache.get(place) ?? [...entriesOnDisk({ store, folder: place, warn })];
  cache.set(place, entries);
  if (!wants) return entries;
  const isWanted = ({ file, closing }: EncodedChange): boolean => wants(file, closing);
  return entries.map((entry) => ({ ...entry, changes: entry.changes.filter(isWanted) }));
}

/** The entries with their changes not yet decoded. Snapshots are included, whatever the query says. */
export function encodedEntries(query: HistoryQuery): Iterable<EncodedEntry> {
  return query.cache ? cachedEntries(query, query.cache) : entriesOnDisk(query);
}

export function* readEntries(query: HistoryQuery): Generator<Entry> {
  for (const entry of encodedEntries(query))
    if (query.includesSnapshots || entry.closing.door !== SNAPSHOT_DOOR) yield decodedEntry(entry);
}

interface HistoryReader {
  project: Project;
  notices: Set<string>;
  sources: { historyCache?: HistoryCache };
}

/** The query for a project's own history, or for what `choice` picks. Its warnings go to the view's notices. */
export function historyOf({ project, notices, sources }: HistoryReader, choice?: Partial<HistoryQuery>): HistoryQuery {
  return { store: project.store, cache: sources.historyCache, warn: (warning) => void notices.add(warning), ...choice };
}

/** Whether the store's newest change has no entry, or a torn one. */
export function lacksNewestChange(store: string): boolean {
  let isTorn = false;
  const warn = (): void => {
    isTorn = true;
  };
  // Only the newest entry is read, so a warning can only be about it or about a torn line after it.
  const [_newest] = readEntries({ store, wants: () => false, warn });
  return isTorn || fs.existsSync(`${workFolder(store)}/${UNRECORDED_MARK}`);
}
