// Pauses store-cli at the start of a call, so that a test can act at an exact point of a write or a batch.
import { until } from "./processes.ts";

/**
 * `startPaused` starts a command, and returns once it has stopped at its `at`-th run of the tool. `resume` lets it go on.
 * The two processes signal each other by the files `paused` and `go` in the project.
 */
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
