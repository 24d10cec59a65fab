// The shim: shims/store-cli runs this with its own path and then the call's arguments.

import { claimThisProcess } from "../base/runtime.ts";
import { loadChecksFor } from "./load-checks.ts";
import { shimCall } from "./shim-call.ts";

const [, , calledAs = "", ...argv] = process.argv;

claimThisProcess();
const checks = loadChecksFor(argv[0]);
// The checks hold a copy of shimCall, which is quicker since it is compiled already.
(checks?.shimCall ?? shimCall)(calledAs, argv, checks?.guardCall);
