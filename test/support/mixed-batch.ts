// A batch with every kind of change, and a project that it applies to.
import fs from "node:fs";
import { makeProject } from "./project.ts";
import { emit, event, inStore, move, sprint, summary, task, words, write } from "./records.ts";

/** The calls make one of each kind of change, and some depend on what earlier ones wrote. */
export const MIXED = [
  write("sprint", sprint({ sprintId: "S2", taskIds: [] })),
  write("task", task({ taskId: "T2", sprintId: "S2" })),
  move("T2", "planned"),
  move("T2", "plan-approved"),
  move("T1", "planned"),
  words("set-summary T1 plan s.json"),
  ["emit", "S2", JSON.stringify(event({ sprintId: "S2" }))],
  words("record-usage S2 E1 --input-tokens 4"),
  words("merge-sidecar S2 E1"),
  words("progress S2 dev forge start"),
  words("purge-events S1"),
  emit(event({ eventId: "E5" })),
  words("delete bug B1"),
];

/** One record is a symlink and another has an unusual mode, so that a test can see whether a rollback keeps both. */
export function mixedProject() {
  const project = makeProject({
    "s.json": summary(),
    "kept.json": task(),
    ...inStore({ "events/S1/E0": event({ eventId: "E0" }), "tasks/T1": null }),
  });
  fs.symlinkSync("../../../kept.json", project.at(".forge/store/tasks/T1.json"));
  fs.chmodSync(project.at(".forge/store/bugs/B1.json"), 0o600);
  return project;
}
