// Measures and prints the benchmark's figures. Two things that are compared are timed in turn, so that any other load on
// the machine slows both alike.

import fs from "node:fs";
import path from "node:path";
import { scratchFolder } from "../support/processes.ts";

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 100);

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** Returns the milliseconds that a process takes. A wrong exit code throws, since a failing call is often a fast one. */
export function timed(action, expectedCode = 0) {
  const begun = performance.now();
  const { code, stderr } = action();
  const elapsed = performance.now() - begun;
  if (code !== expectedCode) throw new Error(`exit ${code}, not ${expectedCode}: ${stderr}`);
  return elapsed;
}

/** `subject` and `baseline` each run once and return their time. Returns the median of each, and of their ratios. */
export function compare(subject, baseline, rounds = ROUNDS) {
  // The two take turns to go first, in case running second is quicker.
  const timeBoth = (_, round) =>
    round % 2 ? { subject: subject(), baseline: baseline() } : { baseline: baseline(), subject: subject() };
  // The first rounds fill the caches, and do not count. One is enough for a command that takes seconds.
  const warmUp = rounds > 5 ? 3 : 1;
  const pairs = Array.from({ length: warmUp + rounds }, timeBoth).slice(warmUp);
  return {
    ratio: median(pairs.map((pair) => pair.subject / pair.baseline)),
    subject: median(pairs.map((pair) => pair.subject)),
    baseline: median(pairs.map((pair) => pair.baseline)),
  };
}

/** Returns a Node process's peak memory in MiB. `action` must start the process with the options that it is given. */
export function peakMemory(action, runs = 5) {
  const probe = path.join(scratchFolder(), "probe.cjs");
  const report = path.join(scratchFolder(), "peak");
  const save = `require("fs").writeFileSync(${JSON.stringify(report)}, String(process.resourceUsage().maxRSS))`;
  fs.writeFileSync(probe, `process.on("exit", () => ${save});`);
  const peaks = Array.from({ length: runs }, () => {
    action({ env: { NODE_OPTIONS: `--require="${probe}"` } });
    return Number(fs.readFileSync(report, "utf8")) / 1024;
  });
  return median(peaks);
}

function limitText({ most, least }) {
  if (most !== undefined) return `<= ${most}`;
  return least === undefined ? "" : `>= ${least}`;
}

/** Prints one figure. If it is above `most` or below `least`, the benchmark exits with 1 at its end. */
export function report(name, value, unit, { most, least } = {}, note = "") {
  const isMissed = value > most || value < least;
  const limit = limitText({ most, least });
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
