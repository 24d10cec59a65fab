// The readers of set's words, patches, edit payloads, the history and git's output, on random input.

import fs from "node:fs";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fieldChanges, keepEntries, patched } from "../../src/base/json.ts";
import { linesBackwards } from "../../src/base/lines-backwards.ts";
import { isFailure } from "../../src/base/output.ts";
import { mapped } from "../../src/base/spool.ts";
import { expandSet, readSetWords } from "../../src/batch/set.ts";
import { parseTree } from "../../src/git/tree.ts";
import { appendEntry } from "../../src/history/append.ts";
import { readItems } from "../../src/history/items.ts";
import { answer } from "../../src/hook/answer.ts";
import { readToolUse } from "../../src/hook/payload.ts";
import { changesText } from "../../src/report/changes.ts";
import { PIPE } from "../../src/report/display.ts";
import { itemHeading } from "../../src/report/history.ts";
import { annotation } from "../../src/scan/report.ts";
import { awkwardText, runs } from "../support/arbitraries.ts";
import { FILE_TOOLS, statusLine, toolPayload } from "../support/hook.ts";
import { scratchFolder } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { task } from "../support/records.ts";
import { viewOf } from "../support/verdicts.ts";

const project = makeProject();
const view = viewOf(project);
const CONTROL = /[^\n\P{Cc}]|[\u2028\u202e]/u;
const soup = (...pieces) =>
  fc.array(fc.oneof(awkwardText, fc.constantFrom(...pieces), fc.constantFrom(...pieces)), {
    maxLength: 8,
    size: "max",
  });

/** The result, or undefined for a refusal with a message. Anything else that is thrown is a crash. */
function unlessRefused(action) {
  try {
    return action();
  } catch (error) {
    if (!isFailure(error)) throw error;
  }
}

test("set's words: any give calls or a message, and text is stored as it is typed", () => {
  const word = fc.oneof(
    soup("title", "dependencies", "summaries", ".", "=", "+=", "-=", "[", "{", "__proto__", ",").map((pieces) =>
      pieces.join(""),
    ),
    fc.constantFrom("--where", "--unset", "status=draft", "summaries.__proto__.x=1", "T1"),
  );
  let understood = 0;
  fc.assert(
    fc.property(fc.array(word, { maxLength: 3 }), (more) => {
      if (unlessRefused(() => expandSet(readSetWords(["task", "T1", ...more]), view))) understood += 1;
      expect({}.x).toBeUndefined();
    }),
    runs(3000),
  );
  expect(understood).toBeGreaterThan(50);
  fc.assert(
    fc.property(awkwardText, (title) => {
      const [{ patch }] = expandSet(readSetWords(["task", "T1", `title=${title}`]), view).patches;
      expect(patched(task(), patch)).toEqual(task({ title }));
    }),
    runs(500),
  );
});

test("a record's differences, applied as a patch, give the other record", () => {
  const key = fc.constantFrom("a", "b", "__proto__", "0");
  const record = fc
    .dictionary(key, fc.oneof(fc.nat(2), fc.array(fc.nat(2)), fc.dictionary(key, fc.nat(2), { minKeys: 1 })))
    .map((one) => JSON.parse(JSON.stringify(one)));
  fc.assert(
    fc.property(record, record, (before, after) => {
      const result = patched(
        before,
        fieldChanges(before, after).map(({ path, after: value }) => ({ path, value })),
      );
      expect(
        fieldChanges(
          keepEntries(result, (_, value) => JSON.stringify(value) !== "{}"),
          after,
        ),
      ).toEqual([]);
    }),
    runs(2000),
  );
});

