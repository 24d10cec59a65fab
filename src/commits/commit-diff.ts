// Compares the store in a commit with the store in its parents, and judges what the commit did to each record.
//
// A change is judged from its "starts": the contents that the record may have had just before it. An ordinary commit
// has one start, the record in its parent. A merge commit starts from what merging its parents by field gives, and so
// has one start for each side of a conflict. A change is "illegal" if a rule blocks it from every start. A record that
// was deleted without consent, and is written again, starts from what it held before the deletion.

import type { RuleName } from "../check/config.ts";
import { isBlocked, judgeFileChange, type Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { isRecordFile, placeOf, recordNameOf, recordText } from "../forge/entities.ts";
import { readDiffs, withContentsOf } from "../git/diffs.ts";
import { askGit, gitOutput, onlyUnder } from "../git/run.ts";
import type { GitFolder } from "../git/tree.ts";
import { mergeBranches } from "../merge/record-merge.ts";
import type { Problems } from "../scan/findings.ts";
import { type Content, soundRecord, storedFrom } from "../store/source.ts";
import {
  type Commit,
  type CommitFilter,
  consentIn,
  hasCommitsToFollow,
  mergeBases,
  newCommits,
  type Versions,
} from "./versions.ts";

/** The rules that compare a record before and after a change. The other rules need only the record as it is. */
const RULES_ON_CHANGES: readonly RuleName[] = ["transition", "summaries", "dropped-fields", "gate"];

/** The store in a git repository. */
interface RepositoryStore {
  /** The top folder of the repository. */
  top: string;
  /** The store's path from the repository's top. */
  storePath: string;
  /** Opens the store as a commit or a tree holds it. Without a version, it gives an empty store. */
  open(version: string | undefined): GitFolder;
  view: ProjectView;
}

/** What one commit did to one record. */
export interface CommitChange {
  file: string;
  /** The file in each of the commit's parents. */
  parents: readonly Content[];
  /** What the file may have held just before the change. See the top of this file. */
  starts: readonly Content[];
  result: Content;
  /** When the commit was first written, in milliseconds since 1970. It is Infinity for a commit yet to be made. */
  authoredAt: number;
  /** The commit's id. It is absent for a change that was replayed from elsewhere. */
  commit?: string;
  stamp?: string;
}

export function hasProblems({ blocks, warnings }: Problems): boolean {
  return blocks.length > 0 || warnings.length > 0;
}

/**
 * Whether two problems, found from different starts, are the same fault. They must break the same rule. A problem about
 * lost fields has a `fix` that puts them back, and two such problems must also have a field in common.
 */
function overlaps(one: Problem, other: Problem): boolean {
  if (one.rule !== other.rule) return false;
  if (!one.fix || !other.fix) return true;
  const fields = new Set(one.fix.map(({ path }) => JSON.stringify(path)));
  return other.fix.some(({ path }) => fields.has(JSON.stringify(path)));
}

/** The problems of a change that hold from every one of its starts. A record without a start is new, and has none. */
export function judgeFromStarts(file: string, starts: readonly Content[], after: Content, view: ProjectView): Problems {
  const [first, ...others] = starts.map((before) =>
    judgeFileChange(file, storedFrom(before), after, view, { rules: RULES_ON_CHANGES, spansSeveralWrites: true }),
  );
  const holdsFromAll = (problem: Problem): boolean =>
    others.every(({ blocks, warnings }) => [...blocks, ...warnings].some((other) => overlaps(problem, other)));
  return { blocks: first?.blocks.filter(holdsFromAll) ?? [], warnings: first?.warnings.filter(holdsFromAll) ?? [] };
}

export function isLegalChange(file: string, starts: readonly Content[], after: Content, view: ProjectView): boolean {
  return !isBlocked(judgeFromStarts(file, starts, after, view));
}

/**
 * What merging two sides by field gives: one content with our side of each conflict, and one with theirs. If a side is
 * missing or is no sound record, nothing can be merged, and the sides themselves are the outcomes.
 */
export function mergeOutcomes(file: string, base: Content, sides: readonly Content[], view: ProjectView): Content[] {
  const [ours, theirs] = sides.map(soundRecord);
  const place = placeOf(file);
  if (!ours || !theirs || !place) return sides.filter(Boolean);
  const merge = mergeBranches(file, place, soundRecord(base), ours, theirs, view);
  return [merge.ours, merge.theirs].map((record) => Buffer.from(recordText(record)));
}

/** The store in one commit and in its parents. */
export class CommitDiff {
  readonly commit: Commit;
  readonly parents: GitFolder[];
  readonly result: GitFolder;
  /** The store in each merge base. The list is empty unless the commit has just two parents. */
  readonly #bases: GitFolder[];
  readonly #store: RepositoryStore;
  #deleted: Map<string, Content> | undefined;

  constructor(commit: Commit, store: RepositoryStore) {
    const { top, open } = store;
    const openAll = (ids: string[]): GitFolder[] => (ids.length > 0 ? ids.map(open) : [open(undefined)]);
    this.commit = commit;
    this.parents = openAll(commit.parents);
    this.result = open(commit.id);
    this.#bases = commit.parents.length === 2 ? openAll(mergeBases(top, commit.parents)) : [];
    this.#store = store;
  }

  /** The records that differ from a parent's. A record that a merge merely takes over from one side is left out. */
  changedFiles(): string[] {
    const changed = new Set(this.parents.flatMap((parent) => this.result.changedSince(parent)));
    return [...changed].filter((file) => isRecordFile(file) && !this.#isTakenWhole(file));
  }

  /** Whether the commit itself removes the last of the sprints, tasks, bugs and features. */
  deletesStore(): boolean {
    return ![...this.result.entries.keys()].some(recordNameOf) && this.changedFiles().some(recordNameOf);
  }

  judge(file: string): Problems {
    return judgeFromStarts(file, this.starts(file), this.result.read(file), this.#store.view);
  }

  changeOf(file: string): CommitChange {
    return {
      file,
      parents: this.parents.map((parent) => parent.read(file)),
      starts: this.starts(file),
      result: this.result.read(file),
      authoredAt: this.commit.authoredAt,
      commit: this.commit.id,
      stamp: this.commit.stamp,
    };
  }

  /** Where a merge has several merge bases, git may take a field from any of them, so each gives possible starts. */
  starts(file: string): Content[] {
    const sides = this.parents.map((parent) => parent.read(file));
    if (!sides.some(Boolean)) return this.#beforeDeletion(file);
    if (this.#bases.length === 0) return sides.filter(Boolean);
    return this.#bases.flatMap((base) => mergeOutcomes(file, base.read(file), sides, this.#store.view));
  }

  /** A record with another title is new work that merely reuses a free id, so it has no start. */
  #beforeDeletion(file: string): Content[] {
    if (!recordNameOf(file)) return [];
    const { top, storePath } = this.#store;
    this.#deleted ??= deletedContents(top, this.commit.parents, storePath, new Set(this.changedFiles()));
    const before = this.#deleted.get(file);
    return before && soundRecord(before)?.title === soundRecord(this.result.read(file))?.title ? [before] : [];
  }

  /** Whether the commit has one parent's version of the file, and the other parent had not changed the file. */
  #isTakenWhole(file: string): boolean {
    const idIn = (version: GitFolder): string | undefined => version.entries.get(file)?.id;
    const differingIds = this.parents.map(idIn).filter((id) => id !== idIn(this.result));
    if (differingIds.length === this.parents.length) return false;
    return this.#bases.length === 0 || this.#bases.some((base) => idIn(base) === differingIds[0]);
  }
}

/** Every commit that adds a record asks, so the search covers only this many of the newest commits to the store. */
const COMMITS_SEARCHED = 500;

/**
 * What each of the files held before its newest deletion in the history of `tips`. A deletion that had consent is left
 * out, since that record may begin anew. `files` are relative to `folder`.
 */
function deletedContents(
  top: string,
  tips: readonly string[],
  folder: string,
  files: ReadonlySet<string>,
): Map<string, Buffer | undefined> {
  if (tips.length === 0) return new Map();
  const recent = gitOutput(top, [
    "rev-list",
    `--max-count=${COMMITS_SEARCHED}`,
    "--reverse",
    ...tips,
    ...onlyUnder(folder),
  ]);
  const log = readDiffs(top, ["diff-tree", "--stdin", "--diff-filter=D"], `${folder}/`, recent.toString());
  const deletions = [...new Map(log.map((diff) => [diff.file, diff])).values()].filter(({ file }) => files.has(file));
  const commits = [...new Set(deletions.map(({ heading }) => heading))];
  const allowed = commits.filter((commit) => consentIn(askGit(top, "log", "-1", "--format=%B", commit, "--") ?? ""));
  const refused = deletions.filter(({ heading }) => !allowed.includes(heading));
  return new Map(withContentsOf(top, refused).map(({ file, before }) => [file, before]));
}

/** The new commits that one check covers, with the store that they change. */
export interface CommitRange extends RepositoryStore {
  versions: Versions;
  /** All of the new commits taken as one commit, whose parents are the bases. */
  whole: CommitDiff;
}

/** The new commits that change the store, one at a time and newest first. */
export function* diffsOfNewCommits(range: CommitRange, filter: CommitFilter): Generator<CommitDiff> {
  const { top, versions, storePath } = range;
  if (!hasCommitsToFollow(versions)) return;
  for (const commit of newCommits(top, versions, storePath, filter)) yield new CommitDiff(commit, range);
}
