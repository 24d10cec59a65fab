// A project with the merge driver and two branches that have both changed the store.

import { teamProject } from "./git.ts";

/** Starts from the files in `base`, commits `theirs` on the branch `work` and `ours` on main, and stays on main. */
export function diverged(ours, theirs, base = {}) {
  const project = teamProject(base);
  const commit = (files) => {
    project.put(files);
    project.sh("git add .forge/store; git commit -qm change --no-verify");
  };
  project.sh("git switch -qc work");
  commit(theirs);
  project.sh("git switch -q main");
  commit(ours);
  return project;
}
