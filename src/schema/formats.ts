// The string formats of JSON Schema. A bundle of its own, since most records use none but date-time.
import { fullFormats } from "ajv-formats/dist/formats.js";

type Test = RegExp | string | ((text: string) => unknown);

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
