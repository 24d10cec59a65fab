// Times two things in turn, so that whatever else the machine is doing weighs on both alike.

import fs from "node:fs";
import path from "node:path";
import { scratchFolder } from "../support/processes.ts";

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 100);

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Milliseconds. A wrong exit code ends the run, since a failing call is often a fast one. */
export function timed(action, expectedCode = 0) {
  const begun = performance.now();
  const { code, stderr } = action();
  const elapsed = performance.now() - begun;
  if (code !== expectedCode) throw new Error(`exit ${code}, not ${expectedCode}: ${stderr}`);
  return elapsed;
}

/** Each side returns its time. The first rounds warm the caches and do not count. */
export function compare(subject, baseline, rounds = ROUNDS) {
  const pairs = Array.from({ length: rounds + 3 }, (_, round) =>
    round % 2 ? [subject(), baseline()] : [baseline(), subject()].reverse(),
  ).slice(3);
  return {
    ratio: median(pairs.map(([a, b]) => a / b)),
    subject: median(pairs.map(([a]) => a)),
    baseline: median(pairs.map(([, b]) => b)),
  };
}

/** MiB. `action` gets the options that make its Node process report. */
export function peakMemory(action, runs = 5) {
  const [probe, report] = ["probe.cjs", "peak"].map((name) => path.join(scratchFolder(), name));
  const save = `require("fs").writeFileSync(${JSON.stringify(report)}, String(process.resourceUsage().maxRSS))`;
  fs.writeFileSync(probe, `process.on("exit", () => ${save});`);
  const peaks = Array.from({ length: runs }, () => {
    action({ env: { NODE_OPTIONS: `--require="${probe}"` } });
    return Number(fs.readFileSync(report, "utf8")) / 1024;
  });
  return median(peaks);
}

/** Prints one figure. A miss makes the run fail. */
export function report(name, value, unit, { most, least } = {}, note = "") {
  const isMissed = value > most || value < least;
  const limit = most === undefined ? (least === undefined ? "" : `>= ${least}`) : `<= ${most}`;
  const cells = [name.padEnd(42), `${value.toFixed(unit === "x" ? 2 : 1)}${unit}`.padStart(10), limit.padStart(8)];
  console.log(`${cells.join(" ")} ${isMissed ? "MISSED" : ""} ${note}`.trimEnd());
  if (isMissed) process.exitCode = 1;
}

export function reportRatio(name, { ratio, subject, baseline }, most) {
  report(
    name,
    ratio,
    "x",
    { most },
    `${subject.toFixed(1)} / ${baseline.toFixed(1)} ms, ${(subject - baseline).toFixed(1)} ms added`,
  );
}
