// recover brings back only good work that was never committed, and reports nothing that did not happen.

import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { git, gitProject } from "../support/git.ts";
import { entriesOf, undo } from "../support/history.ts";
import { askHook } from "../support/hook.ts";
import { call, recoverJson, STORE, set, storeOf } from "../support/lost-work.ts";
import { bug, inStore, move, summary, TASK_LIFE, task, words, write } from "../support/records.ts";

const T1 = `${STORE}/tasks/T1.json`;
const T2 = `${STORE}/tasks/T2.json`;
const SECOND_TASK = task({ taskId: "T2", path: "work/T2" });
const WIPE = "git reset -q --hard && git clean -qfd";
const IN_OTHER = { cwd: "../other" };

const twoTasks = (files = {}) => gitProject({ [T2]: SECOND_TASK, ...files });
const keptFor = (reason, { kept }) => kept.filter((item) => item.reason === reason).map(({ file }) => file);
const statusOf = (project) => project.guard(["status", "--json"]).stdout;

function sh(project, line, options) {
  const { code, stdout, stderr } = project.run(["sh", "-ec", line], options);
  expect(code, stdout + stderr).toBe(0);
}

/** The hook sees the command first, and takes its snapshot. */
function asAgent(project, line) {
  askHook(project, line);
  sh(project, line);
}

function editByHand(project, fields, id = "T1") {
  project.put(inStore({ [`tasks/${id}`]: { ...project.record(`tasks/${id}`), ...fields } }));
}

function expectNothingBack(project) {
  const before = storeOf(project);
  const result = recoverJson(project);
  expect(result.changes).toEqual([]);
  expect(storeOf(project)).toEqual(before);
  return result;
}

describe("damage", () => {
  const DAMAGE = [
    ["an illegal status", (project) => editByHand(project, { status: "committed" })],
    ["broken JSON", (project) => project.put({ [T1]: '{"taskId": "T1",' })],
    ["a value that the schema forbids", (project) => editByHand(project, { estimate: "enormous" })],
    ["a missing field", (project) => editByHand(project, { title: undefined })],
  ];

  test.each(DAMAGE)("%s that an agent has repaired is named, and does not come back", (_, damage) => {
    const project = twoTasks();
    damage(project);
    asAgent(project, `git restore ${STORE}`);
    expect(statusOf(project)).not.toContain("store-guard recover");
    expect(keptFor("damage", expectNothingBack(project))).toEqual(["tasks/T1.json"]);
    expect(project.record("tasks/T1")).toEqual(task());
    expect(project.shim(words("list task")).code).toBe(0);
  });

  test.each(DAMAGE)("the good work under %s comes back without it", (_, damage) => {
    const project = twoTasks();
    set(project, "task T1 status=planned estimate=M");
    set(project, "task T2 title=Good");
    damage(project);
    asAgent(project, `git restore ${STORE}`);
    expect(keptFor("damage", recoverJson(project))).toEqual(["tasks/T1.json"]);
    expect(project.record("tasks/T1")).toEqual(task({ status: "planned", estimate: "M" }));
    expect(project.record("tasks/T2").title).toBe("Good");
  });

  test("an illegal status that was mended by hand does not come back in place of the later work", () => {
    const project = twoTasks();
    set(project, "task T1 status=planned");
    editByHand(project, { status: "committed" });
    set(project, "task T1 title=Seen");
    editByHand(project, { status: "planned" });
    set(project, "task T1 status=plan-approved");
    sh(project, WIPE);
    recoverJson(project);
    expect(project.record("tasks/T1")).toEqual(task({ status: "plan-approved", title: "Seen" }));
  });

  test("an illegal status does not come back from beneath another", () => {
    const project = twoTasks();
    set(project, "task T1 status=planned");
    editByHand(project, { status: "committed" });
    set(project, "task T1 title=Seen");
    editByHand(project, { status: "plan-approved" });
    set(project, "task T1 title=Again");
    sh(project, WIPE);
    recoverJson(project);
    expect(project.record("tasks/T1")).toEqual(task({ status: "planned", title: "Again" }));
  });

  test("a script's harmless edit comes back from the snapshot that also holds damage", () => {
    const project = twoTasks();
    editByHand(project, { status: "committed" });
    editByHand(project, { title: "By a script" }, "T2");
    asAgent(project, `git restore ${STORE}`);
    expect(keptFor("damage", recoverJson(project))).toEqual(["tasks/T1.json"]);
    expect([project.record("tasks/T1"), project.record("tasks/T2").title]).toEqual([task(), "By a script"]);
  });

  test("a block does not send an agent to recover an illegal status", () => {
    const project = twoTasks();
    editByHand(project, { status: "approved" });
    asAgent(project, `git restore ${STORE}`);
    const { code, stderr } = project.shim(move("T1", "committed"));
    expect(code).toBe(2);
    expect(stderr).not.toContain("store-guard recover");
    recoverJson(project, "task", "T1");
    expect(project.shim(move("T1", "committed")).code).toBe(2);
  });

  test.each(["is still there", "has been removed"])("a worktree that %s gives only its good work", (state) => {
    const project = twoTasks();
    git(project, "worktree add -q -b other ../other");
    set(project, "bug B1 title=Good", IN_OTHER);
    project.put({ [`../other/${T1}`]: task({ status: "committed" }), [`../other/${T2}`]: "{" });
    if (state === "has been removed") asAgent(project, "git worktree remove --force ../other");
    project.guard(words("recover --worktree ../other"));
    expect(project.record("bugs/B1").title).toBe("Good");
    expect([project.record("tasks/T1"), project.record("tasks/T2")]).toEqual([task(), SECOND_TASK]);
  });
});

