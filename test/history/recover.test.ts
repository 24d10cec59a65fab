// recover's flags, its report and its question.

import fs from "node:fs";
import { expect, test } from "vitest";
import { git, gitProject } from "../support/git.ts";
import { entriesOf, HISTORY, inSession, undo } from "../support/history.ts";
import { call, recover, recoverJson, STORE, set, storeOf, withGitThatFirst } from "../support/lost-work.ts";
import { SHIMS } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { inStore, move, task, words } from "../support/records.ts";
import { HAS_TMUX, openTerminal } from "../support/terminal.ts";

const filesOf = ({ changes }) => changes.map(({ file }) => file);

/** One session changed T1 and another B1, and then git took both changes away. */
function wipedProject() {
  const project = gitProject();
  set(project, "task T1 status=planned estimate=M", inSession("first"));
  set(project, "bug B1 title=Hang", inSession("second"));
  const before = storeOf(project);
  git(project, "reset -q --hard");
  return { project, before, wiped: storeOf(project) };
}

test("a dry run changes nothing, and a recovery is one entry that the printed command takes back", () => {
  const { project, before, wiped } = wipedProject();
  expect(recover(project, "--dry-run").stdout).toMatch(
    /^Would bring back .* 2 files:\n.*Dry run: nothing was changed/s,
  );
  expect(storeOf(project)).toEqual(wiped);
  expect(recover(project).stdout).toContain("This is entry 3. To take it back, run: store-guard undo 3\n");
  expect(storeOf(project)).toEqual(before);
  expect(entriesOf(project)[0]).toMatchObject({ id: 3, door: "recover" });
  expect(undo(project, 3).code).toBe(0);
  expect(storeOf(project)).toEqual(wiped);
  recover(project);
  expect(storeOf(project)).toEqual(before);
});

test("a later write and a hand edit are kept, and the JSON shows the value that yielded", () => {
  const { project } = wipedProject();
  set(project, "task T1 estimate=L");
  project.put(inStore({ "tasks/T1": task({ estimate: "L", title: "By hand" }) }));
  expect(recoverJson(project, "task", "T1")).toEqual({
    outcome: "recovered",
    entry: 4,
    changes: [{ file: "tasks/T1.json", action: "update", fields: [{ field: "status", old: "draft", new: "planned" }] }],
    kept: [{ file: "tasks/T1.json", reason: "newer-value", fields: [{ field: "estimate", lost: "M", kept: "L" }] }],
    older: [],
    warnings: [],
  });
  expect(project.record("tasks/T1")).toEqual(task({ status: "planned", estimate: "L", title: "By hand" }));
});

test("--session takes one session's work", () => {
  const { project } = wipedProject();
  expect(filesOf(recoverJson(project, "--session", "sec"))).toEqual(["bugs/B1.json"]);
  expect(filesOf(recoverJson(project))).toEqual(["tasks/T1.json"]);
});

test("a dismissed loss is not offered again until the dismissal is undone", () => {
  const { project, before, wiped } = wipedProject();
  expect(recoverJson(project, "task", "T1", "--dismiss")).toMatchObject({ outcome: "dismissed", entry: 3 });
  expect(storeOf(project)).toEqual(wiped);
  expect(filesOf(recoverJson(project, "--dry-run"))).toEqual(["bugs/B1.json"]);
  expect(undo(project, 3)).toMatchObject({ code: 0, stdout: expect.stringContaining("is listed again") });
  recover(project);
  expect(storeOf(project)).toEqual(before);
});

test("a value that is written again after its loss was dismissed can be recovered again", () => {
  const { project } = wipedProject();
  expect(recover(project, "--dismiss").code).toBe(0);
  set(project, "bug B1 title=Hang");
  git(project, "reset -q --hard");
  expect(filesOf(recoverJson(project))).toEqual(["bugs/B1.json"]);
  expect(project.record("bugs/B1").title).toBe("Hang");
});

test("a lost deletion is not made again once the record has been edited by hand", () => {
  const project = gitProject();
  call(project, words("delete bug B1"));
  git(project, "reset -q --hard");
  project.put(inStore({ "bugs/B1": { ...project.record("bugs/B1"), title: "By hand" } }));
  expect(filesOf(recoverJson(project))).toEqual([]);
  expect(project.record("bugs/B1").title).toBe("By hand");
});

test("a loss of over a week ago is named and left, and --since takes it", () => {
  const { project, before } = wipedProject();
  const daysAgo = (days) => Date.now() - days * 86_400_000;
  project.put({ [HISTORY]: project.text(HISTORY).replace(/"time":\d+/g, `"time":${daysAgo(20)}`) });
  fs.utimesSync(project.at(`${STORE}/tasks/T1.json`), new Date(), new Date(daysAgo(10)));
  const { stdout } = recover(project);
  expect(stdout).toContain("Older losses were left alone, in 1 record: task T1.");
  expect([project.record("tasks/T1").status, project.record("bugs/B1").title]).toEqual(["draft", "Hang"]);
  expect(recoverJson(project)).toMatchObject({ outcome: "nothing-lost", older: [{ file: "tasks/T1.json" }] });
  recover(project, ...words(/recover (--since \w+) --dry-run/.exec(stdout)[1]));
  expect(storeOf(project)).toEqual(before);
});

test("without git, a removed record comes back, and a hand edit stays", () => {
  const project = makeProject();
  call(project, move("T1", "planned"));
  set(project, "bug B1 title=Hang");
  project.put(inStore({ "bugs/B1": { ...project.record("bugs/B1"), title: "By hand" } }));
  const before = storeOf(project);
  project.put({ [`${STORE}/tasks`]: null });
  expect(project.guard(["recover"], withGitThatFirst("exit 127")).code).toBe(0);
  expect(storeOf(project)).toEqual(before);
});

test("a write that lands while the search runs is kept", () => {
  const { project } = wipedProject();
  // The last thing that the search asks of git is the files' contents, and by then it has read the history.
  const writer =
    'case "$*" in *cat-file*) [ -e wrote ] || { touch wrote; store-guard set task T1 estimate=XL >&2; }; esac';
  expect(project.guard(["recover"], withGitThatFirst(writer)).code).toBe(0);
  expect(project.record("tasks/T1")).toEqual(task({ status: "planned", estimate: "XL" }));
});

test("completion offers the ids of records that have vanished", () => {
  const { project } = wipedProject();
  project.put({ [`${STORE}/tasks`]: null });
  expect(project.guard(["__complete", "store-guard", "recover", "task", ""]).stdout).toBe("T1\n");
});

test.skipIf(!HAS_TMUX)("at a terminal it asks first, and writes only what it showed", async () => {
  const { project, wiped } = wipedProject();
  const answer = async (text, meanwhile = () => {}) => {
    const terminal = openTerminal([`${SHIMS}/store-guard`, "recover"], { cwd: project.root });
    await terminal.waitFor(/status: draft → planned.*Bring this back\?/s);
    meanwhile();
    terminal.press(text, "Enter");
    await terminal.waitFor(/\[ended \d+\]/);
    return /\[ended (\d+)\]/.exec(terminal.screen())[1];
  };
  expect(await answer("n")).toBe("1");
  expect(storeOf(project)).toEqual(wiped);
  expect(await answer("y", () => set(project, "task T1 estimate=L"))).toBe("1");
  expect(project.record("tasks/T1").status).toBe("draft");
  expect(await answer("y")).toBe("0");
  expect(project.record("tasks/T1")).toEqual(task({ status: "planned", estimate: "L" }));
});
