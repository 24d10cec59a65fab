// Each limit, and the worst input just within it, under a 256 MiB heap.

import { expect, test } from "vitest";
import { shellLine } from "../../src/base/text.ts";
import { askHook } from "../support/hook.ts";
import { makeProject } from "../support/project.ts";
import { task, write } from "../support/records.ts";

const env = { NODE_OPTIONS: "--max-old-space-size=256" };
const MIB = 2 ** 20;
const project = makeProject();
const batch = (input) => project.guard(["batch", "-"], { input, env });
const huge = (size) => write("task", task({ description: "x".repeat(size) }));

test.each([
  ["64 levels", () => project.shim(["write", "task", "[".repeat(100_000)], { env })],
  ["64 levels", () => batch(JSON.stringify(["write", "task", '{"a":'.repeat(200_000)]))],
  ["1 MiB", () => batch(shellLine(huge(MIB)))],
  ["1 MiB", () => batch(JSON.stringify(huge(60 * MIB)))],
  ["1 MiB", () => askHook(project, shellLine(["store-cli", ...huge(3 * MIB)]), env)],
  ["100,000", () => batch("list task\n".repeat(100_001))],
  ["100,000", () => batch("a\n\n".repeat(20 * MIB))],
  ["64 MiB", () => project.guard(["batch", "/dev/zero"], { env })],
])("past the limit of %s, a short refusal names it (%#)", (limit, send) => {
  const { code, stderr } = send();
  expect(code).toBe(2);
  expect(stderr).toContain(`limit of ${limit}`);
  expect(stderr.length).toBeLessThan(400);
});

test.each([
  ["half a million faults", () => batch(JSON.stringify(write("task", task({ dependencies: Array(500_000).fill(1) }))))],
  [
    "many unknown fields",
    () =>
      batch(JSON.stringify(write("task", Object.fromEntries(Array.from({ length: 80_000 }, (_, n) => [`k${n}`, 1]))))),
  ],
  ["many surplus words", () => batch(`delete task T1 ${"x --dryrun ".repeat(40_000)}`)],
  ["millions of commands", () => batch("a;".repeat(2_000_000))],
])("within the limits, %s give a message of bounded length", (_, send) => {
  const { code, stderr } = send();
  expect(code).toBe(2);
  expect(stderr.length).toBeLessThan(8000);
});

test.each([
  ["deep nesting", `${"$(".repeat(40_000)}store-cli`],
  ["many commands", `${"a=1; b; ".repeat(400_000)}store-cli list`],
  ["many calls", "store-cli update-status task T1 status draft\n".repeat(15_000)],
])("the hook gets through %s", (_, command) => {
  expect(askHook(project, command, env)).toEqual({ code: 0, stdout: "", stderr: "" });
});

test("the hook stops at the twentieth of 20,000 faulty writes", () => {
  const { code, stderr } = askHook(project, "store-cli write task '{}'\n".repeat(20_000), env);
  expect(code).toBe(2);
  expect(stderr.match(/^rule: /gm)).toHaveLength(1);
  expect(stderr).toContain("more: 19 more like this");
});

test("a pattern that backtracks without end blocks its call, and no other", () => {
  const strict = makeProject({
    ".forge/schemas/task.schema.json": {
      required: [],
      properties: { title: { type: "string", pattern: "^(\\w+-?)+$" } },
    },
  });
  expect(strict.shim(write("task", task({ title: `${"a".repeat(41)}!` })))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("pattern"),
  });
  expect(strict.shim(write("task", task({ title: "a".repeat(42) }))).code).toBe(0);
});