test("patch texts and edit payloads: any are followed without a crash, and a denial stays text", () => {
  const T1 = ".forge/store/tasks/T1.json";
  const lines = soup(
    `*** Update File: ${T1}`,
    `*** Add File: ${T1}`,
    `*** Delete File: ${T1}`,
    "*** Move to: x",
    "@@",
    "@@ {",
    `-${statusLine("draft")}`,
    "+}",
    " {",
    "*** End of File",
  );
  const value = fc.oneof(fc.constantFrom(T1, "draft", ""), awkwardText, fc.jsonValue());
  const use = fc.oneof(
    lines.map((pieces) => ["codex", ["apply_patch", { command: pieces.join("\n") }]]),
    fc.tuple(fc.constantFrom(...Object.keys(FILE_TOOLS)), value, value).chain(([agent, old, next]) => {
      const { edit, write } = FILE_TOOLS[agent === "codex" ? "pi" : agent];
      return fc.constantFrom(edit(T1, old, next), write(T1, next), write(old, next)).map((tool) => [agent, tool]);
    }),
  );
  let denied = 0;
  fc.assert(
    fc.property(use, ([agent, tool]) => {
      const read = readToolUse(JSON.stringify(toolPayload(agent, tool, project.root)));
      // An input of an unknown shape is meant to end as a logged fault.
      const reason = (read && read.type !== "unread" && answer(read, true)) || "";
      if (reason) denied += 1;
      expect(reason).not.toMatch(CONTROL);
    }),
    runs(1500),
  );
  expect(denied).toBeGreaterThan(50);
});

test("the history: whatever is cut out or put in, the other entries read back and print as text", () => {
  const entry = fc.record({
    command: awkwardText,
    file: awkwardText,
    after: fc.oneof(awkwardText.map(Buffer.from), fc.uint8Array().map(Buffer.from)),
  });
  const store = scratchFolder();
  const seen = ({ command, changes: [change] }) => ({ command, file: change?.file, after: change?.after });
  const property = fc.property(
    fc.array(entry, { minLength: 4, maxLength: 6 }),
    fc.nat(),
    fc.nat(20),
    awkwardText,
    (entries, at, length, junk) => {
      fs.rmSync(`${store}/.guard`, { recursive: true, force: true });
      fs.mkdirSync(`${store}/.guard`);
      for (const { command, ...change } of entries)
        appendEntry(
          store,
          { time: 1, door: "shim", command },
          mapped([change], (one) => one),
        );
      const read = () => [...readItems({ store, wants: () => true, warn: () => {} })].reverse();
      expect(read().map(seen)).toEqual(entries.map((one) => ({ ...one })));
      const file = `${store}/.guard/history.jsonl`;
      const bytes = fs.readFileSync(`${store}/.guard/history.jsonl`);
      const start = 24 + (at % (bytes.length - 24));
      fs.writeFileSync(
        file,
        Buffer.concat([bytes.subarray(0, start), Buffer.from(junk), bytes.subarray(start + length)]),
      );
      const items = read();
      expect(
        items.filter((item) => entries.some((one) => isDeepStrictEqual(seen(item), { ...one }))).length,
      ).toBeGreaterThanOrEqual(entries.length - 2);
      for (const item of items)
        expect(itemHeading(item, PIPE) + [...changesText(item.changes, PIPE, 9)].join("")).not.toMatch(CONTROL);
    },
  );
  fc.assert(property, runs(300));
});

test("lines are read backwards whole, also across the reader's chunks", () => {
  const file = `${scratchFolder()}/lines`;
  fc.assert(
    fc.property(fc.array(fc.constantFrom(0, 1, 7, 2 ** 20 - 1, 2 ** 20, 2 ** 21 + 3), { maxLength: 4 }), (lengths) => {
      fs.writeFileSync(file, lengths.map((length) => "x".repeat(length)).join("\n"));
      const descriptor = fs.openSync(file, "r");
      expect([...mapped(linesBackwards(descriptor), ({ length }) => length)]).toEqual(
        lengths.filter(Boolean).reverse(),
      );
      fs.closeSync(descriptor);
    }),
    runs(60),
  );
});

test("git's trees: any name reads back, other bytes give a message, and an annotation stays one command", () => {
  fc.assert(
    fc.property(awkwardText, fc.uint8Array({ maxLength: 60 }), (name, noise) => {
      const tree = Buffer.from(`100644 blob ${"20".repeat(20)}\t${name}\0`);
      expect([...parseTree(tree)]).toEqual([[name, { id: "20".repeat(20), isFile: true }]]);
      expect(unlessRefused(() => parseTree(Buffer.concat([tree, noise])))?.has(name) ?? true).toBe(true);
      expect(annotation({ level: "fault", rule: "json", reason: name, remedy: name }, name)).toMatch(
        /^::error file=[^:,\p{Cc}]*,title=[^:,]*::\P{Cc}*$/u,
      );
    }),
    runs(1000),
  );
});
