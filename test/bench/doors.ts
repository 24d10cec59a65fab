// The shim and the preload against the real tool alone.

import { git } from "../support/git.ts";
import { entriesOf } from "../support/history.ts";
import { scratchFolder } from "../support/processes.ts";
import { makeProject, REAL_FORGE } from "../support/project.ts";
import { emit, event, manyTasks, move, task, words, write } from "../support/records.ts";
import { compare, peakMemory, ROUNDS, report, reportRatio, timed } from "./measure.ts";

/** The limits are set against Forge's tool. The stand-in does less, so the same overhead gives a higher ratio. */
export const againstForge = (limit) => (REAL_FORGE ? limit : undefined);

export function benchProject(tasks = 20) {
  // A space in the path would slow Node's loader for the tool alone, and flatter the ratio.
  const project = makeProject(manyTasks(tasks), "project");
  for (const kind of ["task", "event"]) {
    const file = `.forge/schemas/${kind}.schema.json`;
    project.put({ [file]: { ...JSON.parse(project.text(file)), $comment: "Not the bundled schema." } });
  }
  // Real projects are in git, where each entry also gets its branch.
  git(project, "init -q");
  return project;
}

/** Calls that do the same work each time, and each time change a record, so that each adds to the history. */
export function repeatableCalls() {
  let [moves, ids] = [0, 0];
  return {
    "update-status": () => move("T1", moves++ % 2 ? "plan-revision-required" : "planned"),
    "write, over a task": () => write("task", task({ taskId: "N1", title: `Title ${ids++}` })),
    "write, a new task": () => write("task", task({ taskId: `P-S01-T${ids++}` })),
    emit: () => emit(event({ durationMinutes: undefined, startTimestamp: undefined, endTimestamp: undefined })),
  };
}

const LIMITS =
  Number.parseInt(process.versions.node, 10) >= 24 ? { allowed: 1.25, blocked: 1.05 } : { allowed: 1.35, blocked: 1.1 };

function benchDoor(door, project, guarded) {
  const calls = repeatableCalls();
  const row = (name, next, limit, [guardedCode, bareCode] = [0, 0]) => {
    const times = compare(
      () => timed(() => guarded(next()), guardedCode),
      () => timed(() => project.bare(next()), bareCode),
    );
    reportRatio(`${door}: ${name}`, times, againstForge(limit));
  };
  for (const [name, next] of Object.entries(calls)) row(name, next, LIMITS.allowed);
  if (entriesOf(project).length < 4 * ROUNDS) throw new Error("The writes were not recorded.");
  row("blocked move", () => move("N2", "committed"), LIMITS.blocked, [2, 1]);
  row("blocked write", () => write("task", { title: "x" }), LIMITS.blocked, [2, 1]);
  row("read", () => words("read task T1"), 1.12);
  row("list", () => words("list sprint"), 1.12);
  return calls["update-status"];
}

export function benchShim() {
  const project = benchProject();
  const next = benchDoor("shim", project, project.shim);
  const cold = () => timed(() => project.shim(next(), { env: { HOME: scratchFolder(), TMPDIR: scratchFolder() } }));
  reportRatio(
    "shim: update-status, cold cache",
    compare(cold, () => timed(() => project.bare(next())), 10),
  );
  const [guarded, alone] = [project.shim, project.bare].map((call) => peakMemory((options) => call(next(), options)));
  report(
    "shim: memory of an allowed call",
    guarded - alone,
    " MiB",
    { most: 5 },
    `${guarded.toFixed(1)} - ${alone.toFixed(1)} MiB`,
  );
}

export function benchPreload() {
  const project = benchProject();
  const optionsOf = (...flags) => ({
    env: { NODE_OPTIONS: JSON.parse(project.guard(["env", "--json", ...flags]).stdout).NODE_OPTIONS },
  });
  const options = optionsOf();
  benchDoor("preload", project, (argv) => project.bare(argv, options));
  project.put({ "empty.cjs": "" });
  const empty = (given) => () => timed(() => project.run([process.execPath, "empty.cjs"], given));
  reportRatio("preload: an empty script", compare(empty(options), empty({})), 1.08);
  reportRatio("preload: an empty script, with --inline", compare(empty(optionsOf("--inline")), empty({})));
}
