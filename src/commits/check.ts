// Judges what changed in the store between two git versions. The checks of a commit and a push use this, and so do
// `scan --staged` and `scan --since`. Only faults that the change brought in are reported, so that a project can turn
// the checks on without first mending its old records.

import path from "node:path";
import { objectFrom } from "../base/json.ts";
import { Failure } from "../base/output.ts";
import { isInside, realPathOf, withoutByteOrderMark } from "../base/paths.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import { isBlocked, judgeFileChange, judgeFindings, newAmong, type Problem } from "../check/judge.ts";
import { ProjectView } from "../check/project-view.ts";
import {
  LINKS,
  linkedIds,
  linkedOnlyIn,
  placeOf,
  recordFile,
  recordNameOf,
  staysInFolder,
  VERSION_BOUND_FIELDS,
} from "../forge/entities.ts";
import { CONFIG_FILE, configuredStore, SCHEMAS_FOLDER } from "../forge/project.ts";
import { findCheckout, repoPathOf } from "../git/checkout.ts";
import { type GitFolder, objectIdAt, openGitFolder, readGitFile, readObjectsIfThere } from "../git/tree.ts";
import { findingsOf, inspect, type Problems, type ScanFinding, type Scanned } from "../scan/findings.ts";
import { NOT_KNOWN, recordIn, type Stored, storedFrom } from "../store/source.ts";
import { StoreView } from "../store/view.ts";
import { CommitDiff, type CommitRange, diffsOfNewCommits, hasProblems, judgeFromStarts } from "./commit-diff.ts";
import { type ConsentDecision, decideOnConsent, decideOnStoreDeletion, withConsentAdvice } from "./consent.ts";
import { hasCommitsToFollow, newCommits, type Versions } from "./versions.ts";

/** The store in one git version. */
interface StoreVersion {
  files: GitFolder;
  view: ProjectView;
}

/** The store's path from the repository's top, by the config of the older version, the disk and the newer version. */
interface StorePaths {
  old: string;
  checkedOut: string;
  next: string;
}

const NO_PROBLEMS: Problems = { blocks: [], warnings: [] };

function storeVersion(files: GitFolder, view: ProjectView): StoreVersion {
  // git holds a symlink's target and not the record behind it, so that record is not known.
  const read = (file: string): Stored =>
    files.entries.get(file)?.isFile === false ? NOT_KNOWN : storedFrom(files.read(file));
  return { files, view: view.withStore(new StoreView({ read, list: (folder) => files.list(folder) })) };
}

function problemsIn({ files, view }: StoreVersion, file: string): Problems {
  const bytes = files.read(file);
  const place = placeOf(file);
  return bytes && place ? inspect(file, place, bytes, view) : NO_PROBLEMS;
}

/**
 * Whether the problem is a field that some versions of Forge have and others lack. A project without schemas of its
 * own is judged by the bundled ones, which follow the newest Forge, so such a field must not fail its commits.
 */
function mayComeFromForgeVersion({ rule, code, path = [] }: Problem, file: string, view: ProjectView): boolean {
  const { kind = "task" } = placeOf(file) ?? {};
  const isOwnSchema = isInside(view.schema(kind)?.file ?? "", `${view.project.base}/.forge`);
  return rule === "schema" && !isOwnSchema && code !== "bad-value" && VERSION_BOUND_FIELDS.includes(path.join());
}

/** What is wrong with the file now, and was not in any of the old versions. */
function newProblems(file: string, olds: readonly StoreVersion[], next: StoreVersion): Problems {
  const known = (): Problem[] =>
    olds.map((old) => problemsIn(old, file)).flatMap(({ blocks, warnings }) => blocks.concat(warnings));
  const { blocks, warnings } = problemsIn(next, file);
  const added = new Set(newAmong(blocks.concat(warnings), known));
  const isNew = (problem: Problem): boolean => added.has(problem) && !mayComeFromForgeVersion(problem, file, next.view);
  return { blocks: blocks.filter(isNew), warnings: warnings.filter(isNew) };
}

/**
 * The records whose links the changes may have broken, although they may be unchanged themselves: the tasks that a
 * sprint has stopped listing, and the records that name a deleted one.
 */
