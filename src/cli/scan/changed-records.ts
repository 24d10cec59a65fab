// Judges what changed in the store between two git versions, and reports only what that change brought in.

import path from "node:path";
import { Failure } from "../../base/failure.ts";
import { objectFrom } from "../../base/json/value.ts";
import { isInside } from "../../base/paths.ts";
import { withoutByteOrderMark } from "../../base/text/decode.ts";
import { changeOfFile } from "../../check/change.ts";
import type { RuleName } from "../../check/config.ts";
import { GUARD_CONFIG } from "../../check/config.ts";
import type { Judgement, Problem } from "../../check/judge.ts";
import { isBlocked, judgeChange } from "../../check/judge.ts";
import { ProjectView } from "../../check/project-view.ts";
import { entityFolder, isTracked, placeOf, recordFile, staysInFolder, TRACKED_ENTITIES } from "../../forge/entities.ts";
import { hasConsent } from "../../forge/force.ts";
import { linkedOnlyIn } from "../../forge/links.ts";
import { realPathOf } from "../../forge/locate.ts";
import { CONFIG_FILE, configuredStore, SCHEMAS_FOLDER } from "../../forge/project.ts";
import { isSameContent } from "../../store/file-changes.ts";
import { timeline } from "../../store/history/timeline.ts";
import { storedFrom } from "../../store/source.ts";
import { GIT_ENV, runGit } from "../git.ts";
import { readingOf } from "../history.ts";
import type { TreeEntry } from "./git-objects.ts";
import { GitObjects } from "./git-objects.ts";
import { GitStore } from "./git-store.ts";
import type { Versions } from "./git-versions.ts";
import { repositoryTop, stagedVersions, versionsSince } from "./git-versions.ts";
import type { ScanFinding, Scanned } from "./inspect.ts";
import { findingsOf, inspect } from "./inspect.ts";

const RULES_ON_CHANGES: readonly RuleName[] = ["transition", "summaries", "dropped-fields"];

type Problems = Pick<Judgement, "blocks" | "warnings">;

/** What is wrong with the file now, and was not before. */
async function newProblems(file: string, [old, next]: readonly [GitStore, GitStore]): Promise<Problems> {
  const problemsIn = async (store: GitStore): Promise<Problems> => {
    const [bytes, place] = [await store.bytes(file), placeOf(file)];
    return bytes && place ? store.judge((view) => inspect(file, place, bytes, view)) : { blocks: [], warnings: [] };
  };
  const now = await problemsIn(next);
  if (now.blocks.length + now.warnings.length === 0) return now;
  // The place of a syntax error and the advice after a reason may shift while the fault stays the same.
  const key = ({ rule, reason }: Problem): string => `${rule} ${reason.replace(/ (at position|Did you mean).*/s, "")}`;
  const { blocks, warnings } = await problemsIn(old);
  const known = new Set([...blocks, ...warnings].map(key));
  return {
    blocks: now.blocks.filter((one) => !known.has(key(one))),
    warnings: now.warnings.filter((one) => !known.has(key(one))),
  };
}

/** The files whose old version the history shows an operator overriding, by --force or by undo. */
function meantByOperator(faulty: ReadonlyMap<string, [before: Buffer, after: Buffer]>, view: ProjectView): Set<string> {
  const [meant, open] = [new Set<string>(), new Set(faulty.keys())];
  for (const { changes, undoes, undoneBy } of open.size > 0
    ? timeline({ ...readingOf(view), wants: (file) => open.has(file) })
    : []) {
    for (const { file, before, after, isForced } of changes) {
      const [committed, staged] = faulty.get(file) as [Buffer, Buffer];
      // Older entries went into the old version.
      if (isSameContent(after, committed)) open.delete(file);
      else if (
        (isForced || undoes) &&
        !undoneBy &&
        isSound(file, committed, before, view) &&
        isSound(file, after, staged, view)
      )
        meant.add(file);
    }
  }
  return meant;
}

function judgeStep(file: string, before: Buffer | undefined, after: Buffer | undefined, view: ProjectView): Judgement {
  const change = before && after && changeOfFile(file, storedFrom(before), after);
  return change
    ? judgeChange({ ...change, isSummed: true }, view, RULES_ON_CHANGES)
    : { blocks: [], warnings: [], overridden: [] };
}

function isSound(file: string, before: Buffer | undefined, after: Buffer | undefined, view: ProjectView): boolean {
  return !isBlocked(judgeStep(file, before, after, view));
}

