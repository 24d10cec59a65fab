// The merge driver, which git runs for a record that both sides of a merge have changed. It merges the record by
// field, and leaves to git's text merge whatever it cannot merge safely. On a conflict, the file gets git's markers
// round the fields that differ, and is valid JSON whichever side is kept of each. A message then says what happened,
// and gives the commands that resolve it.

import fs from "node:fs";
import path from "node:path";
import { isObject, isSameValue, type JsonObject, objectAt, valueAt } from "../base/json.ts";
import { print, STDERR } from "../base/output.ts";
import { replaceFile, withoutByteOrderMark } from "../base/paths.ts";
import { quote, shellLine, shellQuote, toLines } from "../base/text.ts";
import { TRAILER_OPTION } from "../check/consent.ts";
import { isAgentCalling, type ProjectView } from "../check/project-view.ts";
import {
  isRecordFile,
  type Kind,
  type Place,
  placeOf,
  recordText,
  staysInFolder,
  storeFile,
} from "../forge/entities.ts";
import { locateStoreFile, type Project } from "../forge/project.ts";
import { subjectOfFile } from "../report/changes.ts";
import { hasSameId, idOf, isRenumbered } from "../store/identity.ts";
import { idsOf, isIdList } from "../store/merge.ts";
import { soundRecord, wholeRecord } from "../store/source.ts";
import { type BranchMerge, holdsTwoRecords, type MergeConflict, mergeBranches, newFault } from "./record-merge.ts";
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
  const located = locateStoreFile(path.resolve(name), undefined);
  const place = located && isRecordFile(located.file) ? placeOf(located.file) : undefined;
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

const INDENT = "  ";

/** The lines of one field. A side that lacks the field has none. */
function entryLines(key: string, value: unknown, indent: string, comma: string): string[] {
  if (value === undefined) return [];
  return `${JSON.stringify(key)}: ${JSON.stringify(value, null, 2)}${comma}`.split("\n").map((line) => indent + line);
}

function marked(ours: readonly string[], theirs: readonly string[], markerSize: number): string[] {
  return [
    `${"<".repeat(markerSize)} ours`,
    ...ours,
    "=".repeat(markerSize),
    ...theirs,
    `${">".repeat(markerSize)} theirs`,
  ];
}

/**
 * The lines between an object's braces. JSON allows no comma after the last field, so a field that both sides have is
 * put last, where it stays whichever sides are kept. The result is undefined if the sides share no field.
 */
function fieldLines(ours: JsonObject, theirs: JsonObject, indent: string, markerSize: number): string[] | undefined {
  const keys = [...new Set([...Object.keys(ours), ...Object.keys(theirs)])];
  const last = keys.findLast((key) => Object.hasOwn(ours, key) && Object.hasOwn(theirs, key));
  if (last === undefined) return undefined;
  return [...keys.filter((key) => key !== last), last].flatMap((key) => {
    const our = valueAt(ours, [key]);
    const their = valueAt(theirs, [key]);
    const comma = key === last ? "" : ",";
    if (isSameValue(our, their)) return entryLines(key, our, indent, comma);
    // An object at the top level, such as `summaries`, is opened so that the markers go round its differing keys only.
    const canOpen = indent === INDENT && isObject(our) && isObject(their);
    const inner = canOpen ? fieldLines(our, their, indent + INDENT, markerSize) : undefined;
    if (inner) return [`${indent}${JSON.stringify(key)}: {`, ...inner, `${indent}}${comma}`];
    return marked(entryLines(key, our, indent, comma), entryLines(key, their, indent, comma), markerSize);
  });
}

/** One conflict that holds each side's text whole. */
function wholeFilesText(ours: string, theirs: string, markerSize: number): string {
  const whole = (text: string): string[] => [withoutByteOrderMark(text).trim()];
  return `${marked(whole(ours), whole(theirs), markerSize).join("\n")}\n`;
}

/** The record with markers round only the fields that differ. */
export function conflictText({ ours, theirs }: BranchMerge, markerSize: number): string {
  const fields = fieldLines(ours, theirs, INDENT, markerSize);
  if (!fields) return wholeFilesText(JSON.stringify(ours, null, 2), JSON.stringify(theirs, null, 2), markerSize);
  return `${["{", ...fields, "}"].join("\n")}\n`;
}

interface ConflictedFile {
  /** The path within the store. */
  file: string;
  /** The path from the repository's top. */
  name: string;
  place: Place;
}

/** The numbers under which git's index holds the three versions of a file in conflict. */
const STAGES = { base: 1, ours: 2, theirs: 3 };

/** git's name for one version of a file in conflict, such as `:3:tasks/T1.json`. */
function inIndex(version: keyof typeof STAGES, name: string): string {
  return `:${STAGES[version]}:${name}`;
}

