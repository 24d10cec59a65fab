// Each quick way round slower code must give that code's answer.

import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isSameValue } from "../../src/base/json.ts";
import { readPayload } from "../../src/base/payload.ts";
import { folded, Listing } from "../../src/store/listing.ts";
import { runs } from "../support/arbitraries.ts";

const madeOf = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 5 });

test("isSameValue is deep equality, for what JSON can hold", () => {
  const value = fc.constantFrom('"1"', "1", "null", "[]", "{}", "[1]", '{"a":[1]}', '{"a":[2]}', "false");
  fc.assert(
    fc.property(value, value, (one, other) => {
      const pair = [JSON.parse(one), JSON.parse(other)];
      expect(isSameValue(...pair)).toBe(isDeepStrictEqual(...pair));
    }),
    runs(300),
  );
});

test("a listing finds the spellings that comparing every name finds", () => {
  const name = madeOf("e", "E", "\u0301", "É", "Σ", "ς", "σ", ".");
  const step = fc.tuple(fc.constantFrom("add", "delete", "ask", "ask"), name);
  fc.assert(
    fc.property(fc.array(name), fc.array(step), (first, steps) => {
      const listing = new Listing(first);
      const names = new Set(first);
      for (const [action, given] of [...steps, ...first.map((one) => ["ask", one.toUpperCase()])]) {
        if (action !== "ask") for (const target of [listing, names]) target[action](given);
        else {
          const spellings = [...names].filter((one) => folded(one) === folded(given));
          expect(listing.spellingsOf(given).sort()).toEqual(spellings.sort());
        }
      }
    }),
    runs(1000),
  );
});

test.each([
  ["objects", (levels) => `${'{"a":'.repeat(levels)}1${"}".repeat(levels)}`],
  ["arrays", (levels) => `{"a":${"[".repeat(levels - 1)}${"]".repeat(levels - 1)}}`],
  ["both", (levels) => `${'{"a":'.repeat(32)}${"[".repeat(levels - 32)}${"]".repeat(levels - 32)}${"}".repeat(32)}`],
])("a payload of %s may nest 64 levels and no more", (_, nested) => {
  expect(readPayload(nested(64)).problem).toBeUndefined();
  expect(readPayload(nested(65)).problem).toContain("64 levels");
});
