import { expect, test } from "vitest";
import { batch } from "../support/batch.ts";
import { entriesOf, inSession, undo } from "../support/history.ts";
import { makeProject } from "../support/project.ts";
import { bug, feature, inStore, sprint, summary, task, words } from "../support/records.ts";
import { viewOf } from "../support/verdicts.ts";

const CONSENT = { FORGE_ALLOW_FORCE: "1" };
const set = (project, line, env = CONSENT) => project.guard(["set", ...words(line)], { env });
const HALTED = inStore({
  "tasks/T1": task({ status: "blocked", summaries: { plan: summary() } }),
  "tasks/T2": task({ taskId: "T2", status: "escalated" }),
  "sprints/S1": sprint({ taskIds: ["T1", "T2"] }),
});
const RESUME = "task --where status=blocked,escalated status=planned --unset summaries --force";

test("resumes many halted tasks as one entry, which is marked as forced and can be undone", () => {
  const project = makeProject(HALTED);
  const before = project.snapshot();
  expect(set(project, RESUME)).toMatchObject({ code: 0, stderr: "" });
  expect(project.record("tasks/T1")).toEqual(task({ status: "planned" }));
  expect(project.record("tasks/T2").status).toBe("planned");
  expect(entriesOf(project)).toHaveLength(1);
  expect(project.guard(["history"]).stdout).toContain("forced");
  undo(project);
  expect(project.snapshot()).toEqual(before);
});

test("changes nothing without consent, and tells only a person how to give it", () => {
  const project = makeProject(HALTED);
  const before = project.snapshot();
  expect(set(project, RESUME, {})).toMatchObject({ code: 2, stderr: expect.stringContaining("FORGE_ALLOW_FORCE=1") });
  const { code, stderr } = set(project, RESUME, inSession("a").env);
  expect(code).toBe(2);
  expect(stderr).not.toContain("FORGE_ALLOW_FORCE");
  expect(batch(project, [["set", ...words(RESUME)]]).code).toBe(2);
  expect(project.snapshot()).toEqual(before);
});

test("does not override the schema", () =>
  expect(set(makeProject(HALTED), "task T1 status=draft estimate=huge --force")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("rule: schema"),
  }));

test.each([
  ["task", task, "taskId"],
  ["bug", bug, "bugId"],
  ["sprint", sprint, "sprintId"],
  ["feature", feature, "id"],
])("takes a %s from any status to any other, alone or with another field", (entity, make, idField) => {
  const project = makeProject();
  const { states } = viewOf(project).machine(entity);
  const cases = states.flatMap((from) =>
    states.flatMap((to) => [[], ["title=New"]].map((more) => ({ id: `${from}.${to}.${more.length}`, from, to, more }))),
  );
  for (const { id, from } of cases)
    project.put(inStore({ [`${entity}s/${id}`]: make({ [idField]: id, status: from }) }));
  const lines = cases.map(({ id, to, more }) => ["set", entity, id, `status=${to}`, ...more, "--force"]);
  const { code, stderr } = batch(project, lines, [], CONSENT);
  expect(code, stderr).toBe(0);
  for (const { id, to, more } of cases)
    expect(project.record(`${entity}s/${id}`)).toMatchObject({ status: to, ...(more.length > 0 && { title: "New" }) });
});
