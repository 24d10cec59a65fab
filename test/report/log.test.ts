import fs from "node:fs";
import { expect, test } from "vitest";
import { OK } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { move, task, words, write } from "../support/records.ts";

const AUDIT = { env: { STORE_GUARD_AUDIT: "1" } };
const LOG = ".forge/logs/hooks.log";
const linesOf = (project) =>
  project
    .log()
    .replace(/time=\S+Z /g, "")
    .trimEnd()
    .split("\n");

test("audit mode blocks, prints and locks nothing, and logs each decision at the project root", () => {
  const project = makeProject();
  const jump = task({ status: "committed" });
  expect(project.shim(move("T1", "planned"), { ...AUDIT, cwd: "sub" })).toEqual(OK);
  expect(project.shim(write("task", jump), AUDIT)).toEqual(OK);
  expect(project.shim(move("T9", "planned"), AUDIT)).toEqual(project.bare(move("T9", "planned")));
  project.shim(words("read task T1"), AUDIT);
  expect(linesOf(project)).toEqual([
    '[store-cli-intercept] subcmd=update-status entity=task payload={"entityId":"T1","field":"status","value":"planned"}',
    "[store-cli-intercept] decision=would-allow",
    "[store-guard] door=shim mode=audit",
    `[store-cli-intercept] subcmd=write entity=task payload=${JSON.stringify(jump)}`,
    expect.stringMatching(
      /^\[store-cli-intercept\] decision=would-block reason=planned → committed is not a legal transition/,
    ),
    "[store-guard] door=shim mode=audit rule=transition",
    expect.stringContaining('"entityId":"T9"'),
    "[store-cli-intercept] decision=lookup-failed entity=task entityId=T9",
    "[store-guard] door=shim mode=audit",
  ]);
  expect(project.text(".forge/logs/.gitignore")).toBe("*\n");
  expect(project.has(".forge/store/.guard")).toBe(false);
});

test("audit mode prints no warning either", () => {
  const call = write("task", task({ taskId: "T2", sprintId: "S9" }));
  expect(makeProject().shim(call).stderr).toMatch(/^warning: /);
  expect(makeProject().shim(call, AUDIT)).toEqual(OK);
});

test("enforcing logs only blocks and forced overrides", () => {
  const project = makeProject();
  project.shim(move("T1", "planned", "--force"));
  project.shim(move("T1", "planned"));
  expect(project.has(".forge/logs")).toBe(false);
  project.shim(move("T1", "committed"));
  project.shim(move("T1", "committed", "--force"), { env: { FORGE_ALLOW_FORCE: "1" } });
  expect(linesOf(project).filter((line) => line.startsWith("[store-guard]"))).toEqual([
    "[store-guard] door=shim mode=enforce rule=transition",
    expect.stringMatching(/mode=enforce forced=transition reason=planned → committed/),
  ]);
});

test("a caller's text cannot forge a line or reach the terminal", () => {
  const project = makeProject();
  const { stderr } = project.shim([
    "update-status",
    "task\n[store-cli-intercept] decision=would-allow",
    "\u001b[2J",
    "status",
    "\u202e",
  ]);
  expect(linesOf(project)).toHaveLength(3);
  expect((stderr + project.log()).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
});

test("the log is rotated at 10 MiB", () => {
  const project = makeProject({ [LOG]: "x".repeat(10 * 2 ** 20) });
  project.shim(move("T1", "planned"), AUDIT);
  expect(linesOf(project)).toHaveLength(3);
  expect(fs.statSync(project.at(`${LOG}.1`)).size).toBe(10 * 2 ** 20);
});

test("a log that cannot be written fails no call", () => {
  const project = makeProject({ ".forge/logs": "a file in the folder's place" });
  expect(project.shim(move("T1", "planned"), AUDIT)).toEqual(OK);
  expect(project.shim(move("T1", "committed")).code).toBe(2);
});
