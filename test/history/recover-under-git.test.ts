// recover brings back what a wipe took, and leaves what git changed on purpose.

import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { gitPositionOf } from "../../src/git/reflog.ts";
import { git, gitProject } from "../support/git.ts";
import { HISTORY } from "../support/history.ts";
import { call, recover, recoverJson, STORE, set, storeOf } from "../support/lost-work.ts";
import { ROOT } from "../support/processes.ts";
import { emit, event, inStore, move, summary, task, words, write } from "../support/records.ts";

const T1 = `${STORE}/tasks/T1.json`;
const LOG = `${STORE}/events/S1/progress.log`;
const COMMIT = ["add -A", "commit -q --allow-empty -m work"];

function expectNothingLost(project) {
  const before = storeOf(project);
  expect(recover(project)).toEqual({ code: 0, stdout: "Nothing is lost.\n", stderr: "" });
  expect(storeOf(project)).toEqual(before);
}

function expectToComeBack(project, wipe) {
  const before = storeOf(project);
  wipe();
  expect(storeOf(project)).not.toEqual(before);
  expect(recoverJson(project)).toMatchObject({ outcome: "recovered", kept: [], warnings: [] });
  expect(storeOf(project)).toEqual(before);
  expectNothingLost(project);
}

describe.each([
  ["tracked", {}],
  ["ignored", { ".gitignore": `/${STORE}/\n` }],
])("with a store that is %s", (_, files) => {
  test("uncommitted work follows a switch, and comes back after a wipe there", () => {
    const project = gitProject(files);
    set(project, "task T1 estimate=S");
    git(project, ...COMMIT, "switch -qc f");
    set(project, "task T1 estimate=L");
    git(project, "switch -q main");
    expectNothingLost(project);
    expectToComeBack(project, () => project.put({ [`${STORE}/tasks`]: null }));
  });

  test("a progress log comes back whole", () => {
    const project = gitProject({ ...files, [LOG]: "2026-03-02T12:00:00.000Z|dev|forge|start|first\n" });
    call(project, words("progress S1 dev forge done second"));
    const log = project.text(LOG);
    project.put({ [STORE]: null });
    recover(project);
    // A line from before the history began is known only to git.
    expect(project.text(LOG)).toBe(".gitignore" in files ? log.replace(/.*\n/, "") : log);
  });

  test("the work of a removed worktree comes into this one, once", () => {
    const project = gitProject({ ...files, "plan.json": summary() });
    git(project, "worktree add -q ../w HEAD");
    fs.cpSync(project.at(STORE), project.at(`../w/${STORE}`), { recursive: true });
    const there = { cwd: "../w" };
    call(project, move("T1", "planned"), there);
    call(project, words("set-summary T1 plan plan.json"), there);
    call(project, emit(event()), there);
    const work = storeOf(project, `../w/${STORE}`);
    expectNothingLost(project);
    git(project, "worktree remove --force ../w");
    expect(recover(project).stdout).toContain("Brought back the lost work of 2 files, from the worktree ../w:");
    expect(storeOf(project)).toEqual(work);
    expectNothingLost(project);
  });

  test("--worktree takes the work of a worktree that is still there, and leaves it there too", () => {
    const project = gitProject(files);
    git(project, "worktree add -q ../w HEAD");
    fs.cpSync(project.at(STORE), project.at(`../w/${STORE}`), { recursive: true });
    call(project, move("T1", "planned"), { cwd: "../w" });
    set(project, "task T1 estimate=M");
    const work = storeOf(project, `../w/${STORE}`);
    expect(recoverJson(project, "--worktree", "../w").outcome).toBe("recovered");
    expect(project.record("tasks/T1")).toEqual(task({ status: "planned", estimate: "M" }));
    expect(storeOf(project, `../w/${STORE}`)).toEqual(work);
  });
});

test("a record that a revert brought back stays, and one that a commit deleted stays away", () => {
  const project = gitProject();
  call(project, words("delete bug B1"));
  git(project, ...COMMIT, "revert --no-edit HEAD");
  call(project, write("task", task({ taskId: "T2" })));
  git(project, ...COMMIT, `rm -q ${STORE}/tasks/T2.json`, ...COMMIT);
  expectNothingLost(project);
});

