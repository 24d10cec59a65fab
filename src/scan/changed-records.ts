// Judges what changed in the store between two git versions, and reports only what that change brought in.
import path from "node:path";
import { Failure } from "../base/failure.ts";
import { objectFrom } from "../base/json/value.ts";
import { isInside, realPathOf } from "../base/paths.ts";
import { withoutByteOrderMark } from "../base/text/decode.ts";
import { GUARD_CONFIG, type RuleName } from "../check/config.ts";
import { identityOf, isBlocked, type Judgement, type Problem } from "../check/judge.ts";
import { judgeFileChange } from "../check/judge-file.ts";
import { ProjectView } from "../check/project-view.ts";
import { isRecordFile, isTracked, placeOf, recordFile, staysInFolder } from "../forge/entities.ts";
import { hasConsent } from "../forge/force.ts";
import { LINKS, linkedIds, linkedOnlyIn } from "../forge/links.ts";
import { CONFIG_FILE, configuredStore, SCHEMAS_FOLDER } from "../forge/project.ts";
import { requireRepositoryTop } from "../git/repository.ts";
import { type GitFolder, objectIdAt, openGitFolder, readGitFile } from "../git/tree.ts";
import { historyOf } from "../history/read.ts";
import { timeline } from "../history/timeline.ts";
import { isSameContent } from "../store/file-change.ts";
import { NOT_KNOWN, type Stored, storedFrom } from "../store/source.ts";
import { StoreView } from "../store/view.ts";
import { stagedVersions, type Versions, versionsSince } from "./git-versions.ts";
import { findingsOf, inspect, type Scanned } from "./inspect.ts";

const RULES_ON_CHANGES: readonly RuleName[] = ["transition", "summaries", "dropped-fields"];

type Problems = Pick<Judgement, "blocks" | "warnings">;

/** The store in one git version. */
interface StoreVersion {
  files: GitFolder;
  view: ProjectView;
}

function storeVersion(files: GitFolder, view: ProjectView): StoreVersion {
  const read = (file: string): Stored =>
    files.entries.get(file)?.isFile === false ? NOT_KNOWN : storedFrom(files.read(file));
  return { files, view: view.over(new StoreView({ read, list: (folder) => files.list(folder) })) };
}

function problemsIn({ files, view }: StoreVersion, file: string): Problems {
  const [bytes, place] = [files.read(file), placeOf(file)];
  return bytes && place ? inspect(file, place, bytes, view) : { blocks: [], warnings: [] };
}

/** What is wrong with the file now, and was not before. */
function newProblems(file: string, old: StoreVersion, next: StoreVersion): Problems {
  const now = problemsIn(next, file);
  if (now.blocks.length + now.warnings.length === 0) return now;
  const { blocks, warnings } = problemsIn(old, file);
  const known = new Set([...blocks, ...warnings].map(identityOf));
  const isNew = (problem: Problem): boolean => !known.has(identityOf(problem));
  return { blocks: now.blocks.filter(isNew), warnings: now.warnings.filter(isNew) };
}

function judgeStep(file: string, before: Buffer | undefined, after: Buffer | undefined, view: ProjectView): Judgement {
  return judgeFileChange(file, storedFrom(before), after, view, { rules: RULES_ON_CHANGES, isSummed: true });
}

/** The files whose old version the history shows an operator overriding, by --force or by undo. */
function meantByOperator(faulty: ReadonlyMap<string, [before: Buffer, after: Buffer]>, view: ProjectView): Set<string> {
  const [meant, open] = [new Set<string>(), new Set(faulty.keys())];
  for (const { changes, undoes, undoneBy } of open.size > 0
    ? timeline({ ...historyOf(view), wants: (file) => open.has(file) })
    : []) {
    for (const { file, before, after, isForced } of changes) {
      const [committed, staged] = faulty.get(file) as [Buffer, Buffer];
      // Older entries went into the old version.
      if (isSameContent(after, committed)) open.delete(file);
      else if (
        (isForced || undoes.length > 0) &&
        !undoneBy &&
        isSound(file, committed, before, view) &&
        isSound(file, after, staged, view)
      )
        meant.add(file);
    }
  }
  return meant;
}

function isSound(file: string, before: Buffer | undefined, after: Buffer | undefined, view: ProjectView): boolean {
  return !isBlocked(judgeStep(file, before, after, view));
}

