// A random scenario for recover, as plain data: some steps, a wipe, and perhaps a later write.
// A number such as `pick` chooses among the records or branches that exist when the step runs.

import fc from "fast-check";
import { GIT_STEPS } from "./git-steps.ts";
import { LATER_WRITES } from "./later-writes.ts";
import { WIPES } from "./wipes.ts";
import { EDITS, WRITES } from "./writes.ts";

/** Chooses a key of the table, as often as its row's weight says. */
function stepFrom(table) {
  const kinds = Object.entries(table).flatMap(([kind, { weight = 1 }]) => Array(weight).fill(kind));
  return fc.record({ kind: fc.constantFrom(...kinds), pick: fc.nat(59), value: fc.nat(59) });
}

const listOf = (item, minLength, maxLength) => fc.array(item, { minLength, maxLength, size: "max" });

function scenarioWith(changes) {
  const change = stepFrom(changes);
  const withWork = (step) => fc.tuple(step, listOf(change, 1, 3)).map(([chosen, work]) => ({ ...chosen, work }));
  return fc.record({
    ignored: fc.constantFrom("nothing", "nothing", "nothing", "events", "events", "store"),
    steps: listOf(fc.oneof(change, withWork(stepFrom(GIT_STEPS))), 6, 18),
    wipe: withWork(stepFrom(WIPES)),
    isWipedByAgent: fc.constantFrom(false, false, true),
    isPrunedAfterWipe: fc.constantFrom(false, false, false, true),
    laterWrite: fc.option(stepFrom(LATER_WRITES), { freq: 2 }),
  });
}

// Half of the scenarios have no hand edits, since what the hook records could hide a gap in the guarded writes' history.
const scenarios = fc.oneof(scenarioWith(WRITES), scenarioWith({ ...WRITES, ...EDITS }));

export const scenarioOf = (seed) => fc.sample(scenarios, { seed, numRuns: 1, unbiased: true })[0];
