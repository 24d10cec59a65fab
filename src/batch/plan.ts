// Judges every call of a batch, each against the store as the earlier calls would leave it. Nothing is written here.
//
// The results are kept as plain data in spools (base/spool.ts), so that a batch of 100,000 calls needs little memory.

import { isFailure } from "../base/output.ts";
import { Spool } from "../base/spool.ts";
import { readCall } from "../check/call.ts";
import { expectedFiles, MOST_REASONS, onlyAppends, subjectOf } from "../check/change.ts";
import { consentName, hasConsent, OPERATOR_ONLY } from "../check/consent.ts";
import { assumeRun, decide, toolRefusal, type Verdict } from "../check/decide.ts";
import { forcedFilesOf, isBlocked } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { TOOL_NAME } from "../forge/project.ts";
import { asSetWords } from "../report/as-set.ts";
import {
  changedFields,
  describeEffect,
  type Line,
  type ProblemJson,
  problemJson,
  problemLines,
  shellSpeller,
  type VerdictJson,
  verdictJson,
} from "../report/block.ts";
import { blockCause, causeOf } from "../report/causes.ts";
import type { FieldJson } from "../report/changes.ts";
import { isAuditMode, type LogRecord, verdictRecord } from "../report/log.ts";
import { withSavedInput } from "../shim/waiting-input.ts";
import type { Plan } from "../transaction/transaction.ts";
import type { ReadLine } from "./read.ts";
import { callsFor, expandSet, type RecordPatch, readSetWords, type SetRequest } from "./set.ts";

/** One line of a batch. A `set` from the command line is a batch of one request, already parsed, whose line is 0. */
export type Request = { line: number } & (ReadLine | { set: SetRequest; problem?: undefined });

/** An allowed call, with what run.ts needs to run it. */
export interface PlannedCall {
  line: number;
  argv: readonly string[];
  /**
   * For a `write` that a `set` made: the patch. It is applied to the record again just before the call runs, because an
   * editor or an earlier line may have changed the record since it was planned.
   */
  setPatch?: RecordPatch;
  /** The guard writes the record itself, without the real tool. */
  isDirect?: boolean;
  /** For a `set` that changes a record: its file, which must be different once the call has run. */
  setsFile?: string;
  /** The absolute paths that the call is expected to change, which the journal saves beforehand. */
  expects: string[];
  onlyAppends: boolean;
}

export interface Refusal extends Pick<VerdictJson, "reasons" | "fix" | "example"> {
  line: number;
  /** The file that the call would have changed, where that is known. */
  file?: string;
  /** The lines of the block's message, without its heading. */
  text: Line[];
  /** The same for calls that are refused for the same mistakes, so that a report can group them. */
  cause: string;
}

/** What one call changes, as a dry run shows it. */
export interface Effect {
  line: number;
  change: string;
  file?: string;
  fields: FieldJson[];
  isCreationOrDeletion: boolean;
}

export interface Warning extends Partial<ProblemJson> {
  line: number;
  reason: string;
  /** The same for warnings of the same mistake, so that a report can group them. It is left out of the JSON. */
  cause: string;
}

export interface PlanOptions {
  /** `--create-only`: a `write` is refused if its record exists. */
  createsOnly?: boolean;
  /** There is no real tool, so `set` writes each record itself. */
  lacksTool?: boolean;
  /** How many effects the report will show. The changed fields are worked out only for those. */
  mostShown: number;
}

/** Marks a call that a `set` made. */
interface FromSet {
  patch: RecordPatch;
  isDirect: boolean;
}

export class BatchPlan implements Plan {
  calls = 0;
  /** How many records the `set` lines matched. */
  matched = 0;
  /** How many of those records change. */
  changed = 0;
  needsTool = false;
  /** The first line that the real tool is known to refuse. */
  willFail: { line: number; reason: string } | undefined;
  readonly plannedCalls = new Spool<PlannedCall>();
  readonly refusals = new Spool<Refusal>();
  readonly effects = new Spool<Effect>();
  readonly warnings = new Spool<Warning>();
  readonly logRecords = new Spool<LogRecord>();
  readonly forcedFiles = new Set<string>();
  readonly #view: ProjectView;
  readonly #mostShown: number;
  readonly #hasTool: boolean;
  readonly #isAudit = isAuditMode(process.env);

  /** With `--create-only`, the files that earlier lines create. */
  readonly #created: Set<string> | undefined;

  /** The plan keeps what its calls would write in `view`, so no other code may use that view. */
  constructor(view: ProjectView, { createsOnly, lacksTool, mostShown }: PlanOptions) {
    this.#hasTool = !lacksTool;
    this.#view = view;
    this.#mostShown = mostShown;
    this.#created = createsOnly ? new Set() : undefined;
  }

  /** Judges the next request of the batch. */
  add(request: Request): void {
    const { line } = request;
    this.calls += 1;
    if (request.problem !== undefined) {
      // This is refused even in audit mode, since a line that cannot be read cannot be run.
      this.#refuse(line, "unreadable", `cannot be read: ${request.problem}`);
    } else if ("set" in request) {
      this.#addSet(line, request.set);
    } else {
      if (request.warning) this.warnings.push({ line, reason: request.warning, cause: "line" });
      if (request.argv[0] === "set") this.#addSetLine(line, request.argv.slice(1));
      else this.#addCall(line, request.argv);
    }
  }

