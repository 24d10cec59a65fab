// A random scenario for recover, as plain data: some steps, a wipe, and perhaps a later write.
// A number such as `pick` chooses among the records or branches that exist when the step runs.

import fc from "fast-check";
import { GIT_STEPS, PRUNING_STEPS, REFLOG_STEPS } from "./git-steps.ts";
import { LATER_WRITES } from "./later-writes.ts";
import { REPAIR_STEPS } from "./repairs.ts";
import { REFLOG_WIPES, WIPES } from "./wipes.ts";
import { EDITS, WRITES } from "./writes.ts";

/** Chooses a key of the table, as often as its row's weight says. */
function stepFrom(table) {
  const kinds = Object.entries(table).flatMap(([kind, { weight = 1 }]) => Array(weight).fill(kind));
  return fc.record({ kind: fc.constantFrom(...kinds), pick: fc.nat(59), value: fc.nat(59) });
}

const listOf = (item, minLength, maxLength) => fc.array(item, { minLength, maxLength, size: "max" });

/** A scenario that prunes has no step that only the reflog could explain. */
function scenarioWith(changes, isPruning) {
  const steps = { ...GIT_STEPS, ...REPAIR_STEPS, ...(isPruning ? PRUNING_STEPS : REFLOG_STEPS) };
  const wipes = isPruning ? WIPES : { ...WIPES, ...REFLOG_WIPES };
  const change = stepFrom(changes);
  const withWork = (step) => fc.tuple(step, listOf(change, 1, 3)).map(([chosen, work]) => ({ ...chosen, work }));
  return fc.record({
    ignored: fc.constantFrom("nothing", "nothing", "nothing", "events", "events", "store"),
    steps: listOf(fc.oneof(change, withWork(stepFrom(steps))), 4, 14),
    wipe: withWork(stepFrom(wipes)),
    isWipedByAgent: fc.constantFrom(false, false, true),
    isPruning: fc.constant(isPruning),
    isPrunedAfterWipe: isPruning ? fc.boolean() : fc.constant(false),
    isRecoveryUndone: fc.constantFrom(false, false, true),
    laterWrite: fc.option(stepFrom(LATER_WRITES), { freq: 2 }),
  });
}

// Half of the scenarios have no hand edits, since what the hook records could hide a gap in the guarded writes' history.
const scenarios = fc.oneof(
  ...[WRITES, { ...WRITES, ...EDITS }].flatMap((changes) => [
    { arbitrary: scenarioWith(changes, false), weight: 2 },
    { arbitrary: scenarioWith(changes, true), weight: 1 },
  ]),
);

export const scenarioOf = (seed) => fc.sample(scenarios, { seed, numRuns: 1, unbiased: true })[0];
