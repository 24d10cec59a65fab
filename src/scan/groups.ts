// Gathers the findings that have the same cause, so that a report can give one command that mends all of their
// records.

import { isFailure } from "../base/output.ts";
import { matchingRecords } from "../batch/set/match.ts";
import { readSetWords } from "../batch/set/words.ts";
import type { Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { patchWords, setTarget } from "../report/as-set.ts";
import { groupedBy } from "../report/causes.ts";
import type { ScanFinding } from "./findings.ts";
import { mendWith } from "./remedies.ts";

export interface FindingGroup {
  findings: Findings;
  /** There is one remedy for the whole group, unless each record needs a value of its own. */
  remedies: string[];
}

type Findings = [ScanFinding, ...ScanFinding[]];

/** A command names up to this many records by their ids. For more, it uses --where if it can. */
const MOST_IDS = 4;

/** The condition of `set --where` that records with this problem meet: a field is absent, is present, or has a value. */
function conditionOf({ code, path = [], value }: Problem): string {
  const field = path.join(".");
  if (code === "missing-field") return `no:${field}`;
  if (code === "unknown-field") return `has:${field}`;
  return value === "" ? `no:${field}` : `${field}=${value}`;
}

/** The --where option that matches these files and no others, if there is one. */
function whereOptionFor(
  [{ problem }]: Findings,
  entity: string,
  words: string[],
  files: ReadonlySet<string>,
  view: ProjectView,
): string[] | undefined {
  const where = ["--where", conditionOf(problem)];
  try {
    const matched = matchingRecords(readSetWords([entity, ...where, ...words]), view, []);
    return matched.size === files.size && [...files].every((file) => matched.has(file)) ? where : undefined;
  } catch (error) {
    if (isFailure(error)) return undefined;
    throw error;
  }
}

interface FixOffer {
  /** Whether `scan --fix` may be the remedy. It mends stored records, so it is of no use for a commit. */
  mayFix: boolean;
}

/** The one remedy for findings that all need the same change. */
function remedyOfAll(findings: Findings, view: ProjectView, { mayFix }: FixOffer): string {
  const [{ change, remedy }] = findings;
  if (change?.isSafe && mayFix) return mendWith(["store-guard", "scan", "--fix"]);
  if (!change || findings.length === 1) return remedy;
  const files = new Set(findings.flatMap((finding) => finding.change?.file ?? []));
  const entity = setTarget(change.file)?.[0] ?? "";
  const words = patchWords(change.patch) ?? [];
  const where = files.size > MOST_IDS ? whereOptionFor(findings, entity, words, files, view) : undefined;
  const selection = where ?? [...files].flatMap((file) => setTarget(file)?.[1] ?? []);
  return mendWith(["store-guard", "set", entity, ...selection, ...words]);
}

/** The groups of faults come before those of warnings. Within each level, the largest group comes first. */
export function groupFindings(
  findings: readonly ScanFinding[],
  view: ProjectView,
  { mayFix }: FixOffer,
): FindingGroup[] {
  const listing = view.withFullListings();
  // Records share a command only if they hold the same wrong value. Otherwise it would erase their difference.
  const remedyKey = ({ change, remedy, problem }: ScanFinding): string => {
    if (!change) return remedy;
    return change.isSafe && mayFix ? "" : JSON.stringify([change.patch, problem.value]);
  };
  const groupKey = ({ level, cause, change, isAllowed }: ScanFinding): string =>
    JSON.stringify([level, cause, !!change, !!change?.isSafe, !!isAllowed]);
  return groupedBy(findings, groupKey)
    .sort((one, other) => one.items[0].level.localeCompare(other.items[0].level) || other.count - one.count)
    .map(({ items }) => ({
      findings: items,
      remedies: groupedBy(items, remedyKey).map((alike) => remedyOfAll(alike.items, listing, { mayFix })),
    }));
}