  get isRefused(): boolean {
    return this.refusals.length > 0;
  }

  #refuse(line: number, rule: string, reason: string): void {
    const text: Line[] = [["reason", reason]];
    this.refusals.push({ line, reasons: [{ rule, reason }], fix: null, example: null, text, cause: rule });
  }

  #addSetLine(line: number, words: readonly string[]): void {
    try {
      this.#addSet(line, readSetWords(words));
    } catch (error) {
      if (!isFailure(error)) throw error;
      this.#refuse(line, "usage", error.message);
    }
  }

  #addSet(line: number, request: SetRequest): void {
    if (request.isForced && !hasConsent(process.env)) {
      this.#refuse(line, "force", `--force needs ${consentName(this.#view.sources)}. ${OPERATOR_ONLY}`);
      return;
    }
    const view = this.#view;
    const flags = request.isForced ? ["--force"] : [];
    const { matched, changed, patches, warnings } = expandSet(request, view);
    this.matched += matched;
    this.changed += changed;
    for (const reason of warnings) this.warnings.push({ line, reason, cause: "set" });
    for (const patch of patches) {
      for (const { argv, isDirect } of callsFor(patch, view, { hasTool: this.#hasTool }))
        this.#addCall(line, [...argv, ...flags], { patch, isDirect });
    }
  }

  #block(line: number, verdict: Verdict): void {
    const { call, change } = verdict;
    const asSet = call.isFromSet && verdict.fix && change ? asSetWords(verdict.fix, change) : undefined;
    // The fix for a `set` is shown as another `set`. It gets no example, which would leave out the field being set.
    const shown = call.isFromSet ? { ...verdict, fix: asSet, example: undefined } : verdict;
    const { reasons, fix, example } = verdictJson(shown);
    const text = problemLines(
      shown,
      shellSpeller(() => (asSet ? "store-guard" : TOOL_NAME)),
    );
    const about: Line[] = call.isFromSet && change ? [["record", subjectOf(change)]] : [];
    const cause = blockCause(verdict);
    this.refusals.push({ line, file: change?.file, reasons, fix, example, text: [...text, ...about], cause });
  }

  /** Why `--create-only` refuses the change. */
  #overwrites({ call, change }: Verdict): string | undefined {
    if (!this.#created || call.name !== "write" || call.isFromSet || !change?.file) return undefined;
    if (this.#created.has(change.file)) return `${subjectOf(change)} is given twice.`;
    this.#created.add(change.file);
    return change.before.state === "missing"
      ? undefined
      : `${subjectOf(change)} is stored already, and --create-only writes over nothing.`;
  }

  #addCall(line: number, argv: readonly string[], set?: FromSet): void {
    const call = readCall(argv);
    // A call that only reads has no verdict.
    if (!call) {
      this.#allow(line, argv, undefined, set);
      return;
    }
    const directFile = set?.isDirect ? set.patch.file : undefined;
    const verdict = decide({ ...call, isFromSet: set !== undefined, directFile }, this.#view);
    const overwrites = this.#overwrites(verdict);
    if (overwrites) {
      this.#refuse(line, "create-only", overwrites);
      return;
    }
    const record = verdictRecord(verdict, this.#isAudit);
    if (record) this.logRecords.push(record);
    for (const warning of verdict.warnings.slice(0, MOST_REASONS))
      this.warnings.push({ line, ...problemJson(warning), cause: causeOf(verdict.change?.kind, warning) });
    if (isBlocked(verdict) && !this.#isAudit) this.#block(line, verdict);
    else this.#allow(line, argv, verdict, set);
  }

  /** Adds the call to those that will run, and lets later calls see its result. */
  #allow(line: number, argv: readonly string[], verdict: Verdict | undefined, set: FromSet | undefined): void {
    const view = this.#view;
    const refusal = toolRefusal(argv, verdict, view);
    if (refusal) {
      this.warnings.push({ line, reason: refusal, cause: `tool refuses ${argv[0]}` });
      this.willFail ??= { line, reason: refusal };
    }
    const change = verdict?.call.isDryRun ? undefined : verdict?.change;
    const effect = verdict && describeEffect(verdict);
    const isDirect = set?.isDirect ?? false;
    this.needsTool ||= !isDirect;
    this.plannedCalls.push({
      line,
      argv: verdict ? withSavedInput(verdict.call, view) : argv,
      setPatch: argv[0] === "write" ? set?.patch : undefined,
      isDirect,
      setsFile: effect ? set?.patch.file : undefined,
      expects: change ? expectedFiles(change, view.project) : [],
      onlyAppends: change !== undefined && onlyAppends(change),
    });
    if (!verdict || !change) return;
    if (effect) {
      const fields = this.effects.length < this.#mostShown ? changedFields(change) : [];
      const isCreationOrDeletion = change.before.state === "missing" || change.after === undefined;
      this.effects.push({ line, change: effect, file: change.file, fields, isCreationOrDeletion });
    }
    for (const file of forcedFilesOf(verdict)) this.forcedFiles.add(file);
    assumeRun(verdict, view.store, { isCertain: true });
  }
}
