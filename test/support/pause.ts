// Holds the tool at the start of a call, so that a race can be staged instead of hoped for.
import { until } from "./processes.ts";

/** A process started with PAUSE_AT=n stops at its n-th run of the tool until the project has a file named go. */
export function makePausable(project) {
  project.tamper(`
    const files = require("fs");
    globalThis.runs = (globalThis.runs ?? 0) + 1;
    if (globalThis.runs === Number(process.env.PAUSE_AT)) {
      files.writeFileSync("paused", "");
      while (!files.existsSync("go")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    }`);
  return {
    async startPaused(command, { at = 1, env = {}, ...options } = {}) {
      project.put({ go: null });
      const started = project.start(command, { ...options, env: { ...env, PAUSE_AT: String(at) } });
      await until(
        () => project.has("paused"),
        () => `the pause: ${started.output.stderr}`,
      );
      project.put({ paused: null });
      return started;
    },
    resume: () => project.put({ go: "" }),
  };
}
