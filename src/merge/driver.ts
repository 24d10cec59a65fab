// git's merge driver for records.

import fs from "node:fs";
import path from "node:path";
import { isSameValue, type JsonObject } from "../base/json/value.ts";
import { print, STDERR } from "../base/output.ts";
import { replaceFile } from "../base/replace-file.ts";
import { toLines } from "../base/text/escape.ts";
import type { ProjectView } from "../check/project-view.ts";
import { recordText } from "../forge/defaults.ts";
import { type Kind, placeOf } from "../forge/entities.ts";
import { locateRecord } from "../forge/locate.ts";
import type { Project } from "../forge/project.ts";
import { idsOf, isIdList } from "../store/id-lists.ts";
import { soundRecord, wholeRecord } from "../store/source.ts";
import { conflictText, wholeFilesText } from "./conflict-text.ts";
import { explainConflict } from "./explain.ts";
import { favouredSide } from "./favoured-side.ts";
import { hasSameId, isRenumbered } from "./identity.ts";
import { type BranchMerge, holdsTwoRecords, mergeBranches, newFault } from "./record-merge.ts";
import { cleanTextMerge, type MergeFiles, type Side } from "./text-merge.ts";

/**
 * git takes exit 0 for a merge, and drops the other side if nothing was written. So the driver reports by codes that no
 * broken program gives, and on any other its command in git's config falls back to the text merge.
 */
export const DRIVER_EXIT = { merged: 70, conflict: 71, notMerged: 72 };

export interface DriverFiles extends MergeFiles {
  markerSize: number;
  /** The record's path from the repository's top. */
  name: string;
}

function canBeWrittenAgain(bytes: Buffer): boolean {
  return wholeRecord(bytes) !== undefined;
}

/** A text merge can list an id twice, or bring back a removed one, where a side has moved it. */
function listsSameIds(one: JsonObject, other: JsonObject): boolean {
  const lists = Object.keys(one).filter((field) => isIdList([field], one[field]));
  return lists.every((field) => isSameValue(idsOf(one[field]).sort(), idsOf(other[field]).sort()));
}

/** Whether a side has only given the record a new id, which git is right to follow as a rename. */
function isTrueRename(kind: Kind, base: JsonObject, ours: JsonObject, theirs: JsonObject, merge: BranchMerge): boolean {
  if (merge.conflict?.code === "replaced") return isRenumbered(kind, base, merge[merge.conflict.by]);
  return hasSameId(kind, ours, theirs) && (isRenumbered(kind, base, ours) || isRenumbered(kind, base, theirs));
}

/** Whether a text merge of two different records has left whole the one that belongs in the file. */
function keepsOneRecord(text: Buffer, merge: BranchMerge, favoured: Side): boolean {
  const owner = merge.conflict?.code === "replaced" ? merge.conflict.by : favoured;
  return isSameValue(wholeRecord(text), merge[owner]);
}

function resultText(merge: BranchMerge, ourBytes: Buffer, theirBytes: Buffer, markerSize: number): string {
  if (holdsTwoRecords(merge)) return wholeFilesText(ourBytes.toString(), theirBytes.toString(), markerSize);
  return merge.conflict ? conflictText(merge, markerSize) : recordText(merge.ours);
}

/** Writes a result. Without one, the driver's command in git's config runs the text merge. */
function finish(files: MergeFiles, result: Buffer | undefined): number {
  if (!result) return DRIVER_EXIT.notMerged;
  replaceFile(files.ours, result);
  return DRIVER_EXIT.merged;
}

export function runMergeDriver(files: DriverFiles, viewOf: (project: Project) => ProjectView): number {
  const { name, markerSize } = files;
  const located = locateRecord(path.resolve(name), undefined);
  const place = located && placeOf(located.file);
  const favoured = favouredSide(name, markerSize);
  const favouredText = favoured && cleanTextMerge(files, favoured);

  const baseBytes = fs.readFileSync(files.base);
  const ourBytes = fs.readFileSync(files.ours);
  const theirBytes = fs.readFileSync(files.theirs);
  const base = soundRecord(baseBytes);
  const ours = soundRecord(ourBytes);
  const theirs = soundRecord(theirBytes);
  if (!located || !place || !ours || !theirs || (!base && baseBytes.length > 0)) return finish(files, favouredText);

  const { file } = located;
  const view = viewOf(located.project);
  const merge = mergeBranches(file, place, base, ours, theirs, view);
  if (base && isTrueRename(place.kind, base, ours, theirs, merge)) return finish(files, favouredText);
  if (favouredText && (!holdsTwoRecords(merge) || keepsOneRecord(favouredText, merge, favoured)))
    return finish(files, favouredText);

  const versions = base ? [baseBytes, ourBytes, theirBytes] : [ourBytes, theirBytes];
  if (!holdsTwoRecords(merge) && !versions.every(canBeWrittenAgain)) return DRIVER_EXIT.notMerged;

  // Two changes within one field, such as a long list, may be far enough apart for git alone to merge them.
  const text = merge.conflict?.code === "fields" ? cleanTextMerge(files) : undefined;
  const byLines = text && wholeRecord(text);
  if (byLines && listsSameIds(byLines, merge.ours) && !newFault(file, place, byLines, [ours, theirs], view))
    return finish(files, text);

  const result = resultText(merge, ourBytes, theirBytes, markerSize);
  replaceFile(files.ours, Buffer.from(result.replace(/\r?\n/g, ourBytes.includes("\r\n") ? "\r\n" : "\n")));
  if (!merge.conflict) return DRIVER_EXIT.merged;
  const [first, ...rest] = explainConflict(merge, merge.conflict, { file, name, place });
  print(STDERR, toLines([`store-guard: ${first}`, ...rest]));
  return DRIVER_EXIT.conflict;
}
