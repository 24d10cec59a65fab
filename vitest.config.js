import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/global-setup.ts",
    // Tests mostly wait for child processes, so no core need be kept for the runner.
    maxWorkers: "100%",
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Removing the scratch folder blocks the runner, which would then report its last worker as stuck.
    teardownTimeout: 120_000,
  },
});
