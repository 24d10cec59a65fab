// The shim against the real tool alone.
import { scratchFolder } from "../support/processes.ts";
import { makeProject, REAL_FORGE } from "../support/project.ts";
import { emit, event, manyTasks, move, task, words, write } from "../support/records.ts";
import { compare, peakMemory, report, reportRatio, timed } from "./measure.ts";

/** The limits are set against Forge's tool. The stand-in does less, so the same overhead gives a higher ratio. */
export const againstForge = (limit) => (REAL_FORGE ? limit : undefined);

export function benchProject(tasks = 20) {
  // A space in the path would slow Node's loader for the tool alone, and flatter the ratio.
  const project = makeProject(manyTasks(tasks), "project");
  for (const kind of ["task", "event"]) {
    const file = `.forge/schemas/${kind}.schema.json`;
    project.put({ [file]: { ...JSON.parse(project.text(file)), $comment: "Not the bundled schema." } });
  }
  return project;
}

/** Calls that do the same work each time: a status goes round a cycle, and each new task has a new id. */
export function repeatableCalls() {
  let [moves, ids] = [0, 0];
  return {
    "update-status": () => move("T1", moves++ % 2 ? "plan-revision-required" : "planned"),
    "write, over a task": () => write("task", task({ taskId: "N1", title: `Title ${ids++}` })),
    "write, a new task": () => write("task", task({ taskId: `P-S01-T${ids++}` })),
    emit: () => emit(event()),
  };
}

export function benchShim() {
  const project = benchProject();
  const calls = repeatableCalls();
  const versus = (next, [shimCode, bareCode] = [0, 0]) =>
    compare(
      () => timed(() => project.shim(next()), shimCode),
      () => timed(() => project.bare(next()), bareCode),
    );

  for (const [name, next] of Object.entries(calls)) reportRatio(`shim: ${name}`, versus(next), againstForge(1.3));
  reportRatio(
    "shim: blocked move",
    versus(() => move("N2", "committed"), [2, 1]),
    againstForge(1.05),
  );
  reportRatio(
    "shim: blocked write",
    versus(() => write("task", { title: "x" }), [2, 1]),
    againstForge(1.05),
  );
  reportRatio(
    "shim: read",
    versus(() => words("read task T1")),
    againstForge(1.12),
  );
  reportRatio(
    "shim: list",
    versus(() => words("list sprint")),
    againstForge(1.12),
  );

  const next = calls["update-status"];
  const cold = () => timed(() => project.shim(next(), { env: { HOME: scratchFolder(), TMPDIR: scratchFolder() } }));
  reportRatio(
    "shim: update-status, cold cache",
    compare(cold, () => timed(() => project.bare(next())), 10),
  );

  for (const name of ["update-status", "write, over a task"]) {
    const [guarded, alone] = [project.shim, project.bare].map((call) =>
      peakMemory((options) => call(calls[name](), options)),
    );
    report(
      `shim: memory, ${name}`,
      guarded - alone,
      " MiB",
      { most: 5 },
      `${guarded.toFixed(1)} - ${alone.toFixed(1)} MiB`,
    );
  }
}
