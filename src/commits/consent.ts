// Decides, for each record with an illegal change, whether that change has consent or is refused. Its finding then
// says which commit allowed the change, or which command would allow it.
//
// Consent in a commit's message (see versions.ts) reaches CI with the commit. A change also passes in this clone if
// FORGE_ALLOW_FORCE is set, or if the clone's own evidence excuses it. CI has little of that evidence, so there the same
// change usually needs a trailer. There are two kinds.
//
// An "override" is a deliberate way round the workflow that the guard's history shows: a call with --force, an undo, or
// a person's deletion of a record that is then written again.
//
// A "replay" is a change that a rebase, a cherry-pick, a squash or a stash pop merged in from elsewhere, perhaps with
// a conflict. Unlike a merge commit, their commit has one parent, so git is searched for the other side.

import { listed, quote, shellLine } from "../base/text.ts";
import { ALLOW_TRAILER, CONSENT, hasConsent, TRAILER_OPTION } from "../check/consent.ts";
import { FORCEABLE_RULES } from "../check/judge.ts";
import { isAgentCalling, type ProjectView } from "../check/project-view.ts";
import { readDiffs } from "../git/diffs.ts";
import { askGit, commitNamed, listIndex, shortCommitId } from "../git/run.ts";
import { readObjectsIfThere } from "../git/tree.ts";
import { worktreeHistories } from "../history/git-links.ts";
import { type HistoryItem, isUndo, readItems } from "../history/items.ts";
import { historyOf } from "../history/read.ts";
import type { ScanFinding } from "../scan/findings.ts";
import { type Content, isSameContent, soundRecord } from "../store/source.ts";
import {
  type CommitChange,
  CommitDiff,
  type CommitRange,
  diffsOfNewCommits,
  isLegalChange,
  mergeOutcomes,
} from "./commit-diff.ts";
import {
  type Commit,
  type Consent,
  idsIn,
  isAncestor,
  laterConsents,
  type Reverted,
  STAMP_FORMAT,
  type Versions,
} from "./versions.ts";

/** Where a refused change was made. That decides which command can give it consent. */
type RefusedChange = { madeIn: "index" } | { madeIn: "head" } | { madeIn: "other commits"; commits: string[] };

/** The consent in a commit's message that let an illegal change through. */
interface Allowance {
  consent: Consent;
  /** The commit that made the change. It is absent for a commit yet to be made. */
  commit?: string;
}

/**
 * What was decided on one illegal change. Both fields are absent where it passes without consent in a message:
 * FORGE_ALLOW_FORCE is set, local evidence excuses the change, or a merge explains it.
 */
export interface ConsentDecision {
  refusal?: RefusedChange;
  allowances?: readonly Allowance[];
}

/** What the new commits did to one record. */
interface RecordCommits {
  /** The record's content after each commit that changed it, newest first. */
  results: { commit: string; content: Content }[];
  /** The commits whose illegal change has no consent and no excuse, and was not taken back later. */
  refusedCommits: string[];
  /** Some commit accounts for the illegal change: it has consent or an excuse, or is a merge. */
  isExplained: boolean;
  allowances: Allowance[];
  /** Some change passes only because of what this clone knows, so CI would refuse it. */
  needsTrailer: boolean;
}

/** Returns a function that gives the consent, if any, that the commit's messages give to its change of a file. */
function consentByFile(range: CommitRange, diff: CommitDiff, later?: Consent): (file: string) => Consent | undefined {
  const { consent } = diff.commit;
  if (consent?.by !== "revert") return () => consent ?? later;
  const reverted = revertedDiffs(range, diff.commit);
  return (file) => (reverted.some((one) => isReverseOf(one, diff.changeOf(file), range)) ? consent : later);
}

/** Whether a later commit deleted the record, or brought it to a state that is legal from the change's start. */
function isTakenBack(
  { top, whole, view }: CommitRange,
  commit: string,
  { file, starts }: CommitChange,
  { results }: RecordCommits,
): boolean {
  const mends = (content: Content): boolean =>
    !content || (soundRecord(content) !== undefined && isLegalChange(file, starts, content, view));
  if (mends(whole.result.read(file))) return true;
  return results.some((later) => mends(later.content) && isAncestor(top, commit, later.commit));
}

