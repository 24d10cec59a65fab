// The shim: shims/store-cli runs this with its own path and then the call's arguments.
import { claimThisProcess } from "../base/runtime.ts";
import { guardShimCall } from "./checks.ts";
import { checkIfWriting } from "./load-checks.ts";
import { prepareShimCall } from "./shim-call.ts";

const [, , calledAs = "", ...argv] = process.argv;
claimThisProcess();
const runTool = checkIfWriting(argv[0], () => guardShimCall(calledAs, argv)) ?? prepareShimCall(calledAs, argv);
runTool();
