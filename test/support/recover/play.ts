// Plays a scenario in a scratch project, and compares what recover gives with the store as it was before the wipe.

import fs from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { gitProject } from "../git.ts";
import { run, scratchFolder } from "../processes.ts";
import { inStore, sprint, summary, task, write } from "../records.ts";
import { Checkout, STORE } from "./checkout.ts";
import { GIT_STEPS, PRUNE } from "./git-steps.ts";
import { LATER_WRITES } from "./later-writes.ts";
import { WIPES } from "./wipes.ts";
import { doWork, storeCli } from "./writes.ts";

const IGNORED_PATHS = { nothing: "", events: `${STORE}/events/`, store: `${STORE}/` };
const SPRINT = sprint({ taskIds: ["T1", "T2"] });
const TASKS = [task(), task({ taskId: "T2", path: "work/T2", status: "planned" })];

const templates = new Map();

function makeTemplate(ignored) {
  const records = inStore({ "sprints/S1": SPRINT, "tasks/T1": TASKS[0], "tasks/T2": TASKS[1] });
  const project = gitProject({
    [STORE]: null,
    ...(ignored === "store" ? {} : records),
    ".gitignore": `.forge/logs/\n${IGNORED_PATHS[ignored]}\n`,
    "summary.json": summary(),
  });
  project.put({ ".git/hooks": null });
  return project.root;
}

function newCheckout(ignored) {
  if (!templates.has(ignored)) templates.set(ignored, makeTemplate(ignored));
  const root = scratchFolder("project");
  fs.cpSync(templates.get(ignored), root, { recursive: true });
  const start = ignored === "store" ? "The store is empty" : "S1, T1 (draft) and T2 (planned) are committed";
  const script = [`# ${start}, and git ignores ${IGNORED_PATHS[ignored] || "none of the store"}.`];
  return new Checkout(root, { ignored, script, folder: root, names: 0, isAgentAtWork: false });
}

/** Records that are in neither git nor the history could never come back, so an ignored store is filled by guarded calls. */
function fillIgnoredStore(checkout) {
  storeCli(checkout, write("sprint", SPRINT));
  storeCli(checkout, write("task", TASKS[0]));
}

function differences(expected, actual) {
  const names = [...new Set([...Object.keys(expected), ...Object.keys(actual)])];
  const shown = (content) => JSON.stringify(content) ?? "no file";
  return names
    .filter((name) => !isDeepStrictEqual(expected[name], actual[name]))
    .map((name) => `${name}\n  expected ${shown(expected[name])}\n  found    ${shown(actual[name])}`)
    .join("\n");
}

function recover(checkout, flag) {
  checkout.note(`store-guard recover ${flag} --json`);
  const { code, stdout, stderr } = run(["store-guard", "recover", flag, "--json"], { cwd: checkout.root });
  if (code !== 0) throw new Error(`recover exited ${code}.\n${stdout}${stderr}`);
  return JSON.parse(stdout);
}

function confirmNothingLost(checkout, when) {
  const before = checkout.readStore();
  const result = recover(checkout, "--dry-run");
  if (result.outcome !== "nothing-lost" || result.changes.length > 0)
    throw new Error(`recover finds lost work ${when}.\n${JSON.stringify(result)}`);
  const changed = differences(before, checkout.readStore());
  if (changed) throw new Error(`A dry run changed the store.\n${changed}`);
}

function playIn(checkout, { ignored, steps, wipe, isWipedByAgent, isPrunedAfterWipe, laterWrite }) {
  if (ignored === "store") fillIgnoredStore(checkout);
  for (const step of steps) {
    if (step.kind in GIT_STEPS) GIT_STEPS[step.kind].run(checkout, step);
    else doWork(checkout, [step]);
  }
  const prepared = WIPES[wipe.kind].prepare(checkout, wipe);
  const { workedIn = checkout, store: before = checkout.readStore() } = prepared;
  // The hook runs before an edit, so only the agent's next command can show it that the last edit was made.
  if (checkout.shared.isAgentAtWork && !isWipedByAgent) workedIn.sh("git status --short");
  confirmNothingLost(checkout, "before any wipe");

  checkout.note("# The wipe:");
  checkout.shared.isAgentAtWork = isWipedByAgent;
  prepared.wipe();
  if (isPrunedAfterWipe) checkout.mustRun(PRUNE);
  const acceptable = (laterWrite && LATER_WRITES[laterWrite.kind].run(checkout, before, laterWrite)) ?? [before];

  const wiped = checkout.readStore();
  const result = recover(checkout, "--yes");
  const after = checkout.readStore();
  if (!acceptable.some((store) => isDeepStrictEqual(store, after)))
    throw new Error(`The store is not as it was.\n${differences(acceptable.at(-1), after)}\n${JSON.stringify(result)}`);
  if (isDeepStrictEqual(wiped, after)) return;
  if (result.outcome !== "recovered" || !Number.isInteger(result.entry))
    throw new Error(`recover changed the store, but does not name its entry.\n${JSON.stringify(result)}`);
  confirmNothingLost(checkout, "just after it has recovered it");
}

/** Returns the script of what was done, and what went wrong, if anything did. */
export function play(scenario) {
  const checkout = newCheckout(scenario.ignored);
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