/** Goes through the new commits, newest first, and notes what each did to the given records. */
function followCommits(range: CommitRange, files: ReadonlySet<string>, excuses: Excuses): Map<string, RecordCommits> {
  const { top, versions, view } = range;
  const laterConsentTo = laterConsents(top, versions);
  const byFile = new Map<string, RecordCommits>();
  for (const file of files)
    byFile.set(file, { results: [], refusedCommits: [], isExplained: false, allowances: [], needsTrailer: false });

  for (const diff of diffsOfNewCommits(range, "all")) {
    const { id, parents } = diff.commit;
    const consentTo = consentByFile(range, diff, laterConsentTo(id));
    const changed = diff.changedFiles().filter((file) => files.has(file));
    for (const version of [...diff.parents, diff.result]) version.fetch(changed);
    for (const file of changed) {
      const record = byFile.get(file) as RecordCommits;
      const change = diff.changeOf(file);
      const isLegal = isLegalChange(file, change.starts, change.result, view);
      const isDeletion = !change.result;
      const consent = consentTo(file);
      if (consent) {
        record.isExplained = true;
        if (!isLegal || isDeletion) record.allowances.push({ consent, commit: id });
      } else if (isLegal) {
        // A merge may keep either side of a conflict, so legal commits can add up to what looks like a reset.
        if (parents.length > 1) record.isExplained = true;
      } else if (excuses(change)) {
        record.isExplained = true;
        record.needsTrailer = true;
      } else if (!isTakenBack(range, id, change, record)) {
        record.refusedCommits.push(id);
      }
      record.results.push({ commit: id, content: change.result });
    }
  }
  return byFile;
}

/** Refuses a change that the commits made, unless FORGE_ALLOW_FORCE is set. */
function refuse({ top, versions }: CommitRange, commits: string[]): ConsentDecision {
  if (hasConsent(process.env)) return {};
  if (versions.kind === "staged") return { refusal: { madeIn: "index" } };
  const canBeAmended =
    commits.length === 1 && commits[0] === versions.next && commitNamed(top, "HEAD") === versions.next;
  return { refusal: canBeAmended ? { madeIn: "head" } : { madeIn: "other commits", commits } };
}

function decideOnCommits(range: CommitRange, file: string, record: RecordCommits, excuses: Excuses): ConsentDecision {
  const { results, refusedCommits, isExplained, allowances, needsTrailer } = record;
  if (refusedCommits.length > 0) return refuse(range, refusedCommits);
  if (!needsTrailer && allowances.length > 0) return { allowances };
  if (isExplained || excuses(range.whole.changeOf(file))) return {};
  // If one commit breaks the file and the next repairs it with an earlier status, neither is illegal on its own.
  // The refusal then names the last commit that changed the file.
  return refuse(range, [results[0]?.commit ?? range.versions.next]);
}

/** Nothing in the guard's history excuses the deletion of the whole store, since the history may have gone with it. */
export function decideOnStoreDeletion(range: CommitRange): ConsentDecision {
  const { top, versions, whole } = range;
  let deletion = whole;
  for (const diff of diffsOfNewCommits(range, "all")) {
    if (!diff.deletesStore()) continue;
    deletion = diff;
    break;
  }
  const commit = versions.kind === "staged" ? undefined : deletion.commit.id;
  const consentTo = consentByFile(range, deletion, commit ? laterConsents(top, versions)(commit) : undefined);
  const [consent, ...others] = deletion.changedFiles().map(consentTo);
  if (consent && others.every(Boolean)) return { allowances: [{ consent, commit }] };
  return refuse(range, [deletion.commit.id]);
}

/** `files` are the records whose change is illegal. Most checks have none, and then nothing more is read. */
export function decideOnConsent(range: CommitRange, files: ReadonlySet<string>): Map<string, ConsentDecision> {
  const decisions = new Map<string, ConsentDecision>();
  if (files.size === 0) return decisions;
  const excuses = localExcuses(range, files);
  if (range.versions.kind !== "staged") {
    for (const [file, record] of followCommits(range, files, excuses))
      decisions.set(file, decideOnCommits(range, file, record, excuses));
    return decisions;
  }
  const consentTo = consentByFile(range, range.whole);
  for (const file of files) {
    const consent = consentTo(file);
    if (consent) decisions.set(file, { allowances: [{ consent }] });
    else if (!excuses(range.whole.changeOf(file))) decisions.set(file, refuse(range, []));
  }
  return decisions;
}

