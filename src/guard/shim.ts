// The shim: shims/store-cli runs this with its own path and then the call's arguments.

import { resolveModulePathsNatively } from "../base/loader-paths.ts";
import { loadBundle } from "../base/package-files.ts";
import { claimThisProcess } from "../base/runtime.ts";
import { loadChecksFor } from "./load-checks.ts";

const [, , calledAs = "", ...argv] = process.argv;

claimThisProcess();
resolveModulePathsNatively();
const checks = loadChecksFor(argv[0]);
(checks ?? loadBundle("shim-call")).shimCall(calledAs, argv, checks?.guardCall);