function checkoutLine(side: Side, name: string): string {
  return shellLine(["git", "checkout", `--${side}`, "--", name]);
}

function explainTwoRecords(detail: string, { file, name }: ConflictedFile): string[] {
  const saveTheirs = `${shellLine(["git", "show", inIndex("theirs", name)])} > ${shellQuote(path.dirname(name))}/<new id>.json`;
  return [
    `both sides created ${subjectOfFile(file)}, as different records: ${detail}. To keep both, give the incoming one (git's "theirs") a new id:`,
    `  ${saveTheirs} && ${checkoutLine("ours", name)}`,
    "Then put the new id in that file, and in the records that should name it.",
  ];
}

/**
 * When git takes the change for a rename, versions before 2.34 may give the driver the old name, although they record
 * the conflict under the new one. The printed commands work only with the new name. Their merge strategy can
 * still be tried on git 2.39, with `git merge -s recursive`.
 */
function underNewName(conflicted: ConflictedFile, earlier: JsonObject, created: JsonObject): ConflictedFile {
  const { file, name, place } = conflicted;
  const id = idOf(place.kind, created);
  if (id === place.id || idOf(place.kind, earlier) !== place.id || !staysInFolder(id)) return conflicted;
  const newFile = storeFile(place.kind, id, place.sprintId ?? "");
  return { file: newFile, name: name.slice(0, -file.length) + newFile, place };
}

/** `replacer` is the side that holds another record in the file. The other side has edited the earlier record. */
function explainReplaced(merge: BranchMerge, replacer: Side, detail: string, conflicted: ConflictedFile): string[] {
  const editor: Side = replacer === "ours" ? "theirs" : "ours";
  const { file, name, place } = underNewName(conflicted, merge[editor], merge[replacer]);
  const earlierId = idOf(place.kind, merge[editor]);
  const keepNew = `  ${checkoutLine(replacer, name)}`;
  if (earlierId !== idOf(place.kind, merge[replacer]))
    return [
      `git took ${subjectOfFile(file)} for ${quote(earlierId)} under a new name, but they may be different records: ${detail}.`,
      `One side deleted ${quote(earlierId)} and the other changed it. Nothing is merged. To keep the new record as it was written:`,
      keepNew,
      `To keep ${quote(earlierId)} too, save what this prints under its old name:`,
      `  ${shellLine(["git", "show", inIndex(editor, name)])}`,
    ];
  return [
    `${subjectOfFile(file)} may be two different records: ${detail}.`,
    "One side seems to have put another record in the file, and the other changed the earlier one. Nothing is merged. To keep the new one:",
    keepNew,
    "Then make the change that this prints in the record that it belongs to, which may have a new id:",
    `  ${shellLine(["git", "diff", inIndex("base", name), inIndex(editor, name)])}`,
  ];
}

/**
 * A rebase and the like end in a commit with one parent, which does not show CI that there was a conflict. If the
 * sides differ in their status or their summaries, CI may then take the side that was kept for a reset.
 */
function trailerAdvice({ ours, theirs }: BranchMerge): string[] {
  const phasesOf = (record: JsonObject): string =>
    Object.keys(objectAt(record, ["summaries"]))
      .sort()
      .join();
  if (ours.status === theirs.status && phasesOf(ours) === phasesOf(theirs)) return [];
  const consent = isAgentCalling() ? " an operator's consent, so stop and ask." : `: ${TRAILER_OPTION}`;
  return [
    "In a rebase, a cherry-pick, a squash or a stash pop, CI may take the side that you keep for a reset.",
    `If the check of your commit or push warns of that, the commit needs${consent}`,
  ];
}

function explainConflict(merge: BranchMerge, conflict: MergeConflict, conflicted: ConflictedFile): string[] {
  const subject = subjectOfFile(conflicted.file);
  switch (conflict.code) {
    case "fields":
      return [
        `both sides changed ${conflict.detail} of ${subject}. All else is merged. In the file, keep one side of each conflict, remove the markers, and git add it.`,
        ...trailerAdvice(merge),
      ];
    case "new-fault":
      return [
        `${subject} would have a fault that neither side has: ${conflict.detail}`,
        "Correct the record in the file, remove any conflict markers, and git add it.",
      ];
    case "two-records":
      return explainTwoRecords(conflict.detail, conflicted);
    case "replaced":
      return explainReplaced(merge, conflict.by, conflict.detail, conflicted);
    case "two-successors":
      return [
        `both sides removed the same record and each created a different one, which git took for one renamed file: ${conflict.detail}.`,
        "Nothing is merged. Save each side of the conflict markers in a file of its own, named after its id.",
      ];
  }
}
