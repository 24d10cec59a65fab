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
  lookupFailed: boolean;
  reasons: ProblemJson[];
  warnings: ProblemJson[];
  /** The arguments of a call that the guard would allow. */
  fix: readonly string[] | null;
  /** As `fix`, with `<field>` for each value to fill in. */
  example: readonly string[] | null;
}

export function problemJson({ rule, reason, route, hint, caution }: Problem): ProblemJson {
  return { rule, reason, route, hint: caution ?? hint };
}

export function problemsJson(problems: readonly Problem[] = []): ProblemJson[] {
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
