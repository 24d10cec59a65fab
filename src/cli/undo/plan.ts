// Picks what to take back, and works out how.

import path from "node:path";
import { Failure } from "../../base/failure.ts";
import { showName } from "../../base/text/escape.ts";
import { shellLine } from "../../base/text/shell-quote.ts";
import type { ProjectView } from "../../check/project-view.ts";
import type { Entity } from "../../forge/entities.ts";
import { isTracked, recordFile } from "../../forge/entities.ts";
import { isInStore } from "../../forge/project.ts";
import type { Plan } from "../../guard/transaction.ts";
import type { Reversal } from "../../store/history/reverse.ts";
import { reverse } from "../../store/history/reverse.ts";
import type { Moment } from "../../store/history/timeline.ts";
import { recordTimeline, timeline } from "../../store/history/timeline.ts";
import { readingOf } from "../history.ts";

export type Choice = { entry?: number } | { entity: Entity; id: string };

export interface UndoPlan extends Plan, Reversal {
  /** Undefined where a killed batch was what there was to take back. */
  moment?: Moment;
}

function firstThat(moments: Iterable<Moment>, matches: (moment: Moment) => boolean): Moment | undefined {
  for (const moment of moments) if (matches(moment)) return moment;
  return undefined;
}

function stands({ undoes, undoneBy, changes, undoneFiles }: Moment): boolean {
  return !undoes && !undoneBy && (changes.length === 0 || undoneFiles.length < changes.length);
}

function newestOfRecord(view: ProjectView, entity: Entity, id: string): Moment {
  const moment = firstThat(recordTimeline(readingOf(view), entity, id), stands);
  if (moment) return moment;
  const file = isTracked(entity) && path.relative(view.project.cwd, `${view.project.store}/${recordFile(entity, id)}`);
  const remedy = file ? ` If git has the version that you want, run: ${shellLine(["git", "restore", "--", file])}` : "";
  throw new Failure(`the history has no change to ${entity} ${showName(id)} that is left to take back.${remedy}`);
}

function chosenMoment(view: ProjectView, choice: Choice): Moment {
  if ("id" in choice) return newestOfRecord(view, choice.entity, choice.id);
  const { entry } = choice;
  const moments = timeline({ ...readingOf(view), wants: (_, at) => entry === undefined || at === entry });
  const moment = firstThat(moments, entry === undefined ? stands : ({ id }) => id === entry);
  if (!moment)
    throw new Failure(
      entry === undefined ? "there is nothing to undo." : `the history has no entry ${entry}. See store-guard history.`,
    );
  if (moment.undoneBy)
    throw new Failure(`entry ${entry} was undone by entry ${moment.undoneBy}. To have it back, undo that.`);
  return moment;
}

export function planUndo(view: ProjectView, choice: Choice, hasRecovered: boolean): UndoPlan {
  // Whoever types a bare undo after killing a batch means that batch, and not the entry before it too.
  if (hasRecovered && Object.keys(choice).length === 0)
    return { isRefused: false, logRecords: [], changes: [], conflicts: [] };
  const moment = chosenMoment(view, choice);
  const isInside = (name: string): boolean => isInStore(view.project, path.resolve(view.project.store, name));
  if (moment.isDamaged || !moment.changes.every(({ file }) => isInside(file))) {
    throw new Failure(
      `entry ${moment.self.entry} is damaged, so it cannot be taken back whole. Name another entry, or one record.`,
    );
  }
  const reversal = reverse(readingOf(view), moment);
  const folders = moment.folders?.filter(isInside);
  return {
    ...reversal,
    moment: { ...moment, folders },
    undoes: moment.self,
    isRefused: reversal.conflicts.length > 0,
    logRecords: [],
  };
}
