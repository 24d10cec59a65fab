// gate: work goes on past a review that asked for a revision, or a sprint is completed over open tasks.

import { valueAt } from "../../base/json/value.ts";
import { showName } from "../../base/text/escape.ts";
import { listed } from "../../base/text/phrases.ts";
import { recordFile, staysInFolder } from "../../forge/entities.ts";
import { CLOSED_TASK_STATUSES, reviewsBefore } from "../../forge/gates.ts";
import { linkedIds } from "../../forge/links.ts";
import type { StoreView } from "../../store/view.ts";
import { type Change, UNKNOWN } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { type Finding, subjectOf } from "./rule.ts";

/** A call reads this many tasks at most, so that its cost does not grow with the store. */
const MOST_READ = 1000;

function openTasks(change: Change, store: StoreView): Finding[] {
  const open = linkedIds(change.after, "taskIds")
    .slice(0, MOST_READ)
    .filter(staysInFolder)
    .filter((id) => {
      const status = store.read(recordFile("task", id)).record?.status;
      return typeof status === "string" && status !== UNKNOWN && !CLOSED_TASK_STATUSES.includes(status);
    });
  const reason = `${subjectOf(change)} is completed with tasks still open: ${listed(open.map(showName), 5)}. Forge's status for that is partially-completed.`;
  return open.length > 0 ? [{ reason }] : [];
}

export function gate(change: Change, { store }: ProjectView): Finding[] {
  const { kind, before, after } = change;
  const [from, to] = [before.record?.status, after?.status];
  if (from === undefined || from === to) return [];
  if (kind === "sprint") return to === "completed" ? openTasks(change, store) : [];
  const unmet = reviewsBefore(kind, from, to).filter(
    (phase) => valueAt(after, ["summaries", phase, "verdict"]) === "revision",
  );
  const reason = `${subjectOf(change)} becomes ${to}, but the stored verdict of its ${listed(unmet)} is revision.`;
  return unmet.length > 0 ? [{ reason, hint: "Make the revision, and store that review's new summary first." }] : [];
}
