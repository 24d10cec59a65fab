import { describe, expect, test } from "vitest";
import { emit, event, inStore, manyTasks, move, sprint, summary, task, words, write } from "../support/records.ts";
import { SILENT, verdictOn } from "../support/verdicts.ts";

const CONFIG = ".forge/guard/config.json";

describe("record-id", () => {
  test.each([null, "../../config", "a/b", "a\\b", ".", "..", "T\n1", " T2", "T2.json", "t1", "T\0"])(
    "blocks the id %j",
    (taskId) => {
      expect(verdictOn(write("task", task({ taskId }))).blocks).toEqual(["record-id"]);
    },
  );

  test.each(["007", "2026-03-02T12:00:00.5_x", ".hidden", "two words", "größe", "a..b"])(
    "allows the id %j",
    (taskId) => {
      expect(verdictOn(write("task", task({ taskId })))).toEqual(SILENT);
    },
  );

  test.each([
    [words("purge-events .")],
    [words("purge-events S1/")],
    [words("delete task ../../../package")],
    [words("delete task T1.json")],
    [words("progress-clear ..")],
    [words("merge-sidecar S1 x/../y")],
    [words("record-usage ../tasks T1")],
    [words("update-status task T1 taskId T2 --force")],
    [write("event", event({ sprintId: null }))],
    [write("event", event({ sprintId: "s1" }))],
    [emit(event({ sprintId: "S2" }))],
    [emit(event({ eventId: "_E1_usage" }))],
  ])("blocks %j, and guesses at no fix", (argv) => {
    expect(verdictOn(argv)).toMatchObject({ blocks: ["record-id"], fix: undefined });
  });

  test("blocks a missing id where the project's schema does not ask for one", () => {
    const files = { ".forge/schemas/task.schema.json": { type: "object" } };
    expect(verdictOn(write("task", task({ taskId: undefined })), files).blocks).toEqual(["record-id"]);
  });

  test("stops a change to a copied record from landing in the original, and lets the copy be repaired", () => {
    const files = { ...inStore({ "tasks/T2": task({ status: "planned" }) }), "s.json": summary() };
    expect(verdictOn(move("T2", "plan-approved"), files).blocks).toEqual(["record-id"]);
    expect(verdictOn(words("set-summary T2 plan s.json"), files).blocks).toEqual(["record-id"]);
    expect(verdictOn(write("task", task({ taskId: "T2" })), files)).toEqual(SILENT);
    expect(verdictOn(words("update-status task T2 taskId T2 --force"), files)).toEqual(SILENT);
    expect(verdictOn(words("delete task T2"), files)).toEqual(SILENT);
  });

  test("does not let a write destroy the only copy of another record", () => {
    const files = inStore({ "tasks/T2": task({ taskId: "T7" }) });
    expect(verdictOn(write("task", task({ taskId: "T2" })), files).text).toContain("would be lost");
  });

  test("keeps a record with an odd name within reach", () => {
    expect(verdictOn(["delete", "task", "T5 "], inStore({ "tasks/T5 ": task({ taskId: "T5 " }) }))).toEqual(SILENT);
  });

  test("finds a twin by case in a folder too large to list", () => {
    const files = { ...manyTasks(3000), ...inStore({ "tasks/Web-S01-t2": task({ taskId: "Web-S01-t2" }) }) };
    const ids = ["n3", "WEB-S01-T2"];
    for (const taskId of ids) expect(verdictOn(write("task", task({ taskId })), files).blocks).toEqual(["record-id"]);
  });
});

describe("summaries and dropped-fields", () => {
  const stored = task({ description: "Long", estimate: null, summaries: { plan: summary(), approve: summary() } });
  const files = inStore({ "tasks/T1": stored });

  test("a dropped summary blocks, and the fix puts it back", () => {
    const { blocks, text, fix } = verdictOn(write("task", { ...stored, summaries: { plan: summary() } }), files);
    expect(blocks).toEqual(["summaries"]);
    expect(text).toContain("summaries of task T1: approve.");
    expect(JSON.parse(fix[2])).toEqual(stored);
  });

  test("--force drops summaries, and other dropped fields still warn", () => {
    const { blocks, text } = verdictOn(write("task", task(), "--force"), files);
    expect(blocks).toEqual([]);
    expect(text).toMatch(/^warning: .*whole record: description\.\nwarning: --force overrides summaries/);
  });

  test("null clears a field without a warning, but not the summaries", () => {
    expect(verdictOn(write("task", { ...stored, description: null }), files)).toEqual(SILENT);
    expect(verdictOn(write("task", { ...stored, summaries: null }), files).blocks).toEqual(["summaries"]);
  });
});

