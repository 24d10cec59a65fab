// Lists what needs a person. Each worktree has its own copy of a record. The user's copy is always judged, and another
// worktree's only for as long as its work has not come here. copies.ts judges one worktree's copies, and this file
// decides which those are, and what came into them from elsewhere.
//
// What arrived by a pull, a merge, a squash or a switch is judged as the check of a push would have judged it. The other
// worktrees are read first, because a merge or a recovery may have brought their misdeeds here. Such a misdeed is then
// listed here, and no longer there.

import { debugFault } from "../base/output.ts";
import { namesIn } from "../base/paths.ts";
import { messageOf } from "../base/text.ts";
import { FORCEABLE_RULES, isBlocked } from "../check/judge.ts";
import { scanChanges } from "../commits/check.ts";
import { judgeFromStarts } from "../commits/commit-diff.ts";
import { mergeBases } from "../commits/versions.ts";
import { ENTITIES_WITH_STATUS, entityFolder, recordNameOf } from "../forge/entities.ts";
import { findCheckout, placeInGit } from "../git/checkout.ts";
import { readDiffsIfAny, withContentsOf } from "../git/diffs.ts";
import { blobId } from "../git/tree.ts";
import type { Settled } from "../history/format.ts";
import { digestOf, SettledValues } from "../lost/settled.ts";
import { type Content, type FileChange, statusIn } from "../store/source.ts";
import { type OutsideEdit, uncommittedEditOf } from "../timeline/edits.ts";
import type { Step, Timeline } from "../timeline/step.ts";
import { Copies, type IsOpen } from "./copies.ts";
import { WorkElsewhere } from "./elsewhere.ts";
import { emptiedFields, isByAgent, isShownBy, type Misdeed, misdeedsIn } from "./misdeeds.ts";
import { KIND_OF_TOPIC, type Need } from "./need.ts";
import { type Survey, surveysOf } from "./survey.ts";
import { inWorktree, isLive, type LiveWorktree, type Worktree } from "./worktrees.ts";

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
function arrivedMisdeeds(own: LiveWorktree, { timelines }: Survey): Misdeed[] {
  const top = findCheckout(own.view.project.store)?.top ?? "";
  const arrivals = (timelines.arrivals()?.movedFiles ?? []).filter(
    ({ file, oldBlobs, newBlob }) => oldBlobs[0] && newBlob && recordNameOf(file),
  );
  const refusedByMove = new Map<string, string[]>();
  return withContentsOf(top, arrivals).flatMap(({ file, before, after, from, to, time }): Misdeed[] => {
    const change = { file, before, after };
    const now = timelines.disk.bytes(file);
    if (!staysIllegal(change, now, own)) return [];
    const refused = refusedByMove.get(from + to) ?? refusedBetween(from, to, own);
    refusedByMove.set(from + to, refused);
    if (!refused.some((name) => name.endsWith(`/${file}`))) return [];
    return [misdeedOf({ ...change, kind: "commit", keys: [], time, entry: undefined }, now, own)];
  });
}

/** A squash brings others' work in a commit of this worktree, so only the record's timeline shows that it arrived. */
function squashedMisdeed({ file, steps, content }: Timeline, own: LiveWorktree): Misdeed | undefined {
  const { store } = own.view.project;
  const step = steps.findLast((one) => one.kind === "commit" && one.before && staysIllegal(one, content, own));
  if (!step?.before || !step.after || !recordNameOf(file)) return undefined;
  const { top, repoPath } = placeInGit(store, file);
  const diffs = readDiffsIfAny(top, ["log", "--format=%H"], repoPath);
  const { before, after } = step;
  const commit = diffs.find(
    ({ heading, oldBlobs, newBlob }) => oldBlobs[0] === blobId(before, heading) && newBlob === blobId(after, heading),
  )?.heading;
  const isRefused = commit && refusedBetween(`${commit}^`, commit, own).some((name) => name.endsWith(`/${file}`));
  return isRefused ? misdeedOf(step, content, own) : undefined;
}

