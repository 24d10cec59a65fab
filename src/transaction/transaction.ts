// Every write that the guard makes or runs is a transaction. `beginTransaction` takes the lock, judges the change and
// opens the journal. The caller then writes, and ends with `commit` or `rollBack`. Either releases the lock.

import fs from "node:fs";
import { debugFault, Failure, isFailure, isTerminal, printWarnings, STDERR, STDIN } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { messageOf } from "../base/text.ts";
import type { ProjectView } from "../check/project-view.ts";
import { gitPositionOf } from "../git/reflog.ts";
import { type Appended, appendEntry, clearUnrecordedMark, markUnrecorded } from "../history/append.ts";
import { currentAuthor, isAgent } from "../history/author.ts";
import { type Settled, UNRECORDED_MARK, type Undoes } from "../history/format.ts";
import { beginWatch } from "../history/watch.ts";
import type { Undone } from "../report/changes.ts";
import { type Door, isAuditMode, type LogRecord, logCompleted, logDecisions } from "../report/log.ts";
import { EDIT_NOTES, JOURNAL_NAMES, workFolder } from "../store/work-folder.ts";
import { confirmEditsUnderLock } from "./confirm-edits.ts";
import { mayHaveEditsToConfirm } from "./edit-notes.ts";
import { interceptWrites, stopIntercepting } from "./intercept-writes.ts";
import { Journal, type Reads } from "./journal.ts";
import { JournalFile } from "./journal-file.ts";
import { acquireLock, type Lock } from "./lock.ts";
import { type EnclosingWriter, enclosingTool } from "./nested-call.ts";
import { fileChanges, foldersMade } from "./path-notes.ts";
import { cleanUpAfterKilledWriter, rollBackOwn } from "./unfinished.ts";

/** What a transaction needs to know of the judgement on its changes. Each caller adds fields of its own. */
export interface Plan {
  /** If true, nothing is written, and `beginTransaction` releases the lock at once. */
  isRefused: boolean;
  logRecords?: Iterable<LogRecord>;
  /** The files for which a rule was overridden. */
  forcedFiles?: ReadonlySet<string>;
  /** What an undo takes back. */
  undoes?: readonly Undoes[];
  /**
   * The lost values that must not be offered again. `recover`, and an undo of a wipe, set this even when the list is
   * empty, because its presence is how their plans and entries are recognised.
   */
  settled?: Settled[];
}

/** Describes the command that a transaction is for. */
export interface Work {
  door: Door;
  /**
   * The verb or command, such as "update-status". A writer that gives up waiting for the lock names it in its message.
   */
  name: string;
  /** The whole command, as a person would type it. */
  command: string;
  /**
   * A `call` is one call of store-cli, and keeps whatever the real tool did, even if that failed. A `batch` is all or
   * nothing, and fails if its journal cannot be written. A `script` is rolled back if its changes break a rule, but
   * goes on if its journal cannot be written.
   */
  kind: "call" | "batch" | "script";
  /** The longest wait for the lock, in seconds. It applies where it is shorter than STORE_GUARD_LOCK_WAIT. */
  longestWait?: number;
  /**
   * Set where the process that started this one holds the lock. For a `call`, the caller supplies it. For the other kinds,
   * `beginTransaction` works it out.
   */
  enclosing?: EnclosingWriter;
  /** What a script has read of the store. */
  reads?: Reads;
}

/**
 * Whether the plan is for an undo or a recovery. These must always get an entry, because they may overwrite an edit
 * that was made outside the guard, and the entry is then the only copy of that edit.
 */
export function isUndoOrRecovery({ undoes = [], settled }: Plan): boolean {
  return undoes.length > 0 || settled !== undefined;
}

function appendEntryOf(store: string, journal: Journal, { forcedFiles, settled, undoes = [] }: Plan): Appended {
  const facts = {
    ...journal.origin,
    undoes: undoes[0],
    alsoUndoes: undoes.length > 1 ? undoes.slice(1) : undefined,
    settled,
    folders: foldersMade(store, journal.notes),
  };
  const changes = mapped(fileChanges(store, journal.notes), (change) =>
    forcedFiles?.has(change.file) ? { ...change, isForced: true } : change,
  );
  return appendEntry(store, facts, changes);
}

