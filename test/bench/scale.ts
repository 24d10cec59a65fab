// A call's cost in a store of 10,000 records, over its cost in one of 1,000.

import { words } from "../support/records.ts";
import { benchProject, repeatableCalls } from "./doors.ts";
import { compare, reportRatio, timed } from "./measure.ts";

export function benchScale() {
  const sides = [10_000, 1000].map((tasks) => {
    let deleted = 1;
    const { emit: _, ...calls } = repeatableCalls();
    return { project: benchProject(tasks), calls: { ...calls, delete: () => words(`delete task N${++deleted}`) } };
  });
  for (const name of Object.keys(sides[0].calls)) {
    const [large, small] = sides.map(
      ({ project, calls }) =>
        () =>
          timed(() => project.shim(calls[name]())),
    );
    reportRatio(`10,000 over 1,000: ${name}`, compare(large, small), 1.1);
  }
}
