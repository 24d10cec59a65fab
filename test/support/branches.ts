// Projects with the merge driver, whose branches have gone different ways.

import { teamProject } from "./git.ts";

/** Commits `theirs` on the branch work and `ours` on main. */
export function diverged(ours, theirs, base = {}) {
  const project = teamProject(base);
  for (const [opening, files] of [
    ["git switch -qc work", theirs],
    ["git switch -q main", ours],
  ]) {
    project.sh(opening);
    project.put(files);
    project.sh("git add .forge/store; git commit -qm change --no-verify");
  }
  return project;
}
