// Makes the folder that holds all the scratch files of one run, with the cache that its tests share, and returns the
// function that removes it.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";

export default function setup() {
  const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "store-guard-test-")));
  // Some tests run as another user.
  fs.chmodSync(scratch, 0o755);
  process.env.TEST_SCRATCH = scratch;
  return () => fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
}
