import { expect, test } from "vitest";
import { readPayload } from "../../src/base/payload.ts";
import { readLine } from "../../src/batch/read.ts";
import { readSetWords } from "../../src/batch/set.ts";
import { makeProject } from "../support/project.ts";
import { bug, emit, event, inStore, move, task, words, write } from "../support/records.ts";
import { SILENT, verdictOn } from "../support/verdicts.ts";

test.each(["$TASK_ID", "T-$n", "$(date)", "<id>", "{{id}}", "undefined", "null", "--help", "T\u200b2", "T\u00a02"])(
  "the id %j is blocked for a new record, and allowed for a stored one",
  (taskId) => {
    const call = write("task", task({ taskId }));
    expect(verdictOn(call).blocks).toEqual(["record-id"]);
    expect(verdictOn(call, inStore({ [`tasks/${taskId}`]: task({ taskId }) })).blocks).toEqual([]);
  },
);

test.each(["undefined-behaviour", "T-1", "US$"])("the id %j is no slip", (taskId) => {
  expect(verdictOn(write("task", task({ taskId })))).toEqual(SILENT);
});

const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString();

test.each([
  [-1, -2, ["schema"]],
  [25, 26, ["schema"]],
  [-1, 25, ["schema"]],
  [22, 23, []],
])("an event from %i to %i hours ahead warns of %j", (start, end, warnings) => {
  const call = emit(event({ startTimestamp: inHours(start), endTimestamp: inHours(end) }));
  expect(verdictOn(call)).toMatchObject({ blocks: [], warns: warnings });
});

test("a write does not take a bug out of a status that only update-status sets", () => {
  const stored = inStore({ "bugs/B1": bug({ status: "abandoned" }) });
  expect(verdictOn(write("bug", bug({ status: "triaged" })), stored).blocks).toEqual(["transition"]);
});

test.each(["feature_id=", "feature_id!=", "status=draft,", "feature_id= ", "no:", ""])(
  "the filter %j, which an unset variable gives, is refused",
  (filter) => {
    expect(() => readSetWords(["task", "--where", filter, "status=abandoned"])).toThrow(/no:(field|feature_id|status)/);
  },
);

test("no: and has: choose records by whether they have a field", () => {
  const project = makeProject(inStore({ "tasks/T2": task({ taskId: "T2", estimate: "S" }) }));
  project.guard(words("set task --where no:estimate title=Without"));
  project.guard(words("set task --where has:estimate title=With"));
  expect(["T1", "T2"].map((id) => project.record(`tasks/${id}`).title)).toEqual(["Without", "With"]);
});

test("a payload that an apostrophe cut short says so, and the advised spelling works", () => {
  expect(readPayload('{"title":"Dont').problem).toMatch(/apostrophe.*\\u0027/);
  expect(readLine(`write task '{"title":"Don't"}'`).problem).toMatch(/apostrophe.*\\u0027/);
  expect(readPayload('{"title":"Don\\u0027t"}').record).toEqual({ title: "Don't" });
});

const RECORDS = [task({ taskId: "T2" }), task({ taskId: "T3" })];

test.each([
  ["CSV", "\ufeffTask ID,Title\r\nT2,One\r\nT3,Two\r\n"],
  ["CSV", '"taskId";"title"\n"T2";"One"\n'],
  ["one JSON array of records", JSON.stringify(RECORDS)],
  ["one JSON array of records", JSON.stringify(RECORDS, null, 2)],
  ["one JSON array of calls", JSON.stringify([move("T1", "planned")], null, 2)],
])("a batch that is %s gets one message with the recipe", (cause, input) => {
  const { code, stderr } = makeProject().guard(["batch", "-"], { input });
  expect([code, stderr.trim().split("\n").length]).toEqual([2, 1]);
  expect(stderr).toMatch(new RegExp(`is ${cause}.* jq -c .* store-guard batch`));
});
