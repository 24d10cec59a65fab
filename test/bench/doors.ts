// Times calls through the shim and through the preload, and compares them with the same calls to the tool alone.

import { git } from "../support/git.ts";
import { entriesOf } from "../support/history.ts";
import { scratchFolder } from "../support/processes.ts";
import { makeProject, REAL_FORGE } from "../support/project.ts";
import { emit, event, manyTasks, move, task, words, write } from "../support/records.ts";
import { compare, peakMemory, ROUNDS, report, reportRatio, timed } from "./measure.ts";

/** A limit that applies only with Forge's real tool. The stand-in is quicker, so the same overhead gives a higher ratio. */
export const againstForge = (limit) => (REAL_FORGE ? limit : undefined);

export function benchProject(tasks = 20) {
  // A space in the path would slow Node's loader for the tool alone, and make the ratio look better than it is.
  const project = makeProject(manyTasks(tasks), "project");
  // A real project's schemas may differ from the bundled ones, so the figures must not depend on their being the same.
  for (const kind of ["task", "event"]) {
    const file = `.forge/schemas/${kind}.schema.json`;
    project.put({ [file]: { ...JSON.parse(project.text(file)), $comment: "Not the bundled schema." } });
  }
  // Real projects are in git, where each entry also gets its branch.
  git(project, "init -q");
  return project;
}

/** Each function returns the words of its next call. Every call changes a record, so that it adds to the history. */
export function repeatableCalls() {
  let moves = 0;
  let ids = 0;
  return {
    "update-status": () => move("T1", moves++ % 2 ? "plan-revision-required" : "planned"),
    "write, over a task": () => write("task", task({ taskId: "N1", title: `Title ${ids++}` })),
    "write, a new task": () => write("task", task({ taskId: `P-S01-T${ids++}` })),
    emit: () => emit(event({ durationMinutes: undefined, startTimestamp: undefined, endTimestamp: undefined })),
  };
}

const LIMITS = { allowed: 1.4, blocked: 1.1, read: 1.2 };

/** The exit codes of a bad call, which the guard blocks and the tool alone refuses. */
const REFUSED = { guarded: 2, bare: 1 };

/** Reports each kind of call through one door. Returns the function that gives the next status move of this project. */
function benchDoor(door, project, guarded) {
  const calls = repeatableCalls();
  const row = (name, next, limit, exitCodes = { guarded: 0, bare: 0 }) => {
    const times = compare(
      () => timed(() => guarded(next()), exitCodes.guarded),
      () => timed(() => project.bare(next()), exitCodes.bare),
    );
    reportRatio(`${door}: ${name}`, times, againstForge(limit));
  };
  for (const [name, next] of Object.entries(calls)) row(name, next, LIMITS.allowed);
  if (entriesOf(project).length < 4 * ROUNDS) throw new Error("The writes were not recorded.");
  row("blocked move", () => move("N2", "committed"), LIMITS.blocked, REFUSED);
  row("blocked write", () => write("task", { title: "x" }), LIMITS.blocked, REFUSED);
  row("read", () => words("read task T1"), LIMITS.read);
  row("list", () => words("list sprint"), LIMITS.read);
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
  const guarded = peakMemory((options) => project.shim(next(), options));
  const alone = peakMemory((options) => project.bare(next(), options));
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
}
