// Other users, for the tests that run as root.

import fs from "node:fs";
import { copyPackage, isInstalled } from "./processes.ts";

export const IS_ROOT = process.getuid() === 0;
export const TEAM = 61_000;
/** Each has a group of its own, and is in the team's. */
export const OWNER = 61_001;
export const TEAMMATE = 61_002;

let shared = "";

/** The start of a command that runs as this user, with a copy of the guard and of Node that it can reach. */
export function as(uid) {
  if (!shared) {
    shared = copyPackage();
    fs.copyFileSync(process.execPath, `${shared}/shims/node`, fs.constants.COPYFILE_FICLONE);
  }
  const user = ["setpriv", `--reuid=${uid}`, `--regid=${uid}`, `--groups=${TEAM}`];
  return [...user, "env", `PATH=${shared}/shims:/usr/bin:/bin`, "HOME=/nowhere", "TMPDIR=/nowhere"];
}

export const CAN_SWITCH_USER = IS_ROOT && isInstalled("setpriv");
