// Lists what needs a person. A record is asked four questions:
//
//   how it got there      misdeeds.ts and arrivals.ts, with the commands from repairs.ts
//   how it stands         standing.ts
//   where its work is     lost.ts and elsewhere.ts
//   whether it moves      waiting.ts
//
// Each worktree has its own copy of a record. The user's copy is always judged, and another worktree's only for as
// long as its work has not come here.

import { debugFault } from "../base/debug.ts";
import { objectFrom } from "../base/json/value.ts";
import { namesIn } from "../base/paths.ts";
import { messageOf } from "../base/text/phrases.ts";
import { unmetApprovals } from "../check/rules/gate.ts";
import { ENTITIES_WITH_STATUS, entityFolder } from "../forge/entities.ts";
import { findCheckout, repoPathOf } from "../git/checkout.ts";
import type { DatedPosition } from "../git/reflog.ts";
import { GitFolder, openGitFolder } from "../git/tree.ts";
import type { Settled } from "../history/format.ts";
import { startOfWatch } from "../history/watch.ts";
import { digestOf, SettledValues } from "../lost/settled.ts";
import { storedFrom } from "../store/source.ts";
import { type OutsideEdit, uncommittedEditOf } from "../timeline/edits.ts";
import { bytesOf } from "../timeline/gaps.ts";
import type { Timeline } from "../timeline/step.ts";
import { recordNameOf, statusIn } from "./activity.ts";
import { arrivedMisdeeds, squashedMisdeed, takesBackArrival } from "./arrivals.ts";
import { WorkElsewhere } from "./elsewhere.ts";
import { lostNeeds } from "./lost.ts";
import { isShownBy, type Misdeed, misdeedsIn } from "./misdeeds.ts";
import { KIND_OF_TOPIC, type Need } from "./need.ts";
import { identityOfMisdeed, repairOf } from "./repairs.ts";
import { faultNeed, lackingApprovals, newFaults, unreviewedNeed } from "./standing.ts";
import { Survey } from "./survey.ts";
import { haltedNeed, isHalted, isUnderWay, stalledNeed } from "./waiting.ts";
import { inWorktree, isLive, type LiveWorktree, type Worktree } from "./worktrees.ts";

/** A dismissal's marks name this as their worktree, so that they still hold once the finding has been merged. */
const ANY_WORKTREE = "";

/** An outside edit, with the worktree whose file has it. */
export type PlacedEdit = OutsideEdit & { worktree: Worktree };

export interface Findings {
  needs: Need[];
  /** Every uncommitted outside edit, whether or not it is a misdeed. */
  edits: PlacedEdit[];
}

/** The marks that dismiss a need for one of its files. */
function marksOf({ marks, identity }: Need, file: string): Settled[] {
  return marks ?? [{ file, worktree: ANY_WORKTREE, values: [digestOf(identity)] }];
}

class NeedFinder {
  readonly findings: Findings = { needs: [], edits: [] };
  readonly #own: LiveWorktree;
  readonly #surveys: Survey[];
  readonly #watch: DatedPosition;
  readonly #watched: GitFolder;
  readonly #elsewhere: WorkElsewhere | undefined;
  readonly #dismissed = new SettledValues();

  readonly #beingDismissed: readonly Settled[];

