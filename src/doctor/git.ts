// Whether commits and merges are guarded. It runs none of the repository's hooks, which may do anything.

import fs from "node:fs";
import path from "node:path";
import { isFile, mayAccess, realPathOf } from "../base/paths.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { recordFile } from "../forge/entities.ts";
import type { Project } from "../forge/project.ts";
import { requireRepositoryTop } from "../git/repository.ts";
import { askGit, splitAtNuls } from "../git/run.ts";
import { DRIVER_EXIT } from "../merge/driver.ts";
import { CHECK_HOOKS, type HookName, runsCheck } from "../setup/git/hook-files.ts";
import { findHooksPlace, isHuskyRunner, managerOf } from "../setup/git/hook-managers.ts";
import { checkedProjects, DRIVER_COMMAND } from "../setup/git/merge-settings.ts";
import { launcherFile } from "../setup/launcher.ts";
import { isInFile } from "../setup/text-edits.ts";
import { type Diagnosis, fine, problem } from "./diagnosis.ts";
import { attempt, outcomeOf } from "./trials.ts";

const RUN_SETUP = "Run: store-guard setup --git";

/** Follows a hook through its manager, as git would. */
function gapInHook(hook: string, name: HookName, top: string): string | undefined {
  const { HUSKY, LEFTHOOK, SKIP = "", LEFTHOOK_EXCLUDE = "" } = process.env;
  if (!mayAccess(hook, fs.constants.X_OK)) return `${hook} is ${isFile(hook) ? "not executable" : "missing"}`;
  if (runsCheck(readTextIfFile(hook), name)) return undefined;
  const manager = managerOf(hook);
  if (isHuskyRunner(hook)) {
    const script = path.join(hook, "../..", name);
    return HUSKY === "0"
      ? "HUSKY=0 turns the hooks off"
      : runsCheck(readTextIfFile(script), name)
        ? undefined
        : `${script} lacks the check`;
  }
  if (!manager) return `${hook} lacks the check`;
  if (manager.name === "pre-commit" && runsCheck(readTextIfFile(hook + manager.suffix), name)) return undefined;
  const isSkipped =
    manager.name === "lefthook"
      ? /^(0|false)$/.test(LEFTHOOK ?? "") || LEFTHOOK_EXCLUDE.includes("store-guard")
      : SKIP.includes("store-guard");
  if (isSkipped) return `a variable of this shell makes ${manager.name} skip the check`;
  const config = manager.edit(top);
  return config && isInFile(config) ? undefined : `${manager.name} runs ${name}, and its config lacks the check`;
}

function diagnoseCommits(top: string, root: string): Diagnosis {
  const { folder, isShared, offBy } = findHooksPlace(top);
  if (offBy)
    return problem(
      "commits",
      `not checked: ${offBy}, so git runs no hook`,
      "Unset it, or rely on store-guard scan --since in CI.",
    );
  const gap = CHECK_HOOKS.map((name) => gapInHook(`${folder}/${name}`, name, top)).find(Boolean);
  if (gap)
    return problem(
      "commits",
      `not checked: ${gap}`,
      isShared ? `That folder serves all of your repositories. ${RUN_SETUP} --user` : RUN_SETUP,
    );
  if (!checkedProjects(top).includes(root))
    return problem("commits", "not checked: the hooks check other projects of this repository", RUN_SETUP);
  return fine("commits", `checked before each commit, merge commit and push, from ${folder}`);
}

function diagnoseMerges(top: string, { store }: Project): Diagnosis {
  const attribute = splitAtNuls(
    askGit(top, "check-attr", "-z", "merge", "--", `${realPathOf(store)}/${recordFile("task", "any")}`),
  )[2];
  const isSetUp = attribute === "store-guard" && askGit(top, "config", "merge.store-guard.driver") === DRIVER_COMMAND;
  return isSetUp
    ? fine("merges", "records are merged by field")
    : problem("merges", "git merges records as text", RUN_SETUP);
}

export async function diagnoseGit(project: Project): Promise<Diagnosis[]> {
  const top = requireRepositoryTop(project.base, "--git needs");
  const checks = [diagnoseCommits(top, project.base), diagnoseMerges(top, project)];
  // Both go through the launcher. Given no record, a working driver says that it has merged nothing.
  const started = await attempt([launcherFile(), ["merge-driver", "/dev/null", "/dev/null", "/dev/null", "7", "none"]]);
  const dead = `${launcherFile()} does not start this version of the guard (${outcomeOf(started)})`;
  return checks.map((check) =>
    check.status === "ok" && started.exitCode !== DRIVER_EXIT.notMerged ? problem(check.name, dead, RUN_SETUP) : check,
  );
}
