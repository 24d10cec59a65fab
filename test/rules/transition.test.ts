import { describe, expect, test } from "vitest";
import { inStore, move, sprint, task, words, write } from "../support/records.ts";
import { SILENT, verdictOn } from "../support/verdicts.ts";

const at = (status) => inStore({ "tasks/T1": task({ status }) });

describe("transition", () => {
  test("gives both states, the legal ones, the route and its first step", () => {
    expect(verdictOn(move("T1", "implemented"), at("plan-approved")).text).toBe(
      [
        "block: true",
        "reason: plan-approved → implemented is not a legal transition for task T1. Legal next states from plan-approved: implementing, plan-revision-required, blocked, escalated, abandoned.",
        "route: plan-approved → implementing → implemented",
        "hint: Take each step only once its work is done.",
        "fix: store-cli update-status task T1 status implementing",
        "rule: transition\n",
      ].join("\n"),
    );
  });

  test("holds for write too", () => {
    const { blocks, fix } = verdictOn(write("task", task({ status: "committed", title: "New" })));
    expect(blocks).toEqual(["transition"]);
    expect(fix).toEqual(write("task", task({ status: "planned", title: "New" })));
  });

  test("offers no way out of a final state", () => {
    const { text, fix } = verdictOn(move("T1", "draft"), at("committed"));
    expect(text).toContain("Legal next states from committed: none");
    expect(fix).toBeUndefined();
  });

  test("leads round a setback, and says so where nothing leads", () => {
    const planning = inStore({ "sprints/S1": sprint({ status: "planning" }) });
    expect(verdictOn(words("update-status sprint S1 status retrospective-done"), planning).text).toContain(
      "route: planning → active → completed → retrospective-done",
    );
    const { text, fix } = verdictOn(move("T1", "code-revision-required"), at("blocked"));
    expect(text).toContain("hint: No route leads from blocked");
    expect(fix).toBeUndefined();
  });

  test("does not take a word for its opposite", () => {
    expect(verdictOn(move("T1", "uncommitted"), at("approved")).text).not.toMatch(/fix:|Did you mean/);
  });

  test("never lists a state of another entity", () => {
    expect(verdictOn(words("update-status feature F1 status shipped")).text).toContain("from draft: active.\n");
  });

  test("keeps update-status to the status, unless forced or idle", () => {
    expect(verdictOn(words("update-status task T1 title abandoned")).blocks).toEqual(["transition"]);
    expect(verdictOn(words("update-status task T1 state planned")).fix).toEqual(move("T1", "planned"));
    expect(verdictOn(words("update-status task T1 title Other --force"))).toEqual(SILENT);
    expect(verdictOn(words("update-status task T1 path work/T1"))).toEqual(SILENT);
  });

  test("is skipped by --force, which leaves the schema in force", () => {
    expect(verdictOn(move("T1", "committed", "--force"))).toEqual(SILENT);
    expect(verdictOn(move("T1", "banana", "--force")).blocks).toEqual(["schema"]);
  });

  test.each([
    ["a missing record", move("T9", "committed"), {}],
    ["an unreadable record", move("T1", "committed"), inStore({ "tasks/T1": "{" })],
    ["the same status", move("T1", "committed"), at("committed")],
    ["an escape that no row lists", move("T1", "abandoned"), at("blocked")],
    ["a new record in any status", write("task", task({ taskId: "T2", status: "approved" })), {}],
    ["the repair of an unknown status", write("task", task({ status: "approved" })), at("wip")],
  ])("allows %s", (_, argv, files) => {
    expect(verdictOn(argv, files)).toEqual(SILENT);
  });

  test("points from an unknown status to its repair", () => {
    expect(verdictOn(move("T1", "planned"), at("wip")).fix).toEqual(write("task", task({ status: "planned" })));
  });
});
