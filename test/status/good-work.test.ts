// Work that is done properly needs nobody: Forge's workflows, a teammate's commits, and a store's past.

import { describe, expect, test } from "vitest";
import { projectWithHome, SETUP, teamProject } from "../support/git.ts";
import { bug, event, inStore, manyTasks, sprint, summary, task, words } from "../support/records.ts";
import { AS_AGENT, ciSince, daysLater, filesOf, needsOf, succeed } from "../support/status.ts";
import { APPROVALS, SUMMARY_FILES } from "../support/stories/steps.ts";

const FILES = { ...SUMMARY_FILES, ".gitignore": ".forge/logs/\n.pi/\n" };

/** Forge runs each phase in a session of its own. A phase sets its statuses first and stores its summary last. */
function runPhases(project, entity, id, phases, cwd = ".") {
  const summaryVerb = entity === "bug" ? "set-bug-summary" : "set-summary";
  for (const [at, phase] of phases.entries()) {
    const calls = words(phase).map((word) =>
      word.includes("=")
        ? `store-cli ${summaryVerb} ${id} ${word.replace("=", " ")}`
        : `store-cli update-status ${entity} ${id} status ${word}`,
    );
    const env = { CLAUDECODE: "1", CLAUDE_CODE_SESSION_ID: `${id}-phase-${at}` };
    expect(succeed(project, calls.join("\n"), { cwd, env }).stderr, phase).toBe("");
  }
}

const PLANNING = ["planned plan=done", "plan-approved review_plan=approved"];
const IMPLEMENTATION = "implementing implemented implementation=done";
const REVIEWS = ["review-approved code_review=approved", "review-approved validation=approved"];
const ENDING = ["approved approve=approved", "committed"];

function expectNothingEver(project) {
  expect(needsOf(project)).toEqual([]);
  expect(succeed(project, "git add -A; git commit -q --allow-empty -m work").stderr).not.toContain("warning:");
  expect(needsOf(project)).toEqual([]);
  expect(needsOf(project, daysLater(31))).toEqual([]);
}

describe("Forge's workflows give no item and no warning", () => {
  test("a task that each review sends back once, at any phase", () => {
    const project = teamProject(FILES);
    const phases = [
      ["planned plan=done", "plan-revision-required review_plan=revision"],
      ["planned plan=done", "plan-approved"],
      ["review_plan=approved", IMPLEMENTATION, "code-revision-required code_review=revision"],
      [IMPLEMENTATION, "review-approved"],
      ["code_review=approved", "code-revision-required validation=revision"],
      [IMPLEMENTATION, ...REVIEWS, "code-revision-required approve=revision"],
      // The architect's status comes before the summary, so the last round's verdict is still stored here.
      [IMPLEMENTATION, ...REVIEWS, "approved"],
      ["approve=approved", "committed"],
    ];
    for (const some of phases) {
      runPhases(project, "task", "T1", some);
      expect(needsOf(project), some.join(", ")).toEqual([]);
    }
    expectNothingEver(project);
  });

  test.each([
    ["with a plan", ["plan=done", "review_plan=approved"]],
    ["without a plan", []],
  ])("a bug %s, and with one revision", (_, planning) => {
    const project = teamProject({ ...FILES, ...inStore({ "bugs/B1": null }) });
    expect(succeed(project, `store-cli write bug '${JSON.stringify(bug())}'`, AS_AGENT).stderr).toBe("");
    const fixing = ["implementation=done", "code_review=revision", "implementation=done", "code_review=approved"];
    runPhases(project, "bug", "B1", ["triage=done", "triaged in-progress", ...planning, ...fixing]);
    runPhases(project, "bug", "B1", ["approve=approved", "fixed"]);
    expectNothingEver(project);
  });

  test("a sprint whose tasks run in worktrees of their own", () => {
    const ids = ["N0", "N1"];
    const records = inStore({ "tasks/T1": null, "sprints/S1": sprint({ status: "planning", taskIds: ids }) });
    const project = teamProject({ ...FILES, ...manyTasks(2), ...records });
    runPhases(project, "sprint", "S1", ["active"]);
    for (const id of ids) succeed(project, `git worktree add -q ../worktrees/${id} HEAD`, AS_AGENT);
    for (const phases of [PLANNING, [IMPLEMENTATION, ...REVIEWS, ...ENDING]]) {
      for (const id of ids) runPhases(project, "task", id, phases, `../worktrees/${id}`);
      expect(needsOf(project)).toEqual([]);
    }
    for (const id of ids) {
      const there = `git -C ../worktrees/${id}`;
      const bringBack = `${there} commit -qam ${id}; ${there} rebase -q main; git merge -q $(${there} rev-parse HEAD)`;
      const emit = `store-cli emit S1 '${JSON.stringify(event({ eventId: `done-${id}`, taskId: id }))}'`;
      const { stderr } = succeed(
        project,
        `${bringBack}; git worktree remove --force ../worktrees/${id}; ${emit}`,
        AS_AGENT,
      );
      expect(stderr).not.toContain("warning:");
    }
    runPhases(project, "sprint", "S1", ["completed", "completed", "retrospective-done"]);
    expectNothingEver(project);
  });
});

