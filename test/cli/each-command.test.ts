// One real run of each store-guard command, so that the quick suite notices a command that no longer works at all.

import { expect, test } from "vitest";
import { COMMAND_NAMES } from "../../src/cli/specs.ts";
import { projectWithHome } from "../support/git.ts";
import { PAYLOADS } from "../support/hook.ts";
import { inStore, task } from "../support/records.ts";

const PLAN = "store-cli update-status task T1 status planned";
const SKIP_REVIEWS = "store-cli update-status task T1 status committed";
const statusOf = (project) => project.record("tasks/T1").status;
const ended = (code, stream, text) => ({ code, [stream]: expect.stringContaining(text) });

/** Each takes a project whose task T1 is a committed draft. */
const RUNS = {
  setup({ sh, text }) {
    expect(sh("store-guard setup claude --git").code).toBe(0);
    expect(text(".claude/settings.json")).toContain("PreToolUse");
    expect(text(".git/hooks/pre-commit")).toContain("store-guard");
  },
  run({ sh }) {
    const call = "node .forge/tools/store-cli.cjs update-status task T1 status committed";
    expect(sh(`store-guard run -- ${call}`)).toMatchObject(ended(2, "stderr", "rule: transition"));
  },
  env({ sh }) {
    const call = "node .forge/tools/store-cli.cjs update-status task T1 status committed";
    expect(sh(`eval "$(store-guard env)"; ${call}`)).toMatchObject(ended(2, "stderr", "rule: transition"));
  },
  doctor({ sh }) {
    expect(sh("store-guard doctor").code).toBe(0);
    expect(sh("store-guard doctor --git").code).toBe(1);
  },
  check(project) {
    expect(project.sh("store-guard check -- update-status task T1 status committed").code).toBe(2);
    expect(project.sh("store-guard check -- update-status task T1 status planned").code).toBe(0);
    expect(statusOf(project)).toBe("draft");
  },
  set({ sh, record }) {
    expect(sh("store-guard set task T1 estimate=L").code).toBe(0);
    expect(record("tasks/T1")).toEqual(task({ estimate: "L" }));
  },
  batch(project) {
    expect(project.sh("store-guard batch -", { input: `${PLAN}\n${SKIP_REVIEWS}\n` }).code).toBe(2);
    expect(statusOf(project)).toBe("draft");
    expect(project.sh("store-guard batch -", { input: `${PLAN}\n` }).code).toBe(0);
    expect(statusOf(project)).toBe("planned");
  },
  undo(project) {
    expect(project.sh(`${PLAN}; store-guard undo`)).toMatchObject(ended(0, "stdout", "planned → draft"));
    expect(statusOf(project)).toBe("draft");
  },
  recover(project) {
    expect(project.sh(`${PLAN}; git reset -q --hard`).code).toBe(0);
    expect(statusOf(project)).toBe("draft");
    expect(project.sh("store-guard recover").code).toBe(0);
    expect(statusOf(project)).toBe("planned");
  },
  status({ sh }) {
    expect(sh(`${PLAN}; store-guard status`)).toMatchObject(ended(0, "stdout", "draft → planned"));
  },
  history({ sh }) {
    expect(sh(`${PLAN}; store-guard history`)).toMatchObject(ended(0, "stdout", PLAN));
  },
  next({ sh }) {
    expect(sh("store-guard next task T1 implementing")).toMatchObject(ended(0, "stdout", "plan-approved"));
  },
  states({ sh }) {
    expect(sh("store-guard states bug")).toMatchObject(ended(0, "stdout", "triaged"));
  },
  scan({ sh, put }) {
    expect(sh("store-guard scan").code).toBe(0);
    put(inStore({ "tasks/T1": task({ status: "banana" }) }));
    expect(sh("store-guard scan")).toMatchObject(ended(2, "stdout", "banana"));
  },
  log({ sh }) {
    expect(sh(SKIP_REVIEWS).code).toBe(2);
    expect(sh("store-guard log")).toMatchObject(ended(0, "stdout", "transition"));
  },
  completion({ sh }) {
    expect(sh("store-guard completion bash")).toMatchObject(ended(0, "stdout", "__complete"));
    expect(sh("store-guard __complete store-cli read task T")).toMatchObject({ code: 0, stdout: "T1\n" });
  },
  hook({ sh, root }) {
    const input = JSON.stringify(PAYLOADS.claude(SKIP_REVIEWS, root));
    expect(sh("store-guard hook", { input })).toMatchObject(ended(2, "stderr", "rule: transition"));
  },
};

// A new command fails here until it has a run above.
test.each(COMMAND_NAMES)("store-guard %s does its main job", (name) => RUNS[name](projectWithHome()));
