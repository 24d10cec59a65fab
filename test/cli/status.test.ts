import fs from "node:fs";
import { expect, test } from "vitest";
import { batch } from "../support/batch.ts";
import { git, gitProject } from "../support/git.ts";
import { askHook } from "../support/hook.ts";
import { call, set, storeOf } from "../support/lost-work.ts";
import { makeProject } from "../support/project.ts";
import { inStore, manyTasks, move, sprint, summary, task, write } from "../support/records.ts";
import { hoursAgo, SESSIONS, weekendProject } from "../support/weekend.ts";

const FORCING_AGENT = { env: { ...SESSIONS.bad, FORGE_ALLOW_FORCE: "1" } };

function statusOf(project, ...flags) {
  const { code, stdout, stderr } = project.guard(["status", "--json", ...flags]);
  expect([code, stderr]).toEqual([0, ""]);
  return JSON.parse(stdout);
}

function paste(project, commands, options) {
  const { code, stderr } = project.run(["sh", "-ec", commands.join("\n")], options);
  expect(code, stderr).toBe(0);
}

/** Runs the command of each need, expects that none is left, and returns what the needs were. */
function putRight(project) {
  const { needs } = statusOf(project);
  paste(
    project,
    needs.map(({ command }) => command),
  );
  expect(statusOf(project).needs).toEqual([]);
  return needs.map(({ kind, problem }) => `${kind}: ${problem}`);
}

const edit = (project, id, fields) =>
  project.put(inStore({ [`tasks/${id}`]: { ...project.record(`tasks/${id}`), ...fields } }));

test("a weekend can be understood from the screen, and put right with its commands", () => {
  const project = weekendProject();
  const before = storeOf(project);
  const { code, stdout, stderr } = project.guard(["status"], { cwd: "sub" });
  expect([code, stderr, storeOf(project)]).toEqual([0, "", before]);
  const screen = stdout.replace(/ +/g, " ");
  for (const line of [
    /3 sessions, 7 records changed\. 5 items need you\./,
    /Outside task T7 was edited from draft to committed, skipping 6 steps/,
    /Removed task T3 lost its estimate by a write, by codex 019a2b6e\n/,
    /Lost task T4 lost uncommitted work when worktree \.\.\/\.\.\/T4 was removed/,
    /Forced task T2 was forced from draft to approved, skipping 5 steps, by codex 019a2b6e\n/,
    /Waiting task T5 has been blocked for 2 days/,
    /claude 7f3a9c21 .* 14 changes\n/,
    /claude c41d08e7 .* 3 changes, 1 blocked \(transition\),\s+in removed worktree/,
    /codex 019a2b6e .* 2 changes, 1 forced, 3 blocked \(transition, usage\),\s+1 warning \(dropped-fields\)/,
    /bug B2 created, now triaged claude 7f3a9c21\n/,
    /task T1 draft → committed claude 7f3a9c21, 1 revision\n/,
    /task T3 changed estimate codex 019a2b6e\n/,
    /task T4 draft → plan-approved claude c41d08e7, in removed worktree \S+T4,\s+but your worktree still has it as draft\n/,
    /task T7 draft → committed edited outside\n/,
  ])
    expect(screen).toMatch(line);

  const commands = stdout.split("\nSessions")[0].match(/(FORGE_ALLOW_FORCE=1 store-cli|store-guard) .*/g);
  expect(commands).toHaveLength(5);
  paste(project, commands, { cwd: "sub" });
  const statuses = ["T1", "T2", "T4", "T5", "T7"].map((id) => project.record(`tasks/${id}`).status);
  expect(statuses).toEqual(["committed", "draft", "plan-approved", "planned", "draft"]);
  expect(project.record("tasks/T4").summaries.review_plan.verdict).toBe("approved");
  expect(project.guard(["status"]).stdout).toContain("Nothing needs you.");
});

