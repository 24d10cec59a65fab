// Judges what changed in the store between two git versions, and reports only what that change brought in.
import path from "node:path";
import { Failure } from "../base/failure.ts";
import { objectFrom } from "../base/json/value.ts";
import { isInside, realPathOf } from "../base/paths.ts";
import { withoutByteOrderMark } from "../base/text/decode.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import { identityOf, type Problem } from "../check/judge.ts";
import { ProjectView } from "../check/project-view.ts";
import { VERSION_BOUND_FIELDS } from "../forge/allowances.ts";
import { isTracked, placeOf, recordFile, staysInFolder } from "../forge/entities.ts";
import { LINKS, linkedIds, linkedOnlyIn } from "../forge/links.ts";
import { CONFIG_FILE, configuredStore, SCHEMAS_FOLDER } from "../forge/project.ts";
import { type GitFolder, objectIdAt, openGitFolder, readGitFile } from "../git/tree.ts";
import { NOT_KNOWN, type Stored, storedFrom } from "../store/source.ts";
import { StoreView } from "../store/view.ts";
import { judgeSteps } from "./consent.ts";
import type { Versions } from "./git-versions.ts";
import { inspect } from "./inspect.ts";
import { reviewsSkippedByNewTasks } from "./new-tasks.ts";
import { findingsOf, type Scanned } from "./remedies.ts";
import { CommitSteps, type OpenStore, type Problems } from "./steps.ts";

/** The store in one git version. */
interface StoreVersion {
  files: GitFolder;
  view: ProjectView;
}

function storeVersion(files: GitFolder, view: ProjectView): StoreVersion {
  const read = (file: string): Stored =>
    files.entries.get(file)?.isFile === false ? NOT_KNOWN : storedFrom(files.read(file));
  return { files, view: view.withStore(new StoreView({ read, list: (folder) => files.list(folder) })) };
}

function problemsIn({ files, view }: StoreVersion, file: string): Problems {
  const [bytes, place] = [files.read(file), placeOf(file)];
  return bytes && place ? inspect(file, place, bytes, view) : { blocks: [], warnings: [] };
}

/** The bundled schemas follow the newest Forge, and the project's may be older. */
function isOfAnotherForge({ rule, code, path = [] }: Problem, file: string, view: ProjectView): boolean {
  const { kind = "task" } = placeOf(file) ?? {};
  const isOwnSchema = isInside(view.schema(kind)?.file ?? "", `${view.project.base}/.forge`);
  return rule === "schema" && !isOwnSchema && code !== "bad-value" && VERSION_BOUND_FIELDS.includes(path.join());
}

/** What is wrong with the file now, and was not in any of the old versions. */
function newProblems(file: string, olds: readonly StoreVersion[], next: StoreVersion): Problems {
  const now = problemsIn(next, file);
  if (now.blocks.length + now.warnings.length === 0) return now;
  const known = new Set(
    olds.map((old) => problemsIn(old, file)).flatMap(({ blocks, warnings }) => blocks.concat(warnings).map(identityOf)),
  );
  const isNew = (problem: Problem): boolean =>
    !known.has(identityOf(problem)) && !isOfAnotherForge(problem, file, next.view);
  return { blocks: now.blocks.filter(isNew), warnings: now.warnings.filter(isNew) };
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
  const open: OpenStore = (version) =>
    openGitFolder(top, version, version === versions.bases[0] ? [oldPath] : [storePath, oldPath]);
  // The new commits are first judged as one, whose parents are the bases.
  const commit = versions.staged ?? {
    id: versions.next,
    parents: versions.bases,
    authoredAt: Infinity,
  };
  const whole = new CommitSteps(top, commit, open, view);
  const { parents, result: next } = whole;
  if (next.entries.size === 0)
    view.notices.add(`git holds no store at ${storePath} in the newer version, so no record of it was checked.`);
  const changed = whole.changedFiles();
  for (const version of [...parents, next]) version.fetch(changed);

  const comparison = { top, versions, whole, storePath, open, view };
  const { steps, refused, allowed } = judgeSteps(comparison);
  const skippedReviews = reviewsSkippedByNewTasks(comparison);
  const [olds, now] = [parents.map((parent) => storeVersion(parent, view)), storeVersion(next, view)];
  const files = new Set([...changed, ...steps.keys(), ...affectedRecords(changed, parents[0] as GitFolder, next)]);
  const findings = [...files].flatMap((file) => {
    const { blocks, warnings } = newProblems(file, olds, now);
    warnings.push(...(skippedReviews.get(file) ?? []));
    const step = steps.get(file) ?? { blocks: [], warnings: [] };
    (refused.has(file) ? blocks : warnings).push(...step.blocks);
    return findingsOf({ blocks, warnings: warnings.concat(step.warnings) }, file, now.view, {
      refusal: refused.get(file),
      allowances: allowed.get(file),
    });
  });
  return { records: changed.length, findings };
}

export interface ScannedChanges extends Scanned {
  /** The view that judged them. */
  view: ProjectView;
}

export function scanChanges(disk: ProjectView, top: string, versions: Versions): ScannedChanges {
  const { project, sources } = disk;
  const inRepository = (file: string): string => path.relative(top, realPathOf(file));
  if (!isInside(realPathOf(project.store), top))
    throw new Failure(
      `the store, ${project.store}, is outside the git repository at ${top}, so git has no versions of it.`,
    );

  const base = inRepository(project.base);
  const [old] = versions.bases;
  const oldText = (file: string): string | undefined => {
    const bytes = old ? readGitFile(top, old, path.join(base, file)) : undefined;
    return bytes && withoutByteOrderMark(bytes.toString());
  };
  // A pull request must not switch off its own check.
  const view = versions.staged ? disk : new ProjectView(project, { ...sources, config: () => oldText(GUARD_CONFIG) });
  const schemas = path.join(base, SCHEMAS_FOLDER);
  const oldSchemas = objectIdAt(top, old, schemas);
  if (oldSchemas && oldSchemas !== objectIdAt(top, versions.next, schemas))
    view.notices.add(`this change also alters ${schemas}, and was judged by the new schemas. Review those.`);
  const oldConfig = objectFrom(oldText(CONFIG_FILE));
  const oldStore = oldConfig ? configuredStore(project.base, oldConfig) : project.store;
  return { ...compare(top, versions, [inRepository(oldStore), inRepository(project.store)], view), view };
}
