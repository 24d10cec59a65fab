// Races, kills and failed writes, with and without the guard, and the largest batch.
// Usage: npm run stress [-- <rounds> [<text in a name>]]
import fs from "node:fs";
import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { objectFrom } from "../src/base/json.ts";
import { readTextIfFile } from "../src/base/paths.ts";
import { SUMMARY_PHASES } from "../src/forge/entities.ts";
import { asText } from "./support/batch.ts";
import { entriesOf, undo } from "./support/history.ts";
import { forgeProject, makeProject, REAL_FORGE, TOOL, TOOL_IN_USE } from "./support/project.ts";
import { bug, inStore, manyTasks, move, summary, task, words } from "./support/records.ts";

const ROUNDS = Number(process.argv[2] ?? 200);
const WRITERS = 32;
const T1 = ".forge/store/tasks/T1.json";
/** Large enough for a write to take a while. */
const LARGE = inStore({ "tasks/T1": task({ description: "x".repeat(4_000_000) }) });

const isWhole = (project) => objectFrom(project.text(T1))?.description?.length === 4_000_000;

async function countRounds(round, rounds = ROUNDS) {
  let faults = 0;
  for (let n = 0; n < rounds; n += 1) faults += Number(await round(n));
  return [faults, rounds];
}

/** Each gives its faults and its tries. `call` starts store-cli, with or without the guard. */
const TRIALS = {
  "lost updates": (project, call) =>
    countRounds(async () => {
      project.put(inStore({ "tasks/T1": task() }));
      await Promise.all([move("T1", "planned"), words("set-summary T1 plan s.json")].map((argv) => call(argv).done));
      const { status, summaries } = objectFrom(project.text(T1)) ?? {};
      return status !== "planned" || !summaries?.plan;
    }),

  "double transitions": (project, call) =>
    countRounds(async () => {
      project.put(inStore({ "bugs/B1": bug({ status: "in-progress" }) }));
      const rivals = ["fixed", "abandoned"].map(
        (status) => call(["update-status", "bug", "B1", "status", status]).done,
      );
      return (await Promise.all(rivals)).every(({ code }) => code === 0);
    }),

  async "parallel writers that did not land"(project, call) {
    project.put(manyTasks(5));
    const writes = Array.from({ length: WRITERS }, (_, n) => [`N${n % 5}`, SUMMARY_PHASES[Math.floor(n / 5)]]);
    await Promise.all(writes.map(([id, phase]) => call(["set-summary", id, phase, "s.json"]).done));
    const stored = (id) => objectFrom(project.text(`.forge/store/tasks/${id}.json`));
    return [writes.filter(([id, phase]) => !stored(id)?.summaries?.[phase]).length, WRITERS];
  },

  // A random moment would seldom meet the write, so the kill follows the first sign of one by 0 to 2 ms.
  "records damaged by a kill": (project, call) =>
    countRounds(async (round) => {
      project.put({ ...LARGE, ".forge/store/.guard/.gitignore": "*\n" });
      const { child, done } = call(move("T1", "planned"));
      const kill = (_, name) => {
        if (!/^(T1|draft\.)/.test(name)) return;
        for (const end = performance.now() + (round % 20) / 10; performance.now() < end; );
        child.kill("SIGKILL");
      };
      const watchers = ["tasks", ".guard"].map((folder) => fs.watch(project.at(`.forge/store/${folder}`), kill));
      await done;
      for (const watcher of watchers) watcher.close();
      for (const name of fs.readdirSync(project.at(".forge/store/.guard"))) {
        // The next call would clear it, and that would look like the start of its write.
        if (name.startsWith("draft.")) project.put({ [`.forge/store/.guard/${name}`]: null });
      }
      return !isWhole(project);
    }),

  "records damaged by a failed write": (project, call) =>
    countRounds(async (round) => {
      project.put(LARGE);
      await call(move("T1", "planned"), ["sh", "-c", `ulimit -f ${(round * 17) % 3000}; exec "$@"`, "sh"]).done;
      return !isWhole(project);
    }),

  async "torn reads"(project, call) {
    project.put(LARGE);
    let torn = 0;
    let reads = 0;
    let isWriting = true;
    const writing = countRounds(
      async (n) => (await call(move("T1", n % 2 ? "plan-revision-required" : "planned")).done).code,
    );
    writing.finally(() => {
      isWriting = false;
    });
    for (; isWriting; reads += 1, await nextTurn()) {
      if (!fs.readFileSync(project.at(T1)).subarray(-2).equals(Buffer.from("}\n"))) torn += 1;
    }
    if ((await writing)[0] > 0) throw new Error("A write failed.");
    return [torn, reads];
  },
};

