// The one way into the store: lock, undo what a killed writer left, judge, journal the writes, record and log.

import fs from "node:fs";
import { Failure, isFailure } from "../base/failure.ts";
import { printWarnings } from "../base/output.ts";
import { loadBundle } from "../base/package-files.ts";
import { mapped } from "../base/spool.ts";
import { messageOf } from "../base/text/phrases.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { Door, LogContext, LogRecord } from "../report/log.ts";
import { isAuditMode, writeLog } from "../report/log.ts";
import { fileChanges, foldersMade } from "../store/file-changes.ts";
import { appendEntry } from "../store/history/append.ts";
import type { EntryFacts, Undoes } from "../store/history/format.ts";
import { unfinished } from "../store/history/format.ts";
import { interceptWrites, stopIntercepting } from "../store/intercept-writes.ts";
import { Journal } from "../store/journal.ts";
import type { Lock } from "../store/lock.ts";
import { acquireLock } from "../store/lock.ts";
import type { Undone } from "../store/roll-back.ts";
import { JOURNAL_NAMES, workFolder } from "../store/work-folder.ts";

/** What a transaction needs to know of a verdict on one change or on many. */
export interface Plan {
  isRefused: boolean;
  logRecords: Iterable<LogRecord>;
  /** The files for which a rule was overridden. */
  forcedFiles?: ReadonlySet<string>;
  undoes?: Undoes;
}

export interface Work {
  door: Door;
  /** The verb or command. It names the lock's holder to those who wait. */
  name: string;
  /** The whole command, as a person would type it. */
  command: string;
  /**
   * `call` keeps whatever the real tool did. `batch` is all or nothing. `tool` is a batch that goes on if it cannot be
   * journalled. `nested` runs under the lock of an enclosing process. `none` only judges and logs.
   */
  scope: "call" | "batch" | "tool" | "nested" | "none";
  /** In seconds, where the caller will not wait as long as the user has allowed. */
  longestWait?: number;
  /** An enclosing call records these changes. */
  isRecordedOutside?: boolean;
}

export class Transaction<Judged extends Plan> {
  readonly plan: Judged;
  readonly warnings: string[] = [];
  /** Undefined where nothing is to be written. Until the end, this process's writes into the store go through it. */
  readonly journal: Journal | undefined;
  lock: Lock | undefined;
  /** The entry in the history, once there is one. */
  entry: number | undefined;
  readonly #view: ProjectView;
  readonly #work: Work;
  readonly #logContext: LogContext;
  #journalFile: string | undefined;
  #isOver = false;
  #recordWarnings: string[] | undefined;

