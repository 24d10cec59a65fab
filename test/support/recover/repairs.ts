// Mishaps in the middle of a scenario that are put right at once, so that the store is again as it was.

import { chosen, STORE } from "./checkout.ts";
import { confirmRecovery, faultsOf } from "./confirm.ts";
import { damageTask, restoreAsAgent } from "./damage.ts";
import { doWork } from "./writes.ts";

function recoverFrom(checkout, mishap, isUndone) {
  const expected = { acceptable: [checkout.readStore()], faults: faultsOf(checkout), isUndone };
  mishap();
  confirmRecovery(checkout, expected);
}

function damageAndRestore(checkout, step) {
  const file = damageTask(checkout, step);
  if (file) restoreAsAgent(checkout, file);
}

export const REPAIR_STEPS = {
  damageCommittedTask: {
    weight: 3,
    run(checkout, step) {
      checkout.commitAll();
      damageAndRestore(checkout, step);
    },
  },
  damageUncommittedWork: {
    weight: 2,
    run(checkout, step) {
      doWork(checkout, step.work);
      recoverFrom(checkout, () => damageAndRestore(checkout, step), false);
    },
  },
  recoverTwice: {
    weight: 2,
    run(checkout, { value }) {
      const wipe = chosen(["git reset -q --hard && git clean -qfd", `rm -r ${STORE}`], value);
      recoverFrom(checkout, () => checkout.sh(wipe), true);
    },
  },
};
