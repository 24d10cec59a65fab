// Puts a call, or a stored record, before the rules.

import type { Call } from "./call/call.ts";
import { isComplete } from "./call/read-call.ts";
import type { Change } from "./change.ts";
import type { Levels, RuleName } from "./config.ts";
import type { ProjectView } from "./project-view.ts";
import { claim } from "./rules/claim.ts";
import { droppedFields } from "./rules/dropped-fields.ts";
import { force } from "./rules/force.ts";
import { gate } from "./rules/gate.ts";
import { json, payloadJson } from "./rules/json.ts";
import { overwrite } from "./rules/overwrite.ts";
import { recordId } from "./rules/record-id.ts";
import { reference } from "./rules/reference.ts";
import type { ChangeRule, Finding } from "./rules/rule.ts";
import { schema } from "./rules/schema.ts";
import { strayStore } from "./rules/stray-store.ts";
import { summaries } from "./rules/summaries.ts";
import { transition } from "./rules/transition.ts";
import { usage } from "./rules/usage.ts";

const CHANGE_RULES: Record<Exclude<RuleName, "usage" | "force" | "direct-edit" | "discard">, ChangeRule> = {
  json,
  schema,
  transition,
  "record-id": recordId,
  summaries,
  "dropped-fields": droppedFields,
  reference,
  overwrite,
  "stray-store": strayStore,
  gate,
  claim,
};

export const FORCEABLE_RULES: readonly RuleName[] = ["transition", "summaries"];

export interface Problem extends Finding {
  rule: RuleName;
}

export interface Judgement {
  blocks: Problem[];
  warnings: Problem[];
  /** What --force let through. */
  overridden: Problem[];
  change?: Change;
}

function problemsOf(rule: RuleName, levels: Levels, find: () => Finding[]): Problem[] {
  return levels[rule] === "off" ? [] : find().map((finding) => ({ ...finding, rule }));
}

function changeProblems(change: Change, view: ProjectView, only?: readonly RuleName[]): Problem[] {
  return Object.entries(CHANGE_RULES)
    .filter(([name]) => only?.includes(name as RuleName) ?? true)
    .flatMap(([name, rule]) => problemsOf(name as RuleName, view.levels, () => rule(change, view)));
}

function sort(problems: readonly Problem[], levels: Levels, isForced: boolean): Judgement {
  const judgement: Judgement = { blocks: [], warnings: [], overridden: [] };
  for (const problem of problems) {
    if (isForced && FORCEABLE_RULES.includes(problem.rule)) judgement.overridden.push(problem);
    else if (levels[problem.rule] === "block" && !problem.onlyWarns) judgement.blocks.push(problem);
    else judgement.warnings.push(problem);
  }
  return judgement;
}

export interface CallJudging {
  /**
   * The hook sets this to false when it cannot tell in which folder a command will run, as after `cd "$dir"`, or which
   * rules apply there. Only the call's words, its JSON and its ids are judged then.
   */
  isProjectKnown?: boolean;
}

export function judgeCall(call: Call, view: ProjectView, { isProjectKnown = true }: CallJudging = {}): Judgement {
  const { levels } = view;
  const misuses = problemsOf("usage", levels, () => usage(call, view.store));
  if (levels.usage === "block" && misuses.some(({ misreads }) => misreads)) return sort(misuses, levels, false);

  const change = isComplete(call) ? call.verb.change(call, view) : undefined;
  const problems = [
    ...misuses,
    ...problemsOf("json", levels, () => payloadJson(call)),
    ...(change ? changeProblems(change, view, isProjectKnown ? undefined : ["json", "record-id"]) : []),
  ];
  const forceable = problems.filter(({ rule }) => FORCEABLE_RULES.includes(rule) && levels[rule] === "block");
  return {
    ...sort([...problems, ...problemsOf("force", levels, () => force(call, forceable))], levels, call.isForced),
    change,
  };
}

export function judgeChange(
  change: Change,
  view: ProjectView,
  rules?: readonly RuleName[],
  isForced: boolean = false,
): Judgement {
  return { ...sort(changeProblems(change, view, rules), view.levels, isForced), change };
}

/** For what is found wrong with a file where no change can be worked out. */
export function judgeFindings(rule: RuleName, findings: Finding[], { levels }: ProjectView): Judgement {
  return sort(
    problemsOf(rule, levels, () => findings),
    levels,
    false,
  );
}

/** The change's file, if a rule was overridden for it. */
export function forcedFilesOf({ overridden, change }: Judgement): string[] {
  return overridden.length > 0 && change?.file ? [change.file] : [];
}

export function isBlocked({ blocks }: Pick<Judgement, "blocks">): boolean {
  return blocks.length > 0;
}

/** Equal for one fault in two versions of a record, although its reason may be worded differently. */
export function identityOf({ rule, code, path, value }: Problem): string {
  return JSON.stringify([rule, code, path, value]);
}
