// The checks of `doctor --git`: whether git's hooks check commits and pushes, and whether records are merged by field.

import path from "node:path";
import { isFolder, realPathOf } from "../base/paths.ts";
import { recordFile } from "../forge/entities.ts";
import type { Project } from "../forge/project.ts";
import { gitAttribute, requireRepositoryTop } from "../git/repository.ts";
import { askGit } from "../git/run.ts";
import { DRIVER_EXIT } from "../merge/driver.ts";
import { groupedBy } from "../report/causes.ts";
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

/** Joins the gaps that have the same remedy, so that three missing hooks make one line of the report. */
function joinedByRemedy(gaps: readonly Gap[]): Gap[] {
  return groupedBy(gaps, ({ remedy, toAdd }) => JSON.stringify([remedy, toAdd])).map(({ items }) => {
    const causes = new Set(items.map(({ cause }) => cause));
    return { ...items[0], cause: [...causes].join("; ") };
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

function isDriverSetUp(top: string, { store }: Project): boolean {
  const anyRecord = `${realPathOf(store)}/${recordFile("task", "any")}`;
  if (gitAttribute(top, "merge", anyRecord) !== "store-guard") return false;
  return askGit(top, "config", "merge.store-guard.driver") === DRIVER_COMMAND;
}

async function diagnoseMerges(top: string, project: Project): Promise<Diagnosis> {
  if (!isDriverSetUp(top, project)) return problem("merges", "git merges records as text", RUN_SETUP);
  // Given empty files that are no record, a working driver reports that it has merged nothing.
  const started = await attempt([launcherFile(), ["merge-driver", "/dev/null", "/dev/null", "/dev/null", "7", "none"]]);
  if (started.exitCode === DRIVER_EXIT.notMerged) return fine("merges", "records are merged by field");
  const detail = `${launcherFile()} does not start this version of the guard (${outcomeOf(started)})`;
  return problem("merges", detail, RUN_SETUP);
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
  const [commits, merges] = await Promise.all([diagnoseCommits(top, project.base), diagnoseMerges(top, project)]);
  return [...commits, merges];
}
