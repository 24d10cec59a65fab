// Finds the undo that mends a file, by planning it without carrying it out.

import { isFailure } from "../base/output.ts";
import type { ProjectView } from "../check/project-view.ts";
import { hasStatus, placeOf } from "../forge/entities.ts";
import type { Project } from "../forge/project.ts";
import { isUndoneIn, readItems } from "../history/items.ts";
import { historyOf } from "../history/read.ts";
import { recordArguments } from "../report/record-arguments.ts";
import { type Choice, planUndo } from "../undo/plan.ts";
import type { Content } from "./commit-diff.ts";

/** Trying an undo reads the history, so a scan tries only this many for a project, and `undosTried` counts them. */
const MOST_UNDOS_TRIED = 50;
const undosTried = new WeakMap<Project, number>();

type ContentTest = (content: Content) => boolean;

function wouldMend(choice: Choice, file: string, view: ProjectView, isSound: ContentTest): boolean {
  try {
    const { isRefused, changes } = planUndo(view.reread(), choice, false);
    // The undo of an entry may take back other records too, and the reader is told of this one alone.
    if (isRefused || (choice.type === "entry" && changes.length > 1)) return false;
    return changes.some((change) => change.file === file && !isSound(change.before) && isSound(change.after));
  } catch (error) {
    if (isFailure(error)) return false;
    throw error;
  }
}

/** The undo of the record's newest change, or else of the entry that did the damage, if it makes the file sound. */
export function undoCommand(file: string, view: ProjectView, isSound: ContentTest): string[] | undefined {
  const place = placeOf(file);
  const tried = undosTried.get(view.project) ?? 0;
  undosTried.set(view.project, tried + 1);
  if (!place?.id || tried >= MOST_UNDOS_TRIED) return undefined;
  const entity = hasStatus(place.kind) ? place.kind : "event";
  if (wouldMend({ type: "record", entity, id: place.id }, file, view, isSound))
    return ["store-guard", "undo", ...recordArguments(file)];
  for (const item of readItems({ ...historyOf(view), wants: (one) => one === file })) {
    const didDamage = item.changes.some(({ before, after }) => isSound(before) && !isSound(after));
    if (!didDamage || isUndoneIn(item, file)) continue;
    const entry = Number(item.id);
    return wouldMend({ type: "entry", entry }, file, view, isSound) ? ["store-guard", "undo", `${entry}`] : undefined;
  }
  return undefined;
}