test("works without git, for an edit, a forced write and work that has stopped", () => {
  const project = makeProject({
    ...manyTasks(2),
    ...inStore({ "tasks/T1": task({ summaries: { plan: summary() } }) }),
  });
  call(project, move("N0", "planned"), { env: hoursAgo(50) });
  call(project, move("N1", "planned"));
  edit(project, "N1", { estimate: "huge" });
  call(project, write("task", task(), "--force"), FORCING_AGENT);
  const { needs } = statusOf(project, "--since", "1d");
  expect(needs.map(({ kind }) => kind)).toEqual(["outside", "forced", "waiting"]);
  expect(needs.at(-1).problem).toBe("task N0 is planned, and has not moved for 2 days");
  expect(statusOf(project, "--since", "99999999999w").needs).toEqual(needs);
  call(project, move("N0", "plan-approved"));
  expect(putRight(project)).toEqual([
    expect.stringMatching(/^outside: task N1 was edited: estimate/),
    expect.stringMatching(/^forced: task T1 lost its summaries.plan by a forced write/),
  ]);
  expect(project.record("tasks/T1").summaries.plan).toBeDefined();
});

test("a move that later work has built on is moved back, and that work stays", () => {
  const project = gitProject(manyTasks(2));
  call(project, move("N0", "approved", "--force"), FORCING_AGENT);
  call(project, move("N0", "committed"));
  edit(project, "N1", { status: "implemented" });
  set(project, "task N1 title=Kept");
  expect(putRight(project)).toEqual([
    "outside: task N1 was edited from draft to implemented, skipping 3 steps",
    "forced: task N0 was forced from draft to approved, skipping 5 steps",
  ]);
  expect(project.record("tasks/N0").status).toBe("draft");
  expect(project.record("tasks/N1")).toMatchObject({ status: "draft", title: "Kept" });
});

test("harmless edits, commits, stashes and switches need nobody", () => {
  const project = gitProject(manyTasks(3));
  edit(project, "N0", { status: "committed" });
  git(project, "commit -qam by-hand", "switch -qc other");
  set(project, "task N1 status=planned");
  set(project, "task N1 status=plan-approved");
  git(project, "stash -q", "stash pop -q");
  set(project, "task N1 title=Later");
  git(project, "commit -qam work", "switch -q main");
  set(project, "task N1 estimate=M");
  edit(project, "N2", { title: "Renamed", status: "planned" });
  expect(statusOf(project).needs).toEqual([]);
});

test("the commands for another worktree work from this one, and the hook's blocks have their session", () => {
  const project = gitProject(manyTasks(2));
  git(project, "worktree add -q ../other HEAD");
  const inOther = { cwd: "../other" };
  call(project, move("N0", "planned"), inOther);
  git(project, "-C ../other reset -q --hard");
  call(project, move("N1", "escalated"), inOther);
  askHook(project, "store-cli update-status task T1 status committed");
  expect(statusOf(project).sessions.at(-1)).toMatchObject({ session: "s", changes: 0, blocked: 1 });
  expect(putRight(project)).toEqual([
    "lost: task N0 lost uncommitted work in worktree ../other",
    "waiting: task N1 in worktree ../other is escalated",
  ]);
  expect(JSON.parse(project.text("../other/.forge/store/tasks/N0.json")).status).toBe("planned");
  expect(project.record("tasks/N0").status).toBe("draft");
});

test("a long section ends with a count and a command that shows the rest, and no text acts on the terminal", () => {
  const project = makeProject(manyTasks(30));
  const env = { STORE_GUARD_AGENT: "a\u001b[2J\nNeeds you" };
  set(project, "task --where status=draft status=blocked", { env });
  const { stdout } = project.guard(["status", "--since", "1h"]);
  expect(stdout.split("\n").length).toBeLessThan(40);
  expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  expect(stdout).toContain("and 25 more items");
  const [, command] = /and 23 more records; to see all: (.*)/.exec(stdout);
  const { needs, records } = JSON.parse(project.run(["sh", "-c", command]).stdout);
  expect([needs.length, records.length]).toEqual([31, 31]);
});

test("with nothing done it says so, and a repository that git cannot read is a warning", () => {
  const project = gitProject();
  expect(project.guard(["status"]).stdout).toMatch(/^Since .*: 0 sessions, 0 records changed. Nothing needs you.\n$/);
  fs.writeFileSync(project.at(".git/index"), "broken");
  const { code, stdout, stderr } = project.guard(["status"]);
  expect([code, stdout.includes("Nothing needs you")]).toEqual([0, false]);
  expect(stderr).toContain("warning: cannot look for lost work");
});

