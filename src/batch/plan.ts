// Checks every call of a batch against the store as the earlier ones would leave it.
// What it keeps of a verdict is plain data in spools, so that 100,000 calls fit in a small heap.

import { isFailure } from "../base/failure.ts";
import { Spool } from "../base/spool.ts";
import { assumeRun } from "../check/assume.ts";
import { readCall } from "../check/call/read-call.ts";
import { expectedFiles, onlyAppends } from "../check/change.ts";
import { decide, toolRefusal, type Verdict } from "../check/decide.ts";
import { forcedFilesOf, isBlocked } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { MOST_REASONS, subjectOf } from "../check/rules/rule.ts";
import { TOOL_NAME } from "../forge/real-tool.ts";
import { asSetWords } from "../report/as-set.ts";
import { type Line, problemLines, shellSpeller } from "../report/block.ts";
import { blockCause, causeOf } from "../report/causes.ts";
import type { FieldJson } from "../report/changes.ts";
import { changedFields, describeEffect } from "../report/effect.ts";
import { isAuditMode, type LogRecord, verdictRecord } from "../report/log.ts";
import { type ProblemJson, problemJson, type VerdictJson, verdictJson } from "../report/verdict-json.ts";
import { withSavedInput } from "../shim/waiting-input.ts";
import type { Plan } from "../transaction/transaction.ts";
import type { ReadLine } from "./line.ts";
import { callsFor, expandSet, type RecordPatch } from "./set/expand.ts";
import { readSetWords, type SetRequest } from "./set/words.ts";

/** A `set` from the command line has line 0, and has been read already. */
export type Request = { line: number } & (ReadLine | { set: SetRequest; problem?: undefined });

export interface Step {
  line: number;
  argv: readonly string[];
  /** A `set` reads its record again when it runs, since an editor or an earlier line may have changed it. */
  again?: RecordPatch;
  /** The guard writes that record itself. */
  isDirect?: boolean;
  /** The file that a `set` must change. */
  setsFile?: string;
  /** The files that it is expected to change. */
  expects: string[];
  onlyAppends: boolean;
}

export interface Refusal extends Pick<VerdictJson, "reasons" | "fix" | "example"> {
  line: number;
  /** The file that the call would have changed, where that is known. */
  file?: string;
  /** The message, less its first line. */
  text: Line[];
  /** Equal for calls that are refused for the same mistakes. */
  cause: string;
}

export interface Effect {
  line: number;
  change: string;
  file?: string;
  fields: FieldJson[];
}

export interface Warning extends Partial<ProblemJson> {
  line: number;
  reason: string;
  /** Equal for warnings of the same mistake. It is left out of the JSON. */
  cause: string;
}

export interface PlanOptions {
  createsOnly?: boolean;
  /** There is no real tool, so `set` writes each record itself. */
  lacksTool?: boolean;
  /** How many effects may be shown. The fields of later ones are not worked out. */
  mostShown: number;
}

export class BatchPlan implements Plan {
  calls = 0;
  /** How many records the `set` lines matched, and changed. */
  matched = 0;
  changed = 0;
  needsTool = false;
  /** The first line that the real tool is known to refuse. */
  willFail: { line: number; reason: string } | undefined;
  readonly steps = new Spool<Step>();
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

  constructor(requests: Iterable<Request>, view: ProjectView, { createsOnly, lacksTool, mostShown }: PlanOptions) {
    this.#hasTool = !lacksTool;
    this.#view = view.withFullListings();
    this.#mostShown = mostShown;
    this.#created = createsOnly ? new Set() : undefined;
    for (const request of requests) {
      const { line } = request;
      this.calls += 1;
      // Audit mode lets a blocked call go on, but nothing can run a line that cannot be read.
      if (request.problem !== undefined) this.#refuse(line, "unreadable", `cannot be read: ${request.problem}`);
      else if ("set" in request) this.#addSet(line, request.set);
      else {
        if (request.warning) this.warnings.push({ line, reason: request.warning, cause: "line" });
        if (request.argv[0] === "set") this.#addSetLine(line, request.argv.slice(1));
        else this.#addCall(line, request.argv);
      }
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
    const view = this.#view;
    const { matched, changed, patches, warnings } = expandSet(request, view);
    [this.matched, this.changed] = [this.matched + matched, this.changed + changed];
    for (const reason of warnings) this.warnings.push({ line, reason, cause: "set" });
    for (const one of patches) {
      const { calls, isDirect } = callsFor(one, view, this.#hasTool);
      for (const argv of calls) this.#addCall(line, argv, one, isDirect);
    }
  }

  #block(line: number, verdict: Verdict): void {
    const { call, change } = verdict;
    const asSet = call.isFromSet && verdict.fix && change ? asSetWords(verdict.fix, change) : undefined;
    // An example would leave out the very field that a `set` is about.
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

  #addCall(line: number, argv: readonly string[], set?: RecordPatch, isDirect: boolean = false): void {
    const view = this.#view;
    const call = readCall(argv);
    const verdict =
      call && decide({ ...call, isFromSet: set !== undefined, directFile: isDirect ? set?.file : undefined }, view);
    const overwrites = verdict && this.#overwrites(verdict);
    if (overwrites) return void this.#refuse(line, "create-only", overwrites);
    const record = verdict && verdictRecord(verdict, this.#isAudit);
    if (record) this.logRecords.push(record);
    for (const warning of verdict?.warnings.slice(0, MOST_REASONS) ?? [])
      this.warnings.push({ line, ...problemJson(warning), cause: causeOf(verdict?.change?.kind, warning) });
    if (verdict && isBlocked(verdict) && !this.#isAudit) return void this.#block(line, verdict);

    const refusal = toolRefusal(argv, verdict, view);
    if (refusal) this.warnings.push({ line, reason: refusal, cause: `tool refuses ${argv[0]}` });
    if (refusal) this.willFail ??= { line, reason: refusal };
    const change = call?.isDryRun ? undefined : verdict?.change;
    this.needsTool ||= !isDirect;
    this.steps.push({
      line,
      argv: call ? withSavedInput(call, view) : argv,
      again: argv[0] === "write" ? set : undefined,
      isDirect,
      setsFile: verdict && describeEffect(verdict) && set?.file,
      expects: change ? expectedFiles(change, view.project) : [],
      onlyAppends: !!change && onlyAppends(change),
    });
    if (!verdict || !change) return;
    const effect = describeEffect(verdict);
    const fields = effect && this.effects.length < this.#mostShown ? changedFields(change) : [];
    if (effect) this.effects.push({ line, change: effect, file: change.file, fields });
    for (const file of forcedFilesOf(verdict)) this.forcedFiles.add(file);
    assumeRun(verdict, view.store);
  }
}