/** The records that each of a teammate's commits saves. */
const TEAMMATES_WEEK = [
  {
    "sprints/S2": sprint({ sprintId: "S2", status: "planning", taskIds: ["T2", "T3"] }),
    "tasks/T2": task({ taskId: "T2", sprintId: "S2", path: "work/T2" }),
    "tasks/T3": task({ taskId: "T3", sprintId: "S2", path: "work/T3", description: "A first idea." }),
  },
  {
    "tasks/T1": task({
      status: "code-revision-required",
      summaries: { code_review: summary({ verdict: "revision" }) },
    }),
  },
  {
    "tasks/T1": task({ status: "committed", summaries: APPROVALS }),
    "sprints/S1": sprint({ status: "completed" }),
    "bugs/B1": bug({ status: "in-progress" }),
  },
  {
    "bugs/B1": bug({ status: "fixed", summaries: APPROVALS }),
    "bugs/B2": bug({ bugId: "B2", path: "work/B2", status: "fixed", summaries: APPROVALS }),
    "tasks/T2": task({ taskId: "T2", sprintId: "S2", path: "work/T2", status: "committed", summaries: APPROVALS }),
  },
  {
    "tasks/T3": task({ taskId: "T3", sprintId: "S2", path: "work/T3", title: "Clearer", description: "A better one." }),
  },
];

test.each([
  ["merged", "git pull -q --no-rebase ../teammate main"],
  ["squashed", "git pull -q --no-rebase --squash ../teammate main; git commit -qm week"],
  ["rebased on", "git pull -q --rebase ../teammate main"],
])("a teammate's week of commits gives no item when it is %s", (_, pull) => {
  const project = teamProject({ ...FILES, ...manyTasks(1) }, { before: "git tag first; git clone -q . ../teammate" });
  for (const records of TEAMMATES_WEEK) {
    const files = Object.entries(inStore(records)).map(([name, record]) => [`../teammate/${name}`, record]);
    project.put(Object.fromEntries(files));
    succeed(project, "git add -A; git -c user.name=teammate -c user.email=t@example.com commit -qm day", {
      cwd: "../teammate",
    });
  }
  succeed(
    project,
    "store-guard set task T1 estimate=M; store-guard set task N0 title=Ours; git commit -qam ours",
    AS_AGENT,
  );
  succeed(project, pull);
  expect(project.record("tasks/T1")).toMatchObject({ status: "committed", estimate: "M" });
  expect(needsOf(project)).toEqual([]);
  expect(needsOf(project, daysLater(31))).toEqual([]);
  succeed(project, ciSince("first"));
});

test.each([
  ["setup", SETUP],
  ["status", "store-guard status"],
  ["a call", "store-cli update-status feature F1 status active"],
  ["a blocked call", "! store-cli update-status task T1 status committed"],
])("once %s has begun the watch, old faults give no item but for halted records, and new ones do", (_, firstUse) => {
  const old = (taskId, fields) => [`tasks/${taskId}`, task({ taskId, ...fields })];
  const project = projectWithHome(inStore(Object.fromEntries([old("reopened", { status: "committed" }), old("gone")])));
  const past = [
    old("reopened"),
    old("unapproved", { status: "committed" }),
    old("misspelt", { status: "done", owner: "nobody" }),
    old("orphan", { sprintId: "S0" }),
    old("begun", { status: "implementing" }),
    old("halted", { status: "escalated" }),
    ["tasks/broken", "{"],
    ["tasks/gone", null],
  ];
  project.put(inStore(Object.fromEntries(past)));
  succeed(project, `git add -A; git commit -qm past; ${firstUse}`);
  project.put(inStore({ "tasks/T1": task({ status: "committed" }) }));
  succeed(project, "git commit -qnam present");
  for (const when of [{}, daysLater(31)]) {
    expect(filesOf(needsOf(project, when))).toEqual(["tasks/T1.json", "tasks/halted.json"]);
  }
});

test("while an agent makes legal moves in a store of 1,000 tasks, nobody is accused", async () => {
  const project = teamProject({ ...FILES, ...manyTasks(1000) });
  const moves = `for n in $(seq 999 -1 0); do for status in planned plan-approved; do
    if [ -e ../stop ]; then exit; fi; store-cli update-status task N$n status $status; done; done`;
  const agent = project.start(["sh", "-ec", moves], { env: { ...project.env, ...AS_AGENT.env } });
  try {
    for (let run = 0; run < 10; run += 1) expect(needsOf(project)).toEqual([]);
  } finally {
    project.put({ "../stop": "" });
    expect((await agent.done).code).toBe(0);
  }
  expect(project.record("tasks/N998").status).toBe("plan-approved");
});