export class Transaction {
  readonly warnings: string[] = [];
  lock: Lock | undefined;
  /** Set by `open`. Until the transaction ends, this process's writes into the store go through it. */
  journal: Journal | undefined;
  /** The entry in the history, once there is one. */
  entry: number | undefined;
  readonly #view: ProjectView;
  readonly #work: Work;
  readonly #store: string;
  #isRecorded = false;

  constructor(view: ProjectView, work: Work) {
    this.#view = view;
    this.#work = work;
    this.#store = view.project.store;
  }

  /** Takes the lock, and deals with what earlier writers have left. Returns whether their changes were rolled back. */
  prepare(): boolean {
    const { name, longestWait, enclosing } = this.#work;
    try {
      if (!enclosing) this.lock = acquireLock(this.#store, name, longestWait);
    } catch (error) {
      if (isFailure(error)) throw error;
      this.warnings.push(
        `cannot lock the store (${messageOf(error)}), so this change is not in the history, and one made at the same time could be lost.`,
      );
    }

    // A writer removes its journal before it releases the lock, so one that is here now was left by a killed writer.
    let hasRolledBack = false;
    for (const [kind, name] of Object.entries(JOURNAL_NAMES)) {
      if (!this.lock?.names.includes(name)) continue;
      const { outcome, warning } = cleanUpAfterKilledWriter(this.#store, `${workFolder(this.#store)}/${name}`, kind);
      // A batch must be all or nothing, which it cannot promise on top of changes that are still to be rolled back.
      if (outcome === "stuck" && this.#work.kind === "batch") throw new Failure(warning ?? "");
      if (warning) this.warnings.push(warning);
      if (outcome === "rolled-back") hasRolledBack = true;
    }

    // The agents' edits that have happened since the last entry must come before this transaction's.
    if (this.lock?.names.includes(EDIT_NOTES) && mayHaveEditsToConfirm(this.#store))
      this.warnings.push(...confirmEditsUnderLock(this.#store));
    return hasRolledBack;
  }

  /** Starts the journal, and sends this process's writes into the store through it. */
  open(): void {
    const { door, command, kind, enclosing, reads } = this.#work;
    const folder = workFolder(this.#store);
    const author = currentAuthor(process.env);
    const isAtTerminal = (!isAgent(author) && [STDIN, STDERR].some(isTerminal)) || undefined;
    const origin = { door, command, isAtTerminal, ...author, ...gitPositionOf(this.#store) };
    const journalName = kind === "call" ? JOURNAL_NAMES.call : JOURNAL_NAMES.batch;
    const journal = new Journal(this.#store, origin, {
      file: this.lock && new JournalFile(`${folder}/${journalName}`, origin, { keepsFiles: kind !== "call" }),
      draftFolder: this.lock || enclosing ? folder : undefined,
      isStrict: kind === "batch",
      reads,
    });
    interceptWrites({ projects: [this.#view.project], journal: () => journal });
    this.journal = journal;
  }

  /**
   * Writes the entry in the history, unless that is done already. `commit` calls this. A caller that must not go on
   * without an entry calls it first, while the changes can still be rolled back.
   */
  record(plan: Plan): void {
    stopIntercepting();
    const { journal } = this;
    // An entry needs the lock. That may be held by the process that started this one, if it writes no entry itself.
    const mayAppend = this.lock !== undefined || this.#work.enclosing?.writesEntry === false;
    // Audit mode records no ordinary write, but it does record an undo or a recovery.
    const isWanted = this.#view.config.keepsHistory && (!isAuditMode(process.env) || isUndoOrRecovery(plan));
    if (this.#isRecorded || !journal || !mayAppend || !isWanted) return;
    this.#isRecorded = true;
    // On a nearly full disk, the entry may need the space that the journal's kept files take.
    journal.file?.freeSpace();
    const { id, warnings } = appendEntryOf(this.#store, journal, plan);
    this.entry = id;

    // If the entry could not be written, a file named UNRECORDED_MARK says so until the next entry. Otherwise `undo`
    // without arguments would take back the entry before, which the user does not mean. An undo or a recovery needs no
    // such file, because it is rolled back if it gets no entry.
    if (id && this.lock?.names.includes(UNRECORDED_MARK)) clearUnrecordedMark(this.#store);
    if (!id && warnings.length > 0 && !isUndoOrRecovery(plan)) markUnrecorded(this.#store);

    if (journal.problem && (id || journal.notes.size === 0))
      this.warnings.push(
        `the guard could not save what this change overwrites (${journal.problem}), so it may not be possible to undo all of it.`,
      );
    else this.warnings.push(...warnings);
  }

  /**
   * Records the changes, removes the journal and releases the lock. A second call does nothing. `hasSucceeded` is false
   * where the real tool failed, and the log then does not say that the change was made.
   */
  commit(plan: Plan, { hasSucceeded }: { hasSucceeded: boolean } = { hasSucceeded: true }): void {
    if (!this.journal) return;
    try {
      this.record(plan);
      this.journal.file?.discard();
      if (hasSucceeded) logCompleted(this.#view.project, this.#work.door, plan.logRecords ?? []);
    } catch (error) {
      debugFault(error);
      this.warnings.push(
        `store-guard failed after the change (${messageOf(error)}). Check it with store-guard history.`,
      );
    } finally {
      this.end();
    }
  }

  /**
   * Puts the files back as they were, and releases the lock. Files that another program has changed since are spared.
   */
  rollBack(): Undone {
    stopIntercepting();
    const { journal } = this;
    try {
      if (!journal) return { restored: 0, spared: [] };
      const { problem, ...undone } = rollBackOwn(this.#store, journal.stateForRollBack());
      // If the spared files got no entry, the journal has the only copy of their old content. It is left for the next
      // writer, which tries again.
      if (problem) this.warnings.push(problem);
      else journal.file?.discard();
      return undone;
    } catch (error) {
      const retry = journal?.file
        ? ` The next write through the guard will try again, with the notes in ${journal.file.path}`
        : "";
      throw new Failure(`the changes could not be undone (${messageOf(error)}).${retry}`);
    } finally {
      this.end();
    }
  }

  /** Releases the lock, and leaves the files and the journal as they are. */
  end(): void {
    this.lock?.release();
    this.lock = undefined;
    if (this.journal) this.journal.isOpen = false;
    this.journal = undefined;
  }
}

/**
 * Takes the lock, cleans up after killed writers, calls `judge` and logs its decisions. Unless the plan is refused, the
 * transaction is then open for writes. `judge` is told whether a killed writer's changes have just been rolled back.
 */
export function beginTransaction<Judged extends Plan>(
  view: ProjectView,
  given: Work,
  judge: (view: ProjectView, hasRolledBack: boolean) => Judged,
): { plan: Judged; transaction: Transaction } {
  const work = given.kind === "call" ? given : { ...given, enclosing: enclosingTool(view.project.store) };
  const transaction = new Transaction(view, work);
  // Taking the lock creates the guard's folder in the store, and a refused change must leave nothing behind.
  // So where that folder is missing, the change is judged once before the lock is taken, and once more under it.
  const wouldCreateFolder = !work.enclosing && !fs.existsSync(workFolder(view.project.store));
  let plan = wouldCreateFolder ? judge(view.reread(), false) : undefined;
  try {
    if (!plan?.isRefused) {
      const hasRolledBack = transaction.prepare();
      plan = judge(view.reread(), hasRolledBack);
    }
  } catch (error) {
    // The caller gets no transaction, so it can neither read its warnings nor end it.
    printWarnings(transaction.warnings);
    transaction.end();
    throw error;
  }
  logDecisions(view.project, work.door, plan.logRecords ?? []);
  // A block is a use of the guard too (see history/watch.ts). For an allowed change, writing the entry notes that.
  if (plan.isRefused && view.project.root) beginWatch(view.project.store);
  if (plan.isRefused) transaction.end();
  else transaction.open();
  return { plan, transaction };
}
