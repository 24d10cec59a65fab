// Other users, for the tests that run as root.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { copyPackage, isInstalled, keptForTheRun } from "./processes.ts";

export const IS_ROOT = process.getuid() === 0;
export const TEAM = 61_000;
/** The ids of two users. Each has a group with the same id, and is also a member of the group TEAM. */
export const OWNER = 61_001;
export const TEAMMATE = 61_002;

/** The repository may be in a folder that other users cannot read, so they run this copy of the package. */
let sharedPackage = "";

/** The start of a command that runs as this user, with a guard and a Node that it can reach. */
export function as(uid) {
  const user = ["setpriv", `--reuid=${uid}`, `--regid=${uid}`, `--groups=${TEAM}`];
  if (!sharedPackage) {
    sharedPackage = keptForTheRun(copyPackage);
    // Some builds of Node load libraries from their own folder, and fail when copied. So a symlink is preferred.
    const isInReach = spawnSync(user[0], [...user.slice(1), "env", process.execPath, "--version"]).status === 0;
    (isInReach ? fs.symlinkSync : fs.copyFileSync)(process.execPath, `${sharedPackage}/shims/node`);
  }
  return [...user, "env", `PATH=${sharedPackage}/shims:/usr/bin:/bin`, "HOME=/nowhere", "TMPDIR=/nowhere"];
}

export const CAN_SWITCH_USER = IS_ROOT && isInstalled("setpriv");