/** Each round says whether something was lost. `opening` starts a tool with or without the guard. */
const OTHER_WRITERS = {
  async "lost to validate-store --fix"(project, opening, round) {
    project.put(inStore({ "tasks/T1": task({ feature_id: "none" }) }));
    const fixing = project.start([...opening, "node", ".forge/tools/validate-store.cjs", "--fix"]).done;
    await delay((round * 7) % 100);
    const [{ code }] = await Promise.all([project.start(words("store-guard set task T1 estimate=L")).done, fixing]);
    return code !== 0 || project.record("tasks/T1").estimate !== "L";
  },
  // The tool is rolled back for resetting an abandoned task, after another that it wrote has been edited.
  async "hand edits lost to seed-store"(project, opening) {
    const file = (n) => `.forge/store/tasks/P-S01-T${n}.json`;
    project.put({ [file(10)]: null, [file(59)]: task({ taskId: "P-S01-T59", status: "abandoned" }) });
    // On a busy machine the tool may write the task and be rolled back between two looks, and it is then run again.
    let written = null;
    for (let runs = 0; !written; runs += 1) {
      if (runs === 5) throw new Error("seed-store.cjs was never seen to write the task.");
      const { done } = project.start([...opening, "node", ".forge/tools/seed-store.cjs"]);
      for (const end = Date.now() + 5000; !written && Date.now() < end; )
        written = objectFrom(readTextIfFile(project.at(file(10))));
      if (written) project.put({ [file(10)]: { ...written, title: "By hand" } });
      await done;
    }
    return !readTextIfFile(project.at(file(10)))?.includes("By hand");
  },
  // The editor saves once the call has read the record. It goes second where the call has written by then.
  async "hand edits lost to a call"(project, opening, round) {
    project.put(inStore({ "tasks/T1": task() }));
    project.put({ started: null });
    const { done } = project.start([...opening, "node", TOOL, ...move("T1", "planned")]);
    while (!project.has("started"));
    for (const end = performance.now() + (round % 40) / 10; performance.now() < end; );
    // Some editors save in place, and others rename a new file over the old one.
    const isInPlace = Math.floor(round / 40) % 2 === 1;
    project.put({ [isInPlace ? T1 : "edited"]: project.text(T1).replace("Parse dates", "By hand") });
    if (!isInPlace) fs.renameSync(project.at("edited"), project.at(T1));
    await done;
    return !project.text(T1).includes("By hand");
  },
};

const killedInWrite = (project, started, delayMs) => {
  const watcher = fs.watch(project.at(".forge/store/.guard"), (_, name) => {
    if (!name.endsWith("-undo.jsonl")) return;
    for (const end = performance.now() + delayMs; performance.now() < end; );
    started.child.kill("SIGKILL");
  });
  return started.done.finally(() => watcher.close());
};

/** Whether undoing every entry fails to give back `before`, or the history shows a change that nobody made. */
function disagrees(project, before) {
  project.shim(words("update-status feature F1 status draft"));
  const isOutside = entriesOf(project, "task", "N0").some(({ door }) => door === "outside");
  while (undo(project).code === 0);
  return isOutside || !isDeepStrictEqual(project.snapshot(), before);
}

