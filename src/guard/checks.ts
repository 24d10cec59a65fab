// All that a writing call runs of the guard, through either door. It is one bundle, so that it is one read of the code cache.

export { guardCall } from "./guard-call.ts";
export { preloadCall } from "./preload-call.ts";
export { shimCall } from "./shim-call.ts";
