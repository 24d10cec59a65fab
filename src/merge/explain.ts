// The message that the merge driver prints for each kind of conflict: what happened, and the commands that resolve it.

import path from "node:path";
import { type JsonObject, objectAt } from "../base/json/value.ts";
import { quote, shellLine, shellQuote } from "../base/text/message.ts";
import { TRAILER_OPTION } from "../check/operator-advice.ts";
import { isAgentCalling } from "../check/sources.ts";
import { type Place, staysInFolder, storeFile } from "../forge/entities.ts";
import { subjectOfFile } from "../report/changes.ts";
import { idOf } from "../store/identity.ts";
import type { BranchMerge, Conflict } from "./record-merge.ts";
import type { Side } from "./text-merge.ts";

export interface ConflictedFile {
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
 * the conflict under the new one. The printed commands work only with the new name.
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

export function explainConflict(merge: BranchMerge, conflict: Conflict, conflicted: ConflictedFile): string[] {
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