/** The files that name any of the ids. */
async function filesNaming(ids: readonly string[], store: TreeEntry | undefined, top: string): Promise<string[]> {
  if (ids.length === 0 || !store) return [];
  const patterns = ids.map((id) => `${JSON.stringify(id)}\n`).join("");
  const { stdout } = await runGit(
    ["-C", top, "grep", "-lzF", "-f", "-", store.id, "--", ...TRACKED_ENTITIES.map(entityFolder)],
    patterns,
  );
  return stdout
    .split("\0")
    .filter(Boolean)
    .map((name) => name.slice(store.id.length + 1));
}

async function compare(
  objects: GitObjects,
  versions: Versions,
  [oldPath, storePath]: readonly [string, string],
  view: ProjectView,
): Promise<Scanned> {
  const storeIn = async (tree: TreeEntry | undefined, ...places: string[]): Promise<GitStore> => {
    let top: TreeEntry | undefined;
    for (const place of places) top ??= await objects.entryAt(tree, place);
    return new GitStore(objects, top, view);
  };
  // A change of paths.store may move the store, and must not hide it.
  const [old, next, merged] = [
    await storeIn(versions.old, oldPath),
    await storeIn(versions.next, storePath, oldPath),
    await storeIn(versions.merged, storePath, oldPath),
  ];
  if (next.top?.type !== "folder")
    view.notices.add(`git holds no store at ${storePath} in the newer version, so no record of it was checked.`);
  const steps = new Map<string, Problems>();
  const faulty = new Map<string, [Buffer, Buffer]>();
  const [deleted, neighbours] = [[] as string[], [] as string[]];
  for await (const file of objects.changedPaths(old.top, next.top)) {
    const place = placeOf(file);
    if (!place || place.kind === "progress-entry") continue;
    const [before, after] = [await old.bytes(file), await next.bytes(file)];
    if (merged.top && isSameContent(after, await merged.bytes(file))) continue;
    const step = judgeStep(file, before, after, view);
    steps.set(file, step);
    if (before && after && isBlocked(step)) faulty.set(file, [before, after]);
    if (!after && isTracked(place.kind)) deleted.push(place.id ?? "");
    const dropped =
      place.kind === "sprint" ? linkedOnlyIn(storedFrom(before).record, storedFrom(after).record, "taskIds") : [];
    for (const id of dropped.filter(staysInFolder)) neighbours.push(recordFile("task", id));
  }

  const meant = hasConsent(process.env) ? new Set(faulty.keys()) : meantByOperator(faulty, view);
  const findings: ScanFinding[] = [];
  for (const file of new Set([
    ...steps.keys(),
    ...neighbours,
    ...(await filesNaming(deleted, next.top, versions.top)),
  ])) {
    const { blocks, warnings } = await newProblems(file, [old, next]);
    const step = steps.get(file) ?? { blocks: [], warnings: [] };
    (meant.has(file) ? warnings : blocks).push(...step.blocks);
    findings.push(...findingsOf({ blocks, warnings: [...warnings, ...step.warnings] }, file, view.project));
  }
  return { records: steps.size, findings };
}

/** Without `since`, the staged change. Returns the view that judged it, and the repository's top folder. */
export async function scanChanges(
  disk: ProjectView,
  since: string | undefined,
): Promise<Scanned & { view: ProjectView; top: string }> {
  const { project, sources } = disk;
  const top = await repositoryTop();
  const inRepository = (file: string): string => path.relative(top, realPathOf(file));
  if (!isInside(realPathOf(project.store), top))
    throw new Failure(
      `the store, ${project.store}, is outside the git repository at ${top}, so git has no versions of it.`,
    );
  const versions = since === undefined ? await stagedVersions(top) : await versionsSince(since, top);
  const objects = new GitObjects(GIT_ENV);
  try {
    const base = inRepository(project.base);
    const oldText = async (file: string): Promise<string | undefined> => {
      const bytes = await objects.fileAt(versions.old, path.join(base, file));
      return bytes && withoutByteOrderMark(bytes.toString());
    };
    // A pull request must not switch off its own check.
    const config = await oldText(GUARD_CONFIG);
    const view = since === undefined ? disk : new ProjectView(project, { ...sources, config: () => config });
    const schemas = path.join(base, SCHEMAS_FOLDER);
    const [oldSchemas, newSchemas] = [
      await objects.entryAt(versions.old, schemas),
      await objects.entryAt(versions.next, schemas),
    ];
    if (oldSchemas && oldSchemas.id !== newSchemas?.id)
      view.notices.add(`this change also alters ${schemas}, and was judged by the new schemas. Review those.`);
    const oldConfig = objectFrom(await oldText(CONFIG_FILE));
    const places = [oldConfig ? configuredStore(project.base, oldConfig) : project.store, project.store].map(
      inRepository,
    ) as [string, string];
    return { ...(await compare(objects, versions, places, view)), view, top };
  } finally {
    objects.close();
  }
}
