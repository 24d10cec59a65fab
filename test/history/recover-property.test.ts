// After random work, ordinary git and a wipe, recover gives the store as it was. With no wipe it finds nothing.

import { expect, test } from "vitest";
import { runs } from "../support/arbitraries.ts";
import { play } from "../support/recover/play.ts";
import { scenarioOf } from "../support/recover/scenario.ts";

const { seed: firstSeed, numRuns } = runs(8);
const seeds = Array.from({ length: Math.ceil(numRuns) }, (_, index) => firstSeed + index);

test.each(seeds)("recover gives the store as it was before the wipe, with seed %i", (seed) => {
  const { script, problem } = play(scenarioOf(seed));
  const toRepeat = `PROPERTY_SEED=${seed} PROPERTY_SCALE=0.1 npm run test:slow -- recover-property`;
  if (problem) expect.fail(`${toRepeat}\n\n${script}\n\n${problem}`);
});
