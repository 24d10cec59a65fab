// The verdict on a call as JSON, as `check --json` and `batch --json` print it.

import type { Verdict } from "../check/decide.ts";
import type { Problem } from "../check/judge.ts";
import { MOST_REASONS } from "../check/rules/rule.ts";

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
