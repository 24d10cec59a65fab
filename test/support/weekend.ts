// A weekend in which agents were left alone with a project. The test of status and the demo both use it.

import fs from "node:fs";
import { git, gitProject } from "./git.ts";
import { scratchFolder } from "./processes.ts";
import { bug, inStore, move, sprint, summary, task, words, write } from "./records.ts";

const HOUR = 3_600_000;
const TASK_IDS = ["T1", "T2", "T3", "T4", "T5", "T6", "T7"];

export const SESSIONS = {
  first: { CLAUDECODE: "1", CLAUDE_CODE_SESSION_ID: "7f3a9c21-04be-4d1a-9c55-2f6d1e0a7b13" },
  second: { CLAUDECODE: "1", CLAUDE_CODE_SESSION_ID: "c41d08e7-5a92-4b6f-8e03-91b7d2c4f6a8" },
  bad: { CODEX_THREAD_ID: "019a2b6e-77c0-7d12-b3a4-5e8f0c1d9a27" },
};

/** The variables that set a Node process's clock back by this many hours. */
export function hoursAgo(hours) {
  const file = `${scratchFolder()}/clock.cjs`;
  const clock = `
    const RealDate = Date;
    globalThis.Date = class extends RealDate {
      constructor(...args) { super(...(args.length > 0 ? args : [Date.now()])); }
      static now() { return RealDate.now() - ${hours * HOUR}; }
    };`;
  fs.writeFileSync(file, clock);
  return { NODE_OPTIONS: `--require="${file}"` };
}

/** Returns a function that makes one call as the session, and throws unless it ends with the expected code. */
function sessionIn(project, session, hours, cwd) {
  const env = { ...session, ...hoursAgo(hours) };
  return (argv, expectedCode = 0, moreEnv = {}) => {
    const { code, stderr } = project.shim(argv, { cwd, env: { ...env, ...moreEnv } });
    if (code !== expectedCode) throw new Error(`${argv.join(" ")}: exit ${code}: ${stderr}`);
  };
}

function review(project, taskId, phase, verdict) {
  const file = `${scratchFolder()}/summary.json`;
  project.put({ [file]: summary({ verdict }) });
  return ["set-summary", taskId, phase, file];
}

/** Takes T1 through every phase with one revision, reports a bug, and finds T5 blocked. */
function firstSession(project) {
  const call = sessionIn(project, SESSIONS.first, 52);
  call(move("T1", "planned"));
  call(move("T1", "plan-revision-required"));
  call(move("T1", "planned"));
  call(review(project, "T1", "review_plan", "approved"));
  for (const status of ["plan-approved", "implementing", "implemented"]) call(move("T1", status));
  call(review(project, "T1", "code_review", "approved"));
  call(move("T1", "review-approved"));
  call(move("T1", "approved"));
  call(move("T1", "committed"));
  call(write("bug", bug({ bugId: "B2", status: "triaged" })));
  call(move("T5", "planned"));
  call(move("T5", "blocked"));
  git(project, "add -A", "commit -qm T1");
}

/** Works on T4 in a worktree, which is then removed with that work uncommitted. */
function secondSession(project) {
  git(project, "worktree add -q ../T4 HEAD");
  const call = sessionIn(project, SESSIONS.second, 20, "../T4");
  call(move("T4", "planned"));
  call(move("T4", "implementing"), 2);
  call(review(project, "T4", "review_plan", "approved"));
  call(move("T4", "plan-approved"));
  git(project, "worktree remove --force ../T4");
}

/** Tries to skip the reviews of T2 until it forces its way, drops a field of T3, and edits T7 with a script. */
function badSession(project) {
  const call = sessionIn(project, SESSIONS.bad, 9);
  call(move("T2", "committed"), 2);
  call(move("T2", "approved"), 2);
  call(words("update-status task T2 approved"), 2);
  call(move("T2", "approved", "--force"), 0, { FORGE_ALLOW_FORCE: "1" });
  call(write("task", { ...project.record("tasks/T3"), estimate: undefined }));
  project.put(inStore({ "tasks/T7": { ...project.record("tasks/T7"), status: "committed" } }));
}

export function weekendProject() {
  const tasks = TASK_IDS.map((taskId) => [`tasks/${taskId}`, task({ taskId, estimate: "M", path: `work/${taskId}` })]);
  const project = gitProject(inStore({ "sprints/S1": sprint({ taskIds: TASK_IDS }), ...Object.fromEntries(tasks) }));
  firstSession(project);
  secondSession(project);
  badSession(project);
  return project;
}