/** A rebase or a squash gives the reverted commit a new id, and CI lacks the old one. Its subject still finds it. */
function findReverted(top: string, { id, subject }: Reverted, revert: Commit): string | undefined {
  const named = commitNamed(top, id);
  if (named || !subject) return named;
  return askGit(top, "rev-list", "-1", "--fixed-strings", `--grep=${subject}`, ...revert.parents, "--") || undefined;
}

/** What each commit that `revert` names did to the store. */
function revertedDiffs(range: CommitRange, revert: Commit): CommitDiff[] {
  const { top } = range;
  const reverted = revert.consent?.by === "revert" ? revert.consent.reverted : [];
  return reverted.flatMap((one) => {
    const id = findReverted(top, one, revert);
    if (!id) return [];
    return new CommitDiff({ id, parents: idsIn(askGit(top, "rev-parse", `${id}^@`)), authoredAt: 0 }, range);
  });
}

/** A revert accounts for the reverse of a commit that it names, and for nothing else that was committed with that. */
function isReverseOf(reverted: CommitDiff, change: CommitChange, { view }: CommitRange): boolean {
  const { file, parents, result } = change;
  const after = reverted.result.read(file);
  return reverted.parents.some((parent) => {
    const before = parent.read(file);
    if (isSameContent(before, after)) return false;
    if (!result) return !before;
    if (!before) return false;
    // Where the named commit took the record forward, the revert may also take back the steps that were built on that.
    const wentForward = after !== undefined && !isLegalChange(file, [after], before, view);
    const outcomes = mergeOutcomes(file, after, [parents[0], before], view);
    return isLegalChange(file, wentForward ? [before, ...outcomes] : outcomes, result, view);
  });
}

const ALLOWANCES_NAMED = 3;

function allowanceText({ consent, commit }: Allowance): string {
  const name = commit === undefined ? "this commit" : `commit ${shortCommitId(commit)}`;
  if (consent.by === "revert") return `${name}, which is a revert`;
  return `the ${ALLOW_TRAILER} trailer for ${name} (${listed(consent.reasons.map(quote), ALLOWANCES_NAMED)})`;
}

/** Without a refusal, the change passes here and the finding only warns of what CI will need. */
function howToConsent(refusal: RefusedChange | undefined): string {
  if (isAgentCalling()) {
    const lead = refusal ? "If it is meant, it needs" : "It passes here, but CI may refuse it without";
    return `${lead} the operator's consent. Tell the operator, who gets the command by running this check outside an agent's session.`;
  }
  if (!refusal)
    return `It passes here, but CI refuses it unless its commit is a revert, is a merge that settles a conflict, or is made with: git commit ${TRAILER_OPTION}`;
  if (refusal.madeIn === "index")
    return `If it is meant, stage it and commit it with: ${CONSENT} git commit ${TRAILER_OPTION}`;
  if (refusal.madeIn === "head")
    return `If it is meant, add the trailer to the newest commit, which made it. To do so, run: ${CONSENT} git commit --amend --only --no-edit ${TRAILER_OPTION}`;
  const ids = refusal.commits.map(shortCommitId);
  const messages = ["Allow an earlier change to the store", ...ids.map((id) => `${ALLOW_TRAILER}: ${id} <reason>`)];
  const command = ["git", "commit", "--allow-empty", "--only", ...messages.flatMap((message) => ["-m", message])];
  return `It was made in ${listed(ids)}. If it is meant, go to the branch where it was made and run: ${shellLine(command)}`;
}

