// Other users, for the tests that run as root.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { copyPackage, isInstalled } from "./processes.ts";

export const IS_ROOT = process.getuid() === 0;
export const TEAM = 61_000;
/** Each has a group of its own, and is in the team's. */
export const OWNER = 61_001;
export const TEAMMATE = 61_002;

let shared = "";

/** The start of a command that runs as this user, with a guard and a Node that it can reach. */
export function as(uid) {
  const user = ["setpriv", `--reuid=${uid}`, `--regid=${uid}`, `--groups=${TEAM}`];
  if (!shared) {
    shared = copyPackage();
    // A Node that is linked to libraries beside it runs only in place, so it is copied only if out of reach.
    const isInReach = spawnSync(user[0], [...user.slice(1), "env", process.execPath, "--version"]).status === 0;
    (isInReach ? fs.symlinkSync : fs.copyFileSync)(process.execPath, `${shared}/shims/node`);
  }
  return [...user, "env", `PATH=${shared}/shims:/usr/bin:/bin`, "HOME=/nowhere", "TMPDIR=/nowhere"];
}

export const CAN_SWITCH_USER = IS_ROOT && isInstalled("setpriv");
