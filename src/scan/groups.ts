// Gathers findings that have one cause, under one remedy.

import { isFailure } from "../base/failure.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import { matchingRecords } from "../batch/set/match.ts";
import { readSetWords } from "../batch/set/words.ts";
import type { ProjectView } from "../check/project-view.ts";
import { patchWords, setTarget } from "../report/as-set.ts";
import { groupedBy } from "../report/causes.ts";
import type { ScanFinding } from "./remedies.ts";

export interface FindingGroup {
  findings: Findings;
  /** Several, where each record needs a value of its own. */
  remedies: string[];
}

type Findings = [ScanFinding, ...ScanFinding[]];

/** Up to this many records are named by their ids. */
const MOST_IDS = 4;

/** A --where that matches just these records, if there is one. */
function conditionFor(
  [{ problem }]: Findings,
  entity: string,
  words: string[],
  files: ReadonlySet<string>,
  view: ProjectView,
): string[] | undefined {
  const { code, path: field = [], value } = problem;
  const test = code === "missing-field" ? "=" : code === "unknown-field" ? "!=" : `=${value}`;
  const where = ["--where", field.join(".") + test];
  try {
    const matched = matchingRecords(readSetWords([entity, ...where, ...words]), view, []);
    return matched.size === files.size && [...files].every((file) => matched.has(file)) ? where : undefined;
  } catch (error) {
    if (isFailure(error)) return undefined;
    throw error;
  }
}

function remedyOfAll(findings: Findings, view: ProjectView, mayFix: boolean): string {
  const [{ change, remedy }] = findings;
  if (change?.isSafe && mayFix) return "Mend it with: store-guard scan --fix";
  if (!change || findings.length === 1) return remedy;
  const files = new Set(findings.flatMap((finding) => finding.change?.file ?? []));
  const [[entity = ""] = [], words = []] = [setTarget(change.file), patchWords(change.patch)];
  const where = files.size > MOST_IDS ? conditionFor(findings, entity, words, files, view) : undefined;
  return `Mend it with: ${shellLine(["store-guard", "set", entity, ...(where ?? [...files].flatMap((file) => setTarget(file)?.[1] ?? [])), ...words])}`;
}

/** Faults first, and then the largest first. `mayFix` says that the findings are of the stored records. */
export function groupFindings(findings: readonly ScanFinding[], view: ProjectView, mayFix: boolean): FindingGroup[] {
  const listing = view.withFullListings();
  // One value for all would make records that differ now the same.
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
      remedies: groupedBy(items, remedyKey).map((alike) => remedyOfAll(alike.items, listing, mayFix)),
    }));
}
