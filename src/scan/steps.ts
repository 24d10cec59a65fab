// Judges a record's step from one git version to the next.

import type { RuleName } from "../check/config.ts";
import { isBlocked, type Judgement, type Problem } from "../check/judge.ts";
import { judgeFileChange } from "../check/judge-file.ts";
import type { ProjectView } from "../check/project-view.ts";
import { recordText } from "../forge/defaults.ts";
import { isRecordFile, placeOf } from "../forge/entities.ts";
import type { GitFolder } from "../git/tree.ts";
import { mergeBranches } from "../merge/record-merge.ts";
import { soundRecord, storedFrom } from "../store/source.ts";
import { type Commit, mergeBases } from "./git-versions.ts";

const RULES_ON_CHANGES: readonly RuleName[] = ["transition", "summaries", "dropped-fields", "gate"];

export type Problems = Pick<Judgement, "blocks" | "warnings">;

/** The store in the given git version. */
export type OpenStore = (version: string | undefined) => GitFolder;

/** A file's bytes, or undefined where there is no such file. */
export type Content = Buffer | undefined;

/** Whether two problems are of one rule and, where they name the fields that were lost, share one of those. */
function overlaps(one: Problem, other: Problem): boolean {
  if (one.rule !== other.rule) return false;
  if (!one.fix || !other.fix) return true;
  const fields = new Set(one.fix.map(({ path }) => JSON.stringify(path)));
  return other.fix.some(({ path }) => fields.has(JSON.stringify(path)));
}

/** A step may have several possible starts, such as the two sides of a conflict. A problem must hold from each. */
export function judgeStep(file: string, starts: readonly Content[], after: Content, view: ProjectView): Problems {
  const [first, ...others] = starts.map((before) =>
    judgeFileChange(file, storedFrom(before), after, view, { rules: RULES_ON_CHANGES, spansSeveralWrites: true }),
  );
  const holdsFromAll = (problem: Problem): boolean =>
    others.every(({ blocks, warnings }) => [...blocks, ...warnings].some((other) => overlaps(problem, other)));
  return { blocks: first?.blocks.filter(holdsFromAll) ?? [], warnings: first?.warnings.filter(holdsFromAll) ?? [] };
}

export function isLegalStep(file: string, starts: readonly Content[], after: Content, view: ProjectView): boolean {
  return !isBlocked(judgeStep(file, starts, after, view));
}

/** What merging two sides by field gives, once with each side of any conflict. */
export function mergeOutcomes(file: string, base: Content, sides: readonly Content[], view: ProjectView): Content[] {
  const [ours, theirs] = sides.map(soundRecord);
  const place = placeOf(file);
  if (!ours || !theirs || !place) return sides.filter(Boolean);
  const merge = mergeBranches(file, place, soundRecord(base), ours, theirs, view);
  return [merge.ours, merge.theirs].map((record) => Buffer.from(recordText(record)));
}

/** One commit's step for each file. A merge starts from what merging its parents by field gives. */
export class CommitSteps {
  readonly commit: Commit;
  readonly parents: GitFolder[];
  readonly result: GitFolder;
  /** The store in each merge base. The list is empty unless the commit has just two parents. */
  readonly #bases: GitFolder[];
  readonly #view: ProjectView;

  constructor(top: string, commit: Commit, open: OpenStore, view: ProjectView) {
    const openAll = (ids: string[]): GitFolder[] => (ids.length > 0 ? ids.map(open) : [open(undefined)]);
    this.commit = commit;
    this.parents = openAll(commit.parents);
    this.result = open(commit.id);
    this.#bases = commit.parents.length === 2 ? openAll(mergeBases(top, commit.parents)) : [];
    this.#view = view;
  }

  /** The records that differ from a parent's, less those that a merge takes whole from the one side that changed them. */
  changedFiles(): string[] {
    const changed = new Set(this.parents.flatMap((parent) => this.result.changedSince(parent)));
    return [...changed].filter((file) => isRecordFile(file) && !this.#isTakenWhole(file));
  }

  judge(file: string): Problems {
    return judgeStep(file, this.starts(file), this.result.read(file), this.#view);
  }

  /** Of several merge bases, git takes each field from one or another, so each of them gives a possible start. */
  starts(file: string): Content[] {
    const sides = this.parents.map((parent) => parent.read(file));
    if (this.#bases.length === 0) return sides.filter(Boolean);
    return this.#bases.flatMap((base) => mergeOutcomes(file, base.read(file), sides, this.#view));
  }

  #isTakenWhole(file: string): boolean {
    const idIn = (version: GitFolder): string | undefined => version.entries.get(file)?.id;
    const others = this.parents.map(idIn).filter((id) => id !== idIn(this.result));
    if (others.length === this.parents.length) return false;
    return this.#bases.length === 0 || this.#bases.some((base) => idIn(base) === others[0]);
  }
}
