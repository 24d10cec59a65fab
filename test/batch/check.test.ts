// A batch is judged whole before any of its calls runs.

import { describe, expect, test } from "vitest";
import { shellLine } from "../../src/base/text.ts";
import { asText, batch } from "../support/batch.ts";
import { MIXED, mixedProject } from "../support/mixed-batch.ts";
import { makeProject } from "../support/project.ts";
import { event, inStore, move, summary, task, words, write } from "../support/records.ts";

describe("checking", () => {
  test("reports every bad line by its number, and changes nothing", () => {
    const project = makeProject();
    const before = project.snapshot();
    const input = `${asText([move("T1", "planned")])}\n# note\n${asText([move("T1", "committed")])}write task '\n`;
    const { code, stdout, stderr } = project.guard(["batch", "-"], { input });
    expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
    expect(stderr.match(/^reason: line \d+: \S+ \S+ \S+/gm)).toEqual([
      "reason: line 4: planned → committed",
      "reason: line 5: cannot be read:",
    ]);
    expect(project.snapshot()).toEqual(before);
    const { outcome, blocked } = JSON.parse(project.guard(["batch", "--json", "-"], { input }).stdout);
    expect({ outcome, blocked }).toMatchObject({
      outcome: "blocked",
      blocked: [{ line: 4, fix: move("T1", "plan-approved") }, { line: 5 }],
    });
  });

  test("sees what earlier lines create, summarise and delete", () => {
    const project = makeProject({ "s.json": summary() });
    const calls = [
      write("task", task({ taskId: "Aa" })),
      write("task", task({ taskId: "aA" })),
      words("set-summary T1 plan s.json"),
      write("task", task()),
    ];
    expect(batch(project, calls).stderr.match(/^(reason: line \d|rule: .*)/gm)).toEqual([
      "reason: line 2",
      "rule: record-id",
      "reason: line 4",
      "rule: summaries",
    ]);
    expect(batch(project, [words("delete task T1"), write("task", task({ status: "approved" }))]).code).toBe(0);
  });

  test("--dry-run prints what would change", () => {
    const project = mixedProject();
    const before = project.snapshot();
    const { code, stdout } = batch(project, MIXED, ["--dry-run"]);
    expect(code).toBe(0);
    expect(stdout).toContain(
      "line 2: create task T2\nline 3: task T2: draft → planned\nline 4: task T2: planned → plan-approved\n",
    );
    expect(project.snapshot()).toEqual(before);
  });

  test("audit mode logs and goes on", () => {
    const project = makeProject();
    expect(
      batch(project, [write("task", task({ status: "approved" })), move("T1", "committed")], [], {
        FORGE_HOOK_AUDIT: "1",
      }).code,
    ).toBe(0);
    expect(project.log().match(/decision=\S+/g)).toEqual(["decision=would-block", "decision=would-allow"]);
    expect(project.record("tasks/T1").status).toBe("committed");
  });

  test("reads a file the same with a byte-order mark, CRLF and stray spaces", () => {
    const lines = ["# moves", shellLine(move("T1", "planned")), "", JSON.stringify(move("T1", "plan-approved"))];
    const project = makeProject({
      clean: lines.join("\n"),
      saved: `\ufeff${lines.map((line) => `\t ${line} \u00a0\r\n`).join("")}\r\n`,
    });
    const clean = project.guard(["batch", "clean", "--dry-run"]);
    expect(clean.stdout).toContain("line 4: task T1: planned → plan-approved");
    expect(project.guard(["batch", "saved", "--dry-run"])).toEqual(clean);
  });

  test.each([["utf16le"], ["latin1"]])("says that a file in %s is not UTF-8", (encoding) => {
    const project = makeProject({ calls: Buffer.from("progress S1 dev forge done café\n", encoding) });
    expect(project.guard(["batch", "calls"])).toMatchObject({ code: 2, stderr: expect.stringContaining("not UTF-8") });
  });
});

test("a fix copies nothing that an earlier line has yet to stamp", () => {
  const { stderr } = batch(makeProject({ "s.json": summary() }), [
    words("set-summary T1 plan s.json"),
    write("task", task()),
  ]);
  expect(stderr).toContain("rule: summaries");
  expect(stderr).not.toContain("fix:");
});

test("a merged sidecar is gone for the lines after it", () => {
  const files = inStore({ "events/S1/E1": event(), "events/S1/_E1_usage": { eventId: "E1" } });
  const { stdout } = batch(makeProject(files), ["merge-sidecar S1 E1", "record-usage S1 E1"].map(words), ["--dry-run"]);
  expect(stdout).toContain("line 2: create event-sidecar E1");
});
