// Tests for the string formats of JSON Schema, such as `uri`. The build makes this file a bundle of its own,
// because most records use only `date-time`, which forge/entities.ts checks.

import { fullFormats } from "ajv-formats/dist/formats.js";

type Test = RegExp | string | ((text: string) => unknown);

// ajv-formats gives a format as `true` for "anything passes", as a test, or as an object with a test in `validate`.
const TESTS = Object.entries(fullFormats).flatMap(([name, format]): [string, Test][] => {
  if (format === true) return [];
  if (typeof format !== "object" || format instanceof RegExp) return [[name, format]];
  return format.type === "number" ? [] : [[name, format.validate as Test]];
});

const FORMATS: Record<string, (text: string) => boolean> = Object.fromEntries(
  TESTS.map(([name, test]) => [name, (text: string) => !!(typeof test === "function" ? test(text) : text.match(test))]),
);

export function stringFormats(): typeof FORMATS {
  return FORMATS;
}
