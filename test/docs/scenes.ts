// The projects in which the manual's console examples run. A comment above each example names its scene.
// A scene gives the project and the variables for the example's commands.

import fs from "node:fs";
import { gitProject, teamProject } from "../support/git.ts";
import { PAYLOADS } from "../support/hook.ts";
import { newHome, scratchFolder } from "../support/processes.ts";
import { bug, feature, inStore, sprint, task } from "../support/records.ts";

const HOUR = 3_600_000;
const CLAUDE = { CLAUDECODE: "1", CLAUDE_CODE_SESSION_ID: "7f3a9c21-04be-4d1a-9c55-2f6d1e0a7b13" };
const CODEX = { CODEX_THREAD_ID: "019a2b6e-77c0-7d12-b3a4-5e8f0c1d9a27" };

/** The files of sprint S1 and its tasks, from each task's status by its id. */
function tasks(statuses) {
  const records = { "sprints/S1": sprint({ taskIds: Object.keys(statuses) }), "tasks/T1": null };
  for (const [taskId, status] of Object.entries(statuses)) {
    records[`tasks/${taskId}`] = task({ taskId, status, path: `work/${taskId}` });
  }
  return inStore(records);
}

/** The scene's `prepare` runs shell text in the project, and throws if it fails. */
function sceneIn(project, env = {}) {
  const prepare = (text, moreEnv = {}) => {
    const { code, stdout, stderr } = project.run(["sh", "-ec", text], { env: { ...env, ...moreEnv } });
    if (code !== 0) throw new Error(`${text}: exit ${code}: ${stdout}${stderr}`);
  };
  return { project, env, prepare };
}

/** A project whose files are all committed. */
const committed = (files, env) => sceneIn(gitProject(files), env);

function afterSetup(files) {
  const project = teamProject(files);
  return sceneIn(project, project.env);
}

function editTask(project, id, fields) {
  project.put(inStore({ [`tasks/${id}`]: { ...project.record(`tasks/${id}`), ...fields } }));
}

/** A time zone in which it is now between noon and one, so that "yesterday at nine" is always as long ago. */
function zoneAtNoon(now) {
  const hoursAhead = 12 - new Date(now).getUTCHours();
  // The signs of these zones' names are the reverse of the usual ones.
  return hoursAhead >= 0 ? `Etc/GMT-${hoursAhead}` : `Etc/GMT+${-hoursAhead}`;
}

/** The variables that start the clock of every Node process at this time. */
function clockAt(time) {
  const file = `${scratchFolder()}/clock.cjs`;
  const clock = `
    const RealDate = Date;
    const offset = ${time} - RealDate.now();
    globalThis.Date = class extends RealDate {
      constructor(...args) { super(...(args.length > 0 ? args : [Date.now()])); }
      static now() { return RealDate.now() + offset; }
    };`;
  fs.writeFileSync(file, clock);
  return { NODE_OPTIONS: `--require="${file}"` };
}

function weekend() {
  const now = Date.now();
  const files = tasks({ T1: "approved", T2: "draft", T4: "draft", T5: "planned", T7: "draft" });
  const scene = committed(files, { TZ: zoneAtNoon(now) });
  const midnight = now - (now % HOUR) - 12 * HOUR;
  const at = (daysAgo, hour) => clockAt(midnight + (hour - 24 * daysAgo) * HOUR);
  scene.prepare(
    `store-cli update-status task T1 status committed
     store-cli update-status task T5 status blocked
     git worktree add -q ../T4 HEAD`,
    { ...CLAUDE, ...at(2, 9) },
  );
  scene.prepare("cd ../T4; store-cli update-status task T4 status planned", { ...CLAUDE, ...at(2, 11) });
  scene.prepare("git worktree remove --force ../T4");
  scene.prepare(
    `! store-cli update-status task T2 status approved
     FORGE_ALLOW_FORCE=1 store-cli update-status task T2 status approved --force`,
    { ...CODEX, ...at(1, 2) },
  );
  editTask(scene.project, "T7", { status: "committed" });
  return scene;
}

function badSession() {
  const scene = committed();
  scene.prepare("store-cli update-status task T1 status abandoned", CODEX);
  scene.prepare("store-guard set task T1 estimate=M");
  scene.prepare("store-cli delete bug B1", CODEX);
  return scene;
}

function removedWorktree() {
  const scene = committed(tasks({ T4: "draft" }));
  scene.prepare("git worktree add -q ../T4 HEAD; cd ../T4; store-cli update-status task T4 status planned", CLAUDE);
  return scene;
}

/** The branch `estimates` gives T1 another estimate than main does. */
function rivalEstimates() {
  const scene = afterSetup();
  const { project, prepare } = scene;
  prepare("git switch -qc estimates");
  editTask(project, "T1", { title: "Parse all dates", estimate: "L" });
  prepare("git commit --no-verify -qam 'Estimate T1'; git switch -q main");
  editTask(project, "T1", { status: "planned", estimate: "M" });
  prepare("git commit --no-verify -qam 'Plan T1'");
  return scene;
}

/** The newest commit, which is not pushed, takes T2 from abandoned to draft. An uncommitted edit makes B1 invalid. */
function refusedChanges() {
  const scene = afterSetup(tasks({ T2: "abandoned" }));
  const { project, prepare } = scene;
  prepare(
    "git init -q --bare ../origin.git; git remote add origin ../origin.git; git push --no-verify -qu origin main",
  );
  editTask(project, "T2", { status: "draft" });
  prepare("git commit --no-verify -qam 'Reopen T2'");
  project.put(inStore({ "bugs/B1": bug({ severity: "huge" }) }));
  return scene;
}

function oldStore() {
  return committed(
    inStore({
      "tasks/T2": task({ taskId: "T2", path: "work/T2" }),
      "features/F1": feature({ version: 1 }),
      "features/F2": feature({ id: "F2", version: 1 }),
    }),
  );
}

function uncommittedWork() {
  const scene = committed();
  scene.prepare("store-cli update-status task T1 status planned");
  scene.project.put({ "reset.json": PAYLOADS.claude("git reset --hard", scene.project.root) });
  return scene;
}

export const SCENES = {
  draft: () => committed(),
  planned: () => committed(tasks({ T1: "planned" })),
  blocked: () => committed(tasks({ T1: "blocked" })),
  "two-tasks": () => committed(tasks({ T1: "draft", T2: "draft" })),
  "not-set-up": () => committed({}, newHome()),
  "old-store": oldStore,
  "uncommitted-work": uncommittedWork,
  "bad-session": badSession,
  "removed-worktree": removedWorktree,
  "rival-estimates": rivalEstimates,
  "refused-changes": refusedChanges,
  weekend,
};