/** The unchanged records whose links the changes may have broken. */
function affectedRecords(changed: readonly string[], old: GitFolder, next: GitFolder): string[] {
  const dropped = changed
    .filter((file) => placeOf(file)?.kind === "sprint")
    .flatMap((file) => linkedOnlyIn(storedFrom(old.read(file)).record, storedFrom(next.read(file)).record, "taskIds"))
    .filter(staysInFolder)
    .map((id) => recordFile("task", id));
  const deleted = new Set(changed.filter((file) => !next.entries.has(file) && isTracked(placeOf(file)?.kind)));
  const records = deleted.size > 0 ? [...next.entries.keys()].filter((file) => isTracked(placeOf(file)?.kind)) : [];
  next.fetch(records);
  const namesDeleted = (file: string): boolean => {
    const { record } = storedFrom(next.read(file));
    return LINKS.some(({ field, to }) => linkedIds(record, field).some((id) => deleted.has(recordFile(to, id))));
  };
  return dropped.concat(records.filter(namesDeleted));
}

function compare(
  top: string,
  versions: Versions,
  [oldPath, storePath]: readonly [string, string],
  view: ProjectView,
): Scanned {
  // A change of paths.store may move the store, and must not hide it.
  const old = openGitFolder(top, versions.old, [oldPath]);
  const next = openGitFolder(top, versions.next, [storePath, oldPath]);
  const merged = versions.merged && openGitFolder(top, versions.merged, [storePath, oldPath]);
  if (next.entries.size === 0)
    view.notices.add(`git holds no store at ${storePath} in the newer version, so no record of it was checked.`);
  const isFromMerged = (file: string): boolean =>
    !!merged && merged.entries.size > 0 && merged.entries.get(file)?.id === next.entries.get(file)?.id;
  const changed = next.changedSince(old).filter((file) => isRecordFile(file) && !isFromMerged(file));
  for (const version of [old, next]) version.fetch(changed);

  const steps = new Map<string, Problems>();
  const faulty = new Map<string, [Buffer, Buffer]>();
  for (const file of changed) {
    const [before, after] = [old.read(file), next.read(file)];
    const { blocks, warnings } = judgeStep(file, before, after, view);
    steps.set(file, { blocks, warnings });
    if (before && after && blocks.length > 0) faulty.set(file, [before, after]);
  }
  const meant = hasConsent(process.env) ? new Set(faulty.keys()) : meantByOperator(faulty, view);
  const sides = [storeVersion(old, view), storeVersion(next, view)] as const;
  const findings = [...new Set(changed.concat(affectedRecords(changed, old, next)))].flatMap((file) => {
    const { blocks, warnings } = newProblems(file, ...sides);
    const step = steps.get(file) ?? { blocks: [], warnings: [] };
    (meant.has(file) ? warnings : blocks).push(...step.blocks);
    return findingsOf({ blocks, warnings: [...warnings, ...step.warnings] }, file, view.project);
  });
  return { records: changed.length, findings };
}

/** Without `since`, the staged change. Returns the view that judged it, and the repository's top folder. */
export function scanChanges(
  disk: ProjectView,
  since: string | undefined,
): Scanned & { view: ProjectView; top: string } {
  const { project, sources } = disk;
  const top = requireRepositoryTop(project.cwd, "--staged and --since need");
  const inRepository = (file: string): string => path.relative(top, realPathOf(file));
  if (!isInside(realPathOf(project.store), top))
    throw new Failure(
      `the store, ${project.store}, is outside the git repository at ${top}, so git has no versions of it.`,
    );
  const versions = since === undefined ? stagedVersions(top) : versionsSince(top, since);
  const base = inRepository(project.base);
  const oldText = (file: string): string | undefined => {
    const bytes = versions.old ? readGitFile(top, versions.old, path.join(base, file)) : undefined;
    return bytes && withoutByteOrderMark(bytes.toString());
  };
  // A pull request must not switch off its own check.
  const view =
    since === undefined ? disk : new ProjectView(project, { ...sources, config: () => oldText(GUARD_CONFIG) });
  const schemas = path.join(base, SCHEMAS_FOLDER);
  const oldSchemas = objectIdAt(top, versions.old, schemas);
  if (oldSchemas && oldSchemas !== objectIdAt(top, versions.next, schemas))
    view.notices.add(`this change also alters ${schemas}, and was judged by the new schemas. Review those.`);
  const oldConfig = objectFrom(oldText(CONFIG_FILE));
  const oldStore = oldConfig ? configuredStore(project.base, oldConfig) : project.store;
  return { ...compare(top, versions, [inRepository(oldStore), inRepository(project.store)], view), view, top };
}
