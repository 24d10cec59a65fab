// What an undo says and asks about changes that were made outside the guard.

import { expect, test } from "vitest";
import { git, gitProject } from "../support/git.ts";
import { inSession, undo } from "../support/history.ts";
import { makeProject } from "../support/project.ts";
import { bug, feature, inStore, move, sprint, task, words, write } from "../support/records.ts";
import { HAS_TMUX, openTerminal } from "../support/terminal.ts";

const namedBy = (project, ...choice) => JSON.parse(undo(project, ...choice, "--json").stdout).changedOutside;

test.each([
  ["in git", gitProject],
  ["without git", makeProject],
])("%s, an undo of a session names what was edited, created and removed since it began", (_, make) => {
  const project = make();
  project.put(inStore({ "features/F1": feature({ title: "Before the session" }) }));
  project.shim(write("task", task({ taskId: "T3" })));
  project.shim(move("T1", "planned"), inSession("s"));
  project.put(
    inStore({
      "tasks/T1": task({ status: "planned", title: "By hand" }),
      "tasks/T2": task({ taskId: "T2" }),
      "tasks/T3": null,
      "bugs/B1": "{",
    }),
  );
  project.shim(move("T1", "plan-approved"), inSession("s"));
  project.shim(write("sprint", sprint({ title: "Guarded" })));

  const files = ["bugs/B1.json", "tasks/T1.json", "tasks/T2.json", "tasks/T3.json"];
  expect(namedBy(project, "--agent", "claude", "--dry-run")).toEqual(files);
  const ending = /: bug B1, task T1, task T2, task T3\.\n$/;
  expect(undo(project, "--session", "s")).toMatchObject({ code: 0, stdout: expect.stringMatching(ending) });
  expect(project.record("tasks/T1")).toEqual(task({ title: "By hand" }));
  expect(undo(project, "--session", "s")).toMatchObject({ code: 1, stderr: expect.stringMatching(ending) });
});

test("it names nothing that came by commits or has been taken back", () => {
  const project = gitProject();
  project.shim(write("task", task({ taskId: "T3" })));
  git(project, "add .", "commit -qm T3", "switch -qc theirs");
  project.put(inStore({ "bugs/B1": bug({ title: "Theirs" }), "tasks/T2": task({ taskId: "T2" }), "tasks/T3": null }));
  git(project, "add .", "commit -qm theirs", "switch -q main");
  project.shim(move("T1", "planned"), inSession("s"));
  git(project, "merge -q theirs");
  project.guard(words("set bug B1 severity=minor"), inSession("s"));
  project.put(inStore({ "tasks/T1": task({ status: "planned", title: "By hand" }) }));
  undo(project, "task", "T1");
  expect(namedBy(project, "--session", "s")).toEqual([]);
});

test("for a session with no entry, it names the uncommitted changes made outside", () => {
  const project = gitProject();
  project.put(inStore({ "bugs/B1": null }));
  expect(undo(project, "--session", "s")).toMatchObject({ code: 1, stderr: expect.stringMatching(/: bug B1\.\n$/) });
});

test.skipIf(!HAS_TMUX).each(["task T1", "--outside"])(
  "at a terminal, undo %s asks about one hand edit",
  async (choice) => {
    const project = makeProject();
    project.shim(move("T1", "planned"));
    project.put(inStore({ "tasks/T1": task({ status: "planned", title: "By hand" }) }));
    const line = `store-guard undo ${choice}; store-guard undo ${choice}`;
    const terminal = openTerminal(["sh", "-c", line], { cwd: project.root });
    await terminal.waitFor(/Would undo what an editor, a script or git changed outside the guard.*By hand.*\[y\/N\]/s);
    terminal.press("Enter");
    await terminal.waitFor(/nothing was changed.*\[y\/N\]/s);
    expect(project.record("tasks/T1").title).toBe("By hand");
    terminal.press("y", "Enter");
    await terminal.waitFor(/store-guard undo 2\n\[ended 0\]/);
    expect(project.record("tasks/T1")).toEqual(task({ status: "planned" }));
  },
);
