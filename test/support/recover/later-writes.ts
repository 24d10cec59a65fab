// Guarded writes between the wipe and recover. Each is given the store as it was before the wipe, and returns every
// store that recover may rightly end with: the earlier one plus this write. It returns undefined if the write was not
// possible in the wiped store.

import { isDeepStrictEqual } from "node:util";
import { emit, event, move, task, write } from "../records.ts";
import { chosen } from "./checkout.ts";
import { NEXT_STATUSES, storeCli, taskFile, tasksIn } from "./writes.ts";

/** The id that only a later write uses. */
export const LATER_ID = "T9";
const SPRINT = "sprints/S1.json";
const LOG = "events/S1/progress.log";

const withFields = (store, file, fields) => ({ ...store, [file]: { ...store[file], ...fields } });

/** A task that exists both before and after the wipe, as it is after it. */
function survivingTask(checkout, before, pick) {
  return chosen(
    tasksIn(checkout.readStore()).filter(({ taskId }) => before[taskFile(taskId)]),
    pick,
  );
}

function settingField(fields) {
  return (checkout, before, { pick }) => {
    const record = survivingTask(checkout, before, pick);
    if (record && storeCli(checkout, write("task", { ...record, ...fields })).isDone)
      return [withFields(before, taskFile(record.taskId), fields)];
  };
}

function creating(file, argv) {
  return (checkout, before) => {
    if (storeCli(checkout, argv).isDone) return [{ ...before, [file]: checkout.readStore()[file] }];
  };
}

/** A later status means that the work was begun again, so a verdict on the earlier work must not count for it. */
function withoutLostVerdicts({ summaries = {}, ...fields }, wiped) {
  const staying = { ...summaries };
  for (const [phase, summary] of Object.entries(summaries)) {
    if (summary.verdict === "n/a" || isDeepStrictEqual(summary, wiped.summaries?.[phase])) continue;
    if (wiped.summaries?.[phase]) staying[phase] = wiped.summaries[phase];
    else delete staying[phase];
  }
  return Object.keys(staying).length > 0 ? { ...fields, summaries: staying } : fields;
}

export const LATER_WRITES = {
  sameField: { weight: 2, run: settingField({ title: "Later" }) },
  otherField: { weight: 2, run: settingField({ description: "Later" }) },
  create: { run: creating(taskFile(LATER_ID), write("task", task({ taskId: LATER_ID, path: `work/${LATER_ID}` }))) },
  event: { run: creating("events/S1/later.json", emit(event({ eventId: "later" }))) },
  status: {
    weight: 4,
    run(checkout, before, { pick, value }) {
      const record = survivingTask(checkout, before, pick);
      if (!record) return;
      const file = taskFile(record.taskId);
      const status = chosen(NEXT_STATUSES[record.status], value);
      if (storeCli(checkout, move(record.taskId, status)).isDone)
        return [{ ...before, [file]: { ...withoutLostVerdicts(before[file], record), status } }];
    },
  },
  list: {
    run(checkout, before) {
      const record = checkout.readStore()[SPRINT];
      if (!record || !storeCli(checkout, write("sprint", { ...record, taskIds: [...record.taskIds, LATER_ID] })).isDone)
        return;
      // The new id may stand anywhere among those that come back.
      const { taskIds } = before[SPRINT];
      const places = [...taskIds.keys(), taskIds.length];
      return places.map((place) => withFields(before, SPRINT, { taskIds: taskIds.toSpliced(place, 0, LATER_ID) }));
    },
  },
  progress: {
    weight: 2,
    run(checkout, before) {
      if (storeCli(checkout, ["progress", "S1", "dev", "forge", "start", "later"]).isDone)
        return [{ ...before, [LOG]: [...(before[LOG] ?? []), checkout.readStore()[LOG].at(-1)] }];
    },
  },
};
