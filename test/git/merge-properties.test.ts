// What holds for every merge of a record, and for any three files that git hands the driver.

import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fieldChanges, isSameValue, valueAt } from "../../src/base/json.ts";
import { recordText } from "../../src/forge/entities.ts";
import { conflictText, DRIVER_EXIT, runMergeDriver } from "../../src/merge/driver.ts";
import { mergeBranches } from "../../src/merge/record-merge.ts";
import { runs } from "../support/arbitraries.ts";
import { makeProject } from "../support/project.ts";
import { summary, task } from "../support/records.ts";
import { viewOf } from "../support/verdicts.ts";

const project = makeProject();
const view = viewOf(project);
const pick = fc.constantFrom;
const ids = fc.uniqueArray(pick("A", "B", "C", "D"));
const phase = pick(summary(), summary({ verdict: "revision" }));
const fields = fc.record(
  {
    title: pick("One", "Two", "<<<<<<< x"),
    status: pick("draft", "planned", "implementing", "committed", "blocked", "abandoned"),
    estimate: pick("S", "L", undefined),
    dependencies: fc.option(ids, { nil: undefined }),
    summaries: fc.option(fc.record({ plan: phase, code_review: phase }, { requiredKeys: [] }), { nil: undefined }),
  },
  { requiredKeys: [] },
);
const plain = (record) => JSON.parse(JSON.stringify(record));
const sides = fc
  .tuple(fields, fields, fields)
  .map(([base, ...changes]) => [{}, ...changes].map((change) => plain(task({ ...base, ...change }))));
const merge = (...records) => mergeBranches("tasks/T1.json", { kind: "task", id: "T1" }, ...records, view, () => []);
const sorted = (record) => ({ summaries: {}, ...record, dependencies: record.dependencies?.toSorted() });

test("a merge drops no change of either side without a conflict, and is the same whichever side is ours", () => {
  const property = fc.property(sides, ([base, ours, theirs]) => {
    const merged = merge(base, ours, theirs);
    const mirrored = merge(base, theirs, ours);
    expect([merged.ours, merged.theirs].map(sorted)).toEqual([mirrored.theirs, mirrored.ours].map(sorted));
    expect(merged.conflict === undefined).toBe(isSameValue(merged.ours, merged.theirs));
    for (const [side, result] of [
      [ours, merged.ours],
      [theirs, merged.theirs],
    ]) {
      for (const { path, before, after } of fieldChanges(base, side)) {
        const now = valueAt(result, path);
        if (path[0] === "dependencies") {
          for (const id of [...(before ?? []), ...(after ?? [])])
            if (!!before?.includes(id) !== !!after?.includes(id))
              expect(!!now?.includes(id)).toBe(!!after?.includes(id));
        } else if (path[0] === "status") expect(now === after || view.machine("task").isPast(now, after)).toBe(true);
        else if (path.join() !== "summaries") expect(now).toEqual(after);
      }
    }
  });
  fc.assert(property, runs(1500));
});

test("a status that went back conflicts with progress, and a fault that one side had is no conflict", () => {
  const statuses = ["implementing", "planned", "implemented"].map((status) => task({ status }));
  expect(merge(...statuses).conflict).toEqual({ code: "fields", detail: "status" });
  const { ours, conflict } = merge(task(), task({ estimate: "huge" }), task({ title: "New" }));
  expect([ours, conflict]).toEqual([task({ estimate: "huge", title: "New" }), undefined]);
});

test("any choice of sides at the markers gives valid JSON, and one side throughout gives its record", () => {
  const property = fc.property(sides, fc.infiniteStream(fc.boolean()), (records, choices) => {
    const merged = merge(...records);
    const choosing = (isOurs) =>
      JSON.parse(
        conflictText(merged, 7).replace(/^<{7} ours\n(.*?)^={7}\n(.*?)^>{7} theirs\n/gms, (_, ours, theirs) =>
          isOurs() ? ours : theirs,
        ),
      );
    expect([choosing(() => true), choosing(() => false)]).toEqual([merged.ours, merged.theirs]);
    expect(choosing(() => choices.next().value).taskId).toBe("T1");
  });
  fc.assert(property, runs(500));
});

test("the driver either merges three files or leaves them as they are", () => {
  const saved = pick(
    (text) => text,
    (text) => `\ufeff${text}`,
    (text) => text.replaceAll("\n", "\r\n"),
    (text) => `\n ${text}\n\n`,
  );
  const broken = pick(
    () => "",
    (text) => text.slice(9),
    (text) => text.replace("{", '{"title":"Twice",'),
    (text) => Buffer.from(text, "utf16le"),
    () => "[]",
  );
  const shapes = fc.array(
    fc.oneof(
      { weight: 5, arbitrary: saved.map((save) => ({ save })) },
      broken.map((save) => ({ save, isBroken: true })),
    ),
    { minLength: 3, maxLength: 3 },
  );
  const base = project.at("base");
  const ours = project.at("ours");
  const theirs = project.at("theirs");
  const property = fc.property(sides, shapes, (records, chosen) => {
    fc.pre(!merge(...records).conflict && !chosen[0].isBroken);
    for (const [at, file] of [base, ours, theirs].entries())
      fs.writeFileSync(file, chosen[at].save(recordText(records[at])));
    const before = fs.readFileSync(ours);
    const exitCode = runMergeDriver(
      { base, ours, theirs, markerSize: 7, name: project.at(".forge/store/tasks/T1.json") },
      () => view,
    );
    if (chosen.some(({ isBroken }) => isBroken))
      expect([exitCode, fs.readFileSync(ours)]).toEqual([DRIVER_EXIT.notMerged, before]);
    else expect([exitCode, JSON.parse(project.text("ours"))]).toEqual([DRIVER_EXIT.merged, merge(...records).ours]);
  });
  fc.assert(property, runs(80));
});

test("the merged record is written with the line ends of our side", () => {
  for (const lineEnd of ["\r\n", "\n"]) {
    project.put({
      base: task(),
      ours: recordText(task({ title: "Ours" })).replaceAll("\n", lineEnd),
      theirs: task({ status: "planned" }),
    });
    const files = { base: project.at("base"), ours: project.at("ours"), theirs: project.at("theirs") };
    const name = project.at(".forge/store/tasks/T1.json");
    expect(runMergeDriver({ ...files, markerSize: 7, name }, () => view)).toBe(DRIVER_EXIT.merged);
    expect(new Set(project.text("ours").match(/\r*\n/g))).toEqual(new Set([lineEnd]));
  }
});
