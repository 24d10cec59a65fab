// The one way into the store. beginTransaction gives the steps up to the first write; commit or rollBack ends it.
import fs from "node:fs";
import { debugFault } from "../base/debug.ts";
import { Failure, isFailure } from "../base/failure.ts";
import { printWarnings } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { messageOf } from "../base/text/phrases.ts";
import type { ProjectView } from "../check/project-view.ts";
import { gitPositionOf } from "../git/position.ts";
import { appendEntry, markUnrecorded } from "../history/append.ts";
import { currentAuthor } from "../history/author.ts";
import { type Settled, UNRECORDED_MARK, type Undoes } from "../history/format.ts";
import { type Door, isAuditMode, type LogRecord, logDecisions, logLanded } from "../report/log.ts";
import type { Undone } from "../report/undone.ts";
import { EDIT_NOTES, JOURNAL_NAMES, workFolder } from "../store/work-folder.ts";
import { confirmEditsUnderLock } from "./confirm-edits.ts";
import { mayHaveEditsToConfirm } from "./edit-stamps.ts";
import { fileChanges, foldersMade } from "./file-changes.ts";
import { interceptWrites, stopIntercepting } from "./intercept-writes.ts";
import { Journal } from "./journal.ts";
import { JournalFile } from "./journal-file.ts";
import { acquireLock, type Lock } from "./lock.ts";
import { recover, rollBackOwn } from "./recovery.ts";
import type { Reads } from "./stale-write.ts";

/** What a transaction needs to know of a verdict on one change or on many. */
export interface Plan {
  isRefused: boolean;
  logRecords?: Iterable<LogRecord>;
  /** The files for which a rule was overridden. */
  forcedFiles?: ReadonlySet<string>;
  undoes?: readonly Undoes[];
  /** Only `recover` and `undo --outside` give this, even if it is empty. */
  settled?: Settled[];
}

export interface Work {
  door: Door;
  /** The verb or command. It names the lock's holder to those who wait. */
  name: string;
  /** The whole command, as a person would type it. */
  command: string;
  /** A call keeps whatever the real tool did. A batch is all or nothing. A script can be rolled back, but goes on without a journal. */
  kind: "call" | "batch" | "script";
  /** In seconds, where the caller will not wait as long as the user has allowed. */
  longestWait?: number;
  /** The process that started this one holds the lock. `records` says that it records these changes too. */
  enclosing?: { records: boolean };
  reads?: Reads;
}

export class Transaction {
  readonly warnings: string[] = [];
  lock: Lock | undefined;
  /** Set by `open`. Until the end, this process's writes into the store go through it. */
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

