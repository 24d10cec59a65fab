import { describe, expect, test } from "vitest";
import { bug, emit, event, feature, inStore, NOON, sprint, summary, task, words, write } from "../support/records.ts";
import { SILENT, verdictOn } from "../support/verdicts.ts";

const TASK_SCHEMA = ".forge/schemas/task.schema.json";

describe("schema", () => {
  test.each([
    [write("task", task({ taskId: undefined })), "reason: missing required field: taskId\n"],
    [write("task", task({ title: "" })), "reason: missing required field: title\n"],
    [write("task", task({ path: null })), "reason: missing required field: path\n"],
    [write("task", task({ estimate: "" })), 'estimate cannot be ""'],
    [write("task", task({ colour: null })), "unknown field: colour"],
    [write("task", task({ dependencies: ["T2", {}] })), "dependencies[1] must be a string, not {}"],
    [write("task", task({ locator: { backend: "fs" } })), "missing required field: locator.ref"],
    [
      write("task", task({ summaries: { plan: summary({ findings: ["x".repeat(201)] }) } })),
      "at most 200 characters, not 201",
    ],
    [write("task", task({ summaries: { approve: summary({ verdict: "ok" }) } })), "summaries.approve.verdict"],
    [write("task", task({ summaries: { plan: summary({ files_changed: [{}] }) } })), "files_changed[0]"],
    [write("bug", bug({ status: "escalated" })), 'status cannot be "escalated"'],
    [write("bug", bug({ reportedAt: "2026-02-30" })), "reportedAt must be a real date"],
    [write("bug", bug({ githubIssue: "#12" })), "a full URL"],
    [write("feature", feature({ created_at: "2026-01-01 10:00:00Z" })), "created_at"],
    [write("sprint", sprint({ createdAt: "2026-01-01T24:30:00Z" })), "createdAt"],
    [["write", "task", JSON.stringify(task()).replace("}", ',"planIterations":1e999}')], "planIterations"],
    [emit(event({ type: "task-planned", taskId: "T1", phase: "" })), "missing required field: phase"],
    [emit(event({ endTimestamp: "soon" })), "endTimestamp"],
    [emit({ eventId: "E1", cost: 1 }, "--sidecar"), "unknown field: cost"],
    [words("update-status feature F1 status abandoned"), 'status cannot be "abandoned"'],
    [words("update-status task T1 planIterations 3 --force"), "must be an integer"],
    [words("update-status task T9 status banana"), "banana"],
    [words("resolve-event S1 E1 --status gone"), "resolution.status"],
    [words("progress S1 Dev forge start"), "agentName"],
  ])("blocks %j", (argv, says) => {
    const { blocks, text } = verdictOn(argv);
    expect(blocks).toContain("schema");
    expect(text).toContain(says);
  });

  test.each([
    [write("task", task({ estimate: null, description: "", sprintId: null }))],
    [write("task", task({ summaries: { triage: summary({ route: null, files_changed: ["a.ts"] }) } }))],
    [write("bug", bug({ reportedAt: "2024-02-29", resolvedAt: "2026-03-02T12:00:00.123+0530" }))],
    [
      write(
        "event",
        event({
          endTimestamp: null,
          durationMinutes: null,
          type: "task-planned",
          taskId: null,
          phase: "p",
          iteration: 1,
        }),
      ),
    ],
    [
      emit({
        eventId: "E1",
        sprintId: "S1",
        role: "r",
        action: "a",
        model: " ",
        startTimestamp: 0,
        durationMinutes: "x",
      }),
    ],
    [words("update-status bug B1 status abandoned")],
    [write("bug", bug({ githubIssue: "" }))],
  ])("allows what Forge writes: %j", (argv) => {
    expect(verdictOn(argv)).toEqual(SILENT);
  });

  test("mends several slips in one fix", () => {
    const given = {
      ...task({ title: undefined, taskId: "T2", status: "in_progress" }),
      titel: "x",
      planIterations: "2",
    };
    const { fix } = verdictOn(write("task", given));
    expect(JSON.parse(fix[2])).toEqual(task({ taskId: "T2", title: "x", status: "implementing", planIterations: 2 }));
  });

  test("tells an agent all that its event needs", () => {
    const { text } = verdictOn(emit({ type: "task-planned", task: "T1", timestamp: NOON }));
    for (const field of ["eventId", "sprintId", "role", "action", "taskId", "phase", "iteration"]) {
      expect(text).toContain(`reason: missing required field: ${field}\n`);
    }
    expect(text).toContain("iteration is an integer, 1 or more");
    expect(text).toContain('Did you mean "startTimestamp"?');
    expect(text).not.toContain("missing required field: model");
  });

  test("takes a forgotten sprintId from emit's argument", () => {
    expect(JSON.parse(verdictOn(emit(event({ sprintId: undefined }))).fix[2])).toEqual(event());
  });

  test("shows the reasons that fit and counts the rest", () => {
    const { text } = verdictOn(write("task", task({ dependencies: Array(50).fill({}) })));
    expect(text).toContain(`more: and ${50 - text.match(/^reason:/gm).length} more problems`);
  });

  test("checks the summary that set-summary would store, and nothing else in the record", () => {
    const files = { ...inStore({ "tasks/T1": task({ estimate: "huge" }) }), "good.json": summary({ written_at: "x" }) };
    expect(verdictOn(words("set-summary T1 approve good.json"), files)).toEqual(SILENT);
    expect(verdictOn(words("set-summary T1 review-plan good.json"), files).fix).toEqual(
      words("set-summary T1 review_plan good.json"),
    );
    const found = { "work/B1/BUG-FIX-PLAN-SUMMARY.json": summary({ verdict: "LGTM" }) };
    expect(verdictOn(words("set-bug-summary B1 plan"), found).text).toContain("LGTM");
  });

  test("only warns of a nested fault that is carried over unchanged", () => {
    const old = { plan: summary({ verdict: "LGTM" }) };
    const files = inStore({ "tasks/T1": task({ summaries: old, estimate: "huge" }) });
    expect(verdictOn(write("task", task({ summaries: old, estimate: "S" })), files)).toMatchObject({
      blocks: [],
      warns: ["schema"],
    });
    expect(verdictOn(write("task", task({ summaries: old, estimate: "huge" })), files).blocks).toEqual(["schema"]);
    const changed = { plan: summary({ verdict: "fine" }) };
    expect(verdictOn(write("task", task({ summaries: changed, estimate: "S" })), files).blocks).toEqual(["schema"]);
  });
});

