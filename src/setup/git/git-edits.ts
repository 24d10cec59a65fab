// Collects every edit of `setup --git`: the merge driver's settings, and the checks of commits and pushes. The checks
// go in git's config where git supports that, and otherwise in hook files or in a hook manager's files.

import path from "node:path";
import { SetupFailure } from "../../base/output.ts";
import { isFolder } from "../../base/paths.ts";
import { findProject } from "../../forge/project.ts";
import { requireRepositoryTop } from "../../git/repository.ts";
import type { Direction, TextEdit } from "../text-edits.ts";
import { configHooksEdit, gitHasConfigHooks } from "./config-hooks.ts";
import { type HookScript, hookCleanUp, hookFileEdits } from "./hook-files.ts";
import { CHECK_HOOKS, type CheckHook, hookLine } from "./hook-lines.ts";
import { findHooksPlace, ownHooksFolder } from "./hooks-place.ts";
import { huskyScriptEdits, huskyStandInsEverywhere, isHuskyFolder } from "./husky.ts";
import { isLefthookHook, lefthookConfig, lefthookEdit } from "./lefthook.ts";
import { attributesEdit, driverEdit, servesOtherProject } from "./merge-settings.ts";
import { isPreCommitHook } from "./pre-commit.ts";
import { unmetRequirement } from "./requirements.ts";

/**
 * The files that may hold the check for one hook. When the pre-commit framework takes a hook's place, it renames the
 * script that was there to `.legacy`. lefthook renames it to `.old`.
 */
function scriptsOf(folder: string, name: CheckHook): HookScript[] {
  return [
    { file: `${folder}/${name}`, name, runner: "git" },
    { file: `${folder}/${name}.legacy`, name, runner: "pre-commit" },
    { file: `${folder}/${name}.old`, name, runner: "pre-commit" },
  ];
}

/** Takes the guard's lines out of every script in a hooks folder. */
function folderCleanUp(folder: string, top: string): TextEdit[] {
  return CHECK_HOOKS.flatMap((name) => scriptsOf(folder, name)).flatMap((script) => hookCleanUp(script, top));
}

/** Puts the check in the script that runs for this hook, and takes it out of the others. */
function editsOfHook(folder: string, name: CheckHook, top: string): TextEdit[] {
  const hook = `${folder}/${name}`;
  const scripts = scriptsOf(folder, name);
  // lefthook runs the check from its config, so no script needs it.
  if (isLefthookHook(hook)) return scripts.flatMap((script) => hookCleanUp(script, top));
  const chosen = isPreCommitHook(hook) ? `${hook}.legacy` : hook;
  return scripts.flatMap((script) =>
    script.file === chosen ? hookFileEdits(script, hookLine(name), top) : hookCleanUp(script, top),
  );
}

function lefthookEdits(top: string, hooksFolder: string): TextEdit[] {
  const config = lefthookConfig(top);
  if (!config) return [];
  const installed = CHECK_HOOKS.filter((name) => isLefthookHook(`${hooksFolder}/${name}`));
  return [lefthookEdit(config, top, installed)];
}

/** The checks in hook files and in the files of hook managers, for a git that has no hooks in its config. */
function fileEdits(top: string, folder: string, mayEdit: boolean): TextEdit[] {
  const edits = lefthookEdits(top, folder);
  if (isHuskyFolder(folder) && mayEdit) {
    edits.push(...huskyScriptEdits(folder, top), ...huskyStandInsEverywhere(top));
    return edits;
  }
  // In a new clone husky is not installed yet, and will take over the hooks at the first npm install.
  const awaitsHusky = isFolder(`${top}/.husky`) && folder !== path.join(top, ".husky");
  if (awaitsHusky) edits.push(...huskyScriptEdits(`${top}/.husky/_`, top));
  if (mayEdit) edits.push(...CHECK_HOOKS.flatMap((name) => editsOfHook(folder, name, top)));
  return edits;
}

/**
 * The checks in git's config. Any in .git/hooks are taken out, so that they do not run twice. Those in files that may
 * be committed stay, because a teammate's git may be older.
 */
function configEdits(top: string): TextEdit[] {
  return [configHooksEdit(top), ...folderCleanUp(ownHooksFolder(top), top)];
}

function hookEdits(top: string, direction: Direction, mayEditShared: boolean): TextEdit[] {
  const { folder, isShared } = findHooksPlace(top);
  const mayEdit = !isShared || mayEditShared;
  // A removal looks in every place where setup, under any git, may have put the checks.
  if (direction === "remove") return [...configEdits(top), ...fileEdits(top, folder, mayEdit)];
  return gitHasConfigHooks(top) ? configEdits(top) : fileEdits(top, folder, mayEdit);
}

/** `mayEditShared` allows edits in a hooks folder that all of the user's repositories use. */
export function gitEdits(root: string, direction: Direction, mayEditShared: boolean): TextEdit[] {
  const top = requireRepositoryTop(root, "--git needs");
  const project = findProject(root);
  const gap = direction === "add" ? unmetRequirement(top, project) : undefined;
  if (gap) throw new SetupFailure(`${gap.cause}.`, `Nothing was changed. ${gap.remedy}`);
  // The hooks and the driver stay for the other projects. Only this project's attributes go.
  if (direction === "remove" && servesOtherProject(top, root)) return [attributesEdit(top, project)];
  return [attributesEdit(top, project), driverEdit(top), ...hookEdits(top, direction, mayEditShared)];
}