describe("work that was begun again", () => {
  const moveThrough = (project, statuses) => {
    for (const status of statuses) call(project, move("T1", status));
  };

  test("a later status stays and keeps the lost verdicts out, while the other lost values come back", () => {
    const notes = summary({ verdict: "n/a" });
    const project = gitProject({
      "approved.json": summary(),
      "revision.json": summary({ verdict: "revision" }),
      "notes.json": notes,
    });
    set(project, "task T1 estimate=M");
    call(project, words("set-summary T1 plan notes.json"));
    call(project, words("set-summary T1 review_plan revision.json"));
    call(project, words("set-summary T1 code_review approved.json"));
    moveThrough(project, TASK_LIFE.slice(0, -1));
    sh(project, WIPE);
    moveThrough(project, [...TASK_LIFE.slice(0, 4), "code-revision-required", "implementing"]);

    const { kept } = recoverJson(project);
    expect(project.record("tasks/T1")).toEqual(
      task({
        status: "implementing",
        estimate: "M",
        summaries: { plan: { ...notes, written_at: expect.any(String) } },
      }),
    );
    expect(kept.flatMap(({ fields }) => fields)).toContainEqual({
      field: "status",
      lost: "approved",
      kept: "implementing",
    });
    expectNothingBack(project);
  });

  test("a later status stays even where the lost one lies straight ahead of it", () => {
    const project = gitProject();
    moveThrough(project, ["planned", "plan-approved"]);
    sh(project, WIPE);
    moveThrough(project, ["planned"]);
    expect(keptFor("newer-value", expectNothingBack(project))).toEqual(["tasks/T1.json"]);
  });
});

describe("work that was dropped with git", () => {
  test.each([
    [
      "a deletion that was reverted on a branch that was then squashed",
      `git switch -c work; store-cli delete bug B1; git commit -am delete; git revert --no-edit HEAD
       git switch main; git merge --squash work; git commit --allow-empty -m squashed; git branch -D work`,
    ],
    [
      "a change that was amended away",
      `store-guard set task T1 estimate=M; store-guard set bug B1 title=Hang; git commit -am both
       git checkout HEAD^ -- ${T1}; git commit --amend --no-edit`,
    ],
    ["a task whose removal is staged", `git rm ${T2}`],
    [
      "a task with an entry whose removal is staged",
      `store-guard set task T2 estimate=M; git commit -am work; git rm ${T2}`,
    ],
    [
      "the work of a deleted branch",
      "git switch -c trial; store-guard set task T1 status=planned; git commit -am work; git switch main; git branch -D trial",
    ],
    [
      "a commit that was reset away",
      "store-guard set task T1 status=planned; git commit -am work; git reset --hard HEAD^",
    ],
  ])("%s does not come back", (_, line) => {
    const project = twoTasks();
    sh(project, line);
    expect(expectNothingBack(project).outcome).toBe("nothing-lost");
  });

  test("of a reset's losses, only the uncommitted one comes back", () => {
    const project = twoTasks();
    sh(project, "store-guard set task T1 title=Dropped; git commit -am work; store-guard set task T1 estimate=M");
    git(project, "reset -q --hard HEAD^");
    recoverJson(project);
    expect(project.record("tasks/T1")).toEqual(task({ estimate: "M" }));
  });
});

