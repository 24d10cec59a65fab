// Plans an undo: which items it takes back, what each file is to hold, and whether a conflict refuses it.

import path from "node:path";
import { Failure } from "../base/output.ts";
import type { ProjectView } from "../check/project-view.ts";
import { isInStore } from "../forge/project.ts";
import { gitPositionOf } from "../git/reflog.ts";
import { type Filter, type HistoryItem, outsideItem } from "../history/items.ts";
import { historyOf } from "../history/read.ts";
import { foreseeCleanUp } from "../transaction/unfinished.ts";
import { chooseItems, type ItemChoice } from "./choose.ts";
import type { UndoPlan } from "./effects.ts";
import { planOutsideUndo, planOutsideUndoOfRecord } from "./outside.ts";
import { type MayTakeBack, reverse } from "./reverse.ts";

/** What the user asked to take back. */
export type UndoChoice = ItemChoice | { type: "outside"; filter: Filter };

/** The plan where rolling back a killed writer's changes was all that the undo had to do. */
const EMPTY_PLAN: UndoPlan = { isRefused: false, changes: [], conflicts: [], missing: [], items: [], undoes: [] };

function planForItems(view: ProjectView, items: readonly HistoryItem[], choice: ItemChoice): UndoPlan {
  const { project } = view;
  // A damaged or forged history must not make an undo write outside the store.
  const staysInStore = (name: string): boolean => isInStore(project, path.resolve(project.store, name));
  const damaged = items.find(({ isDamaged, changes }) => isDamaged || !changes.every(({ file }) => staysInStore(file)));
  if (damaged)
    throw new Failure(
      `entry ${damaged.undoMark.entry} is damaged, so it cannot be taken back whole. Undo another entry from store-guard history, or one record, as in: store-guard undo task T1`,
    );

  // A record that was deleted on another branch may never have existed on this one.
  // It is therefore created here only if the user named its entry or the record itself.
  const isNamed = choice.type === "entry" || choice.type === "record";
  // An entry of version 1.1 names no branch, and counts as made here.
  const here = gitPositionOf(project.store).branch;
  const mayTakeBack: MayTakeBack = ({ after }, { branch = here }) => isNamed || after !== undefined || branch === here;
  const effects = reverse(historyOf(view), items, mayTakeBack);

  // A change that the files do not hold is only a warning. If nothing else can be taken back, it refuses the undo.
  const conflicts = effects.items.length > 0 ? effects.conflicts : effects.conflicts.concat(effects.missing);
  const emptiedFolders = effects.items.toReversed().flatMap(({ folders = [] }) => folders.filter(staysInStore));
  return { ...effects, conflicts, emptiedFolders, isRefused: conflicts.length > 0 };
}

/**
 * Plans the undo of what happened outside the guard, and returns undefined for any other undo.
 * This reads the whole history and asks git, which takes too long to do under the lock.
 */
export function planIfOutside(view: ProjectView, choice: UndoChoice): UndoPlan | undefined {
  if (choice.type === "outside") return planOutsideUndo(view, choice.filter);
  return choice.type === "record" ? planOutsideUndoOfRecord(view, choice) : undefined;
}

/** `hasRolledBack` says that a killed writer's changes were rolled back when the lock was taken. */
export function planUndo(view: ProjectView, choice: UndoChoice, hasRolledBack: boolean): UndoPlan {
  // Whoever types a bare undo after killing a batch means that batch, and not the entry before it too.
  if (hasRolledBack && choice.type === "newest") return EMPTY_PLAN;
  if (choice.type === "outside") return planOutsideUndo(view, choice.filter);
  return planIfOutside(view, choice) ?? planForItems(view, chooseItems(view, choice), choice);
}

/**
 * Plans without the lock, for a dry run or a question at the terminal. A real undo first cleans up after a killed
 * writer, and a bare undo then takes back only that writer's changes. To show the same, this reads the writer's
 * journal.
 */
export function foreseeUndo(view: ProjectView, choice: UndoChoice): UndoPlan {
  if (choice.type !== "newest") return planUndo(view, choice, false);
  const unfinished = foreseeCleanUp(view.project.store);
  if (!unfinished) return planUndo(view, choice, false);
  // The killed writer's changes have no entry yet. They are newer than every entry, so they get the number Infinity.
  const item = { ...outsideItem({ entry: Infinity }, unfinished.changes, null), ...unfinished.origin };
  const plan = planForItems(view, [item], choice);
  return unfinished.isRolledBack ? { ...EMPTY_PLAN, changes: plan.changes } : plan;
}
