// Whatever sessions and git have done, an undo does what it reports and nothing else.

import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { changeJson } from "../../src/report/changes.ts";
import { isSameContent } from "../../src/store/source.ts";
import { runs } from "../support/arbitraries.ts";
import { gitProject } from "../support/git.ts";
import { entriesOf, inSession, undo } from "../support/history.ts";
import { task, words } from "../support/records.ts";

const pick = fc.constantFrom;
const change = fc.tuple(
  pick("a", "b"),
  pick(
    "store-cli update-status task T1 status planned",
    "store-cli update-status task T1 status plan-revision-required",
    "store-guard set task T1 estimate=S",
    "store-guard set task T1 estimate=L title=Other",
    "store-guard set sprint S1 taskIds+=T2",
    "store-guard set sprint S1 taskIds-=T1",
    `store-cli write task '${JSON.stringify(task({ taskId: "T2" }))}'`,
    "store-cli delete task T2",
    "store-cli delete bug B1",
    "store-cli progress S1 dev b start",
  ),
);
const byGit = pick(
  "stash",
  "stash pop",
  "reset --hard",
  "clean -fdx",
  "commit -am x",
  "switch -C work",
  "switch main",
  "checkout .forge/store/tasks",
).map((line) => ["", `git ${line}`]);
const step = fc.oneof(
  { weight: 5, arbitrary: change },
  { weight: 2, arbitrary: byGit },
  { weight: 3, arbitrary: pick("", "", "2", "task T1", "--session a", "--agent claude", "--outside") },
);

function filesOf(project) {
  const files = Object.keys(project.snapshot()).filter((name) => /^\.forge\/store\/.*\.(json|log)$/.test(name));
  return new Map(files.map((name) => [name.slice(".forge/store/".length), fs.readFileSync(project.at(name))]));
}

test("an undo's report, its dry run, its entry and the files agree", { timeout: 0 }, () => {
  const outcomes = new Set();
  const byFile = (changes) => changes.toSorted((a, b) => a.file.localeCompare(b.file));
  const property = fc.property(fc.array(step, { minLength: 16, maxLength: 16 }), (steps) => {
    const project = gitProject();
    for (const taken of steps) {
      if (Array.isArray(taken)) {
        project.run(["sh", "-c", taken[1]], inSession(taken[0]));
        continue;
      }
      const choice = [...words(taken).filter(Boolean), "--json"];
      const before = filesOf(project);
      const entries = entriesOf(project);
      const foreseen = undo(project, ...choice, "--dry-run");
      const done = undo(project, ...choice);
      const after = filesOf(project);
      const later = entriesOf(project);
      const changed = [...new Set([...before.keys(), ...after.keys()])]
        .map((file) => ({ file, before: before.get(file), after: after.get(file) }))
        .filter((one) => !isSameContent(one.before, one.after));
      outcomes.add(done.code);
      expect(foreseen.code).toBe(done.code);
      if (done.code !== 0) {
        expect([changed, later]).toEqual([[], entries]);
        continue;
      }
      const report = JSON.parse(done.stdout);
      for (const { changes } of [report, JSON.parse(foreseen.stdout), later[0]])
        expect(byFile(changes)).toEqual(byFile(changed.map(changeJson)));
      // Only several entries can cancel out.
      if (report.alsoUndoes.length === 0) expect(changed).not.toEqual([]);
      const marked = later.filter(({ undoneBy }) => undoneBy === report.entry).map(({ id }) => id);
      expect([report.undoes, ...report.alsoUndoes]).toEqual(expect.arrayContaining(marked));
    }
  });
  fc.assert(property, { ...runs(4), endOnFailure: true });
  expect([...outcomes]).toEqual(expect.arrayContaining([0, 2]));
});