test("the commands land where one record has several needs, and for a forced move from a removed worktree", () => {
  const project = gitProject(manyTasks(3));
  git(project, "worktree add -qb side ../side");
  call(project, move("N0", "implemented", "--force"), { ...FORCING_AGENT, cwd: "../side" });
  git(project, "-C ../side commit -qam forced", "merge -q side", "worktree remove --force ../side");
  set(project, "task N1 estimate=L");
  git(project, "reset -q --hard");
  edit(project, "N1", { status: "approved" });
  set(project, "task N2 estimate=S");
  project.put({ ".forge/store/tasks/N2.json": "{" });
  expect(putRight(project).map((need) => need.split(" ", 3).join(" "))).toEqual([
    "outside: task N2",
    "outside: task N1",
    "lost: task N1",
    "forced: task N0",
  ]);
  expect(["N0", "N1", "N2"].map((id) => project.record(`tasks/${id}`))).toMatchObject([
    { status: "draft" },
    { status: "draft", estimate: "L" },
    { estimate: "S" },
  ]);
});

test("a forced move that was wiped is not held against the work that was done afterwards", () => {
  const project = gitProject(manyTasks(1));
  call(project, move("N0", "approved", "--force"), FORCING_AGENT);
  git(project, "reset -q --hard");
  call(project, move("N0", "planned"));
  expect(statusOf(project).needs.filter(({ kind }) => kind === "forced")).toEqual([]);
});

test("once a worktree is merged, its records are judged and mended here", () => {
  const project = gitProject(manyTasks(3));
  git(project, "worktree add -qb side ../side");
  call(project, move("N0", "implemented", "--force"), { ...FORCING_AGENT, cwd: "../side" });
  call(project, move("N1", "blocked"), { cwd: "../side" });
  git(project, "-C ../side commit -qam work", "merge -q side");
  call(project, move("N1", "abandoned"));
  git(project, "commit -qam finished");
  set(project, "task N2 status=planned");
  call(project, move("N2", "blocked"));
  set(project, "task N2 title=Renamed", { cwd: "../side" });
  expect(putRight(project)).toEqual([
    "forced: task N0 in worktree ../side was forced from draft to implemented, skipping 3 steps",
    "waiting: task N2 is blocked",
  ]);
  expect(["N0", "N2"].map((id) => project.record(`tasks/${id}`).status)).toEqual(["draft", "planned"]);
});

test("a halt that came by a commit is not taken for an earlier one, and a sprint resumes without force", () => {
  const project = gitProject(manyTasks(1));
  call(project, move("N0", "blocked"), { env: hoursAgo(100) });
  call(project, move("N0", "planned", "--force"), { env: { FORGE_ALLOW_FORCE: "1" } });
  edit(project, "N0", { status: "escalated" });
  project.put(inStore({ "sprints/S9": sprint({ sprintId: "S9", status: "blocked", taskIds: [] }) }));
  git(project, "add -A", "commit -qm halted");
  expect(statusOf(project).needs).toMatchObject([
    { problem: "task N0 is escalated", time: null },
    { command: "store-cli update-status sprint S9 status active" },
  ]);
});

test("a record whose outside edit was taken back has not changed", () => {
  const project = gitProject(manyTasks(1));
  edit(project, "N0", { status: "committed" });
  putRight(project);
  expect(statusOf(project).records).toEqual([]);
});

test("the command for a forced move in a batch leaves the batch's other changes", () => {
  const project = makeProject(manyTasks(2));
  const calls = [move("N0", "approved", "--force"), move("N1", "planned")];
  expect(batch(project, calls, [], FORCING_AGENT.env).code).toBe(0);
  expect(putRight(project)).toEqual([expect.stringMatching(/^forced: task N0/)]);
  expect(["N0", "N1"].map((id) => project.record(`tasks/${id}`).status)).toEqual(["draft", "planned"]);
});

test("work that a commit has moved on since its last entry is not stalled", () => {
  const project = gitProject();
  call(project, move("T1", "planned"), { env: hoursAgo(50) });
  git(project, "commit -qam planned");
  edit(project, "T1", { status: "plan-approved" });
  git(project, "commit -qam approved");
  expect(statusOf(project).needs).toEqual([]);
});

test("an agent that reads status is not given the command that gives consent", () => {
  const project = gitProject();
  call(project, move("T1", "blocked"));
  const { stdout } = project.guard(["status"], { env: SESSIONS.bad });
  expect(stdout).toContain("task T1 is blocked");
  expect(stdout).not.toContain("FORGE_ALLOW_FORCE");
});
