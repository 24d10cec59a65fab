// The shim: shims/store-cli runs this with its own path and then the call's arguments.

import { resolveModulePathsNatively } from "../base/loader-paths.ts";
import { claimThisProcess } from "../base/runtime.ts";
import { loadChecksFor } from "./load-checks.ts";
import { shimCall } from "./shim-call.ts";

const [, , calledAs = "", ...argv] = process.argv;

claimThisProcess();
resolveModulePathsNatively();
const checks = loadChecksFor(argv[0]);
// The checks hold their own copy of shimCall, which is compiled already.
if (checks) checks.shimCall(calledAs, argv, checks.guardCall);
else shimCall(calledAs, argv);
