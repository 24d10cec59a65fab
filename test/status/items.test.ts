// What an item says, what its command does, and how a person clears it.

import { describe, expect, test } from "vitest";
import { teamProject } from "../support/git.ts";
import { storeOf } from "../support/lost-work.ts";
import { bug, event, inStore, manyTasks, task } from "../support/records.ts";
import { AS_AGENT, ciSince, daysLater, filesOf, needsOf, succeed } from "../support/status.ts";
import { FINISHED } from "../support/stories/steps.ts";
import { HAS_TMUX, openTerminal } from "../support/terminal.ts";

const REMOTE = "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main";

const moving = (id, status) => `store-cli update-status task ${id} status ${status}`;
const forcing = (id, status) => `FORGE_ALLOW_FORCE=1 ${moving(id, status)} --force`;
const writing = (entity, record) => `store-cli write ${entity} '${JSON.stringify(record)}'`;
const listed = (project, options) => filesOf(needsOf(project, options));

describe("--dismiss", () => {
  function withForcedTasks() {
    const project = teamProject(manyTasks(3));
    succeed(project, ["N0", "N1", "N2"].map((id) => forcing(id, "implemented")).join("; "), AS_AGENT);
    return project;
  }

  test("clears the named records, changes none, and is an entry that can be undone", () => {
    const project = withForcedTasks();
    const before = storeOf(project);
    succeed(project, "store-guard status --dismiss task N0 N2");
    expect([listed(project), storeOf(project)]).toEqual([["tasks/N1.json"], before]);
    expect(succeed(project, "store-guard history --limit 1").stdout).toMatch(/dismiss/i);

    succeed(project, "store-guard undo");
    expect([listed(project).length, storeOf(project)]).toEqual([3, before]);
  });

  test("outlasts a commit and a harmless change, but covers nothing later", () => {
    const project = withForcedTasks();
    succeed(project, "store-guard status --dismiss task N0 N1 N2; git commit -qam forced");
    succeed(project, `store-guard set task N0 title=Harmless; ${forcing("N1", "implementing")}`, AS_AGENT);
    succeed(project, moving("N2", "blocked"), AS_AGENT);
    expect(listed(project)).toEqual(["tasks/N1.json", "tasks/N2.json"]);
  });

  test("of a forced move covers the reviews that it skipped, but not those that are skipped later", () => {
    const project = withForcedTasks();
    succeed(project, `${forcing("N0", "approved")}; ${forcing("N0", "committed")}`, AS_AGENT);
    succeed(project, "store-guard status --dismiss task N0 N1 N2");
    expect(listed(project)).toEqual([]);
    succeed(project, `${moving("N1", "review-approved")}; ${moving("N1", "approved")}`, AS_AGENT);
    expect(listed(project)).toEqual(["tasks/N1.json"]);
  });

  test("of a halt does not cover the next halt", () => {
    const project = teamProject();
    const moveSprint = (status) => `store-cli update-status sprint S1 status ${status}`;
    succeed(project, `${moveSprint("blocked")}; store-guard status --dismiss sprint S1`);
    expect(listed(project, daysLater(31))).toEqual([]);
    succeed(project, `${moveSprint("active")}; ${moveSprint("blocked")}`, AS_AGENT);
    expect(listed(project)).toEqual(["sprints/S1.json"]);
  });

  test("is refused in an agent's session", () => {
    const project = withForcedTasks();
    const { code, stderr } = project.sh("store-guard status --dismiss task N0", AS_AGENT);
    expect(code).not.toBe(0);
    expect(stderr).toMatch(/agent/);
    expect(listed(project)).toHaveLength(3);
  });
});

test.skipIf(!HAS_TMUX)("what a person does at a terminal is listed only if it halts a record", async () => {
  const described = { description: "It matters." };
  const records = inStore({ "tasks/T1": task(FINISHED) });
  const project = teamProject({ ...manyTasks(4, described), ...records });
  const acts = [
    forcing("T1", "draft"),
    writing("task", task({ taskId: "N0" })),
    "store-cli delete bug B1",
    forcing("N1", "committed"),
    moving("N2", "blocked"),
  ];
  const typeAtTerminal = async (line, env) => {
    const terminal = openTerminal(["sh", "-ec", line], { cwd: project.root, env: { ...project.env, ...env } });
    await terminal.waitFor(/\[ended \d+]/);
    expect(terminal.screen()).toContain("[ended 0]");
  };
  await typeAtTerminal(acts.join("; "));
  expect(listed(project)).toEqual(["tasks/N2.json"]);
  succeed(project, "git commit -qam meant");
  expect(listed(project, daysLater(31))).toEqual(["tasks/N2.json"]);

  // An agent may have a terminal too, and it may write back what the person has deleted.
  await typeAtTerminal(`${forcing("N3", "implemented")}; ${writing("bug", bug())}`, AS_AGENT.env);
  const needs = needsOf(project);
  expect(filesOf(needs)).toEqual(["bugs/B1.json", "tasks/N2.json", "tasks/N3.json"]);
  const writtenBack = needs.find(({ files }) => files.includes("bugs/B1.json"));
  expect(writtenBack.action).toMatch(/delete/i);
  succeed(project, writtenBack.command);
  expect(project.has(".forge/store/bugs/B1.json")).toBe(false);
});

