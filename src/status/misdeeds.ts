// Finds the misdeeds in a record's timeline. A misdeed is a step that went round Forge's workflow, or that took content
// away. It stands for as long as the record still shows it, whatever has been committed since.

import { isSameValue, type JsonPath, objectAt, valueAt } from "../base/json.ts";
import { targetAt } from "../check/change.ts";
import type { Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { unmetApprovals } from "../check/rules/gate.ts";
import { isForbiddenField } from "../check/rules/losses.ts";
import { recordNameOf } from "../forge/entities.ts";
import type { StateMachine } from "../forge/transitions.ts";
import { isAgent } from "../history/author.ts";
import { isByAuthor } from "../history/items.ts";
import { areAlike, isReplacement } from "../store/identity.ts";
import { STATUS } from "../store/parts.ts";
import { type Content, type FileChange, recordIn, statusIn, storedFrom } from "../store/source.ts";
import { faultsLeftIn, rulesBrokenBy } from "../timeline/edits.ts";
import { isOriginalWork, type Step, type Timeline } from "../timeline/step.ts";
import type { Worktree } from "./worktrees.ts";

/** A `write-back` is an agent's write of a record that someone else had deleted. */
type Deed =
  | { type: "deletion" | "write-back" | "replacement" }
  /** `reached` has the status that the move led to, and those that later moves have reached from it. */
  | { type: "move"; reached: Set<string | undefined> }
  | { type: "fault"; faults: readonly Problem[] }
  | { type: "removal"; fields: JsonPath[] };

/** `before` is what the record must go back to. A deletion and a new write count as one change. */
export type Misdeed = Deed &
  FileChange & {
    step: Step;
    /** The deletion that the step followed. */
    deletion?: Step;
    madeIn: Worktree;
  };

function hasContent(value: unknown): boolean {
  if (typeof value === "string") return value.trim() !== "";
  return typeof value === "object" ? Object.keys(value ?? {}).length > 0 : value !== undefined;
}

/** The fields and summaries that had content, and now have none. Removing what the schema forbids is a repair. */
export function emptiedFields({ file, before, after }: FileChange, view: ProjectView): JsonPath[] {
  const stored = storedFrom(before);
  const record = recordIn(after);
  const name = recordNameOf(file);
  if (!name || !stored.record || !record) return [];
  const fields = Object.keys(stored.record).filter((field) => field !== "summaries");
  const paths = [
    ...(view.levels["dropped-fields"] === "off" ? [] : fields.map((field) => [field])),
    ...Object.keys(objectAt(stored.record, ["summaries"])).map((phase) => ["summaries", phase]),
  ];
  const change = { ...targetAt(file, { kind: name.entity, id: name.id }, stored), action: "replace" } as const;
  return paths
    .filter((path) => hasContent(valueAt(stored.record, path)) && !hasContent(valueAt(record, path)))
    .filter((path) => !isForbiddenField(path, change, view));
}

export function replacesRecord({ file, before, after }: FileChange, view: ProjectView): boolean {
  const entity = recordNameOf(file)?.entity;
  const [old, next] = [recordIn(before), recordIn(after)];
  return !!entity && !!old && !!next && isReplacement(entity, old, next, view.machine(entity));
}

export function isByAgent({ kind, entry }: Step): boolean {
  return kind === "entry" && isAgent(entry);
}

/** What a person did at a terminal was meant. */
export function isByPerson({ kind, entry }: Step): boolean {
  return kind === "entry" && entry?.isAtTerminal === true;
}

/** Whether a forced move does what status advises: it reopens unreviewed work, or a person resumes halted work. */
function followsAdvice(step: Step, view: ProjectView): boolean {
  const { file, before, after } = step;
  const [from = "", to = ""] = [statusIn(before), statusIn(after)];
  if (lacksApprovals(file, after, view)) return false;
  return (
    lacksApprovals(file, before, view) || (!isByAgent(step) && !!machineFor(file, view)?.isDeadEnd(from) && from !== to)
  );
}

function deedOf(step: Step, deletion: Step | undefined, view: ProjectView): Deed | undefined {
  const { file, after, entry } = step;
  const hasStatus = recordNameOf(file) !== undefined;
  if (!after) return hasStatus ? { type: "deletion" } : undefined;
  if (deletion && hasStatus && isByAgent(step) && areAlike(file, deletion.before, after)) {
    const isOwnDeletion =
      deletion.kind === "entry" && isByAgent(deletion) && isByAuthor(deletion.entry ?? {}, entry ?? {});
    if (!isOwnDeletion) return { type: "write-back" };
  }
  // An id that git or a person has freed may be used again.
  const followsDeletion = deletion !== undefined && deletion.kind !== "commit" && !isByPerson(deletion);
  const change = { file, before: followsDeletion ? deletion.before : step.before, after };
  if (replacesRecord(change, view)) return { type: "replacement" };

  const faults = followsDeletion || step.isForced ? rulesBrokenBy(change, view) : (step.faults?.() ?? []);
  const isForcedMove = step.isForced && statusIn(change.before) !== statusIn(after);
  if (isForcedMove && followsAdvice(step, view)) return undefined;
  if (isForcedMove || faults.some(({ rule }) => rule === "transition"))
    return { type: "move", reached: new Set([statusIn(after)]) };
  if (step.kind === "edit" && faults.some(({ rule }) => rule !== "summaries" && rule !== "gate"))
    return { type: "fault", faults };
  // `set` takes the last id out of a list on purpose.
  const isListEmptiedBySet = (path: JsonPath): boolean =>
    step.kind === "entry" && entry?.door === "set" && Array.isArray(valueAt(recordIn(after), path));
  const fields = emptiedFields(change, view).filter((path) => !isListEmptiedBySet(path));
  return fields.length > 0 ? { type: "removal", fields } : undefined;
}

export function stillEmptied({ fields }: { fields: JsonPath[] }, content: Content): JsonPath[] {
  const record = recordIn(content);
  return record ? fields.filter((path) => !hasContent(valueAt(record, path))) : [];
}

export function isShownBy(misdeed: Misdeed, content: Content, view: ProjectView): boolean {
  if (!content) return misdeed.type === "deletion";
  const titleIn = (version: Content): unknown => recordIn(version)?.title;
  switch (misdeed.type) {
    case "deletion":
      return false;
    case "write-back":
      return true;
    case "replacement":
      return isSameValue(titleIn(content), titleIn(misdeed.after));
    case "move":
      return misdeed.reached.has(statusIn(content));
    case "fault":
      return faultsLeftIn(content, misdeed.step, view).length > 0;
    case "removal":
      return stillEmptied(misdeed, content).length > 0;
  }
}

/** Whether a later step ends the misdeed for good. One that git has only taken away may come back. */
function isEndedBy(misdeed: Misdeed, step: Step, view: ProjectView): boolean {
  const wasShown = isShownBy(misdeed, step.before, view);
  const isWork = step.kind === "edit" || isOriginalWork(step);
  if (misdeed.type === "move" && step.keys.includes(STATUS)) {
    const status = statusIn(step.after);
    if (isWork && (!wasShown || status === statusIn(misdeed.before) || (step.isForced && isByPerson(step))))
      return true;
    const goesOn =
      status !== statusIn(misdeed.before) &&
      machineFor(step.file, view)?.isPast(status ?? "", statusIn(step.before) ?? "");
    if (wasShown && status && (isWork || (step.kind === "commit" && goesOn))) misdeed.reached.add(status);
  }
  if (!wasShown || isShownBy(misdeed, step.after, view)) return false;
  // Nothing brings an edit back once it has been undone or wiped, but `recover` may bring back an entry's change.
  return isWork || (misdeed.step.kind === "edit" && (step.kind === "entry" || step.kind === "wipe"));
}

/**
 * Goes through a timeline, and returns the misdeeds that no later step has ended. `inherited` are those of other
 * worktrees, which a merge or a recovery may have brought here. `onShown` is told of each that this copy has ever shown.
 */
export function misdeedsIn(
  { steps, content }: Timeline,
  madeIn: Worktree,
  view: ProjectView,
  inherited: readonly Misdeed[] = [],
  onShown?: (misdeed: Misdeed) => void,
): Misdeed[] {
  let open = [...inherited];
  let deletion: Step | undefined;
  const isLaterThan = (step: Step, misdeed: Misdeed): boolean =>
    misdeed.madeIn === madeIn || step.time > misdeed.step.time;
  for (const step of steps.filter(({ isRemoval }) => !isRemoval)) {
    const shown = open.filter((misdeed) => isLaterThan(step, misdeed) && isShownBy(misdeed, step.before, view));
    for (const misdeed of shown) onShown?.(misdeed);
    open = open.filter((misdeed) => !isLaterThan(step, misdeed) || !isEndedBy(misdeed, step, view));
    // Writing a deleted record anew is judged together with its deletion, and so is no repair.
    const isRepair = shown.some((misdeed) => misdeed.type !== "deletion" && !open.includes(misdeed));
    const isJudged = (step.kind === "edit" || isOriginalWork(step)) && !isRepair && !isByPerson(step);
    const followed = step.before ? undefined : deletion;
    const deed = isJudged ? deedOf(step, followed, view) : undefined;
    const before = deed?.type === "write-back" ? undefined : (followed?.before ?? step.before);
    if (deed) open.push({ ...deed, file: step.file, before, after: step.after, step, deletion: followed, madeIn });
    if (step.before && !step.after)
      deletion =
        ["wipe", "stash"].includes(step.kind) || (step.kind === "entry" && !isOriginalWork(step)) ? undefined : step;
  }
  for (const misdeed of open) if (isShownBy(misdeed, content, view)) onShown?.(misdeed);
  return open;
}

export function lackingApprovals(file: string, content: Content, view: ProjectView): string[] {
  const entity = recordNameOf(file)?.entity;
  const record = recordIn(content);
  return entity && record ? unmetApprovals(entity, record, view) : [];
}

export function lacksApprovals(file: string, content: Content, view: ProjectView): boolean {
  return lackingApprovals(file, content, view).length > 0;
}

export function machineFor(file: string, view: ProjectView): StateMachine | undefined {
  return view.machine(recordNameOf(file)?.entity ?? "task");
}