describe("other worktrees", () => {
  const newTask = (title) => write("task", task({ taskId: "T4", path: "work/T4", title }));

  test.each([
    ["a different task under the same id", newTask("Mine"), newTask("Theirs")],
    ["the same task", newTask("Ours"), newTask("Ours")],
    ["the same move", move("T1", "planned"), move("T1", "planned")],
  ])("my work comes back after another worktree has committed %s", (_, mine, theirs) => {
    const project = gitProject();
    git(project, "worktree add -q -b other ../other");
    call(project, mine);
    call(project, theirs, IN_OTHER);
    sh(project, "git add -A; git commit -m theirs", IN_OTHER);
    const before = storeOf(project);
    sh(project, WIPE);
    expect(recoverJson(project).outcome).toBe("recovered");
    expect(storeOf(project)).toEqual(before);
  });

  test("an earlier commit of the same move does not hide a loss, even if its author date lies ahead", () => {
    const project = gitProject();
    sh(
      project,
      `git switch -c earlier; store-guard set task T1 status=planned; git commit -am work --date=2090-01-01T00:00:00Z
       git switch main; store-guard set task T1 status=planned; ${WIPE}`,
    );
    recoverJson(project);
    expect(project.record("tasks/T1").status).toBe("planned");
  });

  test("the commits of a removed, detached worktree get a branch when its work comes here", () => {
    const project = gitProject();
    git(project, "worktree add -q --detach ../other");
    set(project, "task T1 status=planned", IN_OTHER);
    sh(project, "echo code >code.txt; git add -A; git commit -m code", IN_OTHER);
    set(project, "bug B1 title=Hang", IN_OTHER);
    const commit = git(project, "-C ../other rev-parse HEAD").trim();
    git(project, "worktree remove --force ../other");
    const branchesWithCode = () => git(project, `for-each-ref --contains ${commit} refs/heads`);

    recoverJson(project, "--dry-run");
    expect(branchesWithCode()).toBe("");
    expect(recoverJson(project).outcome).toBe("recovered");
    expect(project.record("bugs/B1").title).toBe("Hang");
    expect(branchesWithCode()).toContain(commit);
  });

  test("the history shows no deletion for the records of a removed worktree", () => {
    const project = gitProject();
    git(project, "worktree add -q -b other ../other");
    set(project, "task T1 estimate=M", IN_OTHER);
    git(project, "worktree remove --force ../other");
    const entries = entriesOf(project, "--all", "task", "T1");
    expect(entries).toMatchObject([{ door: "set", worktreeRemoved: true, changes: [{ action: "update" }] }]);
  });
});

describe("an undone recovery", () => {
  test("can be made again after the whole store was removed", () => {
    const project = twoTasks();
    set(project, "task T1 status=planned");
    const before = storeOf(project);
    project.put({ [STORE]: null });
    for (const _ of [1, 2]) {
      recoverJson(project);
      expect(storeOf(project)).toEqual(before);
      expect(undo(project).code).toBe(0);
      expect(storeOf(project)).toEqual({});
    }
    expect(recoverJson(project).outcome).toBe("recovered");
    expect(storeOf(project)).toEqual(before);
  });

  test.each(["before", "after"])("does not revive a value that was undone %s the first recovery", (when) => {
    const project = gitProject();
    set(project, "task T1 status=planned");
    set(project, "task T1 title=Unwanted");
    if (when === "after") sh(project, `${WIPE}; store-guard recover`);
    expect(undo(project, 2).code).toBe(0);
    sh(project, WIPE);
    expect(undo(project, recoverJson(project).entry).code).toBe(0);
    recoverJson(project);
    expect(project.record("tasks/T1")).toEqual(task({ status: "planned" }));
  });
});

