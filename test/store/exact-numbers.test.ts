// Wherever the guard itself writes a record, a number that a double cannot hold keeps its digits.

import { expect, test } from "vitest";
import { roundedNumberIn, withExactNumbers } from "../../src/base/json-numbers.ts";
import { mergeFiles } from "../../src/store/merge.ts";
import { wholeRecord } from "../../src/store/source.ts";
import { git, gitProject } from "../support/git.ts";
import { undo } from "../support/history.ts";
import { makeProject } from "../support/project.ts";
import { task, words } from "../support/records.ts";

const LONG = "1234567890123456789";
const T1 = ".forge/store/tasks/T1.json";
const taskText = (fields = {}) =>
  `${JSON.stringify(task({ knowledgeUpdates: ["long"], ...fields }), null, 2)}\n`.replace('"long"', LONG);

test.each([LONG, `-${LONG}`, "9007199254740993", "0.12345678901234567891", "1e999", "1e-999"])(
  "%s is rounded",
  (number) => {
    const json = `{"a": [0, {"b": ${number}}], "c": null}`;
    expect(roundedNumberIn(json)).toBe(number);
    expect(withExactNumbers(JSON.stringify(JSON.parse(json)), [Buffer.from(json)])).toBe(json.replaceAll(" ", ""));
  },
);

test.each(["9007199254740992", "0.30000000000000004", "1.500000000000000000", "15E-1", "1e21", "0e5", `": ${LONG}"`])(
  "%s is not rounded",
  (value) => expect(roundedNumberIn(`{"a": ${value}}`)).toBeUndefined(),
);

test("digits follow their items in a list, and go to no other field", () => {
  const source = Buffer.from(`{"a":[${LONG},1234567890123456788]}`);
  expect(withExactNumbers('{"a":[1,1234567890123456800,1234567890123456800],"b":1234567890123456800}', [source])).toBe(
    `{"a":[1,${LONG},1234567890123456788],"b":1234567890123456800}`,
  );
});

test("a merge of files keeps them, and the merge driver's reader leaves such a record to git", () => {
  const base = Buffer.from(taskText({}));
  const ours = Buffer.from(taskText({ title: "New" }));
  const theirs = Buffer.from(taskText({ path: "new" }));
  expect(mergeFiles(base, ours, theirs)?.content.toString()).toBe(taskText({ title: "New", path: "new" }));
  expect(wholeRecord(ours)).toBeUndefined();
});

test("set keeps them, and so does an undo past a later change", () => {
  const project = makeProject({ [T1]: taskText() });
  project.guard(words("set task T1 title=New"));
  project.guard(words("set task T1 status=planned"));
  expect(project.text(T1)).toBe(taskText({ title: "New", status: "planned" }));
  expect(project.guard(words("set task T1 status=committed")).code).toBe(2);
  expect([undo(project, 1).code, project.text(T1)]).toEqual([0, taskText({ status: "planned" })]);
});

test("set refuses a value that it would round", () => {
  expect(makeProject().guard(words(`set task T1 knowledgeUpdates=[${LONG}]`))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("would be rounded"),
  });
});

test("recover keeps them beside a later edit", () => {
  const project = gitProject({ [T1]: taskText() });
  project.guard(words("set task T1 title=New"));
  git(project, "reset -q --hard");
  project.put({ [T1]: taskText({ path: "new" }) });
  expect([project.guard(["recover"]).code, project.text(T1)]).toEqual([0, taskText({ title: "New", path: "new" })]);
});
