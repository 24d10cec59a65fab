// Makes the folder that holds all the scratch files of one run, with the cache that its tests share.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";

export default function setup() {
  const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "store-guard-test-")));
  // Some tests run as another user.
  fs.chmodSync(scratch, 0o755);
  process.env.TEST_SCRATCH = scratch;
  // vitest's own teardown would be too early: it runs while the last workers exit, and they save to the cache then.
  process.on("exit", () => fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
}
