// Guarded writes between the wipe and recover. Each is given the store as it was before the wipe, and returns every
// store that recover may rightly end with: the earlier one plus this write. It returns undefined if the write was not
// possible in the wiped store.

import { emit, event, move, TASK_LIFE, task, write } from "../records.ts";
import { chosen } from "./checkout.ts";
import { storeCli, taskFile, tasksIn } from "./writes.ts";

const FORWARD_PATH = ["draft", ...TASK_LIFE];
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

export const LATER_WRITES = {
  sameField: { weight: 2, run: settingField({ title: "Later" }) },
  otherField: { weight: 2, run: settingField({ description: "Later" }) },
  create: { run: creating(taskFile("T9"), write("task", task({ taskId: "T9", path: "work/T9" }))) },
  event: { run: creating("events/S1/later.json", emit(event({ eventId: "later" }))) },
  status: {
    weight: 2,
    run(checkout, before, { pick }) {
      const record = survivingTask(checkout, before, pick);
      if (!record) return;
      const file = taskFile(record.taskId);
      const lost = FORWARD_PATH.indexOf(before[file].status);
      const present = FORWARD_PATH.indexOf(record.status);
      if (lost < 0 || present < 0) return;
      // Of two statuses on one forward path, the further wins.
      if (storeCli(checkout, move(record.taskId, FORWARD_PATH[present + 1])).isDone)
        return [withFields(before, file, { status: FORWARD_PATH[Math.max(lost, present + 1)] })];
    },
  },
  list: {
    run(checkout, before) {
      const record = checkout.readStore()[SPRINT];
      if (!record || !storeCli(checkout, write("sprint", { ...record, taskIds: [...record.taskIds, "T9"] })).isDone)
        return;
      // The new id may stand anywhere among those that come back.
      const { taskIds } = before[SPRINT];
      const places = [...taskIds.keys(), taskIds.length];
      return places.map((place) => withFields(before, SPRINT, { taskIds: taskIds.toSpliced(place, 0, "T9") }));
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
