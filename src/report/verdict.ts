// Describes the verdict on a call for `check` and for the dry runs of `batch` and `set`: what an allowed call would do
// to the store, and the whole verdict as JSON.

import { isSameValue } from "../base/json.ts";
import { listed, showName } from "../base/text.ts";
import { type Change, MOST_REASONS, subjectOf, UNKNOWN } from "../check/change.ts";
import type { Verdict } from "../check/decide.ts";
import type { Problem } from "../check/judge.ts";
import { SOME_TIME } from "../forge/entities.ts";
import { fieldName } from "../schema/explain.ts";
import { type FieldJson, fieldsJson } from "./changes.ts";

function changesNothing({ action, before, after }: Change): boolean {
  if (action === "log") return before.flaw === "empty";
  return after ? isSameValue(before.record, after) : before.state === "missing";
}

/** The fields that a call would change. A value that only the real tool knows is shown as words, such as "(now)". */
export function changedFields({ action, before, after, filled = [] }: Change): FieldJson[] {
  if (action === "log") return [];
  const fields = fieldsJson(before.record, after).map((field) =>
    filled.includes(field.field) ? { ...field, new: "(set by store-cli)" } : field,
  );
  // A placeholder may be nested anywhere in a value, so it is replaced in the JSON text.
  const text = JSON.stringify(fields).replaceAll(SOME_TIME, "(now)").replaceAll(JSON.stringify(UNKNOWN), '"(unknown)"');
  return JSON.parse(text);
}

/** Such as `draft → planned`. Undefined where the change moves no record's status. */
function statusMoveText({ kind, before, after }: Change): string | undefined {
  const from = before.record?.status;
  const to = after?.status;
  if (kind === "progress-entry" || !from || !to || from === to) return undefined;
  return `${showName(String(from))} → ${showName(String(to))}`;
}

/** What a call would do, in a few words. Undefined for one that changes nothing. */
export function describeEffect({ call, change }: Verdict): string | undefined {
  if (!change || call.isDryRun || changesNothing(change)) return undefined;
  const { action, before, after, sets = [], folder } = change;
  const sprint = showName(String(folder?.value));
  if (action === "purge") return `delete the events of ${sprint}`;
  if (action === "log") return `${after ? "add to" : "clear"} the progress log of ${sprint}`;

  const subject = subjectOf(change);
  const move = statusMoveText(change);
  if (action === "remove") return `delete ${subject}`;
  if (action === "replace" && before.state === "missing") return `create ${subject}`;
  if (action === "replace") return move ? `replace ${subject}: ${move}` : `replace ${subject}`;
  if (!before.record) return undefined;
  return move ? `${subject}: ${move}` : `${subject}: set ${listed(sets.map(fieldName))}`;
}

export interface ProblemJson {
  rule: string;
  reason: string;
  route?: readonly string[];
  hint?: string;
}

export interface VerdictJson {
  block: boolean;
  /** The stored record could not be read, so the call was left for store-cli to judge. */
  lookupFailed: boolean;
  reasons: ProblemJson[];
  warnings: ProblemJson[];
  /** The arguments of a call that the guard would allow. */
  fix: readonly string[] | null;
  /** Like `fix`, but with a placeholder such as `<title>` for each value that the caller must fill in. */
  example: readonly string[] | null;
}

export function problemJson({ rule, reason, route, hint, caution }: Problem): ProblemJson {
  return { rule, reason, route, hint: caution ?? hint };
}

function problemsJson(problems: readonly Problem[] = []): ProblemJson[] {
  return problems.slice(0, MOST_REASONS).map(problemJson);
}

/** Without a verdict, the call is one that the guard leaves alone. */
export function verdictJson(verdict: Verdict | undefined): VerdictJson {
  const reasons = problemsJson(verdict?.blocks);
  return {
    block: reasons.length > 0,
    lookupFailed: verdict?.lookupFailed ?? false,
    reasons,
    warnings: problemsJson(verdict?.warnings),
    fix: verdict?.fix ?? null,
    example: verdict?.example ?? null,
  };
}
