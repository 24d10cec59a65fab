// What the tests of git's hooks share: which hook managers can run here, and whether a project's checks really refuse.

import path from "node:path";
import { getExePath } from "lefthook/get-exe.js";
import { expect } from "vitest";
import { ENV, ROOT, run } from "./processes.ts";

/** lefthook's own binary comes first. The one in node_modules/.bin is a Node script that starts it, twice for each hook. */
export const PATH = `${path.dirname(getExePath())}:${ROOT}/node_modules/.bin:${ENV.PATH}`;
export const has = (program) => run(["sh", "-c", `command -v ${program}`], { env: { PATH } }).code === 0;

const gitVersion = /\d+\.\d+/.exec(run(["git", "version"], { env: { PATH } }).stdout)[0];
const isGitAtLeast = (version) => gitVersion.localeCompare(version, "en", { numeric: true }) >= 0;

/** From 2.54 on, git takes hooks from its config, and setup puts the checks there instead of in hook files. */
export const HAS_CONFIG_HOOKS = isGitAtLeast("2.54");

/** husky and lefthook are development dependencies, so their tests always run, unless git is too old for lefthook. */
export function canRun(program) {
  if (program === "lefthook") return isGitAtLeast("2.31");
  return program === "husky" || has(program);
}

export const BREAK = "echo '{' > .forge/store/tasks/T1.json";
export const REMOTE = "git init -q --bare ~/remote; git remote add origin ~/remote; git push -qu origin main";

/** Whether the guard refuses a broken record in a commit, and in a push of two refs of which neither is HEAD. */
export function refusals(sh) {
  const isRefused = (line) => {
    const { code, stderr } = sh(`exec >&2; ${line}`);
    return code !== 0 && stderr.includes("is not valid JSON");
  };
  const start = sh("git rev-parse HEAD").stdout.trim();
  const commit = isRefused(`${BREAK}; git commit -qam broken`);
  const prepared = sh(`
    git reset -q --hard ${start}; git push -q --no-verify -fu origin HEAD
    git commit -qn --allow-empty -m sound; git branch -f a-sound
    ${BREAK}; git commit -qnam broken; git branch -f b-broken; git reset -q --hard ${start}`);
  expect(prepared).toMatchObject({ code: 0 });
  return { commit, push: isRefused("git push -f origin a-sound b-broken") };
}

/** Expects doctor to pass, a broken record to be refused in a commit and in a push, and a sound change to pass both. */
export function expectGuarded(project, cwd = ".") {
  const sh = (line) => project.sh(line, { cwd });
  expect(sh("store-guard doctor --git")).toMatchObject({ code: 0 });
  expect(refusals(sh)).toEqual({ commit: true, push: true });
  expect(sh("store-guard set task T1 title=$$; git commit -qam sound; git push -q origin HEAD")).toMatchObject({
    code: 0,
  });
}
