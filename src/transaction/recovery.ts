// Takes back a transaction that failed, or whose process was killed.

import crypto from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { debugFault } from "../base/debug.ts";
import { objectFrom } from "../base/json/value.ts";
import { isFile, linkStatOf, readBytesIfFile } from "../base/paths.ts";
import { mapped } from "../base/spool.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { listed, messageOf } from "../base/text/phrases.ts";
import { appendEntry } from "../history/append.ts";
import { type Origin, unfinished } from "../history/format.ts";
import { readEntries } from "../history/read.ts";
import { describeUndone, type Undone, undoAdvice } from "../report/undone.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { JOURNAL_NAMES, workFolder } from "../store/work-folder.ts";
import { fileChanges, foldersMade } from "./file-changes.ts";
import { ABSENT_STAMP, ANY_STAMP, type Note, type State, stampOf } from "./file-state.ts";
import type { JournalState } from "./journal.ts";
import { JOURNAL_FORMAT, type JournalLine, keptFolder, removeKeptFiles } from "./journal-file.ts";
import { type Authorship, changedPaths, restoreOwnPaths } from "./roll-back.ts";

/** The first format has no origin line, and knows a file by the digest of its content. */
const FIRST_FORMAT = "store-guard undo 1";

/** One rename or removal stamps the folder and the file within this time. */
const ONE_STEP_MS = 2;
/** How long after the journal's last line a write that was not watched can still be its process's. */
const CHILD_WRITE_MS = 2000;

interface LeftJournal extends JournalState {
  hasDigests: boolean;
  endedAt: number;
}

function readJournal(file: string): LeftJournal {
  const endedAt = fs.statSync(file).mtimeMs;
  const origin = { time: Math.round(endedAt), door: "batch", command: "store-guard batch" };
  const journal: LeftJournal = { notes: new Map(), origin, file, hasDigests: false, endedAt };
  const text = fs.readFileSync(file);
  // A line without its end was cut short, and its change never began.
  for (let start = 0, end = text.indexOf("\n"); end >= 0; start = end + 1, end = text.indexOf("\n", start)) {
    const line = JSON.parse(text.toString("utf8", start, end));
    if (start === 0 && line !== JOURNAL_FORMAT && line !== FIRST_FORMAT)
      throw new Error("its format is not known to this version");
    if (start === 0) journal.hasDigests = line === FIRST_FORMAT;
    else if (line.path === undefined) journal.origin = line;
    else {
      const { path: name, was, becomes, wrote, isBehindLink } = line as JournalLine;
      const known = journal.notes.get(name);
      const content = was?.base64 === undefined ? undefined : Buffer.from(was.base64, "base64");
      const state = was ? ({ ...was, base64: undefined, content } as State) : known?.was;
      if (state)
        journal.notes.set(name, {
          was: state,
          stamps: [known?.stamps[1] ?? becomes, becomes],
          wrote: wrote === undefined ? undefined : Buffer.from(wrote, "base64"),
          isBehindLink: isBehindLink ?? known?.isBehindLink,
        });
    }
  }
  return journal;
}

/** The last line comes just before the last change, whose own time is on the file that it wrote or let go of. */
function lastActivity(store: string, journalFile: string, { notes, endedAt }: LeftJournal): number {
  let latest = endedAt;
  for (const [index, [name, { stamps }]] of [...notes].entries()) {
    const [now, kept] = [linkStatOf(path.resolve(store, name)), linkStatOf(`${keptFolder(journalFile)}/${index}`)];
    if (now?.isFile() && stampOf(now) === stamps[1] && stamps[0] !== stamps[1]) latest = Math.max(latest, now.ctimeMs);
    if (kept && stamps[1] === ABSENT_STAMP) latest = Math.max(latest, kept.ctimeMs);
  }
  return latest;
}

function digestOf(file: string, stats: fs.Stats | undefined): string {
  if (stats?.isSymbolicLink()) return `link ${fs.readlinkSync(file)}`;
  return stats?.isFile() ? crypto.createHash("sha256").update(fs.readFileSync(file)).digest("base64") : stampOf(stats);
}

/** When a path last changed. For one that is gone, that is when its folder last gained or lost a name. */
function changedAt(file: string): number {
  return linkStatOf(file)?.mtimeMs ?? changedAt(path.dirname(file));
}

/** Equal bytes prove nothing: git may have checked out the same change since. So the file's identity or its time must agree too. */
function authorshipAfterKill({ hasDigests, endedAt }: LeftJournal, file: string, { stamps }: Note): Authorship {
  const stats = linkStatOf(file);
  const within = (milliseconds: number): Authorship => (changedAt(file) <= endedAt + milliseconds ? "own" : "unsure");
  if (stats?.isDirectory()) return "own";
  if (stamps[1] === ANY_STAMP) return within(CHILD_WRITE_MS);
  if (hasDigests) return stamps.includes(digestOf(file, stats)) ? within(CHILD_WRITE_MS) : "other";
  if (stamps.includes(stampOf(stats))) return stats ? "own" : within(ONE_STEP_MS);
  return stamps.some((stamp) => stamp.startsWith(`${stats?.size}:`)) ? "unsure" : "other";
}

export interface Recovered {
  warning?: string;
  /** The journal is still there. */
  isStuck?: boolean;
  isUndone?: boolean;
}

/** The process was killed after its entry had been written, so its changes stand. */
function isRecorded(store: string, { origin }: LeftJournal): boolean {
  const [newest] = readEntries({ store, wants: () => false, warn: () => {} });
  return newest !== undefined && newest.time === origin.time && newest.command === origin.command;
}

