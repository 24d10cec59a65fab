import { describe, expect, test } from "vitest";
import { emit, event, inStore, move, task, words, write } from "../support/records.ts";
import { SILENT, verdictOn } from "../support/verdicts.ts";

const T1 = JSON.stringify(task());

describe("usage", () => {
  test.each([
    [["write", "task"], "missing or empty argument: <json>"],
    [["update-status", "task", "", "status", "planned"], "<id>"],
    [words("update-status task T1 status"), "<value>"],
    [words("update-status event E1 status x"), 'unknown entity "event" for update-status'],
    [["write", "task", "T9", T1], '"T9" stands before the JSON'],
    [["write", "task", T1, T1], "would be ignored"],
    [words("delete bug B1 B2"), '"B2" would be ignored'],
    [words("delete task T1 --dry-run"), "delete ignores --dry-run"],
    [words("delete task T1 --dryrun"), "--dry-run"],
    [words("progress S1 dev forge start --dry-run"), "progress ignores --dry-run"],
    [move("T1", "planned", "--dry-run=false"), "not a flag that store-cli knows"],
    [words("record-usage S1 E1 --model"), "--model lacks its value"],
    [words("record-usage S1 E1 --model --verbose"), '"--verbose" would be stored'],
    [words("record-usage S1 E1 --input-tokens 1.5k"), "stored as 1"],
    [words("record-usage S1 E1 --input-tokens 1e3"), "stored as 1"],
    [words("record-usage S1 E1 --duration-minutes 2,5"), "stored as 2"],
    [words("record-usage S1 E1 --input-tokens 1 --input-tokens 2"), "given twice"],
    [words("resolve-event S1 E1"), "missing flag: --status"],
  ])("blocks %j, and guesses at no fix", (argv, says) => {
    const { blocks, text, fix } = verdictOn(argv);
    expect(blocks).toContain("usage");
    expect(text).toContain(says);
    expect(fix).toBeUndefined();
  });

  test.each([
    [words("update-status task T1 planned"), move("T1", "planned")],
    [words("update-status task T1 status=planned --verbose"), move("T1", "planned", "--verbose")],
    [words("update-status tasks T1 committed"), move("T1", "planned")],
    [words("update-status --dry-run task T1 status planned"), move("T1", "planned", "--dry-run")],
    [move("T1", "planned", "--dry-run=true"), move("T1", "planned", "--dry-run")],
    [move("T1", "planned", "—dry-run"), move("T1", "planned", "--dry-run")],
    [move("T1", "planned", "-h"), ["--help"]],
    [words("update-status update-status task T1 status planned"), move("T1", "planned")],
    [["write", T1], write("task", task())],
    [["emit", JSON.stringify(event())], emit(event())],
    [words("update-status --force task T1 status planned"), move("T1", "planned")],
    [["write", "task", "T1", T1], write("task", task())],
    [words("record-usage S1 E1 --input-tokens=12,345"), words("record-usage S1 E1 --input-tokens 12345")],
    [words("record-usage S1 E1 --output-token 7"), words("record-usage S1 E1 --output-tokens 7")],
  ])("mends %j", (argv, fix) => {
    expect(verdictOn(argv)).toMatchObject({ blocks: expect.arrayContaining(["usage"]), fix });
  });

  test.each([
    [move("T1", "planned", "--json")],
    [move("T1", "planned", "--reason", "a flag of a newer Forge")],
    [move("T1", "planned", "")],
    [words("progress S1 dev forge done added --help output")],
    [words("progress S1 dev forge done ran df -h")],
    [words("progress S1 dev forge done tried --dryrun first")],
    [words("progress-clear S1/")],
    [move("T1", "planned", "--help", "--dry-run")],
    [emit(event(), "--allow-synthetic", "--verbose")],
    [["progress", "S1", "dev", "forge", "done", "tried --dryrun first", "-", "then", "--force"]],
    [["record-usage", "S1", "E1", "--input-tokens", " 007", "--duration-minutes", ".5", "--estimated-cost-usd", "1"]],
  ])("lets %j through", (argv) => {
    expect(verdictOn(argv)).toEqual(SILENT);
  });

  test.each([
    [[...words("record-usage S1 E1 --input-tokens 5 --cache-read-tokens"), ""]],
    [words("progress S1 dev forge done ran it with --dry-run")],
  ])("only warns of %j", (argv) => {
    expect(verdictOn(argv)).toMatchObject({ blocks: [], warns: ["usage"] });
  });

  test("tells what else is wrong behind a slip that hides it", () => {
    expect(verdictOn(words("update-status tasks T9 status planned")).text).toContain(
      "Once that is corrected: task T9 is missing",
    );
  });

  test("does not take a value that starts with a dash for a flag", () => {
    const argv = ["update-status", "task", "T1", "title", "-- draft --", "--force"];
    expect(verdictOn(argv, inStore({ "tasks/T1": task() }))).toEqual(SILENT);
  });
});

describe("json", () => {
  test.each([
    ["{taskId: T1}", "position 1 (line 1, column 2)", "single quotes"],
    ["{'taskId': 'T1'}", "position 1", "double quotes, not single"],
    ['{"a": 1,\n"b": True}', "line 2, column 6", "true, false and null"],
    ['{"a": "x', "position 6", "not closed"],
    ['{"a": 1', "position 7", "ends before"],
    ['{\\"a\\": 1}', "position 1", "escaped once too often"],
    ["{“a”: 1}", "position 1", "Typographic"],
    ["task.json", "position 0", "not a name, a file"],
    ["[]", "one JSON object", "an array"],
    ["null", "one JSON object", "null"],
    [`{"a":${"[".repeat(64)}${"]".repeat(64)}}`, "limit", "64 levels"],
    [JSON.stringify({ a: "x".repeat(2 ** 20) }), "limit", "1 MiB"],
  ])("explains payload %#", (payload, where, why) => {
    const { blocks, text } = verdictOn(["write", "task", payload]);
    expect(blocks).toEqual(["json"]);
    expect(text).toContain(where);
    expect(text).toContain(why);
  });

  test.each([[T1.replace("}", ",}")], [`\ufeff${T1}`], [JSON.stringify(T1)]])("mends %s", (payload) => {
    expect(verdictOn(["write", "task", payload])).toMatchObject({ blocks: ["json"], fix: write("task", task()) });
  });

  test("counts 64 levels as within the limit, and brackets in text as none", () => {
    const knowledgeUpdates = JSON.parse("[".repeat(63) + "]".repeat(63));
    expect(verdictOn(write("task", task({ knowledgeUpdates, title: '\\"[{'.repeat(99) })))).toEqual(SILENT);
  });

  test("names the encoding of a summary file or a record that the real tool would garble", () => {
    const latin1 = (record) => Buffer.from(JSON.stringify(record), "latin1");
    const files = {
      "s.json": latin1({ objective: "café" }),
      ...inStore({ "tasks/T1": latin1(task({ title: "café" })) }),
    };
    expect(verdictOn(words("set-summary T1 plan s.json"), files).text).toMatch(/reason: the file s\.json is not UTF-8/);
    expect(verdictOn(move("T1", "planned"), files)).toMatchObject({ blocks: [], warns: ["json"] });
  });

  test("names the byte-order mark in a summary file, which the real tool trips on", () => {
    const { blocks, text } = verdictOn(words("set-summary T1 plan s.json"), { "s.json": '\ufeff{"objective":"o"}' });
    expect(blocks).toEqual(["json"]);
    expect(text).toMatch(/s\.json .*byte-order mark/);
  });
});