describe("a project's own schemas", () => {
  const demanding = { type: "object", required: ["owner"], properties: { owner: { $ref: "_defs/owner.json" } } };

  test("come first, also with a byte-order mark and CRLF", () => {
    const files = { [TASK_SCHEMA]: `\ufeff${JSON.stringify(demanding, null, 1).replaceAll("\n", "\r\n")}` };
    expect(verdictOn(write("task", task()), files).text).toContain("missing required field: owner");
  });

  test("have their references followed into .defs, or skipped where they lead nowhere", () => {
    const argv = write("task", task({ owner: 7 }));
    expect(verdictOn(argv, { [TASK_SCHEMA]: demanding })).toEqual(SILENT);
    const files = { [TASK_SCHEMA]: demanding, ".forge/schemas/.defs/owner.json": { type: "string" } };
    expect(verdictOn(argv, files).text).toContain("owner must be a string");
  });

  test("may limit an object's number of keys, which does not make that object an unknown field", () => {
    const labelled = { type: "object", properties: { labels: { type: "object", minProperties: 1 } } };
    const files = { [TASK_SCHEMA]: labelled, ...inStore({ "tasks/T1": task({ labels: { team: "web" } }) }) };
    const { example } = verdictOn(write("task", task({ labels: {} })), files);
    expect(example[2]).toContain('"labels":<labels>');
  });

  test("give way to the bundled ones, with a warning, if they do not parse", () => {
    const { blocks, text } = verdictOn(write("task", task({ path: undefined })), { [TASK_SCHEMA]: "{" });
    expect(blocks).toEqual(["schema"]);
    expect(text).toMatch(/warning: .*task\.schema\.json does not parse/);
  });

  test("block nothing if they do not compile", () => {
    const { blocks, text } = verdictOn(write("task", task({ owner: 1 })), { [TASK_SCHEMA]: { type: 12 } });
    expect(blocks).toEqual([]);
    expect(text).toMatch(/^warning: .*not a valid JSON schema/);
  });

  test("are not given a provider that they do not know", () => {
    const properties = Object.fromEntries(
      Object.keys(event())
        .filter((field) => field !== "provider")
        .map((field) => [field, {}]),
    );
    const files = { ".forge/schemas/event.schema.json": { properties, additionalProperties: false } };
    expect(verdictOn(emit(event({ provider: undefined })), files)).toEqual(SILENT);
  });
});
