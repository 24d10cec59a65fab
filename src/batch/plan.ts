// Checks every call of a batch against the store as the earlier ones would leave it.
// What it keeps of a verdict is plain data in spools, so that 100,000 calls fit in a small heap.

import { Spool } from "../base/spool.ts";
import { assumeRun } from "../check/assume.ts";
import { readCall } from "../check/call/read-call.ts";
import { expectedFiles, onlyAppends } from "../check/change.ts";
import { decide, isBlocked } from "../check/decide.ts";
import { forcedFile } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { TOOL_NAME } from "../forge/real-tool.ts";
import type { Plan } from "../guard/transaction.ts";
import { withSavedInput } from "../guard/waiting-input.ts";
import type { Line } from "../report/block.ts";
import { problemLines, shellSpeller } from "../report/block.ts";
import { describeEffect } from "../report/effect.ts";
import { likelyRefusal } from "../report/likely-refusal.ts";
import type { LogRecord } from "../report/log.ts";
import { isAuditMode, verdictRecord } from "../report/log.ts";
import type { ProblemJson, VerdictJson } from "../report/verdict-json.ts";
import { verdictJson } from "../report/verdict-json.ts";
import type { ReadLine } from "./line.ts";

export type Request = { line: number } & ReadLine;

export interface Step {
  line: number;
  argv: readonly string[];
  /** The files that it is expected to change. */
  expects: string[];
  onlyAppends: boolean;
}

export interface Refusal extends Pick<VerdictJson, "reasons" | "fix"> {
  line: number;
  /** The message, less its first line. */
  text: Line[];
}

export interface Effect {
  line: number;
  change: string;
}

export type Warning = { line: number; reason: string } & Partial<ProblemJson>;

export class BatchPlan implements Plan {
  calls = 0;
  readonly steps = new Spool<Step>();
  readonly refusals = new Spool<Refusal>();
  readonly effects = new Spool<Effect>();
  readonly warnings = new Spool<Warning>();
  readonly logRecords = new Spool<LogRecord>();
  readonly forcedFiles = new Set<string>();
  readonly #view: ProjectView;
  readonly #isAudit = isAuditMode(process.env);

  constructor(requests: Iterable<Request>, view: ProjectView) {
    this.#view = view;
    for (const request of requests) {
      const { line } = request;
      this.calls += 1;
      // Audit mode lets a blocked call go on, but nothing can run a line that cannot be read.
      if (request.problem !== undefined) this.#refuse(line, "unreadable", `cannot be read: ${request.problem}`);
      else {
        if (request.warning) this.warnings.push({ line, reason: request.warning });
        this.#addCall(line, request.argv);
      }
    }
  }

  get isRefused(): boolean {
    return this.refusals.length > 0;
  }

  #refuse(line: number, rule: string, reason: string): void {
    this.refusals.push({ line, reasons: [{ rule, reason }], fix: null, text: [["reason", reason]] });
  }

  #addCall(line: number, argv: readonly string[]): void {
    const view = this.#view;
    const call = readCall(argv);
    const verdict = call && decide(call, view);
    const { reasons, warnings, fix } = verdictJson(verdict);
    const record = verdict && verdictRecord(verdict, this.#isAudit);
    const refusal = likelyRefusal(argv, verdict);
    if (record) this.logRecords.push(record);
    for (const warning of warnings) this.warnings.push({ line, ...warning });
    if (refusal) this.warnings.push({ line, reason: refusal });
    if (verdict && isBlocked(verdict) && !this.#isAudit) {
      this.refusals.push({
        line,
        reasons,
        fix,
        text: problemLines(
          verdict,
          shellSpeller(() => TOOL_NAME),
        ),
      });
      return;
    }
    const [change, effect] = [verdict?.change, verdict && describeEffect(verdict)];
    const expects = change && !call?.isDryRun ? expectedFiles(change, view.project) : [];
    this.steps.push({
      line,
      argv: call ? withSavedInput(call, view) : argv,
      expects,
      onlyAppends: !!change && onlyAppends(change),
    });
    if (effect) this.effects.push({ line, change: effect });
    for (const file of verdict ? forcedFile(verdict) : []) this.forcedFiles.add(file);
    if (verdict?.change) assumeRun(verdict, view.store);
  }
}
