// Finds the records whose step is still wrong in the newer version, and decides for each whether it was meant.

import { isBlocked } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { hasConsent } from "../forge/force.ts";
import { isSameContent } from "../store/file-change.ts";
import { soundRecord } from "../store/source.ts";
import {
  type Consent,
  commitNamed,
  commitsAllowedLater,
  isAncestor,
  newCommits,
  type Versions,
} from "./git-versions.ts";
import { isOverridden, type RecordedChanges, readRecordedChanges, type Step } from "./overrides.ts";
import { changesElsewhere, type Replay, type ReplaysByFile, resolvedConflicts } from "./replays.ts";
import {
  CommitSteps,
  type Content,
  isLegalStep,
  judgeStep,
  mergeOutcomes,
  type OpenStore,
  type Problems,
} from "./steps.ts";

export interface Comparison {
  top: string;
  versions: Versions;
  /** All that is new, taken as one commit. */
  whole: CommitSteps;
  /** From the repository's top. */
  storePath: string;
  open: OpenStore;
  view: ProjectView;
}

/** Where a step that lacks consent was made, which decides how consent can be given. */
export type Refusal = { madeIn: "index" } | { madeIn: "head" } | { madeIn: "other commits"; commits: string[] };

/** The consent that let an illegal step through, and that travels to CI. A commit yet to be made has no id. */
export interface Allowance {
  consent: Consent;
  commit?: string;
}

/** A record with an illegal step is in neither map if it passes only in this clone, or by way of a merge. */
interface Decisions {
  /** The records whose step is illegal and was not meant. */
  refused: Map<string, Refusal>;
  /** The records whose illegal steps all have consent in a commit's message. */
  allowed: Map<string, Allowance[]>;
}

export interface JudgedSteps extends Decisions {
  /** The problems of each record's step, where it has any. */
  steps: Map<string, Problems>;
}

function stepOf(steps: CommitSteps, file: string): Step {
  return {
    file,
    parents: steps.parents.map((parent) => parent.read(file)),
    starts: steps.starts(file),
    result: steps.result.read(file),
    authoredAt: steps.commit.authoredAt,
    commit: steps.commit.id,
  };
}

/** What this clone knows of illegal steps, beyond the commits' messages. Each source is read at its first use. */
class LocalEvidence {
  readonly #comparison: Comparison;
  readonly #files: ReadonlySet<string>;
  #recorded: RecordedChanges | undefined;
  #replays: ReplaysByFile | undefined;

  constructor(comparison: Comparison, files: ReadonlySet<string>) {
    this.#comparison = comparison;
    this.#files = files;
  }

  excuses(step: Step): boolean {
    return this.#isOverridden(step) || this.#keepsReplayedSide(step);
  }

  #isOverridden(step: Step): boolean {
    const { view } = this.#comparison;
    this.#recorded ??= readRecordedChanges(this.#files, view);
    return isOverridden(step, this.#recorded, view);
  }

