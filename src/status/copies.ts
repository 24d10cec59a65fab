// Judges one worktree's copies of the records. Each is asked four questions:
//
//   how it got there      misdeeds.ts and arrivals.ts, with the commands from repairs.ts
//   how it stands         standing.ts
//   where its work is     lost.ts, and for the user's own copy elsewhere.ts
//   whether it moves      waiting.ts

import { type JsonObject, objectFrom } from "../base/json/value.ts";
import { unmetApprovals } from "../check/rules/gate.ts";
import type { Content } from "../store/file-change.ts";
import { bytesOf } from "../timeline/gaps.ts";
import type { Timeline } from "../timeline/step.ts";
import { type RecordName, recordNameOf, statusIn } from "./activity.ts";
import { lostNeeds } from "./lost.ts";
import { isShownBy, type Misdeed } from "./misdeeds.ts";
import type { Need } from "./need.ts";
import { identityOfMisdeed, repairOf } from "./repairs.ts";
import { faultNeed, lackingApprovals, newFaults, unreviewedNeed } from "./standing.ts";
import type { Survey } from "./survey.ts";
import { haltedNeed, isHalted, isUnderWay, stalledNeed } from "./waiting.ts";
import type { LiveWorktree } from "./worktrees.ts";

/** Whether no dismissal covers a finding. */
export type IsOpen = (file: string, identity: unknown) => boolean;

interface Copy extends RecordName {
  file: string;
  record: JsonObject;
  status: string;
}

export class Copies {
  readonly worktree: LiveWorktree;
  readonly survey: Survey;
  readonly #copies: Copy[];
  readonly #isOpen: IsOpen;
  /** What each file will hold once its misdeeds' commands have run. What those mend is not listed a second time. */
  readonly #mended = new Map<string, Content>();

  constructor(worktree: LiveWorktree, survey: Survey, files: readonly string[], isOpen: IsOpen) {
    this.worktree = worktree;
    this.survey = survey;
    this.#isOpen = isOpen;
    this.#copies = files.flatMap((file) => {
      const name = recordNameOf(file);
      const record = objectFrom(survey.timelines.disk.read(file)?.toString());
      return name && typeof record?.status === "string" ? { ...name, file, record, status: record.status } : [];
    });
  }

  /** The records that are neither halted nor under way. */
  atRest(): string[] {
    const atRest = this.#copies.filter(
      ({ file, status }) => !isHalted(status) && !isUnderWay(file, status, this.worktree),
    );
    return atRest.map(({ file }) => file);
  }

  /** `suspects` are the files that may have misdeeds, and `misdeedsOf` gives those that a file still shows. */
  needs(suspects: readonly string[], misdeedsOf: (timeline: Timeline) => Misdeed[]): Need[] {
    const { worktree, survey } = this;
    const doubtful = new Set(this.#copies.filter((copy) => this.#isDoubtful(copy)).map(({ file }) => file));
    const timelines = survey.timelinesOf([...suspects, ...doubtful]);
    return [
      ...timelines.flatMap((timeline) => this.#repairs(timeline, misdeedsOf(timeline))),
      ...timelines.filter(({ file }) => doubtful.has(file)).flatMap((timeline) => this.#haltedOrUnreviewed(timeline)),
      ...this.#stalled(),
      ...(worktree.isOwn ? this.#faulty() : []),
      ...lostNeeds(worktree, survey.timelines),
    ];
  }

  #isDoubtful({ file, entity, record, status }: Copy): boolean {
    const hasChanged = this.survey.newest.has(file) || this.survey.unjudged.has(file);
    return isHalted(status) || (hasChanged && unmetApprovals(entity, record, this.worktree.view).length > 0);
  }

  #repairs(timeline: Timeline, misdeeds: readonly Misdeed[]): Need[] {
    const open = misdeeds.filter((misdeed) => this.#isOpen(timeline.file, identityOfMisdeed(misdeed)));
    // Moving the record back takes back the later moves too, so only the first is listed.
    const firstMove = open.find(({ type }) => type === "move");
    const needs: Need[] = [];
    let { content } = timeline;
    for (const misdeed of open.filter((one) => one.type !== "move" || one === firstMove).reverse()) {
      if (!isShownBy(misdeed, content, this.worktree.view)) continue;
      const { result, ...need } = repairOf(misdeed, this.worktree, { ...timeline, content });
      needs.push(need);
      content = result;
    }
    this.#mended.set(timeline.file, content);
    return needs;
  }

  #haltedOrUnreviewed(timeline: Timeline): Need[] {
    const { file } = timeline;
    if (isHalted(statusIn(timeline.content))) return [haltedNeed(timeline, this.worktree)];
    const content = this.#mended.get(file);
    const lacks = (version: Content): boolean => lackingApprovals(file, version, this.worktree.view).length > 0;
    const isNew = lacks(content) && !lacks(this.survey.watched.read(file));
    return isNew ? unreviewedNeed({ ...timeline, content }, this.worktree) : [];
  }

  #stalled(): Need[] {
    const { newest, timelines } = this.survey;
    const changedSinceEntry = new Set(timelines.gaps.filter(({ isNewest }) => isNewest).map(({ file }) => file));
    return this.#copies.flatMap(({ file, status }) => {
      const entry = newest.get(file);
      if (!entry || !isUnderWay(file, status, this.worktree)) return [];
      return stalledNeed(file, status, entry, changedSinceEntry.has(file), this.worktree);
    });
  }

  #faulty(): Need[] {
    const { unjudged, timelines, watched, built } = this.survey;
    const view = this.worktree.view.withFullListings();
    return [...unjudged].flatMap((file) => {
      const content = this.#mended.has(file) ? this.#mended.get(file) : bytesOf({ content: timelines.disk.read(file) });
      const atStart = (): Content =>
        watched.read(file) ?? built.get(file)?.steps.find(({ kind }) => kind === "found")?.after;
      const faults = newFaults(file, content, atStart, view);
      return faults.length > 0 ? faultNeed(file, faults, this.worktree) : [];
    });
  }
}
