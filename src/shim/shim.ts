// The shim's entry point. shims/store-cli starts Node on this file, with its own path and then the call's arguments.
//
// A call that writes, such as `store-cli update-status task T1 status planned`, reaches the disk in these steps:
//
// 1. load-checks.ts sees that the verb writes, and loads checks.ts, the bundle that holds all the code for writes.
// 2. shim-call.ts finds the project and the real store-cli.
// 3. guard-call.ts takes the store's lock and asks check/decide.ts for a verdict. A blocked call exits there.
// 4. shim-call.ts runs the real store-cli. The open transaction saves each file's old content before it is written.
// 5. When the process exits, a listener from guard-call.ts adds the entry to the history and releases the lock.
//
// A call that only reads takes step 2, and then runs the real store-cli with no lock and no checks.

import { claimThisProcess } from "../base/runtime.ts";
import { guardShimCall } from "./checks.ts";
import { checkIfWriting } from "./load-checks.ts";
import { prepareShimCall } from "./shim-call.ts";

const [, , calledAs = "", ...argv] = process.argv;

// The preload must not check this call again when the real tool is loaded into this process.
claimThisProcess();

const runCheckedCall = checkIfWriting(argv[0], () => guardShimCall(calledAs, argv));
const runRealTool = runCheckedCall ?? prepareShimCall(calledAs, argv);
// The real tool runs outside checkIfWriting, so that an error of the tool's is never taken for a fault in the guard.
runRealTool();