  takeLock(): void {
    const { name, longestWait, enclosing } = this.#work;
    try {
      if (!enclosing) this.lock = acquireLock(this.#store, name, longestWait);
    } catch (error) {
      if (isFailure(error)) throw error;
      this.warnings.push(
        `cannot lock the store (${messageOf(error)}), so this change is not in the history, and one made at the same time could be lost.`,
      );
    }
  }

  /** Deals with the journals that killed writers left. Returns whether one was rolled back. */
  recoverKilledWriters(): boolean {
    let hasRolledBack = false;
    for (const [what, name] of Object.entries(JOURNAL_NAMES)) {
      if (!this.lock?.names.includes(name)) continue;
      const { warning, isStuck, isUndone = false } = recover(this.#store, `${workFolder(this.#store)}/${name}`, what);
      if (isStuck && this.#work.kind === "batch") throw new Failure(warning ?? "");
      if (warning) this.warnings.push(warning);
      hasRolledBack ||= isUndone;
    }
    return hasRolledBack;
  }

  /** The agents' edits that have happened since the last entry get their entries before this transaction's. */
  confirmEdits(): void {
    if (this.lock?.names.includes(EDIT_NOTES) && mayHaveEditsToConfirm(this.#store))
      this.warnings.push(...confirmEditsUnderLock(this.#store));
  }

  open(): void {
    const { door, command, kind, enclosing, reads } = this.#work;
    const folder = workFolder(this.#store);
    const time = Date.now();
    const origin = { time, door, command, ...currentAuthor(process.env), ...gitPositionOf(this.#store, time) };
    const journal = new Journal(this.#store, origin, {
      file:
        this.lock &&
        new JournalFile(`${folder}/${JOURNAL_NAMES[kind === "call" ? "call" : "batch"]}`, origin, kind !== "call"),
      draftFolder: this.lock || enclosing ? folder : undefined,
      isStrict: kind === "batch",
      reads,
    });
    interceptWrites({ projects: [this.#view.project], journal: () => journal });
    this.journal = journal;
  }

  /** Writes the entry in the history, once, while the changes can still be rolled back. */
  record({ forcedFiles, settled, undoes: [undoes, ...others] = [] }: Plan): void {
    stopIntercepting();
    const { journal } = this;
    const isLocked = this.lock !== undefined || this.#work.enclosing?.records === false;
    const isRepair = undoes !== undefined || settled !== undefined;
    const isWanted = this.#view.config.keepsHistory && (!isAuditMode(process.env) || isRepair);
    if (this.#isRecorded || !journal || !isLocked || !isWanted) return;
    this.#isRecorded = true;
    journal.file?.freeSpace();
    const alsoUndoes = others.length > 0 ? others : undefined;
    const folders = foldersMade(this.#store, journal.notes);
    const facts = { ...journal.origin, undoes, alsoUndoes, settled, folders };
    const changes = mapped(fileChanges(this.#store, journal.notes), (change) =>
      forcedFiles?.has(change.file) ? { ...change, isForced: true } : change,
    );
    const { id, warnings } = appendEntry(this.#store, facts, changes);
    this.entry = id;
    if (id ? this.lock?.names.includes(UNRECORDED_MARK) : warnings.length > 0 && !isRepair)
      markUnrecorded(this.#store, !id);
    if (journal.problem && (id || journal.notes.size === 0))
      this.warnings.push(
        `the guard could not save what this change overwrites (${journal.problem}), so it may not be possible to undo all of it.`,
      );
    else this.warnings.push(...warnings);
  }

  /** Lets the changes stand, once. `hasLanded` is false where the real tool failed. */
  commit(plan: Plan, hasLanded: boolean = true): void {
    if (!this.journal) return;
    try {
      this.record(plan);
      this.journal.file?.discard();
      if (hasLanded) logLanded(this.#view.project, this.#work.door, plan.logRecords ?? []);
    } catch (error) {
      debugFault(error);
      this.warnings.push(
        `store-guard failed after the change (${messageOf(error)}). Check it with store-guard history.`,
      );
    } finally {
      this.end();
    }
  }

  rollBack(): Undone {
    stopIntercepting();
    const { journal } = this;
    try {
      if (!journal) return { restored: 0, spared: [] };
      const { restored, spared, entry, isUndoable, problem } = rollBackOwn(this.#store, journal.lastState());
      // The journal then holds the only copy of what the spared files were, so it stays for the next writer.
      if (problem) this.warnings.push(problem);
      else journal.file?.discard();
      return { restored, spared, entry, isUndoable };
    } catch (error) {
      const retry = journal?.file
        ? ` The next write through the guard will try again, with the notes in ${journal.file.path}`
        : "";
      throw new Failure(`the changes could not be undone (${messageOf(error)}).${retry}`);
    } finally {
      this.end();
    }
  }

  end(): void {
    this.lock?.release();
    this.lock = undefined;
    if (this.journal) this.journal.isOpen = false;
    this.journal = undefined;
  }
}

/** Takes the lock, recovers, judges and logs. Unless the plan is refused, the transaction is then open for writes. */
export function beginTransaction<Judged extends Plan>(
  view: ProjectView,
  work: Work,
  judge: (view: ProjectView, hasRolledBack: boolean) => Judged,
): { plan: Judged; transaction: Transaction } {
  const transaction = new Transaction(view, work);
  // Taking the lock would make its folder, which a refusal must not leave behind in a store that has none.
  let plan = work.enclosing || fs.existsSync(workFolder(view.project.store)) ? undefined : judge(view.reread(), false);
  try {
    if (!plan?.isRefused) {
      transaction.takeLock();
      const hasRolledBack = transaction.recoverKilledWriters();
      transaction.confirmEdits();
      plan = judge(view.reread(), hasRolledBack);
    }
  } catch (error) {
    // The caller gets no transaction, so it can neither read its warnings nor end it.
    printWarnings(transaction.warnings);
    transaction.end();
    throw error;
  }
  logDecisions(view.project, work.door, plan.logRecords ?? []);
  if (plan.isRefused) transaction.end();
  else transaction.open();
  return { plan, transaction };
}