test("a teammate's commit stays after the entry's commit has been pruned", () => {
  const project = gitProject();
  git(project, "switch -qc f", ...COMMIT);
  set(project, "task T1 estimate=S");
  git(project, ...COMMIT, "switch -q main", "merge -q --squash f", "commit -qm squashed", "branch -qD f");
  project.put(inStore({ "tasks/T1": task({ estimate: "L" }) }));
  git(project, ...COMMIT, "reflog expire --expire=now --all", "gc -q --prune=now");
  expectNothingLost(project);
});

test("ignored events from branches since merged come back after git clean", () => {
  const project = gitProject({ ".gitignore": `/${STORE}/events/\n` });
  for (const eventId of ["E1", "E2"]) {
    git(project, `switch -qc ${eventId}`);
    call(project, emit(event({ eventId })));
    git(project, ...COMMIT, "switch -q main", `merge -q ${eventId}`, `branch -qd ${eventId}`);
  }
  expectToComeBack(project, () => git(project, "clean -qfdx"));
});

test("a change that was made during a rebase comes back after its abort", () => {
  const project = gitProject();
  git(project, ...COMMIT);
  expect(project.run(words("git rebase --exec false HEAD~")).code).toBe(1);
  call(project, move("T1", "planned"));
  expectToComeBack(project, () => git(project, "rebase --abort"));
});

test("--worktree takes one removed worktree's work, and refuses a path that never was a worktree", () => {
  const project = gitProject();
  git(project, "worktree add -q ../a HEAD", "worktree add -q ../b HEAD");
  set(project, "task T1 estimate=M", { cwd: "../a" });
  set(project, "bug B1 title=Hang", { cwd: "../b" });
  git(project, "worktree remove --force ../a", "worktree remove --force ../b");
  expect(recoverJson(project, "--worktree", "../b").changes).toMatchObject([{ file: "bugs/B1.json" }]);
  expect(recover(project, "--worktree", "../c")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no worktree"),
  });
  expect(recoverJson(project).changes).toMatchObject([{ file: "tasks/T1.json" }]);
});

describe.each(["version-1", "version-2", "version-3"])("with the history of %s", (version) => {
  const history = fs.readFileSync(`${ROOT}/test/fixtures/${version}/history.jsonl`, "utf8");
  const lines = history
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const changesOfT1 = lines.filter(({ file }) => file === "tasks/T1.json");
  const lastT1 = changesOfT1.at(-1).after;

  function upgradedProject() {
    const project = gitProject({ [T1]: changesOfT1[0].before });
    project.put({ [T1]: lastT1, [HISTORY]: history, [`${STORE}/.guard/.gitignore`]: "*\n" });
    return project;
  }

  test("wiped work comes back", () => {
    const project = upgradedProject();
    git(project, "reset -q --hard");
    recover(project, "task", "T1");
    expect(project.text(T1)).toBe(lastT1);
  });

  test("a teammate's commit stays", () => {
    const project = upgradedProject();
    git(project, ...COMMIT);
    project.put({ [T1]: { ...project.record("tasks/T1"), status: "planned", estimate: "XL" } });
    git(project, ...COMMIT);
    expect(recoverJson(project, "task", "T1")).toMatchObject({ outcome: "nothing-lost", kept: [] });
  });
});

test.skipIf(process.env.GIT_DEFAULT_REF_FORMAT === "reftable")(
  "a stash of the same second is known to have come first",
  () => {
    const project = gitProject();
    const secondBefore = Date.now() - 1000;
    set(project, "task T1 estimate=S");
    git(project, "stash -q");
    const { commitsJustBefore } = gitPositionOf(project.at(STORE), secondBefore);
    expect(commitsJustBefore).toEqual([git(project, "rev-parse stash").trim()]);
  },
);

