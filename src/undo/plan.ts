// Picks what to take back, and works out how.

import path from "node:path";
import { Failure } from "../base/failure.ts";
import { readBytesIfFile } from "../base/paths.ts";
import { showName } from "../base/text/escape.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import type { ProjectView } from "../check/project-view.ts";
import { type Entity, isTracked, recordFile, staysInFolder } from "../forge/entities.ts";
import { isInStore } from "../forge/project.ts";
import { readGitFile } from "../git/tree.ts";
import { historyOf } from "../history/read.ts";
import { type Moment, outsideMoment, recordTimeline, timeline } from "../history/timeline.ts";
import { isMissingOrUnreadable, storedFrom } from "../store/source.ts";
import type { ChangePlan } from "../transaction/apply-changes.ts";
import { type Reversal, reverse } from "./reverse.ts";

export type Choice = { entry?: number } | { entity: Entity; id: string };

export interface UndoPlan extends ChangePlan, Reversal {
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

/** A record that was broken or deleted before its first entry has an earlier version only in git. */
function sinceGitVersion({ project: { store }, store: records }: ProjectView, file: string): Moment | undefined {
  const isLost = isMissingOrUnreadable(records.read(file)) && records.read(file).flaw !== "conflict";
  const staged = isLost ? readGitFile(store, "", `./${file}`) : undefined;
  if (!storedFrom(staged).record) return undefined;
  const changes = [{ file, before: staged, after: readBytesIfFile(`${store}/${file}`) }];
  return {
    ...outsideMoment({ entry: 0, file, outside: true }, changes, null),
    command: "changed outside the guard, since git's version",
  };
}

function newestOfRecord(view: ProjectView, entity: Entity, id: string): Moment {
  const moments = (): Iterable<Moment> => recordTimeline(historyOf(view), entity, id);
  const file = isTracked(entity) && staysInFolder(id) ? recordFile(entity, id) : undefined;
  const moment =
    firstThat(moments(), stands) ??
    (file && !firstThat(moments(), () => true) ? sinceGitVersion(view, file) : undefined);
  if (moment) return moment;
  const restore =
    file && shellLine(["git", "restore", "--", path.relative(view.project.cwd, `${view.project.store}/${file}`)]);
  throw new Failure(
    `the history has no change to ${entity} ${showName(id)} that is left to take back.${restore ? ` If git has the version that you want, run: ${restore}` : ""}`,
  );
}

function chosenMoment(view: ProjectView, choice: Choice): Moment {
  if ("id" in choice) return newestOfRecord(view, choice.entity, choice.id);
  const { entry } = choice;
  const moments = timeline({ ...historyOf(view), wants: (_, at) => entry === undefined || at === entry });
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
  if (hasRecovered && Object.keys(choice).length === 0) return { isRefused: false, changes: [], conflicts: [] };
  const moment = chosenMoment(view, choice);
  const isInside = (name: string): boolean => isInStore(view.project, path.resolve(view.project.store, name));
  if (moment.isDamaged || !moment.changes.every(({ file }) => isInside(file))) {
    throw new Failure(
      `entry ${moment.self.entry} is damaged, so it cannot be taken back whole. Name another entry, or one record.`,
    );
  }
  const reversal = reverse(historyOf(view), moment);

  return {
    ...reversal,
    moment,
    emptiedFolders: moment.folders?.filter(isInside),
    undoes: moment.self,
    isRefused: reversal.conflicts.length > 0,
  };
}
