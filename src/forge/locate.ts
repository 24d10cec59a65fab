// Tells whether a path, however it is spelt or linked, is one of a project's records or progress logs.

import fs from "node:fs";
import path from "node:path";
import { isInside, realPathOf } from "../base/paths.ts";
import { ENTITIES_WITH_STATUS, entityFolder, isRecordFile, PROGRESS_LOG, placeOf } from "./entities.ts";
import { findProject, findRoot, type Project } from "./project.ts";

export interface Located {
  project: Project;
  /** Relative to the store. */
  file: string;
}

/**
 * Returns the file's path relative to this project's store, or undefined if it is not one of that store's files.
 * `spellings` are the path as it was given and, if that differs, its real path.
 */
function pathInStore({ store }: Project, spellings: readonly string[], real: string): string | undefined {
  for (const folder of [store, realPathOf(store)]) {
    const inside = spellings.find(
      (spelling) => isInside(spelling, folder) && placeOf(spelling.slice(folder.length + 1)),
    );
    if (inside) return inside.slice(folder.length + 1);
  }
  // A record may itself be a link to a file of the same name elsewhere.
  const names = ENTITIES_WITH_STATUS.map((entity) => `${entityFolder(entity)}/${path.basename(real)}`);
  return names.find((name) => fs.existsSync(`${store}/${name}`) && realPathOf(`${store}/${name}`) === real);
}

/** Like locateStoreFile, but a progress log is not found. */
export function locateRecord(file: string, cwd: string | undefined): Located | undefined {
  const located = locateStoreFile(file, cwd);
  return located && isRecordFile(located.file) ? located : undefined;
}

/**
 * Finds the project to which a record or a progress log belongs. It looks above the file, and then above `cwd`, because
 * a project may keep its store outside its own folder.
 */
export function locateStoreFile(file: string, cwd: string | undefined): Located | undefined {
  const real = realPathOf(file);
  const spellings = [...new Set([file, real])].filter(
    (spelling) => spelling.endsWith(".json") || spelling.endsWith(`/${PROGRESS_LOG}`),
  );
  if (spellings.length === 0) return undefined;
  const folders = spellings.map((spelling) => path.dirname(spelling));
  if (cwd) folders.push(cwd);
  for (const root of new Set(folders.map(findRoot))) {
    const project = root ? findProject(root) : undefined;
    const name = project && pathInStore(project, spellings, real);
    if (project && name) return { project, file: name };
  }
  return undefined;
}
