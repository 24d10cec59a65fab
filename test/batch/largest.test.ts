// The largest batch is judged in bounded memory. It is the suite's longest test, so it has a file and a time limit of its own.

import { expect, test } from "vitest";
import { makeProject } from "../support/project.ts";

/** The test takes half a minute on an idle machine, and several times that on a busy one. */
const TIME_LIMIT_MS = 600_000;

test("100,000 blocked calls are all reported under a 256 MiB heap", { timeout: TIME_LIMIT_MS }, () => {
  const input = "update-status task T1 status committed\n".repeat(100_000);
  const { code, stderr } = makeProject().guard(["batch", "-"], {
    input,
    env: { NODE_OPTIONS: "--max-old-space-size=256" },
  });
  expect([code, stderr.slice(-60)]).toEqual([2, expect.stringContaining("Refused 100000 of 100000")]);
});