describe("a halted record", () => {
  test("shows the notes of its own newest event", () => {
    const project = teamProject(manyTasks(1));
    const emitting = (eventId, taskId, hour, notes) => {
      const time = `2026-03-02T${hour}:00:00Z`;
      const fields = { eventId, taskId, notes, startTimestamp: time, endTimestamp: time };
      return `store-cli emit S1 '${JSON.stringify(event(fields))}'`;
    };
    const calls = [
      emitting("b", "T1", 10, "The plan is ready"),
      emitting("a", "T1", 11, "The API key is missing"),
      emitting("c", "N0", 12, "About another task"),
      moving("T1", "escalated"),
    ];
    succeed(project, calls.join("\n"), AS_AGENT);
    expect(needsOf(project)).toMatchObject([
      { kind: "waiting", problem: expect.stringContaining("API key is missing") },
    ]);
    expect(succeed(project, "store-guard status").stdout.replace(/\s+/g, " ")).toContain("The API key is missing");
  });

  test.each([
    ["uncommitted", "true"],
    ["committed and pushed", "git commit -qam halted; git push -q origin main"],
  ])("is resumed by a command that passes the commit, the push and CI, where the halt is %s", (_, publish) => {
    const project = teamProject({ ".gitignore": ".forge/logs/\n", "code.txt": "old" }, { before: REMOTE });
    succeed(project, `${moving("T1", "planned")}; ${moving("T1", "blocked")}; ${publish}; git tag base`, AS_AGENT);
    succeed(project, "echo unfinished > code.txt; git add code.txt");
    const [{ command }] = needsOf(project);
    succeed(project, command);
    expect([project.record("tasks/T1").status, needsOf(project)]).toEqual(["planned", []]);
    expect(succeed(project, "git diff --cached --name-only").stdout).toBe("code.txt\n");
    succeed(project, `git commit -qam rest; git push -q origin main; ${ciSince("base")}`);
  });
});

describe("losses", () => {
  function withThreeLosses() {
    const project = teamProject(manyTasks(3));
    succeed(project, "store-guard set task N0 N1 N2 estimate=L; git reset -q --hard", AS_AGENT);
    return project;
  }

  test("each has a command that brings back that one alone", () => {
    const project = withThreeLosses();
    const needs = needsOf(project);
    expect(needs.map(({ kind, files }) => [kind, files.length])).toEqual(Array(3).fill(["lost", 1]));
    succeed(project, needs.find(({ files }) => files[0] === "tasks/N1.json").command);
    expect(["N0", "N1", "N2"].map((id) => project.record(`tasks/${id}`).estimate)).toEqual([undefined, "L", undefined]);
    expect(listed(project)).toEqual(["tasks/N0.json", "tasks/N2.json"]);
  });

  test("dismissing one leaves the others, and a later loss of the same record", () => {
    const project = withThreeLosses();
    succeed(project, "store-guard status --dismiss task N1");
    expect(listed(project)).toEqual(["tasks/N0.json", "tasks/N2.json"]);
    succeed(project, "store-guard set task N1 title=Again; git reset -q --hard", AS_AGENT);
    expect(listed(project)).toHaveLength(3);
  });

  test("an item says so where its command deletes a record", () => {
    const project = teamProject(manyTasks(1));
    succeed(project, "store-cli delete bug B1; store-guard set task N0 estimate=L; git reset -q --hard");
    const needs = needsOf(project);
    const deleted = needs.filter(({ command, files }) => {
      succeed(project, command);
      return !project.has(`.forge/store/${files[0]}`);
    });
    expect(filesOf(deleted)).toEqual(["bugs/B1.json"]);
    expect(needs.filter(({ action }) => /delete/i.test(action))).toEqual(deleted);
  });
});

test.each([
  ["merged", "git merge -q --no-verify other/main"],
  ["squashed", "git merge -q --squash other/main; git commit -qnm squashed"],
])("a teammate's reopening with no consent is listed until it is moved back, when it is %s", (_, bringIn) => {
  const project = teamProject(inStore({ "tasks/T1": task(FINISHED) }), { before: "git clone -q . ../other" });
  project.put({ "../other/.forge/store/tasks/T1.json": task({ ...FINISHED, status: "draft" }) });
  succeed(project, "git -C ../other -c user.name=teammate -c user.email=t@example.com commit -qam reopen");
  succeed(project, `store-guard status; git remote add -f other ../other; ${bringIn}`);
  const needs = needsOf(project);
  expect(filesOf(needs)).toEqual(["tasks/T1.json"]);
  succeed(project, needs[0].command);
  expect([project.record("tasks/T1").status, needsOf(project)]).toEqual(["committed", []]);
});
