import { expect, test } from "vitest";
import { readLine } from "../../src/batch/read.ts";

test.each([
  ["delete bug 007", ["delete", "bug", "007"]],
  ["store-cli  delete\tbug B1 # gone", ["delete", "bug", "B1"]],
  ['node "$ROOT/tools/store-cli.cjs" list task status=draft', ["list", "task", "status=draft"]],
  [
    `write task '{"a":"it'\\''s; # $x"}' "b \\"c\\"" d\\ e ''`,
    ["write", "task", `{"a":"it's; # $x"}`, 'b "c"', "d e", ""],
  ],
  ["progress S1 * ~ {a,b} \\\\", ["progress", "S1", "*", "~", "{a,b}", "\\"]],
  ['["store-cli", "write", "task", "{\\"a\\": 1}"]', ["write", "task", '{"a": 1}']],
])("reads %s", (text, argv) => {
  expect(readLine(text)).toEqual({ argv });
});

test("warns where an issue's number would be lost as a comment", () => {
  expect(readLine("progress fixes #12 today")).toEqual({
    argv: ["progress", "fixes"],
    warning: expect.stringContaining("#12 today"),
  });
});

test("keeps an expansion as text, and says so", () => {
  expect(readLine('progress "$HOME" $(id) `id`')).toEqual({
    argv: ["progress", "$HOME", "$(id)", "`id`"],
    warning: expect.stringContaining('"$HOME" is kept as written'),
  });
});

test.each([
  ["write task '{", "unterminated"],
  ["write task \\", "ends in a \\"],
  ["delete bug B1; delete bug B2", "shell syntax"],
  ["delete bug B1 && true", "shell syntax"],
  ["list task > out", "shell syntax"],
  ["list task &", "shell syntax"],
  ["FORGE_ALLOW_FORCE=1 store-cli list task", "sets a variable"],
  ['["write", "task", 7]', "item 3"],
  ['["write",', "not a JSON array"],
  ['{"taskId": "T1"}', "JSON object, not a call"],
  ['["list", "\\u0000"]', "NUL"],
  ["store-cli", "no verb"],
  ["[]", "no verb"],
  ["delete\u00a0bug B1", "no-break space"],
])("refuses %s", (text, says) => {
  expect(readLine(text).problem).toContain(says);
});
