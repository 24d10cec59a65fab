// A script's edits that the rules would have blocked, and the agent's command that takes them away.

import fs from "node:fs";
import path from "node:path";
import { chosen, STORE, shellLine } from "./checkout.ts";
import { trackedTask } from "./git-steps.ts";
import { taskFile } from "./writes.ts";

/** No other step takes a task as far as `approved`, so a move to `committed` is always illegal. */
const DAMAGED_TEXTS = [
  (record) => JSON.stringify({ ...record, status: "committed" }),
  (record) => JSON.stringify(record).slice(0, -9),
  (record) => JSON.stringify({ ...record, estimate: "enormous" }),
  (record) => JSON.stringify({ ...record, colour: "red" }),
  (record) => JSON.stringify({ ...record, title: undefined }),
];

/** Damages a task that git tracks, and returns its file. It returns undefined if there is no such task. */
export function damageTask(checkout, { pick, value }) {
  const record = trackedTask(checkout, pick);
  if (!record) return;
  checkout.showLastEditToHook();
  const file = `${STORE}/${taskFile(record.taskId)}`;
  const text = chosen(DAMAGED_TEXTS, value)(record);
  fs.writeFileSync(path.join(checkout.root, file), `${text}\n`);
  checkout.note(`echo ${shellLine([text])} >${file}  # by a script, which the hook did not see`);
  return file;
}

/** The command passes through the hook, so that a snapshot records the damage. */
export function restoreAsAgent(checkout, target) {
  const { shared } = checkout;
  const wasAgentAtWork = shared.isAgentAtWork;
  shared.isAgentAtWork = true;
  checkout.sh(`git restore ${target}`);
  shared.isAgentAtWork = wasAgentAtWork;
}
