// Times status and recover on a store with a year's work, and recover on a store a tenth of that size.

import fs from "node:fs";
import { LOCK_PREFIX } from "../../src/transaction/lock.ts";
import { git } from "../support/git.ts";
import { move, words } from "../support/records.ts";
import { againstForge, benchProject } from "./doors.ts";
import { compare, median, peakMemory, report, reportRatio, timed } from "./measure.ts";
import { TASKS_IN_A_SPRINT, TASKS_IN_A_YEAR, yearProject } from "./year.ts";

const RECOVER = words("recover --yes");
const changedFiles = (project) => git(project, "status --porcelain --untracked-files=all .forge/store");

/** The uncommitted work includes a move of a task that was last changed a year ago. */
function withWorkToLose(tasks) {
  const project = yearProject(tasks);
  timed(() => project.shim(move("Y1-T2", "approved")));
  const oldTask = ".forge/store/tasks/Y1-T2.json";
  const work = { ...project.uncommitted, [oldTask]: project.text(oldTask) };
  const changedBefore = changedFiles(project);

  const wipe = () => git(project, "reset -q --hard", "clean -qfd .forge/store");
  const confirmRecovered = () => {
    const missing = Object.keys(work).find((file) => !project.has(file) || project.text(file) !== work[file]);
    if (missing) throw new Error(`recover did not bring back ${missing}.`);
    if (changedFiles(project) !== changedBefore) throw new Error("recover changed a file that had lost nothing.");
  };
  const recover = (options) => {
    wipe();
    const time = timed(() => project.guard(RECOVER, options));
    confirmRecovered();
    return time;
  };
  return { project, wipe, confirmRecovered, recover };
}

/** The milliseconds for which a lock file is in the work folder during one recover. */
async function timeLocked({ project, wipe, confirmRecovered }) {
  wipe();
  const takenAt = new Map();
  let total = 0;
  const watcher = fs.watch(project.at(".forge/store/.guard"), (kind, name) => {
    if (kind !== "rename" || !name.startsWith(LOCK_PREFIX)) return;
    // The watcher reports the creation of a file and its removal alike, as a rename.
    if (takenAt.has(name)) {
      total += performance.now() - takenAt.get(name);
      takenAt.delete(name);
    } else takenAt.set(name, performance.now());
  });
  const { code, stderr } = await project.start(["store-guard", ...RECOVER]).done;
  watcher.close();
  if (code !== 0) throw new Error(`exit ${code}, not 0: ${stderr}`);
  if (total === 0) throw new Error("recover was not seen to take and release the lock.");
  confirmRecovered();
  return total;
}

/** Where a teammate's commit has changed the task since a recent entry, the block must ask git whether work was lost. */
function benchBlockedCalls(project) {
  const newestSprint = `Y${TASKS_IN_A_YEAR / TASKS_IN_A_SPRINT}`;
  for (const [age, taskId, lastAuthor, limit] of [
    ["recent", `${newestSprint}-T7`, "test", 1.5],
    ["a year old", "Y1-T1", "teammate", 1.5],
    ["recent and pulled", `${newestSprint}-T6`, "teammate", 1.8],
  ]) {
    const author = git(project, `log -1 --format=%cn -- .forge/store/tasks/${taskId}.json`).trim();
    if (author !== lastAuthor) throw new Error(`The last commit that changed ${taskId} is not by ${lastAuthor}.`);
    const illegalMove = move(taskId, "committed");
    if (project.shim(illegalMove).stderr.includes("recover"))
      throw new Error(`The block finds lost work in ${taskId}.`);
    const times = compare(
      () => timed(() => project.shim(illegalMove), 2),
      () => timed(() => project.bare(illegalMove), 1),
    );
    reportRatio(`a blocked call on a record that has lost nothing, ${age}`, times, againstForge(limit));
  }
}

export async function benchRecover() {
  const year = withWorkToLose(TASKS_IN_A_YEAR);
  const tenth = withWorkToLose(TASKS_IN_A_YEAR / 10);
  const small = benchProject();
  const list = () => timed(() => small.bare(words("list sprint")));

  benchBlockedCalls(year.project);

  const status = () => timed(() => year.project.guard(["status"]));
  reportRatio("status: a year's store, over list", compare(status, list, 15), againstForge(30));

  const overList = compare(year.recover, list, 5);
  reportRatio("recover: a year's store, over list", overList, againstForge(60));
  reportRatio("recover: a year's store over a tenth", compare(year.recover, tenth.recover, 5), 10);
  report("recover: memory on a year's store", peakMemory(year.recover, 3), " MiB", { most: 300 });

  const locked = median([await timeLocked(year), await timeLocked(year), await timeLocked(year)]);
  const note = `${locked.toFixed(0)} of ${overList.subject.toFixed(0)} ms`;
  report("recover: holding the lock, over list", locked / overList.baseline, "x", { most: againstForge(3) }, note);
}
