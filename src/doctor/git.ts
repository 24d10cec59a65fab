// Whether commits and merges are guarded.

import path from "node:path";
import { isFolder, realPathOf } from "../base/paths.ts";
import { recordFile } from "../forge/entities.ts";
import type { Project } from "../forge/project.ts";
import { requireRepositoryTop } from "../git/repository.ts";
import { askGit, splitAtNuls } from "../git/run.ts";
import { DRIVER_EXIT } from "../merge/driver.ts";
import { runsConfigHook } from "../setup/git/config-hooks.ts";
import { CHECK_HOOKS } from "../setup/git/hook-lines.ts";
import { findHooksPlace } from "../setup/git/hooks-place.ts";
import { checkedProjects, DRIVER_COMMAND } from "../setup/git/merge-settings.ts";
import { type Gap, RUN_SETUP, unmetRequirement } from "../setup/git/requirements.ts";
import { launcherFile } from "../setup/launcher.ts";
import { type Diagnosis, fine, problem } from "./diagnosis.ts";
import { gapInHook, launcherAnswersTrial } from "./git-hooks.ts";
import { attempt, outcomeOf } from "./trials.ts";

function unchecked({ cause, remedy, toAdd }: Gap): Diagnosis {
  return { ...problem("commits", `not checked: ${cause}`, remedy), toAdd };
}

/** Gaps with the same remedy are told as one. */
function joinedByRemedy(gaps: readonly Gap[]): Gap[] {
  const haveSameRemedy = (one: Gap, other: Gap): boolean => one.remedy === other.remedy && one.toAdd === other.toAdd;
  const firsts = gaps.filter((gap) => gaps.find((other) => haveSameRemedy(gap, other)) === gap);
  return firsts.map((first) => {
    const causes = gaps.filter((gap) => haveSameRemedy(gap, first)).map(({ cause }) => cause);
    return { ...first, cause: [...new Set(causes)].join("; ") };
  });
}

async function diagnoseCommits(top: string, root: string): Promise<Diagnosis[]> {
  const place = findHooksPlace(top);
  const canTry = await launcherAnswersTrial();
  const found = await Promise.all(CHECK_HOOKS.map((name) => gapInHook(name, place, { top, canTry })));
  const gaps = found.filter((gap) => gap !== undefined);
  if (gaps.length > 0) return joinedByRemedy(gaps).map(unchecked);
  if (!canTry)
    return [unchecked({ cause: `${launcherFile()} does not start this version of the guard`, remedy: RUN_SETUP })];
  if (!checkedProjects(top).includes(root))
    return [unchecked({ cause: "the hooks check other projects of this repository", remedy: RUN_SETUP })];
  const source = CHECK_HOOKS.every((name) => runsConfigHook(top, name)) ? "git's config" : place.folder;
  return [fine("commits", `checked before each commit, merge commit and push, from ${source}`)];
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

/** Given no record, a working driver says that it has merged nothing. */
async function tryMerges(top: string, project: Project): Promise<Diagnosis> {
  const settings = diagnoseMerges(top, project);
  if (settings.status !== "ok") return settings;
  const started = await attempt([launcherFile(), ["merge-driver", "/dev/null", "/dev/null", "/dev/null", "7", "none"]]);
  if (started.exitCode === DRIVER_EXIT.notMerged) return settings;
  return problem(
    "merges",
    `${launcherFile()} does not start this version of the guard (${outcomeOf(started)})`,
    RUN_SETUP,
  );
}

function gapUnderJj(top: string): Gap | undefined {
  if (!isFolder(path.join(top, ".jj"))) return undefined;
  return {
    cause: "jj manages this repository, and it runs neither git's hooks nor its merge driver",
    remedy: "Run store-guard scan before jj git push, and store-guard scan --since in CI.",
  };
}

export async function diagnoseGit(project: Project): Promise<Diagnosis[]> {
  const top = requireRepositoryTop(project.base, "--git needs");
  const gap = unmetRequirement(top, project) ?? gapUnderJj(top);
  if (gap) return [unchecked(gap), problem("merges", "records may be merged as text, for the same reason", gap.remedy)];
  const [commits, merges] = await Promise.all([diagnoseCommits(top, project.base), tryMerges(top, project)]);
  return [...commits, merges];
}
