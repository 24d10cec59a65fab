// Runs the benchmark, or the parts of it that are named: npm run bench [-- <part>…].
// The timed processes get a fixed environment. NODE_EXTRA_CA_CERTS, for one, would slow each start of Node and so
// hide the guard's share of the time.

import os from "node:os";
import { TOOL_IN_USE } from "../support/project.ts";
import { benchBulk } from "./bulk.ts";
import { benchPreload, benchShim } from "./doors.ts";
import { benchGit } from "./git.ts";
import { benchHistory } from "./history.ts";
import { benchHook } from "./hook.ts";
import { ROUNDS } from "./measure.ts";
import { benchRecover } from "./recover.ts";
import { benchScale } from "./scale.ts";

const PARTS = {
  shim: benchShim,
  preload: benchPreload,
  hook: benchHook,
  scale: benchScale,
  history: benchHistory,
  recover: benchRecover,
  bulk: benchBulk,
  git: benchGit,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = chosen.find((name) => !(name in PARTS));
if (unknown) throw new Error(`No part "${unknown}". The parts are: ${Object.keys(PARTS).join(", ")}`);

console.log(`Node ${process.version}, ${os.availableParallelism()} cores, ${os.cpus()[0]?.model}`);
console.log(`Against ${TOOL_IN_USE}.\nRatios of wall time are medians of ${ROUNDS} pairs run in turn.\n`);
for (const name of chosen) await PARTS[name]();