test.each(["is there", "has been moved away"])("a partial clone whose remote %s recovers without a fetch", (state) => {
  const project = gitProject();
  for (const title of ["Second", "Third", "Fourth"]) {
    editByHand(project, { title });
    git(project, `commit -qam ${title}`);
  }
  git(project, "config uploadpack.allowFilter true", "branch earlier HEAD~3");
  // The clone takes the project's place, so that the project's helpers work on it.
  const remote = project.at("../remote");
  fs.renameSync(project.root, remote);
  const clone = ["git", "clone", "-q", "--filter=blob:none", "-b", "earlier", `file://${remote}`, project.root];
  expect(project.run(clone, { cwd: ".." }).code).toBe(0);
  set(project, "task T1 estimate=S");
  git(project, "reset -q --hard origin/main");
  set(project, "bug B1 title=Hang");

  const missingObjects = () => git(project, "rev-list --objects --all --missing=print").match(/^\?.*/gm);
  const missing = missingObjects();
  expect(missing).toHaveLength(2);
  if (state === "has been moved away") fs.renameSync(remote, project.at("../moved"));
  const trace = project.at("../trace");
  const traced = { env: { GIT_TRACE: trace } };
  askHook(project, "git reset -q --hard", traced.env);
  git(project, "reset -q --hard");

  const { code, stderr } = project.guard(["recover"], traced);
  expect(code, stderr).toBe(0);
  expect(project.record("tasks/T1")).toEqual(task({ title: "Fourth", estimate: "S" }));
  expect(project.record("bugs/B1").title).toBe("Hang");
  expect(missingObjects()).toEqual(missing);
  expect(project.text(trace)).not.toContain("upload-pack");
});

test("a hand edit of an uncommitted task's title is no loss", () => {
  const project = gitProject();
  call(project, write("task", SECOND_TASK));
  call(project, move("T2", "planned"));
  editByHand(project, { title: "Another title altogether" }, "T2");
  expect(statusOf(project)).not.toContain("store-guard recover");
  expect(expectNothingBack(project)).toMatchObject({ outcome: "nothing-lost", kept: [] });
});

describe("undo --outside", () => {
  test("takes back the edits of records with an entry and of those without one", () => {
    const project = twoTasks();
    set(project, "task T1 estimate=S");
    const before = storeOf(project);
    editByHand(project, { title: "By hand" });
    editByHand(project, { title: "By hand" }, "T2");
    project.put({ ...inStore({ "bugs/B1": bug({ status: "fixed" }) }), [`${STORE}/features/F1.json`]: "{" });
    const edited = storeOf(project);

    const { code, stdout, stderr } = undo(project, "--outside", "--json");
    expect(code, stderr).toBe(0);
    expect(storeOf(project)).toEqual(before);
    expect(undo(project, JSON.parse(stdout).entry).code).toBe(0);
    expect(storeOf(project)).toEqual(edited);
  });

  test.each([
    ["an edit to take back", 0],
    ["nothing to take back", 1],
  ])("with %s, leaves lost work to recover and names that command", (_, exitCode) => {
    const project = twoTasks();
    set(project, "task T1 estimate=S");
    sh(project, WIPE);
    const wiped = storeOf(project);
    if (exitCode === 0) editByHand(project, { title: "By hand" }, "T2");

    const { code, stdout, stderr } = undo(project, "--outside");
    expect(code, stderr).toBe(exitCode);
    expect(stdout + stderr).toContain("store-guard recover");
    expect(storeOf(project)).toEqual(wiped);
    recoverJson(project);
    expect([project.record("tasks/T1"), project.record("tasks/T2")]).toEqual([task({ estimate: "S" }), SECOND_TASK]);
  });

  test("does not name recover where nothing is lost", () => {
    const project = gitProject();
    set(project, "task T1 estimate=S");
    editByHand(project, { estimate: "L" });
    const { code, stdout, stderr } = undo(project, "--outside");
    expect([code, project.record("tasks/T1")]).toEqual([0, task({ estimate: "S" })]);
    expect(stdout + stderr).not.toContain("store-guard recover");
  });
});
