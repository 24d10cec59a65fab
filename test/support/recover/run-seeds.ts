// Plays a range of the seeded scenarios of recover on all cores, and prints only those that fail.
// Usage: npx tsx test/support/recover/run-seeds.ts <first seed> <count> [--scripts]

import cluster from "node:cluster";
import os from "node:os";
import { parseArgs } from "node:util";
import { play } from "./play.ts";
import { scenarioOf } from "./scenario.ts";

const { positionals, values } = parseArgs({ allowPositionals: true, options: { scripts: { type: "boolean" } } });
const [first, count] = positionals.map(Number);
if (!Number.isInteger(first) || !Number.isInteger(count) || count < 1)
  throw new Error("Give a first seed and a count.");

function handOutSeeds() {
  let next = first;
  let passed = 0;
  for (let workers = Math.min(count, os.availableParallelism()); workers > 0; workers -= 1) {
    const worker = cluster.fork();
    worker.on("message", ({ seed, script, problem }) => {
      if (problem)
        console.log(`Seed ${seed}: ${values.scripts ? `\n${script}\n${problem}\n` : problem.split("\n")[0]}`);
      else if (script) passed += 1;
      if (next < first + count) worker.send(next++);
      else worker.disconnect();
    });
  }
  // Passes are counted, so that a worker that crashes also fails the run.
  process.on("beforeExit", () => {
    console.log(`${passed} of ${count} seeds passed.`);
    process.exitCode = passed === count ? 0 : 1;
  });
}

function playSeeds() {
  process.on("message", (seed) => process.send({ seed, ...play(scenarioOf(seed)) }));
  // A message with no result asks for the first seed.
  process.send({});
}

if (cluster.isPrimary) handOutSeeds();
else playSeeds();
