// Times the checks, the merge driver and scan --fix, at their usual size and at ten times that size.
// The functions that prepare a case return a function that runs it once and returns its time.

import { DRIVER_EXIT } from "../../src/merge/driver.ts";
import { git } from "../support/git.ts";
import { askHook } from "../support/hook.ts";
import { inStore, manyTasks, move, sprint, words } from "../support/records.ts";
import { benchProject } from "./doors.ts";
import { compare, reportRatio, timed } from "./measure.ts";

function committedProject(tasks) {
  const project = benchProject(tasks);
  project.put(
    inStore({ "sprints/S1": sprint({ taskIds: ["T1", ...Array.from({ length: tasks }, (_, n) => `N${n}`)] }) }),
  );
  git(project, "config gc.auto 0", "add .forge", "commit -qm first");
  return project;
}

function scanningStaged(tasks, { isDeleted = false } = {}) {
  const project = committedProject(tasks);
  project.put(isDeleted ? { ".forge/store/tasks": null } : manyTasks(tasks, { status: "planned" }));
  git(project, "add .forge/store");
  return () =>
    timed(() => project.guard(words("scan --staged"), { env: { NODE_OPTIONS: "--max-old-space-size=512" } }));
}

function denyingReset(tasks) {
  const project = committedProject(tasks);
  project.shim(move("T1", "planned"));
  return () => timed(() => askHook(project, "git reset --hard"), 2);
}

function merging(tasks) {
  const project = benchProject();
  const listing = (...more) => sprint({ taskIds: [...Array.from({ length: tasks }, (_, n) => `N${n}`), ...more] });
  return () => {
    project.put({ base: listing(), ours: listing("A"), theirs: listing("B") });
    return timed(
      () => project.guard(words("merge-driver base ours theirs 7 .forge/store/sprints/S1.json")),
      DRIVER_EXIT.merged,
    );
  };
}

function fixing(tasks) {
  const project = benchProject();
  return () => {
    project.put({ ...manyTasks(tasks, { status: "Draft" }), ...inStore({ "sprints/S1": sprint() }) });
    return timed(() => project.guard(words("scan --fix")));
  };
}

export function benchGit() {
  const project = benchProject();
  const list = () => timed(() => project.bare(words("list sprint")));
  for (const [name, make, usual] of [
    ["hook: git reset --hard", denyingReset, 1000],
    ["merge driver", merging, 100],
    ["scan --fix", fixing, 100],
  ]) {
    const small = make(usual);
    reportRatio(`${name}, over list`, compare(small, list, 10));
    reportRatio(`${name}: ten times the size`, compare(make(10 * usual), small, 10), 10);
  }
  reportRatio(
    "scan --staged: 10,000 deleted over 1,000",
    compare(scanningStaged(10_000, { isDeleted: true }), scanningStaged(1000, { isDeleted: true }), 3),
    10,
  );
  const large = scanningStaged(99_000);
  const small = scanningStaged(10_000);
  reportRatio("scan --staged: 99,000 changed over 10,000", compare(large, small, 1), 11);
}
