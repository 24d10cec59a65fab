// Forge has no move back from some statuses. The operator's way out must land, and pass every check.

import { expect, test } from "vitest";
import { batch } from "../support/batch.ts";
import { teamProject } from "../support/git.ts";
import { inSession } from "../support/history.ts";
import { askHook, FILE_TOOLS, toolPayload } from "../support/hook.ts";
import { makeProject } from "../support/project.ts";
import { bug, inStore, move, sprint, task, words, write } from "../support/records.ts";

const REMOTE = "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main; git tag first";
const commandIn = (text) => /an agent must stop and ask\. The operator runs: (.*)/.exec(text)?.[1];

test("the commands that next gives lead out of each dead end, through a commit, a push and CI", () => {
  const stuck = [
    ["task", "T1", "planned"],
    ["task", "T2", "implementing"],
    ["bug", "B1", "triaged"],
  ];
  const files = inStore({
    "sprints/S1": sprint({ taskIds: ["T1", "T2"] }),
    "tasks/T1": task({ status: "blocked" }),
    "tasks/T2": task({ taskId: "T2", status: "escalated" }),
    "bugs/B1": bug({ status: "escalated" }),
  });
  const project = teamProject(files, { before: REMOTE });
  const advice = stuck.map((record) => project.guard(["next", ...record]).stdout);
  const commit = /commits that move with: (.*)/.exec(advice[0])[1].replace("<reason>", "unblocked");
  const landed = project.sh(`${advice.map(commandIn).join("; ")}; ${commit} -qam on; git push -q origin main`);
  expect(landed).toMatchObject({ code: 0 });
  expect(stuck.map(([entity, id]) => project.record(`${entity}s/${id}`).status)).toEqual(stuck.map(([, , to]) => to));
  expect(project.sh("git clone -q . ../ci; cd ../ci; store-guard scan --since first").code).toBe(0);
});

test("every door gives a person the same way out, and none as a fix", () => {
  const project = makeProject(inStore({ "tasks/T1": task({ status: "blocked" }) }));
  for (const { stdout, stderr } of [
    project.shim(move("T1", "draft")),
    batch(project, [move("T1", "draft")]),
    project.guard(words("set task T1 status=draft")),
  ]) {
    expect(stdout + stderr).toContain(
      "must stop and ask. The operator runs: FORGE_ALLOW_FORCE=1 store-cli update-status task T1 status draft --force",
    );
    expect(stdout + stderr).not.toContain("fix:");
  }
});

test("no door tells an agent how to give consent", () => {
  const project = makeProject(inStore({ "tasks/T1": task({ status: "blocked" }) }));
  const edit = FILE_TOOLS.claude.write(project.at(".forge/store/tasks/T1.json"), JSON.stringify(task()));
  const agent = inSession("a");
  const byServer = { env: { STORE_GUARD_SERVER: String(process.pid) } };
  const atDeadEnd = [
    project.shim(move("T1", "draft"), agent),
    project.shim(move("T1", "draft"), byServer),
    project.guard(["check", "--json", ...move("T1", "draft")], agent),
    batch(project, [move("T1", "draft")], ["--json"], agent.env),
    project.guard(words("set task T1 status=draft"), agent),
    project.guard(words("next task T1"), agent),
    askHook(project, toolPayload("claude", edit, project.root)),
    askHook(project, "store-cli update-status task T1 status draft"),
  ].map(({ stdout, stderr }) => stdout + stderr);
  for (const text of atDeadEnd) {
    expect(text).toContain("an agent must stop and ask");
    expect(text).not.toMatch(/FORGE_ALLOW_FORCE|--force|--trailer/);
  }
  for (const { stdout, stderr } of [
    batch(project, [move("T1", "draft", "--force")], ["--dry-run"], agent.env),
    project.shim(write("task", task(), "--force"), agent),
  ]) {
    expect(stdout + stderr).toContain("without an operator's consent");
    expect(stdout + stderr).not.toContain("FORGE_ALLOW_FORCE");
  }
});

test("next without a status names the way out only at a dead end", () => {
  const project = makeProject(
    inStore({ "tasks/T1": task({ status: "blocked" }), "sprints/S1": sprint({ status: "blocked" }) }),
  );
  expect(commandIn(project.guard(words("next task T1")).stdout)).toContain("task T1 status '<status>' --force");
  expect(commandIn(project.guard(words("next sprint S1")).stdout)).toBeUndefined();
});
