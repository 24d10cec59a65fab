// git's merge driver for records.

import fs from "node:fs";
import path from "node:path";
import { print, STDERR } from "../base/output.ts";
import { replaceFile } from "../base/replace-file.ts";
import { toLines } from "../base/text/escape.ts";
import { shellLine, shellQuote } from "../base/text/shell-quote.ts";
import type { ProjectView } from "../check/project-view.ts";
import { recordText } from "../forge/defaults.ts";
import { placeOf } from "../forge/entities.ts";
import { locateRecord } from "../forge/locate.ts";
import type { Project } from "../forge/project.ts";
import { subjectOfFile } from "../report/changes.ts";
import { wholeRecord } from "../store/source.ts";
import { conflictText } from "./conflict-text.ts";
import { type BranchMerge, mergeBranches } from "./record-merge.ts";

/**
 * git takes exit 0 for a merge, and drops the other side if nothing was written. So the driver reports by codes that no
 * broken program gives, and on any other its command in git's config falls back to the text merge.
 */
export const DRIVER_EXIT = { merged: 70, conflict: 71, notMerged: 72 };

export interface DriverFiles {
  base: string;
  /** Gets the result. */
  ours: string;
  theirs: string;
  markerSize: number;
  /** The record's path from the repository's top. */
  name: string;
}

function explain({ code, detail }: NonNullable<BranchMerge["conflict"]>, file: string, name: string): string[] {
  const subject = subjectOfFile(file);
  if (code === "fields")
    return [`both sides changed ${detail} of ${subject}. All else is merged, so keep either side of each marker.`];
  if (code === "new-fault") return [`${subject} would have a fault that neither side has: ${detail}`];
  return [
    `both sides created ${subject}, as different records: ${detail}. To keep both, give theirs a new id:`,
    `  ${shellLine(["git", "show", `:3:${name}`])} > ${shellQuote(path.dirname(name))}/<new id>.json && ${shellLine(["git", "checkout", "--ours", "--", name])}`,
    "Then put the new id in that file, and in the records that should name it.",
  ];
}

export function runMergeDriver(
  { name, markerSize, ...files }: DriverFiles,
  viewOf: (project: Project) => ProjectView,
): number {
  const located = locateRecord(path.resolve(name), undefined);
  const place = located && placeOf(located.file);
  const [baseBytes, ourBytes, theirBytes] = [files.base, files.ours, files.theirs].map((file) =>
    fs.readFileSync(file),
  ) as [Buffer, Buffer, Buffer];
  const [base, ours, theirs] = [baseBytes, ourBytes, theirBytes].map(wholeRecord);
  if (!located || !place || !ours || !theirs || (!base && baseBytes.length > 0)) return DRIVER_EXIT.notMerged;
  const merge = mergeBranches(located.file, place, base, ours, theirs, viewOf(located.project));
  const text = merge.conflict ? conflictText(merge, markerSize) : recordText(merge.ours);
  replaceFile(files.ours, Buffer.from(ourBytes.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text));
  if (!merge.conflict) return DRIVER_EXIT.merged;
  const [first, ...rest] = explain(merge.conflict, located.file, name);
  print(STDERR, toLines([`store-guard: ${first}`, ...rest]));
  return DRIVER_EXIT.conflict;
}
