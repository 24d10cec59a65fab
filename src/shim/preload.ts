// The preload: Node loads this, through NODE_OPTIONS, before a script that may be Forge's store-cli, and then runs the script.

import { claimThisProcess } from "../base/runtime.ts";
import { guardPreloadCall } from "./checks.ts";
import { checkIfWriting } from "./load-checks.ts";

/** With these, argv[1] is no script that Node is about to run. */
const RUNS_NO_SCRIPT = /^(-[cep]|-pe|--(check|eval|print|test|watch)(=.*)?)$/s;

const [, script = "", ...argv] = process.argv;

if (!process.execArgv.some((flag) => RUNS_NO_SCRIPT.test(flag)) && claimThisProcess())
  checkIfWriting(argv[0], () => guardPreloadCall(script, argv));
