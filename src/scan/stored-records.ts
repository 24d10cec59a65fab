// Judges every record in the store as it is on disk, for plain `scan`.

import fs from "node:fs";
import { isFile, isFolder } from "../base/paths.ts";
import { messageOf } from "../base/text/message.ts";
import type { Judgement } from "../check/judge.ts";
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
import type { FileChange } from "../store/file-change.ts";
import { storedFrom } from "../store/source.ts";
import type { StoreView } from "../store/view.ts";
import { sparingDoubtfulFiles } from "./doubtful-files.ts";
import { findingsOf, type Scanned } from "./findings.ts";
import { inspect, unreadable } from "./inspect.ts";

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
  return { records: files.length, findings: sparingDoubtfulFiles(findings, view.project) };
}
