// The search for gaps compares the history's lines without decoding them. It must agree with a comparison of the bytes.

import fs from "node:fs";
import { expect, test } from "vitest";
import { CURRENT_HISTORY, changeLine } from "../../src/history/format.ts";
import { encodedEntries } from "../../src/history/read.ts";
import { compareWithNext, StoreFiles } from "../../src/timeline/gaps.ts";
import { scratchFolder } from "../support/processes.ts";

const FILE = "tasks/Tâche.json";

function line(before, after, rest = {}) {
  return changeLine({ file: FILE, before: before && Buffer.from(before), after: Buffer.from(after), ...rest });
}

function withGaps(lines, onDisk) {
  const store = scratchFolder();
  fs.mkdirSync(`${store}/tasks`);
  fs.writeFileSync(`${store}/${FILE}`, onDisk);
  const facts = { user: "test", time: 1, door: "shim", command: "write", files: 1 };
  const entries = lines.map((text, at) => `${text}${JSON.stringify({ entry: at + 1, ...facts })}\n`);
  fs.writeFileSync(`${store}/${CURRENT_HISTORY}`, entries.join(""));
  const disk = new StoreFiles(store);
  const comparisons = compareWithNext(encodedEntries({ store, folder: store, warn: () => {} }), (file) =>
    disk.read(file),
  );
  return [...comparisons].filter(({ gap }) => gap).map(({ file }) => file);
}

test.each([
  ["text that is not ASCII", "é", "è"],
  ["text whose characters are the other text's bytes", "é", "Ã©"],
  ["bytes that are not UTF-8", Buffer.from([0xff]), Buffer.from([0xfe])],
  ["text that looks like the line's own keys", '","after":"a,', '","after":"b,'],
])("a gap is told from an unbroken history in %s", (_, one, other) => {
  expect(withGaps([line(undefined, one), line(one, other)], other)).toEqual([]);
  expect(withGaps([line(undefined, one), line(other, other)], other)).toEqual([FILE]);
  expect(withGaps([line(undefined, one)], other)).toEqual([FILE]);
});

test("the same content is no gap where its lines are written differently", () => {
  expect(withGaps([line(undefined, "a", { isForced: true }), line("a", "b")], "b")).toEqual([]);
  expect(withGaps([line(undefined, "a").replace('"a"', '"\\u0061"'), line("a", "b")], "b")).toEqual([]);
});

test("a line that was cut short counts as a gap", () => {
  const cut = `${line("a", "b").slice(0, -3)}\n`;
  expect(withGaps([line(undefined, "a"), cut, line("b", "c")], "c")).toEqual([FILE]);
});
