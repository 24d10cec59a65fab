import fs from "node:fs";
import { expect, test } from "vitest";
import { makeProject } from "../support/project.ts";
import { inStore, move, task, write } from "../support/records.ts";

const LOG = ".forge/logs/hooks.log";
const reportOn = (project, ...flags) => JSON.parse(project.guard(["log", "--json", ...flags]).stdout);

const BY_FORGES_HOOK = [
  "[tool_call] toolName=bash",
  '[store-cli-intercept] subcmd=update-status entity=bug payload={"entityId":"B1","field":"status","value":"fixed"}',
  "[store-cli-intercept] decision=would-block reason=reported → fixed is not a legal transition for bug. Legal next states from reported: triaged.",
  "[write-guard] decision=would-allow path=/x",
  "[store-cli-intercept] subcmd=update-status entity=bug payload={}",
  "[store-cli-intercept] decision=would-allow (--force bypasses transition-guard)",
];

test("sums up the guard's own entries", () => {
  const project = makeProject(inStore({ "tasks/T2": task({ taskId: "T2" }) }));
  const calls = [
    move("T1", "committed"),
    move("T2", "committed"),
    move("T9", "planned"),
    write("task", task({ path: undefined, "a; b": 1 })),
    move("T1", "approved", "--force"),
  ];
  for (const argv of calls) project.shim(argv, { env: { FORGE_HOOK_AUDIT: "1" } });
  project.shim(move("T1", "banana", "--force"));
  const report = reportOn(project);
  expect(report).toMatchObject({
    calls: 6,
    entities: { task: 6 },
    rules: { transition: 2, schema: 2 },
    forced: { count: 1 },
  });
  expect(report.decisions).toEqual({ "would-block": 3, "lookup-failed": 1, "would-allow": 1, blocked: 1 });
  expect(report.reasons.map(({ reason, count }) => [reason, count])).toEqual([
    ["draft → committed is not a legal transition for task", 2],
    ["missing required field: path", 1],
    ["unknown field: …", 1],
    ["status cannot be …", 1],
  ]);
  const text = project.guard(["log"]).stdout;
  expect(text).toContain("Example: update-status task T1 status committed");
  expect(text).toMatch(
    /3 {2}would have been blocked.*\n.*1 {2}not checked.*\n.*1 {2}forced past a rule\n.*1 {2}blocked\n/,
  );
  expect(text).not.toMatch(/^.{81}/m);
});

test("reads the lines of Forge's own hook, also rotated and with CRLF, and passes over the rest", () => {
  const project = makeProject({
    [`${LOG}.1`]: `\ufeff${BY_FORGES_HOOK.slice(1).join("\r\n")}`,
    [LOG]: BY_FORGES_HOOK.join("\n"),
  });
  expect(reportOn(project)).toMatchObject({
    calls: 4,
    rules: { transition: 2 },
    entities: { bug: 4 },
    forced: { count: 2 },
  });
});

test("a call that was forced while enforcing is called forced, and a blocked git command has no example", () => {
  const discard = [
    "[store-cli-intercept] subcmd=discard entity=none payload=[]",
    "[store-cli-intercept] decision=would-block reason=this would discard task T1.",
  ];
  const project = makeProject({ [LOG]: `${discard.join("\n")}\n` });
  project.shim(move("T1", "approved", "--force"), { env: { FORGE_ALLOW_FORCE: "1" } });
  const text = project.guard(["log"]).stdout;
  expect(text).toContain("1  forced past a rule");
  expect(text).not.toMatch(/would-allow|Example: discard/);
});

test("--since leaves out older entries, and says how many have no time", () => {
  const project = makeProject({ [LOG]: `${BY_FORGES_HOOK.join("\n")}\n` });
  project.shim(move("T1", "committed"));
  project.put({ [LOG]: project.log().replace(/time=\d{4}/, "time=2001") });
  project.shim(move("T1", "committed"));
  expect(reportOn(project, "--since", "7d")).toMatchObject({ calls: 1, undated: 2 });
  expect(reportOn(project, "--since", "2000-01-01").calls).toBe(2);
  expect(project.guard(["log", "--since", "7"])).toMatchObject({ code: 1, stderr: expect.stringContaining("7d") });
});

test("streams a log that is larger than its heap", () => {
  const project = makeProject({ [LOG]: "" });
  const entries = (round) =>
    Array.from(
      { length: 1000 },
      (_, n) => `${BY_FORGES_HOOK[1]}${" ".repeat(900)}x\n${BY_FORGES_HOOK[2].replace("reported", `s${round}-${n}`)}\n`,
    );
  for (let round = 0; round < 60; round += 1) fs.appendFileSync(project.at(LOG), entries(round).join(""));
  const { stdout } = project.guard(["log", "--json"], { env: { NODE_OPTIONS: "--max-old-space-size=32" } });
  expect(JSON.parse(stdout).calls).toBe(60_000);
});

test("with no log, says how to start one", () => {
  expect(makeProject().guard(["log"])).toMatchObject({ code: 0, stdout: expect.stringContaining("--audit") });
});

test("logs whose call was blocked, and a warning once its change has landed", () => {
  const project = makeProject();
  const env = { STORE_GUARD_AGENT: "my bot", STORE_GUARD_SESSION: "s1 rule=forged" };
  const dangling = write("task", task({ taskId: "T2", sprintId: "S9" }));
  project.shim(move("T1", "committed"), { env });
  project.shim([...dangling, "--dry-run"], { env });
  project.shim(dangling, { env });
  expect(project.log().match(/ mode=.*/g)).toEqual([
    " mode=enforce rule=transition agent=my%20bot session=s1%20rule%3Dforged",
    expect.stringMatching(/^ mode=enforce warned=reference agent=my%20bot session=\S+ reason=.*S9/),
  ]);
  const report = reportOn(project);
  expect(report).toMatchObject({ warnings: { reference: 1 }, forced: { count: 0 } });
  expect(report.blockedAuthors).toEqual({ '"my bot" "s1 rule=forged"': 1 });
});

test("a blocked call that carries no record is shown as it was typed", () => {
  const project = makeProject();
  expect(project.shim(["delete", "task", "T1", "--dry-run"]).code).toBe(2);
  expect(project.guard(["log"]).stdout).toContain("Example: delete task T1 --dry-run\n");
});
