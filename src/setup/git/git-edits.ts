// All that setup --git changes. The checks go in each hook manager's config, and in each hook that no manager writes.

import path from "node:path";
import { Failure } from "../../base/failure.ts";
import { isFolder, isInside, realPathOf } from "../../base/paths.ts";
import { findProject } from "../../forge/project.ts";
import { type Checkout, commonFolderOf, findCheckout, worktreesOf } from "../../git/checkout.ts";
import { requireRepositoryTop } from "../../git/repository.ts";
import type { TextEdit } from "../text-edits.ts";
import { CHECK_HOOKS, type HookName, hookCleanUp, hookFileEdits } from "./hook-files.ts";
import { findHooksPlace, huskyStandIns, MANAGERS, type Manager, managerOf } from "./hook-managers.ts";
import { attributesEdit, driverEdit, servesOtherProject } from "./merge-settings.ts";

function hookEdits(top: string, root: string, isRemoval: boolean, mayEditShared: boolean): TextEdit[] {
  const { folder, isShared } = findHooksPlace(top);
  const [husky, isByHusky] = [`${top}/.husky`, folder.endsWith("/.husky/_")];
  const huskyFolder = isByHusky ? path.dirname(folder) : husky;
  const inScripts = (place: string, names: readonly HookName[]): TextEdit[] =>
    names.flatMap((name) => hookFileEdits(place, name, top, root, isRemoval));
  const cleanUp = (place: string, suffixes: readonly string[]): TextEdit[] =>
    CHECK_HOOKS.flatMap((name) => suffixes.map((suffix) => hookCleanUp(`${place}/${name}${suffix}`, top, root)));
  const configs = new Map<Manager | undefined, TextEdit>(
    MANAGERS.flatMap((manager) => [manager.edit(top) ?? []].flat().map((edit) => [manager, edit] as const)),
  );
  const isManaged = (name: HookName): boolean => configs.has(managerOf(`${folder}/${name}`));
  const ownFolder = `${commonFolderOf(findCheckout(top) as Checkout)}/hooks`;
  const mayEditFolder = !isByHusky && (!isShared || mayEditShared);
  return [
    ...configs.values(),
    ...(isByHusky || isFolder(husky) ? inScripts(huskyFolder, [...CHECK_HOOKS, "post-checkout"]) : []),
    ...(isByHusky
      ? worktreesOf(findCheckout(top) as Checkout)
          .filter((one) => isFolder(one.top))
          .flatMap((one) => huskyStandIns(one.top, isRemoval))
      : []),
    ...(mayEditFolder
      ? inScripts(
          folder,
          CHECK_HOOKS.filter((name) => !isManaged(name)),
        )
      : []),
    ...(mayEditFolder ? CHECK_HOOKS.filter(isManaged).map((name) => hookCleanUp(`${folder}/${name}`, top, root)) : []),
    ...cleanUp(
      ownFolder,
      MANAGERS.map(({ suffix }) => suffix),
    ),
    ...(isRemoval && folder !== ownFolder ? inScripts(ownFolder, CHECK_HOOKS) : []),
  ];
}

/** `mayEditShared` allows a hooks folder that all of the user's repositories use. */
export function gitEdits(root: string, isRemoval: boolean, mayEditShared: boolean): TextEdit[] {
  const top = requireRepositoryTop(root, "--git needs");
  const project = findProject(root);
  if (!isRemoval && !isInside(realPathOf(project.store), top))
    throw new Failure(
      `the store, ${project.store}, is outside the git repository at ${top}, so git has no versions of it.`,
    );
  const isStillNeeded = isRemoval && servesOtherProject(top, root);
  return [
    attributesEdit(top, project),
    ...(isStillNeeded ? [] : [driverEdit(top), ...hookEdits(top, root, isRemoval, mayEditShared)]),
  ];
}