/** These have no figure for the tool alone, which keeps no history. Each round says whether it went wrong. */
const HISTORY_TRIALS = {
  async "history wrong after a race"(project, before) {
    const calls = [
      move("N0", "planned"),
      words("set-summary N0 plan s.json"),
      words("delete task N1"),
      words("progress S1 a b done"),
    ];
    await Promise.all(calls.map((argv) => project.start(["store-cli", ...argv]).done));
    return disagrees(project, before);
  },

  async "history wrong after a kill"(project, before, round) {
    const command = round % 2 ? words("store-guard batch calls") : words("store-cli set-summary N0 plan s.json");
    await killedInWrite(project, project.start(command), ((round * 7) % 50) / (round % 2 ? 1 : 5));
    return disagrees(project, before);
  },

  "history wrong after a full disk"(project, _, round) {
    const script = `rm -rf before; cp -a .forge/store before; mount -t tmpfs -o size=${4 * (11 + (round % 16))}k none .forge/store
      cp -a before/. .forge/store; store-guard batch calls 2>said; store-cli update-status task N0 status abandoned 2>>said
      mount -o remount,size=4m .forge/store; while store-guard undo; do :; done
      diff -r -x .guard before .forge/store || { grep -q "cannot be undone\\|not in the history" said && store-guard scan; }`;
    return project.run([...words("unshare --user --map-root-user --mount sh -c"), script]).code !== 0;
  },
};

/** Each runs once, at a limit that the manual states, and says whether it went wrong. */
const LIMIT_TRIALS = {
  // All of the blocked calls must be reported under a heap of 256 MiB.
  "largest batch not reported in full"(project) {
    const { code, stderr } = project.guard(["batch", "-"], {
      input: "update-status task T1 status committed\n".repeat(100_000),
      env: { NODE_OPTIONS: "--max-old-space-size=256" },
    });
    return code !== 2 || !stderr.slice(-60).includes("Refused 100000 of 100000");
  },
};

const chosen = (trials) => Object.entries(trials).filter(([name]) => name.includes(process.argv[3] ?? ""));
const row = (name, ...cells) => console.log(name.padEnd(36) + cells.map((cell) => cell.padStart(18)).join(""));

console.log(`Against ${TOOL_IN_USE}.\n`);
row("", "tool alone", "with the guard");
for (const [name, trial] of chosen(TRIALS)) {
  const results = [];
  for (const door of [["node", TOOL], ["store-cli"]]) {
    const project = makeProject({ "s.json": summary() });
    results.push(await trial(project, (argv, opening = []) => project.start([...opening, ...door, ...argv])));
  }
  row(name, ...results.map(([faults, tries]) => `${faults} of ${tries}`));
  if (results[1][0] > 0) process.exitCode = 1;
}
for (const [name, trial] of REAL_FORGE ? chosen(OTHER_WRITERS) : []) {
  const results = [];
  for (const opening of [[], ["store-guard", "run"]]) {
    const plans = Array.from({ length: 50 }, (_, n) => [
      `engineering/sprints/P-S01-first/P-S01-T${10 + n}-work/PLAN.md`,
      "# Work",
    ]);
    const config = {
      project: { name: "p", prefix: "P" },
      paths: { store: ".forge/store", engineering: "engineering" },
    };
    const project = forgeProject({ ...manyTasks(1000), ...Object.fromEntries(plans), ".forge/config.json": config });
    project.tamper('require("fs").writeFileSync("started", "");');
    results.push(await countRounds((round) => trial(project, opening, round)));
  }
  row(name, ...results.map(([faults, tries]) => `${faults} of ${tries}`));
  if (results[1][0] > 0) process.exitCode = 1;
}
for (const [name, trial] of chosen(HISTORY_TRIALS)) {
  const calls = asText([0, 1, 2, 3, 4].map((n) => move(`N${n}`, "planned")));
  const project = makeProject({ ...manyTasks(5), "s.json": summary(), calls, ".forge/store/.guard/.gitignore": "*\n" });
  const before = project.snapshot();
  const [faults, tries] = await countRounds((round) => trial(project, before, round), Math.ceil(ROUNDS / 4));
  row(name, "", `${faults} of ${tries}`);
  if (faults > 0) process.exitCode = 1;
}
for (const [name, trial] of chosen(LIMIT_TRIALS)) {
  const [faults, tries] = await countRounds(() => trial(makeProject()), 1);
  row(name, "", `${faults} of ${tries}`);
  if (faults > 0) process.exitCode = 1;
}
