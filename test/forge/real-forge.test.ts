// Compares the guard's knowledge of Forge with a real clone, when FORGE_CHECKOUT names one.

import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { describe, expect, test } from "vitest";
import {
  defaultSummaryFile,
  ENTITIES_WITH_STATUS,
  KINDS,
  NULLABLE_FIELDS,
  SUMMARY_PHASES,
} from "../../src/forge/entities.ts";
import { BUNDLED_TRANSITIONS } from "../../src/forge/transitions.ts";
import { recordViolations } from "../../src/schema/explain.ts";
import { ROOT } from "../support/processes.ts";
import { makeProject, REAL_FORGE } from "../support/project.ts";
import { NOON, summary } from "../support/records.ts";
import { viewOf } from "../support/verdicts.ts";

const fromForge = (name) => createRequire(import.meta.url)(path.join(REAL_FORGE, "tools", name));

/** Every word in either folder's schemas: field names, enum values and patterns alike. */
function vocabulary(kind) {
  const folders = [path.join(REAL_FORGE, "schemas"), path.join(ROOT, "schemas")];
  const names = [kind, "_defs/locator", "_defs/phaseSummary"];
  const texts = folders.flatMap((folder) =>
    names.map((name) => fs.readFileSync(`${folder}/${name}.schema.json`, "utf8")),
  );
  return [...new Set(texts.join().match(/(?<=")[\w/-]+(?=")/g))];
}

function* trialRecords(kind) {
  const words = vocabulary(kind);
  const texts = [60, 61, 64, 65, 120, 121, 128, 129, 200, 201, 280, 281, 500, 501].map((length) => "x".repeat(length));
  const plain = [
    null,
    "",
    -1,
    0,
    0.5,
    1,
    2,
    true,
    NOON,
    "https://example.com/1",
    "x_mine",
    "skill_stale",
    [],
    [1],
    {},
    ...texts,
  ];
  const values = [...plain, ...words, ...texts.map((text) => [text]), Array(12).fill("x"), Array(13).fill("x")];
  for (const field of words) for (const value of values) yield { [field]: value };
  for (const type of words) yield { type, verdict: "x" };
  const wrappers = kind === "event" ? ["evidence", "resolution"] : ["locator"];
  for (const field of words) {
    yield { summaries: { [field]: summary() } };
    for (const value of values) {
      for (const wrapper of wrappers) yield { [wrapper]: { [field]: value } };
      if (kind === "task") yield { summaries: { plan: { [field]: value } } };
    }
  }
}

describe.skipIf(!REAL_FORGE)("against the real Forge", () => {
  test.each(KINDS)("the bundled %s schema gives the same verdicts", (kind) => {
    const real = viewOf(makeProject({})).schema(kind);
    const bundled = viewOf(makeProject({ ".forge/schemas": null })).schema(kind);
    expect(bundled.file).not.toBe(real.file);
    const faults = (schema, record) =>
      recordViolations(schema, record)
        .map((fault) => fault.path.join("."))
        .sort()
        .join();
    const differing = [...trialRecords(kind)].filter((record) => faults(real, record) !== faults(bundled, record));
    expect(differing.slice(0, 3)).toEqual([]);
  });

  test("the bundled table gives the same verdicts", () => {
    const { isLegalTransition, TRANSITION_MAP } = fromForge("store-cli.cjs");
    const states = new Set([...JSON.stringify(TRANSITION_MAP).match(/[a-z-]+/g), "unheard-of"]);
    for (const entity of ENTITIES_WITH_STATUS) {
      for (const from of states) {
        const legal = (isLegal) => [...states].filter(isLegal);
        expect(
          legal((to) => BUNDLED_TRANSITIONS.isLegal(entity, from, to)),
          `${entity} from ${from}`,
        ).toEqual(legal((to) => isLegalTransition(entity, "status", from, to)));
      }
    }
  });

  test("the fields that may be null are those that Forge exports", () => {
    expect(NULLABLE_FIELDS.toSorted()).toEqual([...fromForge("store-cli.cjs").NULLABLE_FIELDS].sort());
  });

  test("summary files are looked for where Forge looks", () => {
    const { resolveSummaryFilename } = fromForge("lib/artifact-kinds.cjs");
    expect([...SUMMARY_PHASES].sort()).toEqual([...fromForge("store-cli.cjs").VALID_SUMMARY_PHASES].sort());
    for (const entity of ["task", "bug"]) {
      for (const phase of SUMMARY_PHASES) {
        expect(defaultSummaryFile(entity, phase, "work/X/PLAN.md")).toBe(
          `work/X/${resolveSummaryFilename(entity, phase)}`,
        );
      }
    }
  });
});