describe("warnings", () => {
  const withEvent = inStore({ "events/S1/E1": event() });

  test.each([
    ["reference", write("task", task({ sprintId: "s1" })), {}, 'Did you mean "S1"'],
    ["reference", words("delete sprint S1"), {}, "by task T1"],
    [
      "reference",
      words("delete task T2"),
      inStore({ "tasks/T2": task({ taskId: "T2" }), "tasks/T1": task({ dependencies: ["T2"] }) }),
      "by task T1",
    ],
    ["overwrite", write("task", task({ title: "Other", path: "work/other" })), {}, "needs its own id"],
    ["overwrite", write("task", task()), inStore({ "tasks/T1": "<<<<<<< a\n" }), "conflict markers"],
    ["force", write("task", task({ status: "committed" }), "--force"), {}, "FORGE_ALLOW_FORCE=1"],
    ["reference", write("task", task({ dependencies: ["T1"] })), {}, "depends on itself."],
    [
      "reference",
      write("task", task({ dependencies: ["T2"] })),
      inStore({ "tasks/T2": task({ taskId: "T2", dependencies: ["T1"] }) }),
      "T1 → T2 → T1",
    ],
    ["reference", write("task", task({ feature_id: "F9" })), {}, 'feature "F9"'],
    ["reference", write("sprint", sprint({ taskIds: [] })), {}, "still name it: T1"],
    ["overwrite", emit(event({ action: "other" })), withEvent, "differ in action"],
    ["stray-store", write("task", task()), { ".forge/config.json": null }, "no Forge project"],
    ["stray-store", write("task", task()), { ".forge/config.json": "{" }, "does not parse"],
    [
      "stray-store",
      write("task", task()),
      { ".forge/config.json": '\ufeff{"paths":{"store":"db"}}' },
      "byte-order mark",
    ],
  ])("%s: %j", (rule, argv, files, says) => {
    const { blocks, warns, text } = verdictOn(argv, files);
    expect({ blocks, warns }).toEqual({ blocks: [], warns: [rule] });
    expect(text).toContain(says);
  });

  test("are not given for ordinary work", () => {
    expect(verdictOn(write("sprint", sprint({ taskIds: ["T1", "later"] })))).toEqual(SILENT);
    expect(verdictOn(emit(event({ startTimestamp: undefined })), withEvent)).toEqual(SILENT);
    expect(verdictOn(write("task", task({ taskId: "T2", dependencies: ["T1", "later"] })))).toEqual(SILENT);
    expect(verdictOn(words("delete task T9"))).toEqual(SILENT);
  });
});

describe("the guard's config", () => {
  const orphan = write("task", task({ sprintId: "S9" }));

  test.each([
    ["block", { blocks: ["reference"], warns: [] }],
    ["warn", { blocks: [], warns: ["reference"] }],
    ["off", SILENT],
  ])("sets a rule to %s", (reference, expected) => {
    expect(verdictOn(orphan, { [CONFIG]: { rules: { reference } } })).toMatchObject(expected);
  });

  test("reads the same with a byte-order mark, CRLF and stray spaces", () => {
    const text = '\ufeff\r\n {\r\n"rules": {"reference": "block"} }\r\n\r\n';
    expect(verdictOn(orphan, { [CONFIG]: text }).blocks).toEqual(["reference"]);
  });

  test.each([
    [{ rules: { refrence: "off" } }, 'Did you mean "reference"'],
    [{ rules: { reference: "error" } }, "block, warn, off"],
    [{ reference: "off" }, "unknown field: reference"],
    ['{"rules": {"reference": "off",}}', "comma follows the last item"],
    ["", "empty"],
    [Buffer.from("\ufeff{}", "utf16le"), "not UTF-8"],
  ])("reports the mistake in %j and keeps the defaults", (config, says) => {
    const { warns, text } = verdictOn(orphan, { [CONFIG]: config });
    expect(warns).toEqual(["reference"]);
    expect(text).toMatch(/warning: .*guard\/config\.json .*The default rules apply/);
    expect(text).toContain(says);
  });

  test("leaves the other rules on guard when usage is off", () => {
    const files = { [CONFIG]: { rules: { usage: "off" } } };
    expect(verdictOn(words("update-status task T1 status --force planned"), files).blocks).toEqual(["schema"]);
  });
});

test.each([
  ["Long", "", ["dropped-fields"]],
  ["Long", " \n", ["dropped-fields"]],
  ["Long", null, []],
  ["Long", "Short", []],
  [" ", "", []],
])("a write that turns the description %j into %j warns by %j", (before, after, warns) => {
  const files = inStore({ "tasks/T1": task({ description: before }) });
  expect(verdictOn(write("task", task({ description: after })), files)).toMatchObject({ blocks: [], warns });
});
