import { expect, test } from "vitest";
import { VERBS } from "../../src/check/verbs.ts";
import { defaultSummaryFile, KINDS, placeOf, storeFile } from "../../src/forge/entities.ts";
import { makeProject } from "../support/project.ts";
import { viewOf } from "../support/verdicts.ts";

test.each(KINDS)("the file of a %s leads back to it", (kind) => {
  expect(placeOf(storeFile(kind, "X_1", "S1"))?.kind).toBe(kind);
});

test.each([
  "tasks/T1.json.tmp",
  "tasks/old/T1.json",
  "events/S1/_draft.json",
  "events/S1/a/E1.json",
  "notes.json",
  ".guard/x.json",
])("%s is no record", (file) => {
  expect(placeOf(file)).toBeUndefined();
});

test.each([
  ["task", "plan", "PLAN"],
  ["bug", "plan", "BUG-FIX-PLAN"],
  ["task", "review_plan", "REVIEW-PLAN"],
  ["task", "code_review", "REVIEW-CODE"],
  ["task", "implementation", "IMPLEMENTATION"],
])("the default summary of a %s's %s is %s-SUMMARY.json", (entity, phase, stem) => {
  for (const recordPath of ["work/X", "work/X/PLAN.md"])
    expect(defaultSummaryFile(entity, phase, recordPath)).toBe(`work/X/${stem}-SUMMARY.json`);
});

test("each flag of record-usage sets the sidecar field of its name", () => {
  const { properties } = viewOf(makeProject()).schema("event-sidecar").json;
  for (const [flag, { field }] of Object.entries(VERBS["record-usage"].options)) {
    expect(field).toBe(flag.slice(2).replace(/-(.)/g, (_, letter) => letter.toUpperCase()));
    expect(properties).toHaveProperty(field);
  }
});
