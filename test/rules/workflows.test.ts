// Forge's own workflows, call by call and with a new session for each phase, get no warning.

import { expect, test } from "vitest";
import { batch } from "../support/batch.ts";
import { git, gitProject } from "../support/git.ts";
import { inSession } from "../support/history.ts";
import { makeProject } from "../support/project.ts";
import { bug, emit, event, inStore, move, sprint, summary, task, words, write } from "../support/records.ts";

const SUMMARY_FILES = {
  approved: summary(),
  revision: summary({ verdict: "revision" }),
  done: summary({ verdict: "n/a" }),
};

/** A phase is a list of calls. Most set statuses and then store a summary, which is the order that Forge asks for. */
const phaseOf = (id, statuses, name, verdict) => [
  ...words(statuses).map((status) => move(id, status)),
  ["set-summary", id, name, verdict],
];

const planning = (id) => [
  phaseOf(id, "planned", "plan", "done"),
  phaseOf(id, "plan-approved", "review_plan", "approved"),
];
const implementation = (id) => phaseOf(id, "implementing implemented", "implementation", "done");
const codeReview = (id) => phaseOf(id, "review-approved", "code_review", "approved");
const validation = (id) => phaseOf(id, "review-approved", "validation", "approved");
const ending = (id) => [phaseOf(id, "approved", "approve", "approved"), [move(id, "committed")]];
const wholeTask = (id) => [...planning(id), implementation(id), codeReview(id), validation(id), ...ending(id)];

/** Makes each call by itself, or to save time each phase's calls as one batch. */
function expectSilence(project, phases, { isBatched = false } = {}) {
  for (const [at, calls] of phases.entries()) {
    const session = inSession(`phase-${at}`);
    const results = isBatched
      ? [batch(project, calls, [], session.env)]
      : calls.map((argv) => project.shim(argv, session));
    for (const result of results) expect(result, JSON.stringify(calls)).toMatchObject({ code: 0, stderr: "" });
  }
}

function expectCleanCommit(project) {
  git(project, "add .");
  expect(JSON.parse(project.guard(words("scan --staged --json")).stdout).findings).toEqual([]);
}

test("a task with one revision of its code", () => {
  const project = gitProject(SUMMARY_FILES);
  expectSilence(project, [
    ...planning("T1"),
    implementation("T1"),
    phaseOf("T1", "code-revision-required", "code_review", "revision"),
    implementation("T1"),
    codeReview("T1"),
    validation("T1"),
    ...ending("T1"),
  ]);
  expect(project.record("tasks/T1").status).toBe("committed");
  expectCleanCommit(project);
});

test("a task that each of the other reviews sends back once", () => {
  const sentBackBy = (review) => [
    phaseOf("T1", "code-revision-required", review, "revision"),
    implementation("T1"),
    codeReview("T1"),
    validation("T1"),
  ];
  const phases = [
    phaseOf("T1", "planned", "plan", "done"),
    phaseOf("T1", "plan-revision-required", "review_plan", "revision"),
    ...planning("T1"),
    implementation("T1"),
    codeReview("T1"),
    ...sentBackBy("validation"),
    ...sentBackBy("approve"),
    ...ending("T1"),
  ];
  expectSilence(makeProject(SUMMARY_FILES), phases, { isBatched: true });
});

test("a bug with one revision", () => {
  const project = gitProject({ ...SUMMARY_FILES, ...inStore({ "bugs/B1": null }) });
  const moveBug = (status) => words(`update-status bug B1 status ${status}`);
  const reports = `triage done, plan done, review_plan approved, implementation done, code_review revision,
    implementation done, code_review approved, approve approved`;
  const [triage, ...later] = reports.split(/,\s+/).map((report) => [words(`set-bug-summary B1 ${report}`)]);
  expectSilence(project, [
    [write("bug", bug())],
    triage,
    [moveBug("triaged"), moveBug("in-progress")],
    ...later,
    [moveBug("fixed")],
  ]);
  expectCleanCommit(project);
});

test("a bug on the short path, which has no plan", () => {
  const project = gitProject(SUMMARY_FILES);
  const reports = ["triage done", "implementation done", "code_review approved", "approve approved"];
  const [triage, ...later] = reports.map((report) => [words(`set-bug-summary B1 ${report}`)]);
  const moves = (statuses) => words(statuses).map((status) => words(`update-status bug B1 status ${status}`));
  expectSilence(project, [triage, moves("triaged in-progress"), ...later, moves("fixed")], { isBatched: true });
  expectCleanCommit(project);
});

test("a sprint whose tasks depend on each other", () => {
  const project = gitProject({ ...SUMMARY_FILES, ...inStore({ "tasks/T1": null, "sprints/S1": null }) });
  const moveSprint = (status) => words(`update-status sprint S1 status ${status}`);
  const dispatch = (taskId) => [emit(event({ eventId: `dispatch-${taskId}`, taskId }))];
  const phases = [
    [write("sprint", sprint({ status: "planning", taskIds: [] })), moveSprint("planning")],
    [
      write("task", task({ taskId: "T2", path: "work/T2", dependencies: ["T1"] })),
      write("task", task()),
      write("sprint", sprint({ status: "planning", taskIds: ["T1", "T2"] })),
      moveSprint("active"),
    ],
    // The sprint's runner makes it active again, and both the runner and the sprint's review complete it.
    [moveSprint("active")],
    dispatch("T1"),
    ...wholeTask("T1"),
    dispatch("T2"),
    ...wholeTask("T2"),
    [moveSprint("completed")],
    [moveSprint("completed")],
    [moveSprint("retrospective-done")],
  ];
  expectSilence(project, phases, { isBatched: true });
  expectCleanCommit(project);
});
