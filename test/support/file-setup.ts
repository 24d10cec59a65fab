// Runs before each test file.

import { afterAll } from "vitest";
import { removeScratchFolders } from "./processes.ts";

// Files are quick to delete until the system has written them to the disk, so this is not left to the end of the run.
afterAll(removeScratchFolders);
