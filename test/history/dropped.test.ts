// What a large history drops, and the undo of a session whose first entries are gone.

import fs from "node:fs";
import { expect, test } from "vitest";
import { dropOldest } from "../../src/history/format.ts";
import { gitProject } from "../support/git.ts";
import { entriesOf, HISTORY, inSession, undo } from "../support/history.ts";
import { words } from "../support/records.ts";

const GUARD = ".forge/store/.guard";
const set = (project, session, change) => project.guard(words(`set ${change}`), inSession(session));

/** Makes the current file a full one, whose entries are this many days old. */
function fill(project, days) {
  const [{ id }] = entriesOf(project);
  const aged = project.text(HISTORY).replace(/(?<="time":)\d+/g, (time) => time - days * 86_400_000);
  fs.writeFileSync(project.at(HISTORY), aged);
  fs.renameSync(project.at(HISTORY), project.at(`${GUARD}/history.${id}.jsonl`));
}

/** Session `long` writes in both full files, and `late` only after them. */
function withTwoFullFiles(ageOfFirst) {
  const project = gitProject();
  set(project, "long", "task T1 title=First");
  fill(project, ageOfFirst);
  set(project, "long", "task T1 estimate=S");
  fill(project, 0);
  return project;
}

test("an entry of the last 30 days is never dropped", () => {
  const project = withTwoFullFiles(29);
  dropOldest(project.at(GUARD), 0);
  expect(undo(project, "--session", "long").code).toBe(0);
  expect(project.record("tasks/T1").title).toBe("Parse dates");
});

test.each([
  ["this release", (project) => dropOldest(project.at(GUARD), 0), /^$/],
  [
    "an earlier release",
    (project) => project.put({ [`${GUARD}/history.1.jsonl`]: null }),
    /before 2 have been dropped/,
  ],
])("after a cut by %s, only a session whose beginning is gone is refused", (_, cut, warning) => {
  const project = withTwoFullFiles(31);
  cut(project);
  set(project, "late", "bug B1 title=Late");
  project.put({ [GUARD]: null });
  expect(undo(project, "--session", "late")).toMatchObject({ code: 0, stderr: expect.stringMatching(warning) });
  expect(undo(project, "--agent", "claude").stderr).toContain("dropped the first");
  const { code, stderr } = undo(project, "--session", "long");
  expect([code, project.record("tasks/T1").estimate]).toEqual([1, "S"]);
  expect(undo(project, "--session", "long", "--since", /--since (\S+)/.exec(stderr)[1]).code).toBe(0);
  expect(project.record("tasks/T1").estimate).toBeUndefined();
});

test("a history that was only partly put back after a wipe is still read whole", () => {
  const project = withTwoFullFiles(0);
  set(project, "late", "bug B1 title=Late");
  project.put({ [HISTORY]: null, [`${GUARD}/history.2.jsonl`]: null });
  set(project, "late", "bug B1 title=Later");
  expect(entriesOf(project).map(({ id }) => id)).toEqual([4, 3, 2, 1]);
});