/** Whether the misdeed is only the operator's answer to a move that had arrived, which is to force the status back. */
function takesBackArrival(
  { type, step }: Misdeed,
  own: LiveWorktree,
  { timelines }: Survey,
  { steps }: Timeline,
): boolean {
  if (type !== "move" || !step.isForced || isByAgent(step)) return false;
  const { file } = step;
  const moved = timelines.arrivals()?.movedFiles.findLast((one) => one.file === file && one.time <= step.time);
  const arrived = withContentsOf(own.view.project.store, moved ? [moved] : []);
  const squashed = steps.findLast(({ kind, time }) => kind === "commit" && time <= step.time);
  return [...arrived, squashed].some(
    (change) => change && statusIn(change.before) === statusIn(step.after) && staysIllegal(change, step.before, own),
  );
}

/** A dismissal's marks name this as their worktree, so that they still hold once the finding has been merged. */
const ANY_WORKTREE = "";

/** An outside edit, with the worktree whose file has it. */
export type PlacedEdit = OutsideEdit & { worktree: Worktree };

/** The marks that dismiss a need for one of its files. */
function marksOf({ marks, identity }: Need, file: string): Settled[] {
  return marks ?? [{ file, worktree: ANY_WORKTREE, values: [digestOf(identity)] }];
}

function notDismissed(surveys: readonly Survey[], beingDismissed: readonly Settled[]): IsOpen {
  const dismissed = new SettledValues();
  for (const { worktree, timelines } of surveys) dismissed.addMarks(worktree.history.worktree, timelines.entries);
  return (file, identity) =>
    !dismissed.covers(ANY_WORKTREE, file, identity) &&
    !beingDismissed.some((mark) => mark.file === file && mark.values.includes(digestOf(identity)));
}

/** A worktree that git cannot read must not hide the rest of the report. */
function orWarn<Item>(own: LiveWorktree, worktree: Worktree, find: () => Item[]): Item[] {
  try {
    return find();
  } catch (error) {
    debugFault(error);
    own.view.notices.add(`cannot look for lost work and outside edits${inWorktree(worktree)}: ${messageOf(error)}`);
    return [];
  }
}

function misdeedsMadeIn(survey: Survey): Misdeed[] {
  const { worktree, view } = survey;
  survey.compareWithGit();
  return survey.timelinesOf(survey.suspects).flatMap((timeline) => misdeedsIn(timeline, worktree, view));
}

/** Removes from `foreign` each misdeed that the user's copy has ever shown. */
function needsHere(own: LiveWorktree, survey: Survey, foreign: Set<Misdeed>, isOpen: IsOpen): Need[] {
  const { view } = own;
  survey.compareWithGit();
  const arrived = arrivedMisdeeds(own, survey);
  const misdeedsOf = (timeline: Timeline): Misdeed[] => {
    const { file, content, steps } = timeline;
    // A record that never came here was not deleted here.
    const mayBeHere = ({ type }: Misdeed): boolean => type !== "deletion" || steps.some(({ before }) => before);
    const inherited = [...foreign].filter((misdeed) => misdeed.file === file && mayBeHere(misdeed));
    const shown = misdeedsIn(timeline, own, view, inherited, (misdeed) => foreign.delete(misdeed)).filter(
      (misdeed) => isShownBy(misdeed, content, view) && !takesBackArrival(misdeed, own, survey, timeline),
    );
    if (shown.length > 0) return shown;
    const arrival = arrived.find((misdeed) => misdeed.file === file) ?? squashedMisdeed(timeline, own);
    return arrival ? [arrival] : [];
  };
  const records = ENTITIES_WITH_STATUS.map(entityFolder).flatMap((folder) =>
    namesIn(`${view.project.store}/${folder}`).map((name) => `${folder}/${name}`),
  );
  const suspects = [...survey.suspects, ...[...foreign, ...arrived].map(({ file }) => file)];
  return new Copies(own, survey, records, isOpen).needs(suspects, misdeedsOf);
}

/** `foreign` has the misdeeds that have not come to the user's worktree. */
function needsThere(copies: Copies, foreign: ReadonlySet<Misdeed>, elsewhere: WorkElsewhere | undefined): Need[] {
  const { worktree, survey } = copies;
  const misdeeds = [...foreign].filter(({ madeIn }) => madeIn === worktree);
  const misdeedsOf = ({ file, content }: Timeline): Misdeed[] =>
    misdeeds.filter((misdeed) => misdeed.file === file && isShownBy(misdeed, content, worktree.view));
  const needs = copies.needs(
    misdeeds.map(({ file }) => file),
    misdeedsOf,
  );
  const listed = new Set(needs.flatMap(({ files }) => files));
  const unlisted = copies.atRest().filter((file) => !listed.has(file));
  return [...needs, ...(elsewhere?.inIdleWorktree(survey, unlisted) ?? [])];
}

