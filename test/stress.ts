// Races, kills and failed writes, with and without the guard. Usage: npm run stress [-- <rounds>]
import fs from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { objectFrom } from "../src/base/json/value.ts";
import { SUMMARY_PHASES } from "../src/forge/entities.ts";
import { makeProject, TOOL, TOOL_IN_USE } from "./support/project.ts";
import { bug, inStore, manyTasks, move, summary, task, words } from "./support/records.ts";

const ROUNDS = Number(process.argv[2] ?? 200);
const WRITERS = 32;
const T1 = ".forge/store/tasks/T1.json";
/** Large enough for a write to take a while. */
const LARGE = inStore({ "tasks/T1": task({ description: "x".repeat(4_000_000) }) });

const isWhole = (project) => objectFrom(project.text(T1))?.description?.length === 4_000_000;

async function countRounds(round) {
  let faults = 0;
  for (let n = 0; n < ROUNDS; n += 1) faults += Number(await round(n));
  return [faults, ROUNDS];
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
    let [torn, reads, isWriting] = [0, 0, true];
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

const row = (name, ...cells) => console.log(name.padEnd(36) + cells.map((cell) => cell.padStart(18)).join(""));

console.log(`Against ${TOOL_IN_USE}.\n`);
row("", "tool alone", "with the guard");
for (const [name, trial] of Object.entries(TRIALS)) {
  const results = [];
  for (const door of [["node", TOOL], ["store-cli"]]) {
    const project = makeProject({ "s.json": summary() });
    results.push(await trial(project, (argv, opening = []) => project.start([...opening, ...door, ...argv])));
  }
  row(name, ...results.map(([faults, tries]) => `${faults} of ${tries}`));
  if (results[1][0] > 0) process.exitCode = 1;
}
