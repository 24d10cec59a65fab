// Batches against a shell loop over the real tool; set; scan.

import { TOOL } from "../support/project.ts";
import { words } from "../support/records.ts";
import { againstForge, benchProject } from "./doors.ts";
import { compare, median, peakMemory, report, reportRatio, timed } from "./measure.ts";

/** Each use moves every task one step round a cycle. */
function tasksInMotion(count) {
  const project = benchProject(count);
  let turns = 0;
  const nextCalls = () => {
    const status = turns++ % 2 ? "plan-revision-required" : "planned";
    project.put({
      calls: Array.from({ length: count }, (_, n) => `update-status task N${n} status ${status}\n`).join(""),
    });
  };
  return {
    project,
    loop() {
      nextCalls();
      return timed(() => project.run(["sh", "-ec", `while read -r call; do node ${TOOL} $call; done <calls`]));
    },
    set: () =>
      timed(() =>
        project.guard(
          words(`set task --where taskId!=T1 status=${turns++ % 2 ? "plan-revision-required" : "planned"}`),
        ),
      ),
    batch(options) {
      nextCalls();
      return timed(() => project.guard(["batch", "calls"], options));
    },
  };
}

export function benchBulk() {
  const [small, large] = [tasksInMotion(1000), tasksInMotion(10_000)];
  // A loop's cost is the same for each call. Timing it in tenths lets each tenth stand beside a batch.
  const tenth = tasksInMotion(100);
  const { ratio, subject: loop, baseline: batch } = compare(() => 10 * tenth.loop(), small.batch, 10);
  report(
    "batch: 1,000 calls, speed-up over a loop",
    ratio,
    "x",
    { least: againstForge(40) },
    `${loop.toFixed(0)} / ${batch.toFixed(0)} ms`,
  );

  const tenfold = median([large.batch(), large.batch(), large.batch()]);
  report(
    "batch: cost a call, 10,000 over 1,000",
    tenfold / 10 / batch,
    "x",
    { most: 1.1 },
    `${tenfold.toFixed(0)} ms in all`,
  );
  report("batch: memory at 10,000 calls", peakMemory(large.batch, 1), " MiB", { most: 300 });

  reportRatio("set: 1,000 records, over a batch", compare(small.set, small.batch, 20), 1);
  const [setLarge, setSmall] = [large, small].map(({ set }) => median([set(), set(), set()]));
  report(
    "set: cost a record, 10,000 over 1,000",
    setLarge / 10 / setSmall,
    "x",
    { most: 1.1 },
    `${setLarge.toFixed(0)} ms in all`,
  );

  const scan = median([1, 2, 3].map(() => timed(() => large.project.guard(["scan"]))));
  const list = median([1, 2, 3].map(() => timed(() => large.project.bare(["list", "task"]))));
  report("scan: 10,000 records, over list task", scan / list, "x", {}, `${scan.toFixed(0)} / ${list.toFixed(0)} ms`);
}
