// Every block leads to a call that lands, or says why none is right.

import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { shellLine } from "../../src/base/text.ts";
import { readCall } from "../../src/check/call.ts";
import { decide } from "../../src/check/decide.ts";
import { ID_FIELDS } from "../../src/forge/entities.ts";
import { shellSpeller, verdictMessage } from "../../src/report/block.ts";
import { PLAIN } from "../../src/report/display.ts";
import { CALL_FILES, call, runs } from "../support/arbitraries.ts";
import { makeProject } from "../support/project.ts";
import { bug, emit, event, inStore, move, NOON, summary, task, words, write } from "../support/records.ts";
import { verdictOn, viewOf } from "../support/verdicts.ts";

const payloadOf = (argv) => JSON.parse(argv[2]);
const withoutCalls = (text) => text.replace(/^(fix|example): .*\n/gm, "");

test("an event in the agent's own words gets an example with its values under the right names", () => {
  const { example, fix, text } = verdictOn(emit({ type: "task_done", task: "T1", timestamp: NOON }));
  expect(fix).toBeUndefined();
  expect(payloadOf(example)).toEqual({
    taskId: "T1",
    startTimestamp: NOON,
    sprintId: "S1",
    eventId: "<eventId>",
    role: "<role>",
    action: "<action>",
  });
  expect(text).toMatch(/task-\w+, .* and 22 more \(see store-cli describe event\)/);
  expect(verdictOn(example)).toMatchObject({ blocks: ["record-id"], warns: ["usage"] });
});

test("a sidecar gets an example without what cannot be stored", () => {
  const { example } = verdictOn(
    emit({ eventId: "E1", cost: null, tokenSource: "missing", inputTokens: 4 }, "--sidecar"),
  );
  expect(example).toEqual(emit({ eventId: "E1", inputTokens: 4 }, "--sidecar"));
});

test("a partial write is laid over the stored record", () => {
  const stored = task({ description: "Long", summaries: { plan: summary() } });
  for (const partial of [{ title: "New" }, { titel: "New" }]) {
    expect(verdictOn(write("task", { ...partial, taskId: "T1" }), inStore({ "tasks/T1": stored })).fix).toEqual(
      write("task", { ...stored, title: "New" }),
    );
  }
});

test("a move backwards needs no call, and a write keeps its other changes", () => {
  const files = inStore({ "tasks/T1": task({ status: "review-approved" }) });
  const { text, fix } = verdictOn(move("T1", "implemented"), files);
  expect([fix, text]).toEqual([
    undefined,
    expect.stringMatching(/\.\nhint: task T1 is already past implemented.*sent back.*\nrule/),
  ]);
  expect(verdictOn(write("task", task({ status: "implemented", title: "New" })), files).fix).toEqual(
    write("task", task({ status: "review-approved", title: "New" })),
  );
});

test.each([
  ["update-status task T1 title Other", "store-guard set task T1 title=Other"],
  ["update-status task T1 T2 status planned", "store-guard set task T1 T2 status=planned"],
])("%s points to set", (line, command) => {
  expect(verdictOn(words(line)).text).toMatch(new RegExp(`^hint: .*${command}$`, "m"));
});

test("an empty argument keeps a flag out of the summary file's place", () => {
  const files = { "work/T1/PLAN-SUMMARY.json": summary() };
  expect(verdictOn(words("set-summary T1 plan --dry-run"), files).fix).toEqual([
    "set-summary",
    "T1",
    "plan",
    "",
    "--dry-run",
  ]);
});

/** What a caller would put in each placeholder. */
function filledIn(argv, view) {
  const kind = argv[0] === "write" ? argv[1] : "event";
  const fields = view.schema(kind)?.json.properties ?? {};
  const status =
    { "resolve-event": "open", progress: "done" }[argv[0]] ?? { bug: "reported", sprint: "active" }[argv[1]] ?? "draft";
  const ids = { bug: "B1", sprint: "S1", feature: "F1" };
  const known = {
    status,
    entity: "task",
    sprintId: "S1",
    taskId: "T1",
    phase: "plan",
    agent: "dev",
    banner: "forge",
    eventId: "E1",
    "input-tokens": 1,
    collatedAt: NOON,
  };
  const filling = (name) => {
    if (argv[0] === "write" && name === ID_FIELDS[kind]) return "new";
    if (name === "id")
      return /progress/.test(argv[0]) ? "S1" : (ids[argv[0] === "set-bug-summary" ? "bug" : argv[1]] ?? "T1");
    const { type, format, enum: values } = fields[name] ?? {};
    return (
      known[name] ??
      values?.[0] ??
      (format ? NOON : { array: "[]", integer: 1, number: 1 }[type]) ??
      (name.endsWith("Count") ? 1 : "text")
    );
  };
  return argv.map((word) => word.replace(/<([\w-]+)>/g, (_, name) => filling(name)));
}

test("every fix, and every example once filled in, is accepted by the guard and by the tool", { timeout: 0 }, () => {
  const files = { ...CALL_FILES, ...inStore({ "events/S1/E1": event(), "events/S1/_E1_usage": { eventId: "E1" } }) };
  const project = makeProject(files);
  const view = viewOf(project);
  fs.cpSync(project.at(".forge/store"), project.at("fresh"), { recursive: true });
  const tally = { fix: 0, example: 0, hint: 0 };
  const property = fc.property(call, (argv) => {
    const verdict = readCall(argv) && decide(readCall(argv), view.reread());
    fc.pre(verdict?.blocks.length > 0);
    const text = verdictMessage(
      verdict,
      shellSpeller(() => "store-cli"),
      [],
      PLAIN,
    );
    expect(withoutCalls(text).length).toBeLessThan(1000);
    tally[verdict.fix ? "fix" : verdict.example ? "example" : "hint"] += 1;
    const next = verdict.fix ?? (verdict.example && filledIn(verdict.example, view));
    if (!next) return void expect(text).toMatch(/^hint: /m);
    expect(readCall(next) ? decide(readCall(next), view.reread()).blocks : [], shellLine(next)).toEqual([]);
    expect(project.bare(next), shellLine(next)).toMatchObject({ code: 0 });
    project.put({ ".forge/store": null });
    fs.cpSync(project.at("fresh"), project.at(".forge/store"), { recursive: true });
  });
  fc.assert(property, { ...runs(150), endOnFailure: true });
  expect(Math.min(...Object.values(tally))).toBeGreaterThan(10);
});

test("a move without its entity gets the one that stores its id", () => {
  const call = words("update-status T1 status planned");
  expect(verdictOn(call).fix).toEqual(move("T1", "planned"));
  expect(verdictOn(call, inStore({ "bugs/T1": bug({ bugId: "T1" }) })).example).toEqual(
    words("update-status <entity> T1 status planned"),
  );
  expect(verdictOn(words("update-status T9 status planned")).text).not.toMatch(/^(fix|example):/m);
});

test("a long value is not cut short in a hint", () => {
  expect(verdictOn(["update-status", "task", "T1", "title", "x".repeat(200)]).text).toContain(
    "set task T1 'title=<value>'",
  );
});

test("a final record gets a hint, and no example that asks for a status", () => {
  const { example, text } = verdictOn(move("T1", "finished"), inStore({ "tasks/T1": task({ status: "committed" }) }));
  expect([example, text]).toEqual([undefined, expect.stringMatching(/^hint: .*No move leads on from committed/m)]);
});
