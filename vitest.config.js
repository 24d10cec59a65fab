import os from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

/** If one of these began near the end of the run, the other cores would stand idle until it had finished. */
const SLOWEST_FILES = ["git/hooks.test.ts", "git/hook-arrangements.test.ts", "batch/largest.test.ts"];

/** Without timings from an earlier run, as in CI, vitest guesses each file's time from its size. */
class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const sorted = await super.sort(files);
    const slowest = sorted.filter(({ moduleId }) => SLOWEST_FILES.some((name) => moduleId.endsWith(name)));
    return [...slowest, ...sorted.filter((file) => !slowest.includes(file))];
  }
}

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/global-setup.ts",
    setupFiles: "test/support/file-setup.ts",
    // Each worker runs many files, so that the source is not loaded anew for each. The tests must leave no state behind.
    isolate: false,
    restoreMocks: true,
    sequence: { sequencer: SlowestFirst },
    // The extra worker uses the core of a test that is waiting for a lock, a terminal or the disk.
    maxWorkers: os.availableParallelism() + 1,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
