// Collects every edit of `setup --git`: the merge driver's settings, and the checks of commits and pushes. The checks
// go in git's config where git supports that, and otherwise in hook files or in a hook manager's files.

import path from "node:path";
import { SetupFailure } from "../../base/output.ts";
import { isFolder } from "../../base/paths.ts";
import { findProject } from "../../forge/project.ts";
import { requireRepositoryTop } from "../../git/repository.ts";
import type { Direction, TextEdit } from "../text-edits.ts";
import { configHooksEdit, gitHasConfigHooks } from "./config-hooks.ts";
import { type HookScript, hookCleanUp, hookFileEdits, restoreMovedHook, type SetupFolders } from "./hook-files.ts";
import { CHECK_HOOKS, type CheckHook, hookLine } from "./hook-lines.ts";
import { findHooksPlace, ownHooksFolder } from "./hooks-place.ts";
import { huskyScriptEdits, huskyStandInsEverywhere, isHuskyFolder } from "./husky.ts";
import { isLefthookHook, lefthookConfig, lefthookEdit, localConfigCleanUp } from "./lefthook.ts";
import { attributesEdit, driverEdit, servesOtherProject } from "./merge-settings.ts";
import { isPreCommitHook, preCommitCleanUp } from "./pre-commit.ts";
import { unmetRequirement } from "./requirements.ts";

/** The folder that git takes hook files from, and whether this run of setup may change them. */
interface HooksFolder {
  folder: string;
  mayEdit: boolean;
}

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
function folderCleanUp(folder: string, folders: SetupFolders): TextEdit[] {
  return CHECK_HOOKS.flatMap((name) => scriptsOf(folder, name)).flatMap((script) => hookCleanUp(script, folders));
}

/** Puts the check in the script that runs for this hook, and takes it out of the others. */
function editsOfHook(folder: string, name: CheckHook, folders: SetupFolders): TextEdit[] {
  const hook = `${folder}/${name}`;
  const scripts = scriptsOf(folder, name);
  // lefthook runs the check from its config, so no script needs it.
  if (isLefthookHook(hook)) return scripts.flatMap((script) => hookCleanUp(script, folders));
  const chosen = isPreCommitHook(hook) ? `${hook}.legacy` : hook;
  return scripts.flatMap((script) =>
    script.file === chosen ? hookFileEdits(script, hookLine(name), folders) : hookCleanUp(script, folders),
  );
}

function lefthookEdits(top: string, hooksFolder: string): TextEdit[] {
  const config = lefthookConfig(top);
  if (!config) return [];
  const installed = CHECK_HOOKS.filter((name) => isLefthookHook(`${hooksFolder}/${name}`));
  return [lefthookEdit(config, top, installed)];
}

/** The checks in hook files and in the files of hook managers, for a git that has no hooks in its config. */
function fileEdits(folders: SetupFolders, { folder, mayEdit }: HooksFolder): TextEdit[] {
  const { top } = folders;
  const edits = lefthookEdits(top, folder);
  if (isHuskyFolder(folder) && mayEdit) {
    edits.push(...huskyScriptEdits(folder, folders), ...huskyStandInsEverywhere(top));
    return edits;
  }
  // In a new clone husky is not installed yet, and will take over the hooks at the first npm install.
  const awaitsHusky = isFolder(`${top}/.husky`) && folder !== path.join(top, ".husky");
  if (awaitsHusky) edits.push(...huskyScriptEdits(`${top}/.husky/_`, folders));
  if (mayEdit) edits.push(...CHECK_HOOKS.flatMap((name) => editsOfHook(folder, name, folders)));
  return edits;
}

/**
 * The checks in git's config. Any in .git/hooks are taken out, so that they do not run twice. Those in files that may
 * be committed stay, because a teammate's git may be older.
 */
function configEdits(folders: SetupFolders, { folder, mayEdit }: HooksFolder): TextEdit[] {
  const ownFolder = ownHooksFolder(folders.top);
  const edits = [configHooksEdit(folders.top), ...folderCleanUp(ownFolder, folders)];
  if (folder !== ownFolder && mayEdit) {
    const scripts = CHECK_HOOKS.flatMap((name) => scriptsOf(folder, name));
    edits.push(...scripts.flatMap((script) => restoreMovedHook(script, folders)));
  }
  return edits;
}

/** A removal looks in every place where this release or an earlier one, under any git, may have put the checks. */
function removalEdits(folders: SetupFolders, hooks: HooksFolder): TextEdit[] {
  const { top } = folders;
  const edits = [configHooksEdit(top), ...fileEdits(folders, hooks), ...preCommitCleanUp(top)];
  const ownFolder = ownHooksFolder(top);
  if (hooks.folder !== ownFolder) edits.push(...folderCleanUp(ownFolder, folders));
  return edits;
}

function hookEdits(folders: SetupFolders, direction: Direction, mayEditShared: boolean): TextEdit[] {
  const { folder, isShared } = findHooksPlace(folders.top);
  const hooks = { folder, mayEdit: !isShared || mayEditShared };
  if (direction === "remove") return removalEdits(folders, hooks);
  return gitHasConfigHooks(folders.top) ? configEdits(folders, hooks) : fileEdits(folders, hooks);
}

/** `mayEditShared` allows edits in a hooks folder that all of the user's repositories use. */
export function gitEdits(root: string, direction: Direction, mayEditShared: boolean): TextEdit[] {
  const top = requireRepositoryTop(root, "--git needs");
  const project = findProject(root);
  const gap = direction === "add" ? unmetRequirement(top, project) : undefined;
  if (gap) throw new SetupFailure(`${gap.cause}.`, `Nothing was changed. ${gap.remedy}`);
  // The hooks and the driver stay for the other projects. Only this project's attributes go.
  if (direction === "remove" && servesOtherProject(top, root)) return [attributesEdit(top, project)];
  return [
    attributesEdit(top, project),
    driverEdit(top),
    ...hookEdits({ top, root }, direction, mayEditShared),
    ...localConfigCleanUp(top),
  ];
}
