// The merge driver, which git runs for a record that both sides of a merge have changed. It merges the record by
// field, writes the result or the conflict for git, and leaves to git's text merge whatever it cannot merge safely.

import fs from "node:fs";
import path from "node:path";
import { isSameValue, type JsonObject } from "../base/json/value.ts";
import { print, STDERR } from "../base/output.ts";
import { replaceFile } from "../base/replace-file.ts";
import { toLines } from "../base/text/message.ts";
import type { ProjectView } from "../check/project-view.ts";
import { recordText } from "../forge/defaults.ts";
import { type Kind, placeOf } from "../forge/entities.ts";
import { locateRecord, type Project } from "../forge/project.ts";
import { idsOf, isIdList } from "../store/id-lists.ts";
import { hasSameId, isRenumbered } from "../store/identity.ts";
import { soundRecord, wholeRecord } from "../store/source.ts";
import { conflictText, explainConflict, wholeFilesText } from "./conflict.ts";
import { type BranchMerge, holdsTwoRecords, mergeBranches, newFault } from "./record-merge.ts";
import { cleanTextMerge, favouredSide, type MergeFiles, type Side } from "./text-merge.ts";

/**
 * git takes exit 0 for a merge, and drops the other side if nothing was written. So the driver reports by codes that no
 * broken program gives, and on any other its command in git's config falls back to the text merge.
 */
export const DRIVER_EXIT = { merged: 70, conflict: 71, notMerged: 72 };

interface DriverFiles extends MergeFiles {
  markerSize: number;
  /** The record's path from the repository's top. */
  name: string;
}

/** The three versions of the file. */
interface VersionBytes {
  /** It is empty where both sides created the file. */
  base: Buffer;
  ours: Buffer;
  theirs: Buffer;
}

interface VersionRecords {
  /** It is undefined where both sides created the file. */
  base: JsonObject | undefined;
  ours: JsonObject;
  theirs: JsonObject;
}

function readVersions({ base, ours, theirs }: MergeFiles): VersionBytes {
  return { base: fs.readFileSync(base), ours: fs.readFileSync(ours), theirs: fs.readFileSync(theirs) };
}

/** Undefined if one of the versions is not a sound record. */
function parseVersions(bytes: VersionBytes): VersionRecords | undefined {
  const base = soundRecord(bytes.base);
  const ours = soundRecord(bytes.ours);
  const theirs = soundRecord(bytes.theirs);
  const isBaseBroken = !base && bytes.base.length > 0;
  return ours && theirs && !isBaseBroken ? { base, ours, theirs } : undefined;
}

/** Writing a parsed record back would lose one value of a repeated key, or the last digits of a very long number. */
function canBeWrittenBack({ base, ours, theirs }: VersionBytes): boolean {
  return [base, ours, theirs].every((bytes) => bytes.length === 0 || wholeRecord(bytes) !== undefined);
}

/**
 * Whether two records have the same ids in their lists, in any order. Where one side has moved an id within a list, a
 * text merge can list that id twice, or bring it back although the other side removed it.
 */
function listsSameIds(one: JsonObject, other: JsonObject): boolean {
  const lists = Object.keys(one).filter((field) => isIdList([field], one[field]));
  return lists.every((field) => isSameValue(idsOf(one[field]).sort(), idsOf(other[field]).sort()));
}

/** Whether a side has only given the record a new id, which git is right to follow as a rename. */
function isTrueRename(kind: Kind, { base, ours, theirs }: VersionRecords, merge: BranchMerge): boolean {
  if (!base) return false;
  if (merge.conflict?.code === "replaced") return isRenumbered(kind, base, merge[merge.conflict.by]);
  return hasSameId(kind, ours, theirs) && (isRenumbered(kind, base, ours) || isRenumbered(kind, base, theirs));
}

/** Whether a text merge of two different records has left whole the one that belongs in the file. */
function keepsOneRecord(text: Buffer, merge: BranchMerge, favoured: Side): boolean {
  const owner = merge.conflict?.code === "replaced" ? merge.conflict.by : favoured;
  return isSameValue(wholeRecord(text), merge[owner]);
}

/** The merged record or the conflict, with the line ends that our side has. */
function resultBytes(merge: BranchMerge, { ours, theirs }: VersionBytes, markerSize: number): Buffer {
  let text: string;
  if (holdsTwoRecords(merge)) text = wholeFilesText(ours.toString(), theirs.toString(), markerSize);
  else if (merge.conflict) text = conflictText(merge, markerSize);
  else text = recordText(merge.ours);
  return Buffer.from(text.replace(/\r?\n/g, ours.includes("\r\n") ? "\r\n" : "\n"));
}

/** Writes the result of a text merge. If there is none, the driver's command in git's config runs git's text merge. */
function finishWithText(files: MergeFiles, result: Buffer | undefined): number {
  if (!result) return DRIVER_EXIT.notMerged;
  replaceFile(files.ours, result);
  return DRIVER_EXIT.merged;
}

/** Returns one of the codes in DRIVER_EXIT. */
export function runMergeDriver(files: DriverFiles, viewOf: (project: Project) => ProjectView): number {
  const { name, markerSize } = files;
  const located = locateRecord(path.resolve(name), undefined);
  const place = located && placeOf(located.file);
  // With -X ours or -X theirs, the user has asked for a text merge in which that side wins conflicting lines.
  const favoured = favouredSide(name, markerSize);
  const favouredText = favoured && cleanTextMerge(files, favoured);

  const bytes = readVersions(files);
  const records = parseVersions(bytes);
  if (!located || !place || !records) return finishWithText(files, favouredText);

  const { file } = located;
  const { base, ours, theirs } = records;
  const view = viewOf(located.project);
  const merge = mergeBranches(file, place, base, ours, theirs, view);
  const isOneRecord = !holdsTwoRecords(merge);
  if (isTrueRename(place.kind, records, merge)) return finishWithText(files, favouredText);
  if (favouredText && (isOneRecord || keepsOneRecord(favouredText, merge, favoured)))
    return finishWithText(files, favouredText);
  if (isOneRecord && !canBeWrittenBack(bytes)) return DRIVER_EXIT.notMerged;

  // Two changes within one field, such as a long list, may be far enough apart for git alone to merge them.
  const text = merge.conflict?.code === "fields" ? cleanTextMerge(files) : undefined;
  const byLines = text && wholeRecord(text);
  if (byLines && listsSameIds(byLines, merge.ours) && !newFault(file, place, byLines, [ours, theirs], view))
    return finishWithText(files, text);

  replaceFile(files.ours, resultBytes(merge, bytes, markerSize));
  if (!merge.conflict) return DRIVER_EXIT.merged;
  const [first, ...rest] = explainConflict(merge, merge.conflict, { file, name, place });
  print(STDERR, toLines([`store-guard: ${first}`, ...rest]));
  return DRIVER_EXIT.conflict;
}
