import { expect, test } from "vitest";
import { isInstalled } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { inStore, sprint, task, words } from "../support/records.ts";
import { readPage } from "./markdown.ts";

const [, RECIPE] = /## Importing records.*?```sh\n(.*?)\n```/s.exec(readPage("docs/batch.md"));
const EXPORTED = [task({ taskId: "T2" }), task({ taskId: "T3", sprintId: "S2" }), task({ taskId: "T4" })];

test.runIf(isInstalled("jq"))("the import recipe stores the tasks and lists each in its sprint, as one entry", () => {
  const project = makeProject({
    ...inStore({ "sprints/S2": sprint({ sprintId: "S2", taskIds: [] }) }),
    "export.json": EXPORTED,
  });
  const before = project.snapshot();
  expect(project.run(["sh", "-c", RECIPE])).toMatchObject({ code: 0, stderr: "" });
  expect(EXPORTED.map(({ taskId }) => project.record(`tasks/${taskId}`))).toEqual(EXPORTED);
  expect(["S1", "S2"].map((id) => project.record(`sprints/${id}`).taskIds)).toEqual([["T1", "T2", "T4"], ["T3"]]);
  expect(project.guard(["scan"]).stdout).toContain("0 faults, 0 warnings");
  expect(project.run(["sh", "-c", RECIPE]).code).toBe(2);
  expect(project.guard(["undo"]).code).toBe(0);
  expect(project.snapshot()).toEqual(before);
});

test("a batch that is given the exported file itself prints the same recipe", () => {
  const project = makeProject({ "export.json": EXPORTED });
  expect(project.guard(words("batch export.json")).stderr).toContain(RECIPE);
});
