// Judges what came into the user's worktree by a pull, a merge or a switch, as the check of a push would have.

import { FORCEABLE_RULES, isBlocked } from "../check/judge.ts";
import { findCheckout } from "../git/checkout.ts";
import { readObjectsIfThere } from "../git/tree.ts";
import { scanChanges } from "../scan/changed-records.ts";
import { judgeFromStarts } from "../scan/commit-diff.ts";
import { mergeBases } from "../scan/git-versions.ts";
import { bytesOf } from "../timeline/gaps.ts";
import type { Step } from "../timeline/step.ts";
import { recordNameOf, statusIn } from "./activity.ts";
import { emptiedFields, isByAgent, type Misdeed } from "./misdeeds.ts";
import type { Survey } from "./survey.ts";
import type { LiveWorktree } from "./worktrees.ts";

/** The illegal changes that arrived without consent, and that their records still show. */
export function arrivedMisdeeds(own: LiveWorktree, { timelines }: Survey): Misdeed[] {
  const { view } = own;
  const top = findCheckout(view.project.store)?.top ?? "";
  const arrivals = (timelines.arrivals()?.movedFiles ?? []).filter(
    ({ file, oldId, newId }) => oldId && newId && recordNameOf(file),
  );
  const blobs = readObjectsIfThere(top, [...new Set(arrivals.flatMap(({ oldId = "", newId = "" }) => [oldId, newId]))]);
  const refusedByMove = new Map<string, string[]>();
  const refusedIn = (from: string, to: string): string[] => {
    // After a switch to an older commit, that commit is the merge base, and so nothing has arrived.
    const { findings } = scanChanges(view, top, { kind: "pushed", bases: mergeBases(top, [from, to]), next: to });
    const refused = findings.filter(
      ({ level, problem }) => level === "fault" && FORCEABLE_RULES.includes(problem.rule),
    );
    return refused.map(({ file }) => file);
  };

  return arrivals.flatMap(({ file, oldId = "", newId = "", from, to, time }): Misdeed[] => {
    const [before, after] = [blobs.get(oldId), blobs.get(newId)];
    const now = bytesOf({ content: timelines.disk.read(file) });
    const judgement = judgeFromStarts(file, [before], after, view);
    if (!isBlocked(judgement) || !isBlocked(judgeFromStarts(file, [before], now, view))) return [];
    const refused = refusedByMove.get(from + to) ?? refusedIn(from, to);
    refusedByMove.set(from + to, refused);
    if (!refused.some((name) => name.endsWith(`/${file}`))) return [];
    const change = { file, before, after };
    const step: Step = { ...change, kind: "commit", keys: [], time, entry: undefined };
    const deed = judgement.blocks.some(({ rule }) => rule === "transition")
      ? ({ type: "move", reached: new Set([statusIn(after), statusIn(now)]) } as const)
      : ({ type: "removal", fields: emptiedFields(change, view) } as const);
    return [{ ...deed, ...change, step, madeIn: own }];
  });
}

/** Whether the misdeed is only the operator's answer to a move that had arrived, which is to force the status back. */
export function takesBackArrival({ type, step }: Misdeed, { view }: LiveWorktree, { timelines }: Survey): boolean {
  if (type !== "move" || !step.isForced || isByAgent(step)) return false;
  const arrival = timelines
    .arrivals()
    ?.movedFiles.findLast(({ file, time }) => file === step.file && time <= step.time);
  if (!arrival?.oldId || !arrival.newId) return false;
  const { oldId, newId } = arrival;
  const blobs = readObjectsIfThere(view.project.store, [oldId, newId]);
  const [before, after] = [blobs.get(oldId), blobs.get(newId)];
  return statusIn(before) === statusIn(step.after) && isBlocked(judgeFromStarts(step.file, [before], after, view));
}
