// Judges a record's step from one git version to the next, and finds out whether a reset was meant.

import type { RuleName } from "../check/config.ts";
import { isBlocked, type Judgement, type Problem } from "../check/judge.ts";
import { judgeFileChange } from "../check/judge-file.ts";
import type { ProjectView } from "../check/project-view.ts";
import { recordText } from "../forge/defaults.ts";
import { isRecordFile, placeOf } from "../forge/entities.ts";
import { askGit } from "../git/run.ts";
import type { GitFolder } from "../git/tree.ts";
import { historyOf } from "../history/read.ts";
import { timeline } from "../history/timeline.ts";
import { mergeBranches } from "../merge/record-merge.ts";
import { isSameContent } from "../store/file-change.ts";
import { soundRecord, storedFrom } from "../store/source.ts";
import type { Commit } from "./git-versions.ts";

const RULES_ON_CHANGES: readonly RuleName[] = ["transition", "summaries", "dropped-fields"];

export type Problems = Pick<Judgement, "blocks" | "warnings">;

/** The store in the given git version. */
export type OpenStore = (version: string | undefined) => GitFolder;

export function judgeStep(
  file: string,
  before: Buffer | undefined,
  after: Buffer | undefined,
  view: ProjectView,
): Problems {
  const { blocks, warnings } = judgeFileChange(file, storedFrom(before), after, view, {
    rules: RULES_ON_CHANGES,
    isSummed: true,
  });
  return { blocks, warnings };
}

/** One commit's step for each file. A merge starts from what merging its parents by field gives. */
export class CommitSteps {
  readonly commit: Commit;
  readonly parents: GitFolder[];
  readonly result: GitFolder;
  readonly #base: GitFolder | undefined;
  readonly #view: ProjectView;

  constructor(top: string, commit: Commit, open: OpenStore, view: ProjectView) {
    const { id, parents } = commit;
    this.commit = commit;
    this.parents = (parents.length > 0 ? parents : [undefined]).map(open);
    this.result = open(id);
    this.#base = parents.length === 2 ? open(askGit(top, "merge-base", ...parents)) : undefined;
    this.#view = view;
  }

  /** The records that differ from a parent's, less those that a merge takes whole from the one side that changed them. */
  changedFiles(): string[] {
    const changed = new Set(this.parents.flatMap((parent) => this.result.changedSince(parent)));
    return [...changed].filter((file) => {
      const idIn = (version: GitFolder | undefined): string | undefined => version?.entries.get(file)?.id;
      const others = this.parents.map(idIn).filter((id) => id !== idIn(this.result));
      const isTakenWhole = others.length < this.parents.length && (!this.#base || others[0] === idIn(this.#base));
      return isRecordFile(file) && !isTakenWhole;
    });
  }

  /** A problem counts only if it holds whichever side of a real conflict was taken. */
  judge(file: string, after: Buffer | undefined = this.result.read(file)): Problems {
    const [first, ...others] = this.#starts(file).map((before) => judgeStep(file, before, after, this.#view));
    const holdsForAll = ({ rule }: Problem): boolean =>
      others.every(({ blocks, warnings }) => [...blocks, ...warnings].some((one) => one.rule === rule));
    return { blocks: first?.blocks.filter(holdsForAll) ?? [], warnings: first?.warnings.filter(holdsForAll) ?? [] };
  }

  #starts(file: string): (Buffer | undefined)[] {
    const sides = this.parents.map((parent) => parent.read(file));
    const [ours, theirs, base] = this.#base ? [...sides, this.#base.read(file)].map(soundRecord) : [];
    const place = placeOf(file);
    if (!ours || !theirs || !place) return sides.filter(Boolean);
    const merge = mergeBranches(file, place, base, ours, theirs, this.#view);
    return [merge.ours, merge.theirs].map((record) => Buffer.from(recordText(record)));
  }
}

/** Of the files that are faulty over several commits, those where no commit made a bad step without consent. */
export function meantByCommits(faulty: ReadonlySet<string>, commits: Iterable<CommitSteps>): Set<string> {
  const [explained, unexcused] = [new Set<string>(), new Set<string>()];
  for (const steps of commits) {
    const files = steps.changedFiles().filter((file) => faulty.has(file));
    for (const version of [...steps.parents, steps.result]) version.fetch(files);
    for (const file of files) {
      const isBad = isBlocked(steps.judge(file));
      if (isBad && !steps.commit.hasConsent) unexcused.add(file);
      // A deletion ends a record's life, and a merge may take either side of a conflict.
      else if (isBad || steps.commit.hasConsent || steps.parents.length > 1 || !steps.result.entries.has(file))
        explained.add(file);
    }
  }
  return new Set([...explained].filter((file) => !unexcused.has(file)));
}

/** The files whose old version the history shows being overridden: by --force, by undo, or by a delete and a write. */
export function meantByHistory(
  faulty: ReadonlySet<string>,
  old: GitFolder,
  next: GitFolder,
  view: ProjectView,
): Set<string> {
  const [meant, recreated, open] = [new Set<string>(), new Set<string>(), new Set(faulty)];
  const isSound = (file: string, before: Buffer | undefined, after: Buffer | undefined): boolean =>
    !isBlocked(judgeStep(file, before, after, view));
  for (const { changes, undoes, undoneBy } of open.size > 0
    ? timeline({ ...historyOf(view), wants: (file) => open.has(file) })
    : []) {
    for (const { file, before, after, isForced } of changes) {
      // Older entries went into the old version.
      if (isSameContent(after, old.read(file))) open.delete(file);
      else if (undoneBy || !isSound(file, after, next.read(file))) continue;
      else if (!before) recreated.add(file);
      else if ((after ? isForced || undoes.length > 0 : recreated.has(file)) && isSound(file, old.read(file), before))
        meant.add(file);
    }
  }
  return meant;
}
