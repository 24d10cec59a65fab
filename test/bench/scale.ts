// Compares the time of a call in a store of 10,000 records with its time in a store of 1,000.

import { words } from "../support/records.ts";
import { benchProject, repeatableCalls } from "./doors.ts";
import { compare, reportRatio, timed } from "./measure.ts";

/** For each kind of call, a function that makes one such call in a store of this size and returns its time. */
function timedCalls(tasks) {
  const project = benchProject(tasks);
  let deleted = 1;
  const { emit: _, ...writes } = repeatableCalls();
  const calls = { ...writes, delete: () => words(`delete task N${++deleted}`) };
  return new Map(Object.entries(calls).map(([name, next]) => [name, () => timed(() => project.shim(next()))]));
}

export function benchScale() {
  const large = timedCalls(10_000);
  const small = timedCalls(1000);
  for (const name of large.keys()) {
    reportRatio(`10,000 over 1,000: ${name}`, compare(large.get(name), small.get(name)), 1.1);
  }
}
