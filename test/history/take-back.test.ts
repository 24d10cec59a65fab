// Every command that makes an entry says how to take it back, and that advice works.

import { expect, test } from "vitest";
import { makeProject } from "../support/project.ts";
import { inStore, move, task, words } from "../support/records.ts";

test.each(["set task T1 estimate=M", "batch calls", "scan --fix", "undo"])("%s names its own entry", (command) => {
  const project = makeProject({ calls: "delete bug B1\n", ...inStore({ "tasks/T2": task({ taskId: "T2" }) }) });
  project.shim(move("T1", "planned"));
  const before = project.snapshot();
  expect(project.guard(words(`${command} --dry-run`)).stdout).not.toContain("This is entry");
  expect(project.guard(words(command)).stdout).toContain("This is entry 2. To take it back, run: store-guard undo 2\n");
  expect(project.guard(words("undo 2")).code).toBe(0);
  expect(project.snapshot()).toEqual(before);
});