  constructor(view: ProjectView, work: Work, judge: (view: ProjectView, hasRecovered: boolean) => Judged) {
    const { project } = view;
    const { scope, door } = work;
    this.#view = view;
    this.#work = work;
    this.#logContext = { project, door, isAudit: isAuditMode(process.env) };

    // Nobody holds a lock that has no folder yet, so a refusal stands, and leaves the store without a trace.
    const early =
      this.#takesLock() && !fs.existsSync(workFolder(project.store)) ? judge(view.over(), false) : undefined;
    try {
      const hasRecovered = this.#takesLock() && !early?.isRefused && this.#lockAndRecover();
      this.plan = early?.isRefused ? early : judge(view.over(), hasRecovered);
    } catch (error) {
      // The caller gets no transaction, so it can neither read its warnings nor end it.
      printWarnings(this.warnings);
      this.#release();
      throw error;
    }
    this.#log((record) => !record.isOverride);
    if (this.plan.isRefused || scope === "none") {
      this.#release();
      return;
    }

    const draftFolder = this.lock || scope === "nested" ? workFolder(project.store) : undefined;
    const origin = { time: Date.now(), door, command: work.command };
    this.#journalFile = this.lock && `${draftFolder}/${JOURNAL_NAMES[scope === "call" ? "call" : "batch"]}`;
    const options = { file: this.#journalFile, draftFolder, keepsFiles: scope !== "call", isStrict: scope === "batch" };
    this.journal = new Journal(project.store, origin, options);
    interceptWrites([project], () => this.journal);
  }

  /** Writes the entry in the history, once, while the changes can still be rolled back. Returns warnings. */
  record(): string[] {
    stopIntercepting();
    this.#recordWarnings ??= this.journal
      ? this.#appendEntry(this.journal, { ...this.journal.origin, undoes: this.plan.undoes })
      : [];
    return this.#recordWarnings;
  }

  /** Lets the changes stand. Returns warnings. `hasLanded` is false where the real tool failed. */
  commit(hasLanded: boolean = true): string[] {
    if (this.#isOver) return [];
    this.#isOver = true;
    try {
      const warnings = this.record();
      this.journal?.discard();
      if (hasLanded) this.#log((record) => record.isOverride === true);
      return warnings;
    } catch (error) {
      return [`store-guard failed after the change (${messageOf(error)}). Check it with store-guard history.`];
    } finally {
      this.#release();
    }
  }

  rollBack(): Undone {
    this.#isOver = true;
    stopIntercepting();
    try {
      const notes = this.journal?.lastNotes() ?? new Map();
      const { restored, spared } = loadBundle("recovery").rollBack(this.#view.project.store, notes, this.#journalFile);
      if (this.journal && spared.length > 0) this.#appendEntry(this.journal, unfinished(this.journal.origin));
      this.journal?.discard();
      return { restored, spared, entry: this.entry };
    } catch (error) {
      const retry = this.#journalFile ? ` The next guarded write tries again, from ${this.#journalFile}` : "";
      throw new Failure(`the changes could not be undone (${messageOf(error)}).${retry}`);
    } finally {
      this.#release();
    }
  }

  #takesLock(): boolean {
    return this.#work.scope !== "none" && this.#work.scope !== "nested";
  }

  /** Returns whether a killed transaction was undone. */
  #lockAndRecover(): boolean {
    let hasRecovered = false;
    const { store } = this.#view.project;
    try {
      this.lock = acquireLock(store, this.#work.name, this.#work.longestWait);
    } catch (error) {
      if (isFailure(error)) throw error;
      this.warnings.push(
        `cannot lock the store (${messageOf(error)}), so this change is not in the history, and one made at the same time could be lost.`,
      );
    }
    for (const [what, name] of Object.entries(JOURNAL_NAMES)) {
      if (!this.lock?.names.includes(name)) continue;
      const {
        warning,
        isStuck,
        isUndone = false,
      } = loadBundle("recovery").recover(store, `${workFolder(store)}/${name}`, what);
      if (isStuck && this.#work.scope === "batch") throw new Failure(warning ?? "");
      if (warning) this.warnings.push(warning);
      hasRecovered ||= isUndone;
    }
    return hasRecovered;
  }

  #appendEntry(journal: Journal, facts: EntryFacts): string[] {
    const { store } = this.#view.project;
    const { forcedFiles } = this.plan;
    const isLocked = this.lock !== undefined || (this.#work.scope === "nested" && !this.#work.isRecordedOutside);
    const isWanted = this.#view.config.keepsHistory && (!this.#logContext.isAudit || facts.undoes !== undefined);
    if (!isLocked || !isWanted) return [];
    journal.freeSpace();
    const folders = foldersMade(store, journal.notes);
    const changes = mapped(fileChanges(store, journal.notes), (change) =>
      forcedFiles?.has(change.file) ? { ...change, isForced: true } : change,
    );
    const { id, warnings } = appendEntry(
      store,
      { ...facts, folders: folders.length > 0 ? folders : undefined },
      changes,
    );
    this.entry = id;
    return journal.problem && (id || journal.notes.size === 0)
      ? [`this change could not be journalled (${journal.problem}), so it may not be possible to undo all of it.`]
      : warnings;
  }

  /** Audit mode logs every decision when it is made. */
  #log(isDue: (record: LogRecord) => boolean): void {
    const { isAudit } = this.#logContext;
    if (isAudit && this.#isOver) return;
    for (const record of this.plan.logRecords) if (isAudit || isDue(record)) writeLog(this.#logContext, record);
  }

  #release(): void {
    this.lock?.release();
    this.lock = undefined;
  }
}
