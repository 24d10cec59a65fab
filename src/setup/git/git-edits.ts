// All that setup --git changes.

import path from "node:path";
import { SetupFailure } from "../../base/failure.ts";
import { isFolder } from "../../base/paths.ts";
import { findProject } from "../../forge/project.ts";
import { requireRepositoryTop } from "../../git/repository.ts";
import type { TextEdit } from "../text-edits.ts";
import { configHooksEdit, gitHasConfigHooks } from "./config-hooks.ts";
import { type HookScript, hookCleanUp, hookFileEdits, movedHookReturn, type Tops } from "./hook-files.ts";
import { CHECK_HOOKS, type CheckHook, hookLine } from "./hook-lines.ts";
import { findHooksPlace, ownHooksFolder } from "./hooks-place.ts";
import { huskyScriptEdits, huskyStandInsEverywhere, isHuskyFolder } from "./husky.ts";
import { isLefthookHook, lefthookConfig, lefthookEdit, localConfigCleanUp } from "./lefthook.ts";
import { attributesEdit, driverEdit, servesOtherProject } from "./merge-settings.ts";
import { isPreCommitHook, preCommitCleanUp } from "./pre-commit.ts";
import { unmetRequirement } from "./requirements.ts";

/** A hook, and the names that the pre-commit framework and lefthook give it when they take its place. */
function scriptsOf(folder: string, name: CheckHook): HookScript[] {
  return [
    { file: `${folder}/${name}`, name, runner: "git" },
    { file: `${folder}/${name}.legacy`, name, runner: "pre-commit" },
    { file: `${folder}/${name}.old`, name, runner: "pre-commit" },
  ];
}

function folderCleanUp(folder: string, tops: Tops): TextEdit[] {
  return CHECK_HOOKS.flatMap((name) => scriptsOf(folder, name)).flatMap((script) => hookCleanUp(script, tops));
}

/** Puts the check in one script of the hook, and takes it out of the others. Under lefthook it is in the config instead. */
function editsOfHook(folder: string, name: CheckHook, tops: Tops): TextEdit[] {
  const hook = `${folder}/${name}`;
  const chosen = isPreCommitHook(hook) ? `${hook}.legacy` : hook;
  return scriptsOf(folder, name).flatMap((script) =>
    script.file === chosen && !isLefthookHook(hook)
      ? hookFileEdits(script, hookLine(name), tops)
      : hookCleanUp(script, tops),
  );
}

/** The checks in hook files and in the files of hook managers. */
function fileEdits(tops: Tops, mayEditShared: boolean): TextEdit[] {
  const { top } = tops;
  const { folder, isShared } = findHooksPlace(top);
  const edits: TextEdit[] = [];
  const config = lefthookConfig(top);
  if (config) {
    const installed = CHECK_HOOKS.filter((name) => isLefthookHook(`${folder}/${name}`));
    edits.push(lefthookEdit(config, top, installed));
  }
  const mayEditFolder = !isShared || mayEditShared;
  if (isHuskyFolder(folder) && mayEditFolder)
    return [...edits, ...huskyScriptEdits(folder, tops), ...huskyStandInsEverywhere(top)];
  // In a new clone husky is not installed yet, and will take over at the first npm install.
  const awaitsHusky = isFolder(`${top}/.husky`) && folder !== path.join(top, ".husky");
  if (awaitsHusky) edits.push(...huskyScriptEdits(`${top}/.husky/_`, tops));
  if (!mayEditFolder) return edits;
  return [...edits, ...CHECK_HOOKS.flatMap((name) => editsOfHook(folder, name, tops))];
}

/** The checks in git's config. Those in files that may be committed stay, because a teammate's git may be older. */
function configEdits(tops: Tops, mayEditShared: boolean): TextEdit[] {
  const ownFolder = ownHooksFolder(tops.top);
  const edits = [configHooksEdit(tops.top), ...folderCleanUp(ownFolder, tops)];
  const { folder, isShared } = findHooksPlace(tops.top);
  if (folder === ownFolder || (isShared && !mayEditShared)) return edits;
  const scripts = CHECK_HOOKS.flatMap((name) => scriptsOf(folder, name));
  return [...edits, ...scripts.flatMap((script) => movedHookReturn(script, tops))];
}

/** Every place where this or an earlier version, under any git, may have put the checks. */
function removalEdits(tops: Tops, mayEditShared: boolean): TextEdit[] {
  const { top } = tops;
  const edits = [configHooksEdit(top), ...fileEdits(tops, mayEditShared), ...preCommitCleanUp(top)];
  const ownFolder = ownHooksFolder(top);
  return findHooksPlace(top).folder === ownFolder ? edits : [...edits, ...folderCleanUp(ownFolder, tops)];
}

function hookEdits(tops: Tops, isRemoval: boolean, mayEditShared: boolean): TextEdit[] {
  if (isRemoval) return removalEdits(tops, mayEditShared);
  return gitHasConfigHooks(tops.top) ? configEdits(tops, mayEditShared) : fileEdits(tops, mayEditShared);
}

/** `mayEditShared` allows a hooks folder that all of the user's repositories use. */
export function gitEdits(root: string, isRemoval: boolean, mayEditShared: boolean): TextEdit[] {
  const top = requireRepositoryTop(root, "--git needs");
  const project = findProject(root);
  const gap = isRemoval ? undefined : unmetRequirement(top, project);
  if (gap) throw new SetupFailure(`${gap.cause}.`, `Nothing was changed. ${gap.remedy}`);
  if (isRemoval && servesOtherProject(top, root)) return [attributesEdit(top, project)];
  return [
    attributesEdit(top, project),
    driverEdit(top),
    ...hookEdits({ top, root }, isRemoval, mayEditShared),
    ...localConfigCleanUp(top),
  ];
}