function affectedRecords(changed: readonly string[], old: GitFolder, next: GitFolder): string[] {
  const dropped = changed
    .filter((file) => placeOf(file)?.kind === "sprint")
    .flatMap((file) => linkedOnlyIn(recordIn(old.read(file)), recordIn(next.read(file)), "taskIds"))
    .filter(staysInFolder)
    .map((id) => recordFile("task", id));
  const deleted = new Set(changed.filter((file) => !next.entries.has(file) && recordNameOf(file)));
  const records = deleted.size > 0 ? [...next.entries.keys()].filter(recordNameOf) : [];
  next.fetch(records);
  const namesDeleted = (file: string): boolean => {
    const record = recordIn(next.read(file));
    return LINKS.some(({ field, to }) => linkedIds(record, field).some((id) => deleted.has(recordFile(to, id))));
  };
  return dropped.concat(records.filter(namesDeleted));
}

function openRange(top: string, versions: Versions, paths: StorePaths, view: ProjectView): CommitRange {
  // A change of paths.store in Forge's config may move the store. It must not hide the store from the check,
  // so a version that has nothing at one path is read at the others.
  const open = (version: string | undefined): GitFolder =>
    openGitFolder(
      top,
      version,
      version === versions.bases[0] ? [paths.old] : [paths.checkedOut, paths.next, paths.old],
    );
  const store = { top, storePath: paths.checkedOut, open, view };
  const asOneCommit = { id: versions.next, parents: versions.bases, consent: versions.consent, authoredAt: Infinity };
  return { ...store, versions, whole: new CommitDiff(asOneCommit, store) };
}

/** An illegal change that is not refused is still shown, as a warning. */
function decided(problems: Problems, { refusal }: ConsentDecision): Problems {
  return refusal ? problems : { blocks: [], warnings: problems.blocks.concat(problems.warnings) };
}

/** The finding names the store's folder. It counts as a breach of the rule `transition`, and takes that rule's level. */
function storeDeletionFindings(range: CommitRange): ScanFinding[] {
  const { whole, view } = range;
  if (!whole.deletesStore()) return [];
  const reason = "this change deletes the whole store from git, so that no sprint, task, bug or feature is left.";
  const decision = decideOnStoreDeletion(range);
  const problems = decided(judgeFindings("transition", [{ reason }], view), decision);
  return withConsentAdvice(findingsOf(problems, "", view), decision, view);
}

function judgeRange(range: CommitRange): Scanned {
  const { whole, storePath, view } = range;
  const { parents, result: next } = whole;
  if (next.entries.size === 0 && !whole.deletesStore())
    view.notices.add(`git holds no store at ${storePath} in the newer version, so no record of it was checked.`);
  const changed = whole.changedFiles();
  for (const version of [...parents, next]) version.fetch(changed);

  const changeProblems = new Map([...reviewsSkippedByNewRecords(range), ...problemsOfChanges(range)]);
  const illegal = [...changeProblems].filter(([, problems]) => isBlocked(problems)).map(([file]) => file);
  const decisions = decideOnConsent(range, new Set(illegal));

  const oldStores = parents.map((parent) => storeVersion(parent, view));
  const newStore = storeVersion(next, view);
  const affected = affectedRecords(changed, parents[0] as GitFolder, next);
  const findings = [...new Set([...changed, ...changeProblems.keys(), ...affected])].flatMap((file) => {
    const decision = decisions.get(file) ?? {};
    const ofRecord = newProblems(file, oldStores, newStore);
    const ofChange = decided(changeProblems.get(file) ?? NO_PROBLEMS, decision);
    const blocks = ofRecord.blocks.concat(ofChange.blocks);
    const warnings = ofRecord.warnings.concat(ofChange.warnings);
    return withConsentAdvice(findingsOf({ blocks, warnings }, file, newStore.view), decision, view);
  });
  return { records: changed.length, findings: [...storeDeletionFindings(range), ...findings], view };
}

