// Whoever follows the guard's advice is neither warned nor refused for it.

import { expect, test } from "vitest";
import { git, gitProject } from "../support/git.ts";
import { event, inStore, sprint, summary, task, words, write } from "../support/records.ts";
import { SILENT, verdictOn } from "../support/verdicts.ts";

test("a write may leave out a field that the schema forbids, and is told only of the others", () => {
  const files = inStore({ "tasks/T1": task({ colour: "red", description: "Long" }) });
  expect(verdictOn(write("task", task({ description: "Long" })), files)).toEqual(SILENT);
  expect(verdictOn(write("task", task()), files).text).toMatch(/whole record: description\.\n$/);
});

test("a field that only an outdated schema lacks is still missed", () => {
  const properties = Object.fromEntries(Object.keys(task()).map((field) => [field, {}]));
  const files = {
    ".forge/schemas/task.schema.json": { type: "object", properties, additionalProperties: false },
    ...inStore({ "tasks/T1": task({ description: "Long" }) }),
  };
  expect(verdictOn(write("task", task()), files).warns).toEqual(["dropped-fields"]);
});

test("each command that a scan offers runs in silence, and so does the check of its commit", () => {
  const project = gitProject(
    inStore({
      "tasks/T1": task({ colour: "red", descripton: "Long", dependencies: ["T2", "gone"], status: "Planned" }),
      "tasks/T2": task({
        taskId: "T2",
        status: "Committed",
        summaries: { notes: summary(), "code-review": summary() },
      }),
      "tasks/T3": task({ taskId: "T3", dependencies: ["T3"] }),
      "sprints/S1": sprint({ taskIds: ["T1", "T2", "T2", "gone"] }),
      "events/S1/E1": event({ colour: "red" }),
    }),
  );
  const findings = (flags = []) => JSON.parse(project.guard(["scan", "--json", ...flags]).stdout).findings;
  const commands = findings().map(({ remedy }) => remedy.replace("Mend it with: ", ""));
  expect(commands.length).toBeGreaterThan(10);
  for (const command of commands)
    expect(project.run(["sh", "-c", command]), command).toMatchObject({ code: 0, stderr: "" });
  git(project, "add .");
  expect([findings(), findings(words("--staged"))]).toEqual([[], []]);
});