  /** Whether the step follows from merging in a change that was itself legal or meant. */
  #keepsReplayedSide(step: Step): boolean {
    const { top, versions, storePath, view } = this.#comparison;
    const { file, parents } = step;
    if (parents.length > 1) return false;
    this.#replays ??= versions.staged
      ? resolvedConflicts(top, storePath, this.#files)
      : changesElsewhere(top, versions.next, storePath, this.#files);
    const candidates = this.#replays.get(file) ?? [];
    return candidates.some((replay) => {
      if (!this.#mayHaveReplayed(step, replay)) return false;
      const { before, after, authoredAt = Infinity } = replay;
      if (!soundRecord(after)) return false;
      const outcomes = mergeOutcomes(file, before, [...parents, after], view);
      const original = { file, parents: [before], starts: [before], result: after, authoredAt };
      const isAccountedFor = (one: Step): boolean =>
        isLegalStep(file, one.starts, one.result, view) || this.#isOverridden(one);
      return isAccountedFor({ ...step, starts: outcomes }) && isAccountedFor(original);
    });
  }

  #mayHaveReplayed({ parents, authoredAt }: Step, replay: Replay): boolean {
    const { staged, isPush } = this.#comparison.versions;
    // The index goes on remembering a conflict after its commit.
    if (staged) return isSameContent(replay.onto, parents[0]);
    if (replay.authoredAt === authoredAt) return true;
    // A squash or a stash pop leaves no sign of its source. A push accepts any edit elsewhere as that source, so that
    // it passes what the check of the commit has passed. CI has every branch of the team, and must not.
    return isPush === true && replay.before !== undefined;
  }
}

function* stepsOfNewCommits(comparison: Comparison, onlyMerges: boolean): Generator<CommitSteps> {
  const { top, versions, storePath, open, view } = comparison;
  if (versions.staged || versions.bases.length === 0) return;
  for (const commit of newCommits(top, versions, storePath, onlyMerges)) yield new CommitSteps(top, commit, open, view);
}

function problemsAtTip(comparison: Comparison): Map<string, Problems> {
  const { whole, view } = comparison;
  const steps = new Map<string, Problems>();
  for (const file of whole.changedFiles()) {
    const problems = whole.judge(file);
    if (problems.blocks.length + problems.warnings.length > 0) steps.set(file, problems);
  }
  // What a merge dropped of another new commit does not show between the bases and the tip.
  for (const merge of stepsOfNewCommits(comparison, true)) {
    for (const file of merge.changedFiles()) {
      if (!whole.result.entries.has(file) || !isBlocked(merge.judge(file))) continue;
      const problems = judgeStep(file, merge.starts(file), whole.result.read(file), view);
      if (isBlocked(problems)) steps.set(file, problems);
    }
  }
  return steps;
}

/** What the new commits did to one record. */
interface Trail {
  /** Its content after each commit that changed it, newest first. */
  versions: { commit: string; content: Content }[];
  /** The commits whose illegal step was neither meant nor taken back. */
  culprits: string[];
  /** A commit accounts for the difference between the bases and the tip. */
  isExplained: boolean;
  allowances: Allowance[];
  /** A step passes only because of what this clone knows, so CI would refuse it. */
  needsTrailer: boolean;
}

/** Whether a later commit deleted the record, or brought it to a state that is legal from the step's start. */
function isTakenBack({ top, whole, view }: Comparison, commit: string, { file, starts }: Step, trail: Trail): boolean {
  const mends = (content: Content): boolean =>
    !content || (soundRecord(content) !== undefined && isLegalStep(file, starts, content, view));
  if (mends(whole.result.read(file))) return true;
  return trail.versions.some((later) => mends(later.content) && isAncestor(top, commit, later.commit));
}

function followCommits(
  comparison: Comparison,
  files: ReadonlySet<string>,
  evidence: LocalEvidence,
): Map<string, Trail> {
  const { top, versions, view } = comparison;
  const allowedLater = [...commitsAllowedLater(top, versions)];
  const trails = new Map<string, Trail>();
  for (const file of files)
    trails.set(file, { versions: [], culprits: [], isExplained: false, allowances: [], needsTrailer: false });

  for (const steps of stepsOfNewCommits(comparison, false)) {
    const { id, parents } = steps.commit;
    const consent = steps.commit.consent ?? allowedLater.find(([start]) => id.startsWith(start))?.[1];
    const changed = steps.changedFiles().filter((file) => files.has(file));
    for (const version of [...steps.parents, steps.result]) version.fetch(changed);
    for (const file of changed) {
      const trail = trails.get(file) as Trail;
      const step = stepOf(steps, file);
      const isLegal = isLegalStep(file, step.starts, step.result, view);
      if (consent && (!isLegal || !step.result)) trail.allowances.push({ consent, commit: id });
      if (consent) trail.isExplained = true;
      else if (isLegal) {
        // A deletion ends a record's life, and a merge may take either side of a conflict.
        if (parents.length > 1 || !step.result) trail.isExplained = true;
      } else if (evidence.excuses(step)) {
        trail.isExplained = true;
        trail.needsTrailer = true;
      } else if (!isTakenBack(comparison, id, step, trail)) trail.culprits.push(id);
      trail.versions.push({ commit: id, content: step.result });
    }
  }
  return trails;
}

function decideOnCommits(comparison: Comparison, files: ReadonlySet<string>): Decisions {
  const { top, versions, whole } = comparison;
  const evidence = new LocalEvidence(comparison, files);
  const head = commitNamed(top, "HEAD");
  const refused = new Map<string, Refusal>();
  const allowed = new Map<string, Allowance[]>();
  for (const [file, trail] of followCommits(comparison, files, evidence)) {
    if (trail.culprits.length === 0 && !trail.needsTrailer && trail.allowances.length > 0)
      allowed.set(file, trail.allowances);
    if (hasConsent(process.env)) continue;
    if (trail.culprits.length === 0 && (trail.isExplained || evidence.excuses(stepOf(whole, file)))) continue;
    // A reset that went by way of a broken file has no illegal step, and is laid to the last commit that changed it.
    const commits = trail.culprits.length > 0 ? trail.culprits : [trail.versions[0]?.commit ?? versions.next];
    const isHeadAlone = commits.length === 1 && commits[0] === head && head === versions.next;
    refused.set(file, isHeadAlone ? { madeIn: "head" } : { madeIn: "other commits", commits });
  }
  return { refused, allowed };
}

function decideOnIndex(comparison: Comparison, files: ReadonlySet<string>): Decisions {
  const { whole } = comparison;
  const { consent } = whole.commit;
  const evidence = new LocalEvidence(comparison, files);
  const decisions: Decisions = { refused: new Map(), allowed: new Map() };
  for (const file of files) {
    if (consent) decisions.allowed.set(file, [{ consent }]);
    else if (!hasConsent(process.env) && !evidence.excuses(stepOf(whole, file)))
      decisions.refused.set(file, { madeIn: "index" });
  }
  return decisions;
}

export function judgeSteps(comparison: Comparison): JudgedSteps {
  const steps = problemsAtTip(comparison);
  const illegal = new Set([...steps].filter(([, problems]) => isBlocked(problems)).map(([file]) => file));
  if (illegal.size === 0) return { steps, refused: new Map(), allowed: new Map() };
  const decide = comparison.versions.staged ? decideOnIndex : decideOnCommits;
  return { steps, ...decide(comparison, illegal) };
}
