// Turns the problems that the rules found in a file into the findings that a scan prints, each with its remedy.

import path from "node:path";
import { FORCEABLE_RULES, identityOf, type Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { Remedy } from "../check/rules/rule.ts";
import { placeOf } from "../forge/entities.ts";
import { causeOf } from "../report/causes.ts";
import type { Problems } from "./commit-diff.ts";
import type { ConsentDecision } from "./consent.ts";
import { consentAdvice } from "./consent-advice.ts";
import { checkedRemedy, remedyFor } from "./remedies.ts";

/**
 * One line of a scan's report: a rule's Problem, with its file and the advice on it. It is not the Finding that a rule
 * returns. `scan --json` prints `file`, `level`, `rule`, `reason` and `remedy`.
 */
export interface ScanFinding {
  /** Relative to the project's root. */
  file: string;
  level: "fault" | "warning";
  rule: string;
  reason: string;
  remedy: string;
  /** A key that is equal for findings with the same cause. */
  cause: string;
  /** The change that `remedy` makes, where the remedy is a `store-guard set` command. */
  change?: Remedy;
  problem: Problem;
  /** A trailer or a revert let the change through. */
  isAllowed?: boolean;
}

export interface Scanned {
  /** How many records were checked. */
  records: number;
  findings: ScanFinding[];
}

/** `file` is relative to the store. `decision` is for a record that commits have changed illegally. */
export function findingsOf(
  { blocks, warnings }: Problems,
  file: string,
  view: ProjectView,
  decision: ConsentDecision = {},
): ScanFinding[] {
  const problems = blocks.concat(warnings);
  if (problems.length === 0) return [];
  const knownFaults = new Set(blocks.map(identityOf));
  // A command that wrote such a record back would drop one of the key's two values, so none is offered.
  const hasRepeatedKey = problems.some(({ code }) => code === "repeated-key");
  const name = path.relative(view.project.base, `${view.project.store}/${file}`);
  return problems.map((problem, at) => {
    const { rule, reason } = problem;
    const isFault = at < blocks.length;
    const change = hasRepeatedKey ? undefined : checkedRemedy(problem, knownFaults, view);
    // A skipped review needs consent only in a project that has set the gate rule to block.
    const isAllowedGate = view.levels.gate === "block" && decision.allowances !== undefined;
    const isAboutConsent = FORCEABLE_RULES.includes(rule) || (rule === "gate" && (isFault || isAllowedGate));
    const advice = isAboutConsent ? consentAdvice(problem, decision, view) : remedyFor(problem, file, change, view);
    const cause = causeOf(placeOf(file)?.kind, problem);
    return { file: name, level: isFault ? "fault" : "warning", rule, reason, cause, problem, ...advice };
  });
}
