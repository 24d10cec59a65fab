// The merge driver, through real git.

import { expect, test } from "vitest";
import { LAUNCHER } from "../../src/agents/agent.ts";
import { patched } from "../../src/base/json.ts";
import { recordText } from "../../src/forge/entities.ts";
import { diverged } from "../support/branches.ts";
import { makeProject } from "../support/project.ts";
import { inStore, sprint, task } from "../support/records.ts";

const T1 = ".forge/store/tasks/T1.json";

const asT1 = (fields) => inStore({ "tasks/T1": task(fields) });
const adding = (id, fields) => ({
  ...asT1(fields),
  ...inStore({ [`tasks/${id}`]: task({ taskId: id }), "sprints/S1": sprint({ taskIds: ["T1", id] }) }),
});

test.each([
  ["git merge work", "T2,T3"],
  ["git rebase work", "T3,T2"],
  ["git cherry-pick work", "T2,T3"],
  ["git switch -q work; git reset -q HEAD^; git stash -qu -- .forge/store; git switch -q main; git stash pop", "T2,T3"],
  ["git worktree add -q ../tree work; git -C ../tree merge main; git merge work", "T3,T2"],
])("%s keeps both sides' tasks and fields, and the further status", (line, order) => {
  const project = diverged(adding("T2", { title: "New", status: "planned" }), adding("T3", { status: "implementing" }));
  expect(project.sh(line)).toMatchObject({ code: 0 });
  expect([project.record("sprints/S1").taskIds.join(), project.text(T1)]).toEqual([
    `T1,${order}`,
    recordText(task({ title: "New", status: "implementing" })),
  ]);
});

test("a real conflict marks its field alone, and either side can be committed and pass in CI", () => {
  for (const [side, status] of [
    ["$1", "abandoned"],
    ["$2", "implementing"],
  ]) {
    const project = diverged(
      asT1({ status: "abandoned", title: "New" }),
      asT1({ status: "implementing", estimate: "L" }),
    );
    expect(project.sh("git merge work")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("both sides changed status of task T1"),
    });
    project.put({ [T1]: project.text(T1).replace(/<{7}.*\n(.*\n)={7}\n(.*\n)>{7}.*\n/, side) });
    expect(project.record("tasks/T1")).toEqual(task({ status, title: "New", estimate: "L" }));
    expect(project.sh("git commit -qam merged; store-guard scan --since HEAD^").code).toBe(0);
  }
});

test("one id made on both branches is called that, and the advice keeps both records", () => {
  const project = diverged(
    ...["Ours", "Theirs"].map((title) => inStore({ "tasks/T2": task({ taskId: "T2", title }) })),
  );
  const { code, stderr } = project.sh("git merge work");
  expect([code, stderr]).toEqual([
    1,
    expect.stringContaining('both sides created task T2, as different records: "Ours" and "Theirs"'),
  ]);
  project.sh(/^ {2}(git show.*)/m.exec(stderr)[1].replace("<new id>", "T3"));
  expect(["T2", "T3"].map((id) => project.record(`tasks/${id}`).title)).toEqual(["Ours", "Theirs"]);
});

test("a result with a fault that neither side had is a conflict", () => {
  const schema = JSON.parse(makeProject().text(".forge/schemas/task.schema.json"));
  const project = diverged(asT1({ dependencies: ["A"] }), asT1({ dependencies: ["B"] }), {
    ".forge/schemas/task.schema.json": patched(schema, [
      { path: ["properties", "dependencies", "maxItems"], value: 1 },
    ]),
  });
  expect(project.sh("git merge work")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("a fault that neither side has"),
  });
});

test.each([
  ["missing", `rm ~/${LAUNCHER}`],
  ["doing nothing", `echo '#!/bin/sh' > ~/${LAUNCHER}`],
  ["crashing", `echo 'exit 1' > ~/${LAUNCHER}`],
])("with the guard %s, git's text merge keeps both sides", (_, breaking) => {
  const project = diverged(asT1({ sprintId: "S2" }), asT1({ path: "moved" }));
  expect(project.sh(`${breaking}; git merge work`).code).toBe(0);
  expect(project.record("tasks/T1")).toEqual(task({ sprintId: "S2", path: "moved" }));
  expect(project.sh("store-guard doctor --git").code).toBe(1);
});

test("a merge without conflicts that leaves a key twice is not committed", () => {
  const project = diverged(
    { [T1]: { estimate: "S", ...task() } },
    { [T1]: recordText(task()).replace('  "path"', '  "estimate": "L",\n  "path"') },
  );
  expect(project.sh("rm .git/info/attributes; git merge work")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("twice"),
  });
});

test("taking one side whole, and so resetting the other's status, stops the commit, the push and CI", () => {
  const project = diverged(asT1({ title: "Ours" }), asT1({ status: "committed", title: "Theirs" }));
  project.sh(
    `git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main; git merge work || git checkout --ours ${T1}`,
  );
  const refused = { stderr: expect.stringContaining("committed → draft") };
  expect(project.sh("git commit -qam merged")).toMatchObject({ code: 1, ...refused });
  expect(project.sh("git commit -qam merged --no-verify; git push origin main")).toMatchObject({ code: 1, ...refused });
  expect(project.sh("store-guard scan --since HEAD^").code).toBe(2);
});