/** Gives each finding that consent can settle the advice on that, in place of its remedy. */
export function withConsentAdvice(
  findings: readonly ScanFinding[],
  { refusal, allowances }: ConsentDecision,
  { levels }: ProjectView,
): ScanFinding[] {
  return findings.map((finding) => {
    const { rule } = finding.problem;
    // A skipped review needs consent only in a project that has set the gate rule to block.
    const isBlockingGate = rule === "gate" && levels.gate === "block" && (finding.level === "fault" || allowances);
    if (!FORCEABLE_RULES.includes(rule) && !isBlockingGate) return finding;
    if (levels[rule] !== "block")
      return { ...finding, remedy: "This project only warns of it, so it needs no consent." };
    if (!allowances) return { ...finding, remedy: howToConsent(refusal) };
    const remedy = `Allowed by ${listed(allowances.map(allowanceText), ALLOWANCES_NAMED)}.`;
    return { ...finding, remedy, isAllowed: true };
  });
}

/** When a history entry was made, and the commit that HEAD was at. */
type EntryPosition = Pick<HistoryItem, "time" | "commit">;

/** What one history entry did to one file. */
interface RecordedChange {
  before: Content;
  after: Content;
  isOverride: boolean;
  made: EntryPosition;
  /** The position of the undo that took the entry back, if there is one. */
  undone: EntryPosition | undefined;
}

/** Each file's changes, newest first. */
type RecordedChanges = ReadonlyMap<string, readonly RecordedChange[]>;

/**
 * Whether the entry may have been made before the commit. git keeps a commit's time in whole seconds, so any entry
 * within that second counts, unless HEAD was already at the commit when the entry was made.
 */
function isBeforeCommit({ time, commit }: EntryPosition, change: CommitChange): boolean {
  const isOnTop = commit !== undefined && commit === change.commit;
  return (time ?? 0) < change.authoredAt + 1000 && !isOnTop;
}

/** A commit may have been made in any worktree, so this reads the histories of all, removed ones too. */
function readRecordedChanges(files: ReadonlySet<string>, view: ProjectView): RecordedChanges {
  const byFile = new Map<string, RecordedChange[]>([...files].map((file) => [file, []]));
  for (const { folder } of worktreeHistories(view.project)) {
    // The timeline runs newest first, so an undo is met before the entries that it took back.
    const undos = new Map<number | null | undefined, EntryPosition>();
    for (const item of readItems(historyOf(view, { folder, wants: (file) => files.has(file) }))) {
      const made = { time: item.time, commit: item.commit };
      if (isUndo(item)) undos.set(item.id, made);
      const undone = undos.get(item.undoneBy);
      for (const { file, before, after, isForced } of item.changes) {
        // A creation is only the second half of an override: the chain must go on to the deletion before it.
        const isOverride = isForced || isUndo(item) || !before || (!after && item.agent === undefined);
        byFile.get(file)?.push({ before, after, isOverride, made, undone });
      }
    }
  }
  for (const changes of byFile.values()) changes.sort((one, other) => (other.made.time ?? 0) - (one.made.time ?? 0));
  return byFile;
}

/**
 * Whether a chain of legal changes and recorded overrides leads from the change's start to its result. For example,
 * a task may have been forced from `committed` to `draft`, and then moved legally to `planned`.
 */
function isOverridden(change: CommitChange, recorded: RecordedChanges, view: ProjectView): boolean {
  const { file, parents, starts, result } = change;
  const committed = parents.some(Boolean) ? parents : starts;
  // The search goes back in time. It collects the contents from which such a chain is known to reach the result.
  const chainStarts: Content[] = [result];
  const leadsToResult = (content: Content): boolean =>
    chainStarts.some((later) => (content && later ? isLegalChange(file, [content], later, view) : content === later));

  for (const { before, after, isOverride, made, undone } of recorded.get(file) ?? []) {
    // An entry whose result a parent holds was committed earlier. Neither it nor an older one explains this commit.
    const isInParent = after !== undefined && committed.some((parent) => isSameContent(after, parent));
    if (isInParent && isBeforeCommit(made, change)) return false;
    const wasUndone = undone !== undefined && isBeforeCommit(undone, change);
    if (!isOverride || wasUndone || !leadsToResult(after)) continue;
    if (before && isLegalChange(file, starts, before, view)) return true;
    chainStarts.push(before);
  }
  return false;
}

/** A change to one file on another line of work. Each version is a content, or at first git's id for it. */
interface Replay<Version = Content> {
  /** The path within the store. */
  file: string;
  before?: Version;
  after?: Version;
  /** The stamp of its commit, which starts with the author time. It is absent for a conflict in the index. */
  stamp?: string;
  /** For a conflict in the index, the version that the change was merged into. */
  onto?: Version;
}

