// Plays a scenario in a scratch project, and compares what recover gives with the store as it was before the wipe.

import fs from "node:fs";
import path from "node:path";
import { git, gitProject } from "../git.ts";
import { scratchFolder } from "../processes.ts";
import { inStore, sprint, task, write } from "../records.ts";
import { Checkout, STORE } from "./checkout.ts";
import { confirmNothingLost, confirmRecovery, faultsOf } from "./confirm.ts";
import { GIT_STEPS, PRUNE, PRUNING_STEPS, REFLOG_STEPS } from "./git-steps.ts";
import { LATER_WRITES } from "./later-writes.ts";
import { REPAIR_STEPS } from "./repairs.ts";
import { REFLOG_WIPES, WIPES } from "./wipes.ts";
import { doWork, SUMMARY_FILES, storeCli } from "./writes.ts";

const IGNORED_PATHS = { nothing: "", events: `${STORE}/events/`, store: `${STORE}/` };
const SPRINT = sprint({ taskIds: ["T1", "T2"] });
const TASKS = [task(), task({ taskId: "T2", path: "work/T2", status: "planned" })];

const ALL_STEPS = { ...GIT_STEPS, ...REPAIR_STEPS, ...PRUNING_STEPS, ...REFLOG_STEPS };
const ALL_WIPES = { ...WIPES, ...REFLOG_WIPES };

const templates = new Map();

function makeTemplate(ignored) {
  const records = inStore({ "sprints/S1": SPRINT, "tasks/T1": TASKS[0], "tasks/T2": TASKS[1] });
  const project = gitProject({
    [STORE]: null,
    ...(ignored === "store" ? {} : records),
    ".gitignore": `.forge/logs/\n${IGNORED_PATHS[ignored]}\n`,
    ...SUMMARY_FILES,
  });
  project.put({ ".git/hooks": null });
  // A project with one pack is quicker to copy than one with a file for each object.
  git(project, "repack -qadn");
  return project.root;
}

function newCheckout({ ignored, isPruning }) {
  if (!templates.has(ignored)) templates.set(ignored, makeTemplate(ignored));
  const root = scratchFolder("project");
  fs.cpSync(templates.get(ignored), root, { recursive: true });
  const start = ignored === "store" ? "The store is empty" : "S1, T1 (draft) and T2 (planned) are committed";
  const script = [`# ${start}, and git ignores ${IGNORED_PATHS[ignored] || "none of the store"}.`];
  return new Checkout(root, { ignored, isPruning, script, folder: root, names: 0, isAgentAtWork: false });
}

/** Records that are in neither git nor the history could never come back, so an ignored store is filled by guarded calls. */
function fillIgnoredStore(checkout) {
  storeCli(checkout, write("sprint", SPRINT));
  storeCli(checkout, write("task", TASKS[0]));
}

function playIn(checkout, { ignored, steps, wipe, isWipedByAgent, isPrunedAfterWipe, isRecoveryUndone, laterWrite }) {
  if (ignored === "store") fillIgnoredStore(checkout);
  for (const step of steps) {
    if (step.kind in ALL_STEPS) ALL_STEPS[step.kind].run(checkout, step);
    else doWork(checkout, [step]);
  }
  const prepared = ALL_WIPES[wipe.kind].prepare(checkout, wipe);
  const { workedIn = checkout, store = checkout.readStore(), isCommitted } = prepared;
  if (!isWipedByAgent) workedIn.showLastEditToHook();
  confirmNothingLost(checkout, "before any wipe");
  const faultsBefore = isCommitted ? undefined : faultsOf(workedIn);

  checkout.note("# The wipe:");
  checkout.shared.isAgentAtWork = isWipedByAgent;
  prepared.wipe();
  if (isPrunedAfterWipe) checkout.mustRun(PRUNE);
  const before = isCommitted ? checkout.readStore() : store;
  const faults = faultsBefore ?? faultsOf(checkout);
  const acceptable = (laterWrite && LATER_WRITES[laterWrite.kind].run(checkout, before, laterWrite)) ?? [before];
  if (confirmRecovery(checkout, { acceptable, faults, isUndone: isRecoveryUndone }))
    confirmNothingLost(checkout, "just after it has recovered it");
}

/** Returns the script of what was done, and what went wrong, if anything did. */
export function play(scenario) {
  const checkout = newCheckout(scenario);
  const script = () => checkout.shared.script.join("\n");
  try {
    playIn(checkout, scenario);
    return { script: script() };
  } catch (error) {
    return { script: script(), problem: error.message };
  } finally {
    fs.rmSync(path.dirname(checkout.root), { recursive: true, force: true });
  }
}
