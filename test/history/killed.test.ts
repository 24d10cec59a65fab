// A recovery or an undo that is killed at any step does its work when it is run again.

import path from "node:path";
import { expect, test } from "vitest";
import { gitProject } from "../support/git.ts";
import { entriesOf, inSession } from "../support/history.ts";
import { bug, task, words } from "../support/records.ts";

const KILLER = path.resolve("test/support/kill-at-step.cjs");
const edited = [task({ title: "New" }), bug({ title: "New" })];

test.each([
  ["recover", "git reset -q --hard", edited],
  ["recover", "rm -r .forge/store", edited],
  ["undo", "true", [edited[0], bug()]],
  ["undo --session one", "true", [task(), bug()]],
])("%s works after a kill at any step (first: %s)", { timeout: 300_000 }, (command, wipe, expected) => {
  const project = gitProject();
  for (const record of ["task T1", "bug B1"]) project.guard(words(`set ${record} title=New`), inSession("one"));
  project.run(["sh", "-ec", `${wipe}; mkdir ../saved; cp -a .forge .git ../saved`]);
  let step = 1;
  for (; ; step += 1) {
    project.run(["sh", "-ec", "rm -r .forge .git; cp -a ../saved/. ."]);
    const env = { KILL_AT: String(step), NODE_OPTIONS: `--require ${JSON.stringify(KILLER)}` };
    if (project.guard(words(command), { env }).code === 0) break;
    // A bare undo that has its entry is done, and another would go on to the entry before.
    const isDone = command === "undo" && entriesOf(project).some(({ command }) => command === "store-guard undo");
    if (!isDone) project.guard(words(command));
    // The next writer would roll back whatever is not there for good.
    expect(project.guard(words("set sprint S1 title=Next")).code).toBe(0);
    expect([project.record("tasks/T1"), project.record("bugs/B1")], `step ${step}`).toEqual(expected);
  }
  expect(step).toBeGreaterThan(5);
});