/**
 * A record that needs a repair is not listed as waiting too. `takenUp` has the records on which another worktree has
 * unmerged work, and these do not count as stalled here.
 */
function withoutOutdatedWaits(needs: readonly Need[], takenUp: ReadonlySet<string>): Need[] {
  const placesOf = ({ files, worktree }: Need): string[] => files.map((file) => `${worktree.base}\0${file}`);
  const repaired = new Set(needs.filter(({ topic }) => topic !== "waiting").flatMap(placesOf));
  const isOutdated = (need: Need): boolean =>
    placesOf(need).some((place) => repaired.has(place)) ||
    (need.worktree.isOwn && need.isStalled === true && need.files.some((file) => takenUp.has(file)));
  return needs.filter((need) => need.topic !== "waiting" || !isOutdated(need));
}

/** The first of `worktrees` is the user's own. `edits` has every uncommitted outside edit, even a harmless one. */
export function findNeeds(
  worktrees: readonly [LiveWorktree, ...Worktree[]],
  beingDismissed: readonly Settled[] = [],
): { needs: Need[]; edits: PlacedEdit[] } {
  const [own] = worktrees;
  const surveys = surveysOf(worktrees);
  const [ownSurvey, ...others] = surveys;
  const isOpen = notDismissed(surveys, beingDismissed);
  const checkout = findCheckout(own.view.project.store);
  const elsewhere = checkout && new WorkElsewhere(own, checkout, surveys);

  const foreign = new Set(others.flatMap((survey) => orWarn(own, survey.worktree, () => misdeedsMadeIn(survey))));
  const here = orWarn(own, own, () => [
    ...needsHere(own, ownSurvey, foreign, isOpen),
    ...(elsewhere?.heldByGit(ownSurvey.watch.time) ?? []),
  ]);
  const takenUp = new Set<string>();
  const there = others.flatMap((survey) => {
    const { worktree } = survey;
    if (!isLive(worktree)) return [];
    return orWarn(own, worktree, () => {
      const unmerged = elsewhere?.unmergedIn(survey) ?? [];
      for (const file of unmerged) takenUp.add(file);
      return needsThere(new Copies(worktree, survey, unmerged, isOpen), foreign, elsewhere);
    });
  });

  const open = [...here, ...there].filter(
    ({ marks, files, identity }) => marks || files.some((file) => isOpen(file, identity)),
  );
  const topics = Object.keys(KIND_OF_TOPIC);
  const needs = withoutOutdatedWaits(open, takenUp).sort(
    (one, other) => topics.indexOf(one.topic) - topics.indexOf(other.topic),
  );
  const edits = surveys
    .filter(({ worktree }) => isLive(worktree))
    .flatMap(({ worktree, built }) =>
      [...built.values()]
        .flatMap((timeline) => uncommittedEditOf(timeline) ?? [])
        .map((edit) => ({ ...edit, worktree })),
    );
  return { needs, edits };
}

/**
 * The marks that dismiss these files' needs. A need hides what its command would mend as well, such as the approvals
 * that a forced move skipped. Those findings get marks too, so that they do not take its place.
 */
export function dismissalOf(
  worktrees: readonly [LiveWorktree, ...Worktree[]],
  needs: readonly Need[],
  files: ReadonlySet<string>,
): Settled[] {
  const marksFor = (need: Need): Settled[] =>
    need.files.filter((file) => files.has(file)).flatMap((file) => marksOf(need, file));
  const mayHideOrBeHidden = ({ topic, marks }: Need): boolean => topic !== "waiting" && !marks;
  const marks = needs.flatMap(marksFor);
  for (let newest = needs.filter(mayHideOrBeHidden).flatMap(marksFor); newest.length > 0; marks.push(...newest))
    newest = findNeeds(worktrees, marks).needs.filter(mayHideOrBeHidden).flatMap(marksFor);
  return [...new Set(marks)];
}