/** The index numbers the versions of a conflict: 1 is the base, 2 is ours and 3 is theirs. */
const FIELD_OF_STAGE = { 1: "before", 2: "onto", 3: "after" } as const;

/** Keeps the replays of the given files, and reads their contents. */
function withContents(top: string, all: readonly Replay<string>[], files: ReadonlySet<string>): Replay[] {
  const replays = all.filter(({ file }) => files.has(file));
  const objects = readObjectsIfThere(
    top,
    replays.flatMap(({ before, after, onto }) => [before, after, onto]),
  );
  return replays.map(({ file, before, after, onto, stamp }) => ({
    file,
    before: objects.get(before),
    after: objects.get(after),
    onto: objects.get(onto),
    stamp,
  }));
}

/** The index remembers the three versions of each file whose conflict was resolved. */
function resolvedConflicts(top: string, folder: string): Replay<string>[] {
  const conflicts = new Map<string, Replay<string>>();
  for (const { id, stage, file } of listIndex(top, "--resolve-undo", `${folder}/`)) {
    conflicts.set(file, { ...conflicts.get(file), file, [FIELD_OF_STAGE[stage as "1" | "2" | "3"]]: id });
  }
  return [...conflicts.values()];
}

/** The changes in the commits that `tip` lacks, and that a ref, a stash or a reflog still reaches. */
function changesElsewhere(top: string, tip: string, folder: string): Replay<string>[] {
  const log = ["log", `--format=${STAMP_FORMAT}`, "-m", "--full-history", "--all", "--reflog", `^${tip}`];
  return readDiffs(top, log, `${folder}/`).map(({ heading, file, oldBlobs, newBlob }) => ({
    file,
    before: oldBlobs[0],
    after: newBlob,
    stamp: heading,
  }));
}

/** Whether `change` may have come from `replay`. */
function mayHaveReplayed({ parents, stamp }: CommitChange, replay: Replay, { kind }: Versions): boolean {
  // The index still remembers a conflict after its resolution has been committed. So a conflict belongs to this
  // commit only if it was merged into the content that the commit's parent has.
  if (kind === "staged") return isSameContent(replay.onto, parents[0]);
  if (replay.stamp === stamp) return true;
  // A squash or a stash pop leaves no sign of its source. The check of a push accepts any edit on another line of
  // work as that source, so that it passes what the check of the commit has passed. CI must not do the same,
  // because it has every branch of the team, and some edit there would excuse almost any reset.
  return kind === "pushed" && replay.before !== undefined;
}

export type Excuses = (change: CommitChange) => boolean;

/**
 * Returns a function that says whether a change to one of the files is excused. Besides an override, a replay excuses
 * it if the replayed change was acceptable and the result follows from one side of that merge. For example, a rebase
 * that keeps the user's status over the upstream's can look like a reset.
 */
function localExcuses({ top, versions, storePath, view }: CommitRange, files: ReadonlySet<string>): Excuses {
  // Both kinds of evidence are slow to read, so each is read at its first use.
  let recorded: RecordedChanges | undefined;
  let replays: Replay[] | undefined;
  return (change) => {
    const { file, parents } = change;
    recorded ??= readRecordedChanges(files, view);
    const overrides = recorded;
    if (isOverridden(change, overrides, view)) return true;
    if (parents.length > 1) return false;
    const isAcceptable = (one: CommitChange): boolean =>
      isLegalChange(file, one.starts, one.result, view) || isOverridden(one, overrides, view);
    replays ??= withContents(
      top,
      versions.kind === "staged" ? resolvedConflicts(top, storePath) : changesElsewhere(top, versions.next, storePath),
      files,
    );
    return replays.some((replay) => {
      const { before, after, stamp } = replay;
      if (replay.file !== file || !mayHaveReplayed(change, replay, versions) || !soundRecord(after)) return false;
      const authoredAt = stamp ? Number.parseInt(stamp, 10) * 1000 : Infinity;
      const starts = mergeOutcomes(file, before, [...parents, after], view);
      const original = { file, parents: [before], starts: [before], result: after, authoredAt };
      return isAcceptable({ ...change, starts }) && isAcceptable(original);
    });
  };
}
