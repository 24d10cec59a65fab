import { expect, test } from "vitest";
import { mergeRecords } from "../../src/store/merge.ts";

test("each side's changes are kept, a summary at a time, and a removed field's neighbours keep their order", () => {
  const base = { a: 1, c: 1, summaries: { plan: 1 } };
  const { record, conflicts } = mergeRecords(
    base,
    { a: 2, c: 1, summaries: { plan: 1, approve: 1 } },
    { a: 1, b: 1, c: 1 },
  );
  expect([JSON.stringify(record), conflicts]).toEqual(['{"a":2,"b":1,"c":1,"summaries":{"approve":1}}', []]);
});

test("a field that both sides changed differently is a conflict, and has our value", () => {
  const summaries = (verdict) => ({ summaries: { plan: { verdict } } });
  expect(mergeRecords({}, summaries("approved"), summaries("revision"))).toEqual({
    record: summaries("approved"),
    conflicts: [["summaries", "plan"]],
  });
});
