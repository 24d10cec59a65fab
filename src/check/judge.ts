// Runs the rules on a call, or on a file's content before and after an edit, a script or a commit. Each rule's level
// then sorts its findings into blocks and warnings.

import { objectFrom } from "../base/json.ts";
import { utf8Text } from "../base/paths.ts";
import { type Payload, readPayloadBytes } from "../base/payload.ts";
import { showName } from "../base/text.ts";
import { bugDefaults, type Place, placeOf } from "../forge/entities.ts";
import { hasConflictMarkers, type Stored } from "../store/source.ts";
import { isComplete } from "./call.ts";
import { type Change, type ChangeRule, type Finding, isAboutReview, targetAt } from "./change.ts";
import type { Levels, RuleName } from "./config.ts";
import type { ProjectView } from "./project-view.ts";
import { claim, gate } from "./rules/gate.ts";
import { droppedFields, overwrite, summaries } from "./rules/losses.ts";
import { recordId, strayStore } from "./rules/record-id.ts";
import { reference } from "./rules/reference.ts";
import { schema } from "./rules/schema.ts";
import { transition } from "./rules/transition.ts";
import { force, json, payloadJson, usage } from "./rules/usage.ts";
import type { Call } from "./verbs.ts";

/**
 * The rules that judge a Change, in the order in which their findings are shown. Of the other rules, `usage` and
 * `force` judge a call's words, in judgeCall, and `direct-edit` and `discard` are applied by the hook.
 */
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

/** The rules that --force overrides whole. */
export const FORCEABLE_RULES: readonly RuleName[] = ["transition", "summaries"];

/** --force bypasses Forge's workflow, so it also overrides what the rule `gate` finds about the record's own reviews. */
export function isForceable({ rule, code }: Pick<Problem, "rule" | "code">): boolean {
  return FORCEABLE_RULES.includes(rule) || isAboutReview({ code });
}

const RULES_NEEDING_NO_PROJECT: readonly RuleName[] = ["json", "record-id"];

/** A finding, with the name of the rule that made it. */
export interface Problem extends Finding {
  rule: RuleName;
}

export interface Judgement {
  blocks: Problem[];
  warnings: Problem[];
  /** The findings that --force overrode. */
  overridden: Problem[];
  change?: Change;
}

interface Forcing {
  isForced?: boolean;
}

/** Runs a rule by calling `find`, unless the project has turned that rule off. */
function problemsOf(rule: RuleName, levels: Levels, find: () => Finding[]): Problem[] {
  return levels[rule] === "off" ? [] : find().map((finding) => ({ ...finding, rule }));
}

function changeProblems(change: Change, view: ProjectView, only?: readonly RuleName[]): Problem[] {
  return Object.entries(CHANGE_RULES)
    .filter(([name]) => only?.includes(name as RuleName) ?? true)
    .flatMap(([name, rule]) => problemsOf(name as RuleName, view.levels, () => rule(change, view)));
}

function sortByLevel(problems: readonly Problem[], levels: Levels, { isForced }: Forcing = {}): Judgement {
  const judgement: Judgement = { blocks: [], warnings: [], overridden: [] };
  for (const problem of problems) {
    if (isForced && isForceable(problem)) judgement.overridden.push(problem);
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
  // If the arguments are in the wrong places, the other rules would only report the effects of that one mistake.
  if (levels.usage === "block" && misuses.some(({ misreads }) => misreads)) return sortByLevel(misuses, levels);

  const change = isComplete(call) ? call.verb.change(call, view) : undefined;
  const payloadProblems = problemsOf("json", levels, () => payloadJson(call));
  const rules = isProjectKnown ? undefined : RULES_NEEDING_NO_PROJECT;
  const problems = [...misuses, ...payloadProblems, ...(change ? changeProblems(change, view, rules) : [])];

  const forceable = problems.filter((problem) => isForceable(problem) && levels[problem.rule] === "block");
  const forcing = problemsOf("force", levels, () => force(call, forceable, view));
  return { ...sortByLevel([...problems, ...forcing], levels, { isForced: call.isForced }), change };
}

/** Judges a change that does not come from a call. Without `rules`, all the rules on a change apply. */
export function judgeChange(
  change: Change,
  view: ProjectView,
  rules?: readonly RuleName[],
  forcing?: Forcing,
): Judgement {
  return { ...sortByLevel(changeProblems(change, view, rules), view.levels, forcing), change };
}

/** Applies a rule's level to findings that the caller has made itself, such as that a file cannot be parsed. */
export function judgeFindings(rule: RuleName, findings: Finding[], { levels }: ProjectView): Judgement {
  const problems = problemsOf(rule, levels, () => findings);
  return sortByLevel(problems, levels);
}

/** The files that the history marks as forced: the change's file if a rule was overridden, and otherwise none. */
export function forcedFilesOf({ overridden, change }: Judgement): string[] {
  return overridden.length > 0 && change?.file ? [change.file] : [];
}

export function isBlocked({ blocks }: Pick<Judgement, "blocks">): boolean {
  return blocks.length > 0;
}

/** A key that is the same for the same fault in two versions of a record, even if its reason is worded differently. */
export function identityOf({ rule, code, path, value }: Problem): string {
  return JSON.stringify([rule, code, path, value]);
}

/** The problems that an earlier version did not have. Judging that one takes time, so it is done only if there are any. */
export function newAmong(problems: readonly Problem[], earlier: () => readonly Problem[]): Problem[] {
  const known = new Set(problems.length > 0 ? earlier().map(identityOf) : []);
  return problems.filter((problem) => !known.has(identityOf(problem)));
}

/** Reads a stored file as the real tool does. The limits on a call's payload, such as its size, do not apply. */
export function readRecordFile(bytes: Buffer): Payload & Pick<Finding, "code"> {
  const record = objectFrom(utf8Text(bytes));
  if (record) return { record };
  const text = bytes.toString();
  if (text.trim() === "") return { problem: "is empty." };
  if (hasConflictMarkers(text)) return { problem: "holds merge conflict markers.", code: "conflict-markers" };
  return { problem: readPayloadBytes(bytes).problem ?? "is not JSON." };
}

export interface FileJudging {
  /** The rules to apply. By default, all of them are. */
  rules?: readonly RuleName[];
  /** The two contents may lie several changes apart, so a status may have moved several steps. */
  spansSeveralWrites?: boolean;
  /** An operator has consented, which overrides the rules that --force overrides. */
  isForced?: boolean;
}

/** The change that replaces the file's content with `after`, or that removes the file. */
function changeOfFile(file: string, place: Place, before: Stored, after: Buffer | undefined): Change {
  const target = targetAt(file, place, before);
  if (!after) return { ...target, action: "remove" };
  const payload = readRecordFile(after);
  // Forge's workflows write a bug's dates without a time, so they are completed here as store-cli would complete them.
  const record =
    place.kind === "bug" && payload.record ? { ...payload.record, ...bugDefaults(payload.record) } : payload.record;
  return {
    ...target,
    action: "replace",
    after: record,
    input: { name: `${showName(file)}, so changed,`, payload },
    isDirect: true,
  };
}

/** `after` is undefined if the file is removed. Progress logs and files that are not records have no findings. */
export function judgeFileChange(
  file: string,
  before: Stored,
  after: Buffer | undefined,
  view: ProjectView,
  { rules, spansSeveralWrites, isForced }: FileJudging = {},
): Judgement {
  const place = placeOf(file);
  if (!place || place.kind === "progress-entry") return { blocks: [], warnings: [], overridden: [] };
  return judgeChange({ ...changeOfFile(file, place, before, after), spansSeveralWrites }, view, rules, { isForced });
}
