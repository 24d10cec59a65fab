// Judges what came into the user's worktree by a pull, a merge, a squash or a switch, as the check of a push would have.

import { FORCEABLE_RULES, isBlocked } from "../check/judge.ts";
import { scanChanges } from "../commits/check.ts";
import { judgeFromStarts } from "../commits/commit-diff.ts";
import { mergeBases } from "../commits/versions.ts";
import { findCheckout, placeInGit } from "../git/checkout.ts";
import { askGit } from "../git/run.ts";
import { blobId, parseRawDiff, RAW_DIFF, readObjectsIfThere } from "../git/tree.ts";
import type { Content, FileChange } from "../store/file-change.ts";
import { bytesOf } from "../timeline/gaps.ts";
import type { Step, Timeline } from "../timeline/step.ts";
import { recordNameOf, statusIn } from "./activity.ts";
import { emptiedFields, isByAgent, type Misdeed } from "./misdeeds.ts";
import type { Survey } from "./survey.ts";
import type { LiveWorktree } from "./worktrees.ts";

/** Whether the change is illegal, and so is the change from the same start to what the file holds now. */
function staysIllegal({ file, before, after }: FileChange, now: Content, { view }: LiveWorktree): boolean {
  return [after, now].every((content) => isBlocked(judgeFromStarts(file, [before], content, view)));
}

/** The paths of the files whose change between two commits needed consent, and had none. */
function refusedBetween(from: string, to: string, { view }: LiveWorktree): string[] {
  const top = findCheckout(view.project.store)?.top ?? "";
  // After a switch to an older commit, that commit is the merge base, and so nothing has arrived.
  const { findings } = scanChanges(view, top, { kind: "pushed", bases: mergeBases(top, [from, to]), next: to });
  const refused = findings.filter(({ level, problem }) => level === "fault" && FORCEABLE_RULES.includes(problem.rule));
  return refused.map(({ file }) => file);
}

function misdeedOf(step: Step, now: Content, own: LiveWorktree): Misdeed {
  const { file, before, after } = step;
  const deed = judgeFromStarts(file, [before], after, own.view).blocks.some(({ rule }) => rule === "transition")
    ? ({ type: "move", reached: new Set([statusIn(after), statusIn(now)]) } as const)
    : ({ type: "removal", fields: emptiedFields(step, own.view) } as const);
  return { ...deed, file, before, after, step, madeIn: own };
}

/** The illegal changes that arrived without consent, and that their records still show. */
export function arrivedMisdeeds(own: LiveWorktree, { timelines }: Survey): Misdeed[] {
  const top = findCheckout(own.view.project.store)?.top ?? "";
  const arrivals = (timelines.arrivals()?.movedFiles ?? []).filter(
    ({ file, oldId, newId }) => oldId && newId && recordNameOf(file),
  );
  const blobs = readObjectsIfThere(top, [...new Set(arrivals.flatMap(({ oldId = "", newId = "" }) => [oldId, newId]))]);
  const refusedByMove = new Map<string, string[]>();
  return arrivals.flatMap(({ file, oldId = "", newId = "", from, to, time }): Misdeed[] => {
    const change = { file, before: blobs.get(oldId), after: blobs.get(newId) };
    const now = bytesOf({ content: timelines.disk.read(file) });
    if (!staysIllegal(change, now, own)) return [];
    const refused = refusedByMove.get(from + to) ?? refusedBetween(from, to, own);
    refusedByMove.set(from + to, refused);
    if (!refused.some((name) => name.endsWith(`/${file}`))) return [];
    return [misdeedOf({ ...change, kind: "commit", keys: [], time, entry: undefined }, now, own)];
  });
}

/** A squash brings others' work in a commit of this worktree, so only the record's timeline shows that it arrived. */
export function squashedMisdeed({ file, steps, content }: Timeline, own: LiveWorktree): Misdeed | undefined {
  const { store } = own.view.project;
  const step = steps.findLast((one) => one.kind === "commit" && one.before && staysIllegal(one, content, own));
  if (!step?.before || !step.after || !recordNameOf(file)) return undefined;
  const { top, repoPath } = placeInGit(store, file);
  const diffs = parseRawDiff(askGit(top, "log", ...RAW_DIFF, "--format=%H", "--", `:(literal)${repoPath}`));
  const { before, after } = step;
  const commit = diffs.find(
    ({ heading, oldBlobs, newBlob }) => oldBlobs[0] === blobId(before, heading) && newBlob === blobId(after, heading),
  )?.heading;
  const isRefused = commit && refusedBetween(`${commit}^`, commit, own).some((name) => name.endsWith(`/${file}`));
  return isRefused ? misdeedOf(step, content, own) : undefined;
}

/** Whether the misdeed is only the operator's answer to a move that had arrived, which is to force the status back. */
export function takesBackArrival(
  { type, step }: Misdeed,
  own: LiveWorktree,
  { timelines }: Survey,
  { steps }: Timeline,
): boolean {
  if (type !== "move" || !step.isForced || isByAgent(step)) return false;
  const { file } = step;
  const moved = timelines.arrivals()?.movedFiles.findLast((one) => one.file === file && one.time <= step.time);
  const { oldId = "", newId = "" } = moved ?? {};
  const blobs = readObjectsIfThere(own.view.project.store, [oldId, newId].filter(Boolean));
  const squashed = steps.findLast(({ kind, time }) => kind === "commit" && time <= step.time);
  return [{ file, before: blobs.get(oldId), after: blobs.get(newId) }, squashed].some(
    (change) => change && statusIn(change.before) === statusIn(step.after) && staysIllegal(change, step.before, own),
  );
}
