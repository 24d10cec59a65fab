// Turns lost work into needs. Each record has its own, and the events and the progress log of one sprint share one.

import { listed, shellLine } from "../base/text/message.ts";
import { placeOf } from "../forge/entities.ts";
import { findLostWork, type Loss } from "../lost/find.ts";
import { WEEK_MS } from "../lost/restore.ts";
import { groupedBy } from "../report/causes.ts";
import { recordArguments, subjectOfFile } from "../report/changes.ts";
import type { Timelines } from "../timeline/read.ts";
import { daysSince, dismissCommand, type Need } from "./need.ts";
import { inWorktree, type LiveWorktree, worktreeName } from "./worktrees.ts";

const FILES_NAMED = 3;

/** The words by which `recover` and `--dismiss` name the file, such as `task T1` or `event S1`. */
function nameOf(file: string): string[] {
  const sprintId = placeOf(file)?.sprintId;
  return sprintId === undefined ? recordArguments(file) : recordArguments(`events/${sprintId}.json`);
}

function groupByName<Item extends { file: string }>(items: readonly Item[]): Item[][] {
  return groupedBy(items, ({ file }) => nameOf(file).join(" ")).map((group) => group.items);
}

export function lostNeeds(worktree: LiveWorktree, timelines: Timelines): Need[] {
  // A plain recover in another worktree would also bring the work of the removed worktrees there.
  const only = worktree.isOwn ? undefined : worktree.history.worktree;
  const lostWork = findLostWork(worktree.view, { lostSince: 0, worktree: only }, timelines);
  const deleted = new Set(lostWork.changes.filter(({ after }) => !after).map(({ file }) => file));
  const marksByFile = new Map(
    groupByName(lostWork.settledByDismissal).map((marks) => [nameOf(marks[0]?.file ?? "").join(" "), marks]),
  );

  const needOf = (group: readonly Loss[], canComeBack: boolean): Need => {
    const files = [...new Set(group.map(({ file }) => file))].sort();
    const name = nameOf(files[0] ?? "");
    const times = group.map(({ time }) => time).sort((one, other) => one - other);
    const oldest = times[0] ?? 0;
    const removed = group.find((loss) => loss.worktree)?.worktree;
    const cause = removed === undefined ? inWorktree(worktree) : ` when worktree ${worktreeName(removed)} was removed`;
    const problem = `${listed(files.map(subjectOfFile), FILES_NAMED)} lost uncommitted work${cause}`;
    const flags = only === undefined ? [] : ["--worktree", only];
    if (oldest < Date.now() - WEEK_MS) flags.push("--since", `${daysSince(oldest) + 2}d`);
    const command = shellLine([
      "store-guard",
      "recover",
      ...(name[0] === "--" ? [...flags, ...name] : [...name, ...flags]),
    ]);
    const need = {
      topic: "lost",
      files,
      worktree,
      time: times.at(-1),
      marks: marksByFile.get(name.join(" ")),
    } as const;
    if (!canComeBack) {
      const stranded = `${problem}, which has no record to go back into. See it with ${command} --dry-run`;
      return { ...need, problem: stranded, action: "Once it is dealt with", command: dismissCommand(files[0] ?? "") };
    }
    const deletes = listed(files.filter((file) => deleted.has(file)).map(subjectOfFile), FILES_NAMED);
    return { ...need, problem, action: deletes ? `Bring it back, which deletes ${deletes}` : "Bring it back", command };
  };
  const stranded = lostWork.leftOut.filter(({ obstacle }) => obstacle === "no-record" || obstacle === "other-record");
  return [
    ...groupByName(lostWork.losses).map((group) => needOf(group, true)),
    ...groupByName(stranded).map((group) => needOf(group, false)),
  ];
}