interface Left extends Pick<Undone, "entry" | "isUndoable"> {
  /** Why there is no entry, although something was left. */
  problem?: string;
}

/** Makes what is left of a transaction an entry, which `undo` can take back. */
function recordWhatIsLeft(store: string, { origin, notes, file }: JournalState): Left {
  if (file) removeKeptFiles(file);
  const facts = { ...unfinished(origin), folders: foldersMade(store, notes) };
  let isUndoable = true;
  const changes = mapped(fileChanges(store, notes), (change) => {
    isUndoable &&= change.isAppend || isSameContent(change.after, readBytesIfFile(`${store}/${change.file}`));
    return change;
  });
  const { id, warnings } = appendEntry(store, facts, changes);
  return { entry: id, isUndoable, problem: id ? undefined : warnings[0] };
}

function rollBack(
  store: string,
  journal: JournalState,
  authorshipOf: (file: string, note: Note) => Authorship,
): Undone & Left & { unsure: string[] } {
  const result = restoreOwnPaths(store, journal.notes, journal.file, authorshipOf);
  return { ...result, ...(result.spared.length + result.unsure.length > 0 && recordWhatIsLeft(store, journal)) };
}

/** For the process that made the changes. An edit within one tick of the clock keeps the stamp, so the content counts too. */
function authorshipWhileRunning(file: string, { stamps, wrote }: Note): Authorship {
  const stamp = stampOf(linkStatOf(file));
  const isAsWritten = stamp === stamps[1] && (!wrote || isSameContent(wrote, readBytesIfFile(file)));
  return stamps[1] === ANY_STAMP || isAsWritten || (stamp === stamps[0] && stamp !== stamps[1]) ? "own" : "other";
}

export function rollBackOwn(store: string, journal: JournalState): Undone & Left {
  return rollBack(store, journal, authorshipWhileRunning);
}

function adviceOn(left: Left): string {
  if (left.problem) throw new Error(left.problem);
  return undoAdvice(left);
}

function finishKilledTransaction(store: string, journalFile: string, what: string): Recovered {
  const journal = readJournal(journalFile);
  if (isRecorded(store, journal)) return {};
  // A script promises no all or nothing, and may have told its user that these writes were made.
  if (journal.origin.door === "tool")
    return {
      warning: `${journal.origin.command} was stopped before its changes were checked. Check them with store-guard scan.${adviceOn(recordWhatIsLeft(store, journal))}`,
    };
  journal.endedAt = lastActivity(store, journalFile, journal);
  const { unsure, ...undone } = rollBack(store, journal, (file, note) => authorshipAfterKill(journal, file, note));
  if (unsure.length > 0) {
    const doubt = `an unfinished ${what} was not undone, as git or another program may have written these files since: ${listed(unsure, 10)}.`;
    return { warning: doubt + adviceOn(undone) };
  }
  if (what === "call" && undone.restored + undone.spared.length === 0) return {};

  return { warning: `an unfinished ${what} was undone: ${describeUndone(undone)}.${adviceOn(undone)}`, isUndone: true };
}

/** `what` names the transaction: a batch or a call. */
export function recover(store: string, journalFile: string, what: string): Recovered {
  try {
    const recovered = finishKilledTransaction(store, journalFile, what);
    removeKeptFiles(journalFile);
    fs.unlinkSync(journalFile);
    return recovered;
  } catch (error) {
    return {
      warning: `an unfinished ${what} could not be undone (${messageOf(error)}). Check the store, then remove ${journalFile}`,
      isStuck: true,
    };
  }
}

export interface Unfinished {
  origin: Origin;
  /** The next writer takes `changes` back. Otherwise it makes them an entry. */
  isRolledBack: boolean;
  changes: FileChange[];
}

/** What `recover` would do, for a reader that has no lock. Undefined where it would do nothing, or fail. */
export function foreseeRecovery(store: string): Unfinished | undefined {
  const file = Object.values(JOURNAL_NAMES)
    .map((name) => `${workFolder(store)}/${name}`)
    .find(isFile);
  try {
    const journal = file === undefined ? undefined : readJournal(file);
    if (!file || !journal || isRecorded(store, journal)) return undefined;
    journal.endedAt = lastActivity(store, file, journal);
    const paths = changedPaths(store, journal.notes, (place, note) => authorshipAfterKill(journal, place, note));
    const isRolledBack = journal.origin.door !== "tool" && paths.every(({ authorship }) => authorship !== "unsure");
    const own = new Map(paths.flatMap(({ name, note, authorship }) => (authorship === "own" ? [[name, note]] : [])));
    const changes = [...fileChanges(store, isRolledBack ? own : journal.notes)];
    return paths.length > 0 ? { origin: unfinished(journal.origin), isRolledBack, changes } : undefined;
  } catch (error) {
    return void debugFault(error);
  }
}

/** What a reader should know while a batch or a script is running, or after one was killed. */
export function describeUnfinished(store: string): string {
  const [, origin] = readTextIfFile(`${workFolder(store)}/${JOURNAL_NAMES.batch}`)?.split("\n", 2) ?? [];
  return objectFrom(origin)?.door === "tool"
    ? "a script is writing to the store. If it was killed, its writes stay, and the next write through the guard adds them to the history."
    : "the store is in the middle of a batch. If that was killed, the next write through the guard undoes it.";
}
