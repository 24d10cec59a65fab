// Decides, for each record with an illegal change, whether that change has consent or is refused.
//
// Consent in a commit's message (see trailers.ts) reaches CI with the commit. A change also passes in this clone if
// FORGE_ALLOW_FORCE is set, or if local-evidence.ts excuses it.

import { hasConsent } from "../forge/force.ts";
import { soundRecord } from "../store/source.ts";
import { type CommitChange, type CommitDiff, type Content, isLegalChange } from "./commit-diff.ts";
import { type Comparison, diffsOfNewCommits } from "./comparison.ts";
import { commitNamed, commitsAllowedLater, isAncestor } from "./git-versions.ts";
import { LocalEvidence } from "./local-evidence.ts";
import { isReverseOf, revertedDiffs } from "./reverts.ts";
import type { Consent, LaterConsent } from "./trailers.ts";

/** Where a refused change was made. That decides which command can give it consent. */
export type Refusal = { madeIn: "index" } | { madeIn: "head" } | { madeIn: "other commits"; commits: string[] };

/** The consent in a commit's message that let an illegal change through. */
export interface Allowance {
  consent: Consent;
  /** The commit that made the change. It is absent for a commit yet to be made. */
  commit?: string;
}

/** What was decided on one change. Both fields are absent where it passes without a commit's consent. */
export interface ConsentDecision {
  refusal?: Refusal;
  allowances?: readonly Allowance[];
}

/**
 * What becomes of each record's illegal change. A record that is in neither map passes without consent in a message:
 * FORGE_ALLOW_FORCE is set, local-evidence.ts excuses the change, or a merge explains it.
 */
export interface Decisions {
  /** The records whose illegal change has no consent. */
  refused: Map<string, Refusal>;
  /** The records whose illegal changes all have consent in a commit's message. */
  allowed: Map<string, Allowance[]>;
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
function consentByFile(
  comparison: Comparison,
  diff: CommitDiff,
  allowedLater: readonly LaterConsent[] = [],
): (file: string) => Consent | undefined {
  const { id, consent } = diff.commit;
  const later = allowedLater.find(({ idPrefix }) => id.startsWith(idPrefix))?.consent;
  if (consent?.by !== "revert") return () => consent ?? later;
  const reverted = revertedDiffs(comparison, diff.commit);
  return (file) => (reverted.some((one) => isReverseOf(one, diff.changeOf(file), comparison)) ? consent : later);
}

/** Whether a later commit deleted the record, or brought it to a state that is legal from the change's start. */
function isTakenBack(
  { top, whole, view }: Comparison,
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
function followCommits(
  comparison: Comparison,
  files: ReadonlySet<string>,
  evidence: LocalEvidence,
): Map<string, RecordCommits> {
  const { top, versions, view } = comparison;
  const allowedLater = commitsAllowedLater(top, versions);
  const byFile = new Map<string, RecordCommits>();
  for (const file of files)
    byFile.set(file, { results: [], refusedCommits: [], isExplained: false, allowances: [], needsTrailer: false });

  for (const diff of diffsOfNewCommits(comparison, "all")) {
    const { id, parents } = diff.commit;
    const consentTo = consentByFile(comparison, diff, allowedLater);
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
      } else if (evidence.excuses(change)) {
        record.isExplained = true;
        record.needsTrailer = true;
      } else if (!isTakenBack(comparison, id, change, record)) {
        record.refusedCommits.push(id);
      }
      record.results.push({ commit: id, content: change.result });
    }
  }
  return byFile;
}

function refusalOf({ top, versions }: Comparison, commits: string[]): Refusal {
  if (versions.kind === "staged") return { madeIn: "index" };
  const canBeAmended =
    commits.length === 1 && commits[0] === versions.next && commitNamed(top, "HEAD") === versions.next;
  return canBeAmended ? { madeIn: "head" } : { madeIn: "other commits", commits };
}

function decideOnCommits(comparison: Comparison, files: ReadonlySet<string>): Decisions {
  const { versions, whole } = comparison;
  const evidence = new LocalEvidence(comparison, files);
  const decisions: Decisions = { refused: new Map(), allowed: new Map() };
  for (const [file, record] of followCommits(comparison, files, evidence)) {
    const { results, refusedCommits, isExplained, allowances, needsTrailer } = record;
    const hasRefusedCommit = refusedCommits.length > 0;
    if (!hasRefusedCommit && !needsTrailer && allowances.length > 0) decisions.allowed.set(file, allowances);
    if (hasConsent(process.env)) continue;
    if (!hasRefusedCommit && (isExplained || evidence.excuses(whole.changeOf(file)))) continue;
    // If one commit breaks the file and the next repairs it with an earlier status, neither is illegal on its own.
    // The refusal then names the last commit that changed the file.
    const commits = hasRefusedCommit ? refusedCommits : [results[0]?.commit ?? versions.next];
    decisions.refused.set(file, refusalOf(comparison, commits));
  }
  return decisions;
}

function decideOnIndex(comparison: Comparison, files: ReadonlySet<string>): Decisions {
  const { whole } = comparison;
  const consentTo = consentByFile(comparison, whole);
  const evidence = new LocalEvidence(comparison, files);
  const decisions: Decisions = { refused: new Map(), allowed: new Map() };
  for (const file of files) {
    const consent = consentTo(file);
    if (consent) decisions.allowed.set(file, [{ consent }]);
    else if (!hasConsent(process.env) && !evidence.excuses(whole.changeOf(file)))
      decisions.refused.set(file, { madeIn: "index" });
  }
  return decisions;
}

/** Nothing in the guard's history excuses the deletion of the whole store, since the history may have gone with it. */
export function decideOnStoreDeletion(comparison: Comparison): ConsentDecision {
  const { top, versions, whole } = comparison;
  let deletion = whole;
  for (const diff of diffsOfNewCommits(comparison, "all")) {
    if (!diff.deletesStore()) continue;
    deletion = diff;
    break;
  }
  const commit = versions.kind === "staged" ? undefined : deletion.commit.id;
  const consentTo = consentByFile(comparison, deletion, commit ? commitsAllowedLater(top, versions) : []);
  const [consent, ...others] = deletion.changedFiles().map(consentTo);
  if (consent && others.every(Boolean)) return { allowances: [{ consent, commit }] };
  return hasConsent(process.env) ? {} : { refusal: refusalOf(comparison, [deletion.commit.id]) };
}

/** `files` are the records whose change is illegal. Most checks have none, and then nothing more is read. */
export function decideOnConsent(comparison: Comparison, files: ReadonlySet<string>): Decisions {
  if (files.size === 0) return { refused: new Map(), allowed: new Map() };
  return comparison.versions.kind === "staged" ? decideOnIndex(comparison, files) : decideOnCommits(comparison, files);
}
