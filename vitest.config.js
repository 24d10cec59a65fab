import os from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

/**
 * The files that `npm test` runs. Together they must end within a minute on two cores.
 * `npm run test:slow` runs every other file.
 */
export const QUICK_FILES = [
  // These mostly call functions, so they start few processes.
  "test/rules/*.test.ts",
  "test/forge/*.test.ts",
  "test/architecture.test.ts",
  "test/batch/check.test.ts",
  "test/batch/line.test.ts",
  "test/cli/completion.test.ts",
  "test/cli/main.test.ts",
  "test/cli/text-edits.test.ts",
  "test/git/merge-identity.test.ts",
  "test/history/files-with-gaps.test.ts",
  "test/hook/apply-edit.test.ts",
  "test/hook/simulate.test.ts",
  "test/report/changes.test.ts",
  "test/soundness/shortcuts.test.ts",
  "test/store/merge.test.ts",

  // These run the built shims: each door, the lock, the journal, the log, each command, and the manual's examples.
  "test/guard/shim.test.ts",
  "test/guard/preload.test.ts",
  "test/guard/real-tool.test.ts",
  "test/guard/tool-run.test.ts",
  "test/hook/hook.test.ts",
  "test/store/lock.test.ts",
  "test/store/transaction.test.ts",
  "test/store/whole-files.test.ts",
  "test/report/log.test.ts",
  "test/batch/apply.test.ts",
  "test/cli/each-command.test.ts",
  "test/docs/manual.test.ts",
];

/** The tests of calls, the lock and undo. `npm run test:slow` also runs them under test/support/mac-sandbox.cjs. */
const SANDBOX_FILES = [
  "test/guard/shim.test.ts",
  "test/guard/preload.test.ts",
  "test/store/lock.test.ts",
  "test/store/transaction.test.ts",
  "test/history/killed.test.ts",
  "test/history/undo.test.ts",
];

/** If one of these began near the end of the run, the other cores would stand idle until it had finished. */
const SLOWEST_FILES = ["git/hooks.test.ts", "git/hook-arrangements.test.ts"];

/** Without timings from an earlier run, as in CI, vitest guesses each file's time from its size. */
class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const sorted = await super.sort(files);
    const slowest = sorted.filter(({ moduleId }) => SLOWEST_FILES.some((name) => moduleId.endsWith(name)));
    return [...slowest, ...sorted.filter((file) => !slowest.includes(file))];
  }
}

const FOR_BOTH_SUITES = {
  setupFiles: "test/support/file-setup.ts",
  // Each worker runs many files, so that the source is not loaded anew for each. The tests must leave no state behind.
  isolate: false,
  restoreMocks: true,
  testTimeout: 120_000,
  hookTimeout: 120_000,
};

export default defineConfig({
  test: {
    projects: [
      { test: { ...FOR_BOTH_SUITES, name: "quick", include: QUICK_FILES } },
      { test: { ...FOR_BOTH_SUITES, name: "slow", include: ["test/**/*.test.ts"], exclude: QUICK_FILES } },
      { test: { ...FOR_BOTH_SUITES, name: "sandbox", include: SANDBOX_FILES, env: { TEST_SANDBOX: "1" } } },
    ],
    globalSetup: "test/support/global-setup.ts",
    sequence: { sequencer: SlowestFirst },
    // The extra worker uses the core of a test that is waiting for a lock, a terminal or the disk.
    maxWorkers: os.availableParallelism() + 1,
  },
});
