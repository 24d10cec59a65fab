// Scans every file of the store. `scan --fix` then applies the remedies that are safe, because the fault can be mended in
// only one way.

import fs from "node:fs";
import path from "node:path";
import { type Edit, type JsonObject, type Patch, patched, stringsAt, valueAt } from "../base/json.ts";
import { repeatedKey, withValueAt } from "../base/json-syntax.ts";
import { isFile, isFolder, readBytesIfFile } from "../base/paths.ts";
import { messageOf, showName } from "../base/text.ts";
import type { RuleName } from "../check/config.ts";
import { type Judgement, readRecordFile } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import {
  COLLATION_FILE,
  ENTITIES_WITH_STATUS,
  EVENTS_FOLDER,
  entityFolder,
  eventFolder,
  type Place,
  placeOf,
} from "../forge/entities.ts";
import type { Project } from "../forge/project.ts";
import { type FileChange, storedFrom } from "../store/source.ts";
import type { StoreView } from "../store/view.ts";
import type { ChangePlan } from "../transaction/apply.ts";
import { findingsOf, inspect, type ScanFinding, type Scanned, unreadable } from "./findings.ts";

/** The files that Forge takes for records, relative to the store. */
function storedFiles(store: StoreView): { file: string; place: Place }[] {
  const folders = [
    ...ENTITIES_WITH_STATUS.map(entityFolder),
    EVENTS_FOLDER,
    ...store.names(EVENTS_FOLDER).map(eventFolder),
  ];
  const files = folders.flatMap((folder) => store.names(folder).map((name) => `${folder}/${name}`));
  if (store.read(COLLATION_FILE).state !== "missing") files.push(COLLATION_FILE);
  return files.flatMap((file) => {
    const place = placeOf(file);
    return place && place.kind !== "progress-entry" ? [{ file, place }] : [];
  });
}

/** `content`, if given, is judged in place of what the file holds. */
function judgeFile(file: string, place: Place, view: ProjectView, content?: Buffer): Judgement {
  const stored = `${view.project.store}/${file}`;
  if (!isFile(stored)) return unreadable("is a folder, a broken link or something else that Forge cannot read.", view);
  try {
    return inspect(file, place, content ?? fs.readFileSync(stored), view);
  } catch (error) {
    return unreadable(`cannot be checked: ${messageOf(error)}.`, view);
  }
}

/** With `changes`, it scans the store as they would leave it, for a dry run of `scan --fix`. */
export function scanStore(project: ProjectView, changes: readonly FileChange[] = []): Scanned {
  const view = project.withFullListings();
  const changed = new Map(changes.map(({ file, after }) => [file, after]));
  for (const [file, content] of changed) view.store.assume(file, storedFrom(content));
  const files = storedFiles(view.store);
  if (!isFolder(view.project.store))
    view.notices.add(`there is no store at ${view.project.store}, so nothing was checked.`);
  const findings = files.flatMap(({ file, place }) =>
    findingsOf(judgeFile(file, place, view, changed.get(file)), file, view),
  );
  return { records: files.length, findings: sparingDoubtfulFiles(findings, view.project), view: project };
}

/**
 * A finding is about one record, but its remedy may change another, as when a task is added to its sprint's list. If
 * the file to change is not sound JSON, the command is withdrawn. If either file's name and id disagree, it may be a
 * copy or be in the wrong place, so the command is still shown but `scan --fix` does not apply it.
 */
function sparingDoubtfulFiles(findings: readonly ScanFinding[], { base, store }: Project): ScanFinding[] {
  const filesBreaking = (rule: RuleName): Set<string> =>
    new Set(findings.filter((finding) => finding.rule === rule).map(({ file }) => file));
  const broken = filesBreaking("json");
  const misplaced = filesBreaking("record-id");
  return findings.map((finding) => {
    const { file, change } = finding;
    if (!change) return finding;
    const target = path.relative(base, `${store}/${change.file}`);
    if (broken.has(target))
      return { ...finding, change: undefined, remedy: `First ${showName(target)} needs an editor.` };
    const isDoubtful = misplaced.has(file) || misplaced.has(target);
    return isDoubtful ? { ...finding, change: { ...change, isSafe: false } } : finding;
  });
}

/**
 * Applies the patch. Its only additions to a list are tasks that a sprint lacks, and those are appended all at once,
 * because adding them one at a time would take quadratic time.
 */
function withRemedies(record: JsonObject, patch: Patch): JsonObject {
  const added = patch.filter(({ item }) => item === "add").map(({ value }) => value);
  const mended = patched(
    record,
    patch.filter(({ item }) => item !== "add"),
  );
  return added.length > 0 ? { ...mended, taskIds: [...stringsAt(mended, ["taskIds"]), ...added] } : mended;
}

/**
 * Replaces only the mended values in the file's text, since writing the whole record back would round long numbers and
 * change its layout. The result is undefined if the file is not a record, or has a key twice.
 */
function mendedContent(content: Buffer, patch: Patch): Buffer | undefined {
  const { record } = readRecordFile(content);
  let text = content.toString();
  if (!record || repeatedKey(text) !== undefined) return undefined;
  const mended = withRemedies(record, patch);
  const paths = new Map(patch.map(({ path }) => [JSON.stringify(path), path]));
  for (const path of paths.values()) text = withValueAt(text, path, valueAt(mended, path));
  return Buffer.from(text);
}

export function planFix(view: ProjectView): ChangePlan {
  const patches = new Map<string, Edit[]>();
  for (const { change } of scanStore(view).findings) {
    if (!change?.isSafe) continue;
    const patch = patches.get(change.file) ?? [];
    patch.push(...change.patch);
    patches.set(change.file, patch);
  }
  const changes = [...patches].flatMap(([file, patch]) => {
    const before = readBytesIfFile(`${view.project.store}/${file}`);
    const after = before && mendedContent(before, patch);
    return after ? [{ file, before, after }] : [];
  });
  return { isRefused: false, changes };
}
