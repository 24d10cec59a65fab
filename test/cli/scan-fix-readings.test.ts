// scan --fix applies only what has one possible reading, and changes nothing else of a file.

import { describe, expect, test } from "vitest";
import { planFix, scanStore } from "../../src/scan/whole-store.ts";
import { makeProject } from "../support/project.ts";
import { bug, event, inStore, sprint, task } from "../support/records.ts";
import { viewOf } from "../support/verdicts.ts";

const fixesFor = (records) =>
  Object.fromEntries(
    planFix(viewOf(makeProject(inStore(records)))).changes.map(({ file, after }) => [file, after?.toString()]),
  );
const remediesFor = (records) => scanStore(viewOf(makeProject(inStore(records)))).findings.map(({ remedy }) => remedy);
const T2 = task({ taskId: "T2" });

describe("a fault with two readings is reported and left", () => {
  test.each([
    ["a backup", { "tasks/T1.bak": task() }],
    ["mergetool's file", { "tasks/T1_BASE_42": task() }],
    ["a descriptive file name", { "tasks/T2-login": T2 }],
    ["a sprint's backup", { "sprints/S1.orig": sprint() }],
    ["an event under another name", { "events/S1/review": event() }],
    ["an archived event", { "events/archive/E1": event() }],
    ["an archived event that names no sprint", { "events/archive/E1": event({ sprintId: undefined }) }],
    [
      "an event in another sprint's folder",
      { "sprints/S2": sprint({ sprintId: "S2", taskIds: [] }), "events/S2/E1": event() },
    ],
    ["a task that another sprint lists", { "tasks/T2": T2, "sprints/S2": sprint({ sprintId: "S2", taskIds: ["T2"] }) }],
    [
      "a task whose sprint has a key twice",
      { "tasks/T2": T2, "sprints/S1": JSON.stringify(sprint()).replace("{", '{"taskIds":["T2"],') },
    ],
    [
      "a task whose sprint has a byte-order mark",
      { "tasks/T2": T2, "sprints/S1": `\ufeff${JSON.stringify(sprint())}` },
    ],
  ])("%s, for which no command is offered", (_, records) => {
    const remedies = remediesFor(records);
    expect(fixesFor(records)).toEqual({});
    expect(remedies).not.toEqual([]);
    for (const remedy of remedies) expect(remedy).toMatch(/needs an editor/);
  });

  test.each([
    ["a misspelt status in a backup", { "tasks/T1.bak": task({ status: "Draft" }) }],
    ["a time in an archived event", { "events/archive/E1": event({ startTimestamp: "20260302T120000Z" }) }],
    ["an event that names an unknown sprint", { "events/S1/E1": event({ sprintId: "S9" }) }],
    ["a missing id that only the file's name suggests", { "tasks/template": task({ taskId: undefined }) }],
    ["a bug without its id", { "bugs/B2-crash": bug({ bugId: undefined }) }],
    ["an id of the wrong type", { "tasks/T1": task({ taskId: 7 }) }],
    ["a task whose name differs from another's by case", { "tasks/t1": task({ taskId: "t1" }) }],
    ["an abandoned task that is not listed", { "tasks/T2": { ...T2, status: "abandoned" } }],
    [
      "an open task that a completed sprint does not list",
      { "tasks/T2": T2, "sprints/S1": sprint({ status: "completed" }) },
    ],
    ["a task that a sprint in conflict may list", { "tasks/T2": T2, "sprints/S2": "<<<<<<< a\n=======\n>>>>>>> b\n" }],
  ])("%s", (_, records) => {
    expect(fixesFor(records)).toEqual({});
    expect(remediesFor(records)).not.toEqual([]);
  });
});

test("a missing id is taken from the file's name where another record confirms it", () => {
  expect(JSON.parse(fixesFor({ "tasks/T1": task({ taskId: undefined }) })["tasks/T1.json"])).toEqual(task());
  expect(JSON.parse(fixesFor({ "sprints/S1": sprint({ sprintId: "" }) })["sprints/S1.json"])).toEqual(sprint());
});

describe("a fix keeps the rest of the file", () => {
  const ODD = '[1234567890123456789, 1.50, 1e999, "\\u00e9", {"2": 0, "1": 0}]';

  test.each([
    ["on one line", JSON.stringify(task({ status: "Draft", knowledgeUpdates: "odd" }))],
    [
      "with tabs and CRLF",
      `${JSON.stringify(task({ status: "Draft", knowledgeUpdates: "odd" }), null, "\t")}\n\n`.replaceAll("\n", "\r\n"),
    ],
  ])("%s", (_, layout) => {
    const text = layout.replace('"odd"', ODD);
    expect(fixesFor({ "tasks/T1": text })).toEqual({ "tasks/T1.json": text.replace('"Draft"', '"draft"') });
  });

  test("and lays a longer list out as the file does", () => {
    const saved = (record) => JSON.stringify(record, null, 4).replaceAll("\n", "\r\n");
    expect(fixesFor({ "sprints/S1": saved(sprint()), "tasks/T2": T2 })).toEqual({
      "sprints/S1.json": saved(sprint({ taskIds: ["T1", "T2"] })),
    });
  });
});
