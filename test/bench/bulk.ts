// Times the commands that handle many records: batch, set and scan. A batch is compared with a shell loop over the tool.

import { TOOL } from "../support/project.ts";
import { words } from "../support/records.ts";
import { againstForge, benchProject } from "./doors.ts";
import { compare, median, peakMemory, report, reportRatio, timed } from "./measure.ts";

/** Three ways to change the status of every task. The status alternates between two, so that each run changes them all. */
function bulkChanges(count) {
  const project = benchProject(count);
  let turns = 0;
  const nextStatus = () => (turns++ % 2 ? "plan-revision-required" : "planned");
  const writeCalls = () => {
    const status = nextStatus();
    project.put({
      calls: Array.from({ length: count }, (_, n) => `update-status task N${n} status ${status}\n`).join(""),
    });
  };
  return {
    project,
    loop() {
      writeCalls();
      return timed(() => project.run(["sh", "-ec", `while read -r call; do node ${TOOL} $call; done <calls`]));
    },
    set: () => timed(() => project.guard(words(`set task --where taskId!=T1 status=${nextStatus()}`))),
    batch(options) {
      writeCalls();
      return timed(() => project.guard(["batch", "calls"], options));
    },
  };
}

const medianOfThree = (measure) => median([measure(), measure(), measure()]);

export function benchBulk() {
  const small = bulkChanges(1000);
  const large = bulkChanges(10_000);
  // A loop of 1,000 calls is too slow to repeat for each round. Each call costs the same, so 100 are timed and multiplied.
  const tenth = bulkChanges(100);
  const { ratio, subject: loop, baseline: batch } = compare(() => 10 * tenth.loop(), small.batch, 10);
  report(
    "batch: 1,000 calls, speed-up over a loop",
    ratio,
    "x",
    { least: againstForge(35) },
    `${loop.toFixed(0)} / ${batch.toFixed(0)} ms`,
  );

  const tenfold = medianOfThree(large.batch);
  report(
    "batch: cost a call, 10,000 over 1,000",
    tenfold / 10 / batch,
    "x",
    { most: 1.1 },
    `${tenfold.toFixed(0)} ms in all`,
  );
  report("batch: memory at 10,000 calls", peakMemory(large.batch, 1), " MiB", { most: 300 });

  reportRatio("set: 1,000 records, over a batch", compare(small.set, small.batch, 20), 1.1);
  const setLarge = medianOfThree(large.set);
  const setSmall = medianOfThree(small.set);
  report(
    "set: cost a record, 10,000 over 1,000",
    setLarge / 10 / setSmall,
    "x",
    { most: 1.1 },
    `${setLarge.toFixed(0)} ms in all`,
  );

  const scan = medianOfThree(() => timed(() => large.project.guard(["scan"])));
  const list = medianOfThree(() => timed(() => large.project.bare(["list", "task"])));
  report("scan: 10,000 records, over list task", scan / list, "x", {}, `${scan.toFixed(0)} / ${list.toFixed(0)} ms`);
}