test("a removed worktree's work comes back where its ignored store was copied from this one", () => {
  const project = gitProject({ ".gitignore": `/${STORE}/\n/side/\n` });
  git(project, "worktree add -q side HEAD");
  fs.cpSync(project.at(STORE), project.at(`side/${STORE}`), { recursive: true });
  set(project, "task T1 title=Later", { cwd: project.at("side") });
  git(project, "worktree remove --force side");
  expect(recoverJson(project)).toMatchObject({ outcome: "recovered", kept: [] });
  expect(JSON.parse(project.text(`${STORE}/tasks/T1.json`)).title).toBe("Later");
});

test("a commit keeps the last of two equal writes, where an entry overwrote the first", () => {
  const project = gitProject();
  set(project, "task T1 estimate=S");
  set(project, "task T1 estimate=M");
  git(project, "switch -qc side");
  set(project, "task T1 estimate=S");
  // The author's time is before the writes, so that it cannot show which of them the commit came after.
  git(project, "commit -qam work --date=2020-01-01T00:00:00", "switch -q main");
  expectNothingLost(project);
});

test.skipIf(process.env.GIT_DEFAULT_REF_FORMAT === "reftable")(
  "an untracked record in an earlier stash does not keep the same record made again",
  () => {
    const project = gitProject();
    project.put(inStore({ "tasks/T4": task({ taskId: "T4" }) }));
    // The stash's reflog and its commits are dated ahead, which has the same effect as a stash in the write's second.
    const env = { GIT_COMMITTER_DATE: new Date(Date.now() + 3_600_000).toISOString() };
    expect(project.run(["git", "stash", "-qu"], { env }).code).toBe(0);
    fs.utimesSync(project.at(".git/logs/refs/stash"), new Date(), new Date(env.GIT_COMMITTER_DATE));
    call(project, write("task", task({ taskId: "T4" })));
    expectToComeBack(project, () => git(project, `clean -qf ${STORE}/tasks`));
  },
);

describe("a commit on top of an entry's HEAD keeps only what it was the first to hold after that entry", () => {
  /** git keeps whole seconds, so the commit is dated hours away to be clearly before or after the entries. */
  const commitInHours = (project, hours, flags) => {
    const date = new Date(Date.now() + hours * 3_600_000).toISOString();
    const env = { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
    expect(project.run(["git", "commit", "-qm", "work", ...flags], { env }).code).toBe(0);
  };

  test("so it does not keep the record's next write", () => {
    const project = gitProject();
    git(project, "switch -qc side");
    set(project, "task T1 estimate=S");
    commitInHours(project, 1, ["--all"]);
    git(project, "switch -q main");
    expectNothingLost(project);
    set(project, "task T1 title=Later");
    expectToComeBack(project, () => git(project, "reset -q --hard"));
  });

  test("so it does not keep an equal write that came after it", () => {
    const project = gitProject();
    git(project, "switch -qc side");
    project.put({ [T1]: task({ title: "Same" }) });
    const committed = project.text(T1);
    commitInHours(project, -1, ["--all"]);
    git(project, "switch -q main");
    set(project, "task T1 title=Same");
    expect(project.text(T1)).toBe(committed);
    expectToComeBack(project, () => git(project, "reset -q --hard"));
  });

  test("so it does not keep a write back to a version that it only inherited", () => {
    const project = gitProject();
    set(project, "task T1 title=Staged");
    git(project, `add ${T1}`);
    call(project, write("task", task()));
    commitInHours(project, 1, ["--allow-empty", "--only"]);
    expectToComeBack(project, () => git(project, `restore ${T1}`));
  });
});

test("a store that is a repository of its own, as a submodule is, gets back what a reset in it took", () => {
  const project = gitProject({ ".gitignore": `/${STORE}/\n` });
  const inStoreGit = (...commands) => git(project, ...commands.map((command) => `-C ${STORE} ${command}`));
  inStoreGit("init -q", ...COMMIT);
  call(project, move("T1", "planned"));
  inStoreGit(...COMMIT);
  call(project, move("T1", "plan-approved"));
  const work = project.text(T1);
  inStoreGit("reset -q --hard");
  expect(recoverJson(project)).toMatchObject({ outcome: "recovered", kept: [], warnings: [] });
  expect(project.text(T1)).toBe(work);
  inStoreGit(...COMMIT, "reset -q --hard HEAD^");
  expectNothingLost(project);
});