/** Judges one project's store between the given versions. `checkedOut` is the project as it is on the disk. */
export function scanChanges(checkedOut: ProjectView, top: string, versions: Versions): Scanned {
  const { project, sources } = checkedOut;
  const checkout = findCheckout(top);
  // With GIT_WORK_TREE, the top has no .git of its own.
  const inRepository = (file: string): string =>
    checkout?.top === top ? repoPathOf(checkout, file) : path.relative(top, realPathOf(file));
  if (!isInside(realPathOf(project.store), top))
    throw new Failure(
      `the store, ${project.store}, is outside the git repository at ${top}, so git has no versions of it.`,
    );

  const projectPath = inRepository(project.base);
  const [old] = versions.bases;
  const textIn = (version: string | undefined, file: string): string | undefined => {
    const bytes = version ? readGitFile(top, version, path.join(projectPath, file)) : undefined;
    return bytes && withoutByteOrderMark(bytes.toString());
  };
  // A push or a pull request must not switch off its own check, so the rule levels come from the older version.
  const view =
    versions.kind === "staged"
      ? checkedOut
      : new ProjectView(project, { ...sources, config: () => textIn(old, GUARD_CONFIG) });
  const schemas = path.join(projectPath, SCHEMAS_FOLDER);
  const oldSchemas = objectIdAt(top, old, schemas);
  if (oldSchemas && oldSchemas !== objectIdAt(top, versions.next, schemas))
    view.notices.add(`this change also alters ${schemas}, and was judged by the new schemas. Review those.`);
  const storeIn = (version: string | undefined): string => {
    const config = objectFrom(textIn(version, CONFIG_FILE));
    return inRepository(config ? configuredStore(project.base, config) : project.store);
  };
  const storePaths = { old: storeIn(old), checkedOut: inRepository(project.store), next: storeIn(versions.next) };
  return judgeRange(openRange(top, versions, storePaths, view));
}

/**
 * The problems of each record's change, by file. Only what is still wrong in the newest version counts, so a mistake
 * that a later commit mended is not reported.
 */
function problemsOfChanges(range: CommitRange): Map<string, Problems> {
  const { whole, view } = range;
  const byFile = new Map<string, Problems>();
  for (const file of whole.changedFiles()) {
    const problems = whole.judge(file);
    if (hasProblems(problems)) byFile.set(file, problems);
  }
  // One new commit may add a summary, and a later merge may drop it. The bases and the newest version then both lack
  // the summary, so the loss shows only when the newest version is judged from the merge's own starts.
  for (const merge of diffsOfNewCommits(range, "merges")) {
    for (const file of merge.changedFiles()) {
      if (!whole.result.entries.has(file) || !isBlocked(merge.judge(file))) continue;
      const problems = judgeFromStarts(file, merge.starts(file), whole.result.read(file), view);
      if (isBlocked(problems)) byFile.set(file, problems);
    }
  }
  return byFile;
}

/** The reviews that the record has skipped between `start` and the newest version. */
function gateProblems(file: string, start: Stored, { whole, view }: CommitRange): Problems {
  const judging = { rules: ["gate" as const], spansSeveralWrites: true };
  return judgeFileChange(file, start, whole.result.read(file), view, judging);
}

/** The new records that would have a problem if they had begun at the first status. Only for these are the commits read. */
function suspectRecords(range: CommitRange): string[] {
  const { whole } = range;
  const startOf = (file: string): Stored => ({
    state: "found",
    record: { status: placeOf(file)?.kind === "bug" ? "reported" : "draft" },
  });
  return whole
    .changedFiles()
    .filter((file) => whole.parents.every(({ entries }) => !entries.has(file)))
    .filter((file) => hasProblems(gateProblems(file, startOf(file), range)));
}

/**
 * The skipped reviews of the tasks and bugs that the new commits created, by file. Compared with the oldest version,
 * such a record is merely new, like an imported one. So it is judged from its first committed version instead.
 */
function reviewsSkippedByNewRecords(range: CommitRange): Map<string, Problems> {
  const { top, versions, storePath } = range;
  const problems = new Map<string, Problems>();
  if (!hasCommitsToFollow(versions)) return problems;
  const suspects = suspectRecords(range);
  if (suspects.length === 0) return problems;
  const oldestFirst = newCommits(top, versions, storePath, "all").reverse();
  for (const { id } of oldestFirst) {
    const unseen = suspects.filter((file) => !problems.has(file));
    const nameOf = (file: string): string => `${id}:${storePath}/${file}`;
    const contents = readObjectsIfThere(top, unseen.map(nameOf));
    for (const file of unseen) {
      const first = contents.get(nameOf(file));
      if (first) problems.set(file, gateProblems(file, storedFrom(first), range));
    }
  }
  return problems;
}