  constructor(worktrees: readonly [LiveWorktree, ...Worktree[]], beingDismissed: readonly Settled[]) {
    this.#beingDismissed = beingDismissed;
    const [own] = worktrees;
    const { store } = own.view.project;
    const checkout = findCheckout(store);
    this.#own = own;
    this.#surveys = worktrees
      .filter((worktree) => isLive(worktree) || worktree.history.removedAt !== undefined)
      .map((worktree) => new Survey(worktree, worktree.view ?? own.view));
    this.#watch = startOfWatch(
      store,
      this.#surveys.flatMap(({ timelines }) => timelines.entries.at(-1)?.closing ?? []),
    );
    this.#watched = checkout
      ? openGitFolder(checkout.top, this.#watch.commit, [repoPathOf(checkout, store)])
      : new GitFolder(store, new Map());
    this.#elsewhere = checkout && new WorkElsewhere(own, checkout, this.#surveys);
    for (const { worktree, timelines } of this.#surveys)
      this.#dismissed.addMarks(worktree.history.worktree, timelines.entries);
  }

  /** A worktree that git cannot read must not hide the rest of the report. */
  #orWarn(worktree: Worktree, work: () => void): void {
    try {
      work();
    } catch (error) {
      debugFault(error);
      this.#own.view.notices.add(
        `cannot look for lost work and outside edits${inWorktree(worktree)}: ${messageOf(error)}`,
      );
    }
  }

  #isOpen(file: string, identity: unknown): boolean {
    const isCoveredBy = (mark: Settled): boolean => mark.file === file && mark.values.includes(digestOf(identity));
    return !this.#dismissed.covers(ANY_WORKTREE, file, identity) && !this.#beingDismissed.some(isCoveredBy);
  }

  #add(needs: readonly Need[]): void {
    for (const need of needs)
      if (need.marks || need.files.some((file) => this.#isOpen(file, need.identity))) this.findings.needs.push(need);
  }

  find(): void {
    const [ownSurvey, ...others] = this.#surveys as [Survey, ...Survey[]];
    const foreign = new Map<Misdeed, Timeline>();
    for (const survey of others)
      this.#orWarn(survey.worktree, () => {
        const { worktree } = survey;
        survey.compareWithGit(this.#watch, this.#watched);
        for (const timeline of this.#timelinesOf(survey, survey.suspects).values()) {
          const view = worktree.view ?? this.#own.view;
          for (const misdeed of misdeedsIn(timeline, worktree, view)) foreign.set(misdeed, timeline);
        }
      });
    const shownHere = new Set<Misdeed>();
    const takenUpElsewhere = new Set<string>();
    this.#orWarn(this.#own, () => this.#judgeOwn(ownSurvey, [...foreign.keys()], shownHere));
    for (const survey of others) {
      const { worktree } = survey;
      const misdeeds = [...foreign].filter(([misdeed]) => misdeed.madeIn === worktree && !shownHere.has(misdeed));
      if (isLive(worktree))
        this.#orWarn(worktree, () => this.#judgeOther(worktree, survey, misdeeds, takenUpElsewhere));
    }
    this.#dropOutdatedWaits(takenUpElsewhere);
  }

  #timelinesOf(survey: Survey, files: Iterable<string>): Map<string, Timeline> {
    const timelines = survey.timelinesOf(files);
    const { worktree } = survey;
    for (const timeline of isLive(worktree) ? timelines.values() : []) {
      const edit = uncommittedEditOf(timeline);
      if (edit) this.findings.edits.push({ ...edit, worktree });
    }
    return timelines;
  }

  #judgeOwn(survey: Survey, foreign: readonly Misdeed[], shownHere: Set<Misdeed>): void {
    const own = this.#own;
    const { view } = own;
    survey.compareWithGit(this.#watch, this.#watched);
    const arrived = arrivedMisdeeds(own, survey);
    const folders = ENTITIES_WITH_STATUS.map(entityFolder);
    const records = folders.flatMap((folder) =>
      namesIn(`${view.project.store}/${folder}`).map((name) => `${folder}/${name}`),
    );
    const others = [...foreign, ...arrived];
    this.#judge(own, survey, records, [...survey.suspects, ...others.map(({ file }) => file)], (timeline) => {
      const { file, content, steps } = timeline;
      // A record that never came here was not deleted here.
      const mayBeHere = ({ type }: Misdeed): boolean => type !== "deletion" || steps.some(({ before }) => before);
      const inherited = foreign.filter((misdeed) => misdeed.file === file && mayBeHere(misdeed));
      const open = misdeedsIn(timeline, own, view, inherited, (misdeed) => shownHere.add(misdeed));
      const shown = open.filter(
        (misdeed) => isShownBy(misdeed, content, view) && !takesBackArrival(misdeed, own, survey, timeline),
      );
      if (shown.length > 0) return shown;
      const arrival = arrived.find((misdeed) => misdeed.file === file) ?? squashedMisdeed(timeline, own);
      return arrival ? [arrival] : [];
    });
    const elsewhere = this.#elsewhere;
    const since = this.#watch.time;
    if (elsewhere)
      this.#add([...elsewhere.inStashes(since), ...elsewhere.inDroppedCommits(since), ...elsewhere.withoutTheirCode()]);
  }

  #judgeOther(worktree: LiveWorktree, survey: Survey, misdeeds: [Misdeed, Timeline][], takenUp: Set<string>): void {
    const unmerged = this.#elsewhere?.unmergedIn(survey) ?? [];
    for (const file of unmerged) takenUp.add(file);
    const count = this.findings.needs.length;
    const known = new Map(misdeeds.map(([{ file }, timeline]) => [file, timeline]));
    const misdeedsOf = ({ file, content }: Timeline): Misdeed[] =>
      misdeeds.map(([misdeed]) => misdeed).filter((one) => one.file === file && isShownBy(one, content, worktree.view));
    this.#judge(worktree, survey, unmerged, [], misdeedsOf, known);
    const listed = new Set(this.findings.needs.slice(count).flatMap(({ files }) => files));
    const isAtRest = (file: string): boolean => {
      const status = statusIn(bytesOf({ content: survey.timelines.disk.read(file) })) ?? "";
      return !listed.has(file) && !isHalted(status) && !isUnderWay(file, status, worktree);
    };
    this.#add(this.#elsewhere?.inIdleWorktree(survey, unmerged.filter(isAtRest)) ?? []);
  }

  /** Judges one worktree's copies. `records` are asked how they stand, and `suspects` how they got there. */
  #judge(
    worktree: LiveWorktree,
    survey: Survey,
    records: readonly string[],
    suspects: readonly string[],
    misdeedsOf: (timeline: Timeline) => Misdeed[],
    known: ReadonlyMap<string, Timeline> = new Map(),
  ): void {
    const { view } = worktree;
    const { disk, gaps } = survey.timelines;
    const changedSinceEntry = new Set(gaps.filter(({ isNewest }) => isNewest).map(({ file }) => file));
    const isWatched = (file: string): boolean => survey.newest.has(file) || survey.unjudged.has(file);
    const doubtful = new Set<string>();
    for (const file of records) {
      const entity = recordNameOf(file)?.entity;
      const record = objectFrom(disk.read(file)?.toString());
      if (!entity || typeof record?.status !== "string") continue;
      const newest = survey.newest.get(file);
      if (isHalted(record.status) || (isWatched(file) && unmetApprovals(entity, record, view).length > 0))
        doubtful.add(file);
      if (newest && isUnderWay(file, record.status, worktree))
        this.#add(stalledNeed(file, record.status, newest, changedSinceEntry.has(file), worktree));
    }

    const timelines = this.#timelinesOf(
      survey,
      [...suspects, ...doubtful].filter((file) => !known.has(file)),
    );
    // What a misdeed's command will mend is not listed a second time, so each record is judged as it would be then.
    const mended = new Map<string, Buffer | undefined>();
    for (const timeline of [...known.values(), ...timelines.values()]) {
      const { file } = timeline;
      let { content } = timeline;
      const open = misdeedsOf(timeline).filter((misdeed) => this.#isOpen(file, identityOfMisdeed(misdeed)));
      // Moving the record back takes back the later moves too, so only the first is listed.
      const firstMove = open.find(({ type }) => type === "move");
      for (const misdeed of open.filter((one) => one.type !== "move" || one === firstMove).reverse()) {
        if (!isShownBy(misdeed, content, view)) continue;
        const { result, ...need } = repairOf(misdeed, worktree, { ...timeline, content });
        this.#add([need]);
        content = result;
      }
      mended.set(file, content);
      if (!doubtful.has(file)) continue;
      const lacks = (version: Buffer | undefined): boolean => lackingApprovals(file, version, view).length > 0;
      if (isHalted(storedFrom(timeline.content).record?.status)) this.#add([haltedNeed(timeline, worktree)]);
      else if (lacks(content) && !lacks(this.#watched.read(file)))
        this.#add(unreviewedNeed({ ...timeline, content }, worktree));
    }

    const listedView = view.withFullListings();
    for (const file of worktree.isOwn ? survey.unjudged : []) {
      const content = mended.has(file) ? mended.get(file) : bytesOf({ content: disk.read(file) });
      const faults = newFaults(
        file,
        content,
        () => this.#watched.read(file) ?? timelines.get(file)?.steps.find(({ kind }) => kind === "found")?.after,
        listedView,
      );
      if (faults.length > 0) this.#add([faultNeed(file, faults, worktree)]);
    }
    this.#add(lostNeeds(worktree, survey.timelines));
  }

  /** A record that needs a repair is not listed as waiting too, and nor is one that another worktree has taken up. */
  #dropOutdatedWaits(takenUpElsewhere: ReadonlySet<string>): void {
    const placesOf = ({ files, worktree }: Need): string[] => files.map((file) => `${worktree.base}\0${file}`);
    const { needs } = this.findings;
    const repaired = new Set(needs.filter(({ topic }) => topic !== "waiting").flatMap(placesOf));
    const isOutdated = (need: Need): boolean =>
      placesOf(need).some((place) => repaired.has(place)) ||
      (need.worktree.isOwn &&
        (need.identity as string[])[0] === "stalled" &&
        takenUpElsewhere.has(need.files[0] ?? ""));
    this.findings.needs = needs.filter((need) => need.topic !== "waiting" || !isOutdated(need));
  }
}

/** The first of `worktrees` is the user's own. */
export function findNeeds(
  worktrees: readonly [LiveWorktree, ...Worktree[]],
  beingDismissed: readonly Settled[] = [],
): Findings {
  const finder = new NeedFinder(worktrees, beingDismissed);
  finder.find();
  const topics = Object.keys(KIND_OF_TOPIC);
  finder.findings.needs.sort((one, other) => topics.indexOf(one.topic) - topics.indexOf(other.topic));
  return finder.findings;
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
