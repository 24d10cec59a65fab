// The preload's entry point. Through NODE_OPTIONS, Node loads this file before a script that may be Forge's store-cli.
// The call is checked here as it is in the shim (see checks.ts), and Node itself runs the script afterwards.

import { claimThisProcess } from "../base/runtime.ts";
import { checkIfWriting } from "./load-checks.ts";

/** Node's flags, such as `-e` and `--check`, with which this process will not run argv[1] as its script. */
const RUNS_NO_SCRIPT = /^(-[cep]|-pe|--(check|eval|print|test|watch)(=.*)?)$/s;

const [, script = "", ...argv] = process.argv;

const runsScript = !process.execArgv.some((flag) => RUNS_NO_SCRIPT.test(flag));

if (runsScript && claimThisProcess()) {
  const allowed = checkIfWriting({ door: "preload", program: script, argv });
  if (allowed) process.argv.splice(2, Infinity, ...allowed.argv);
}
