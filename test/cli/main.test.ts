import { expect, test } from "vitest";
import { COMMAND_NAMES } from "../../src/cli/specs.ts";
import { run } from "../support/processes.ts";

test.each(["", ...COMMAND_NAMES])("store-guard %s --help fits 80 columns", (name) => {
  const { code, stdout } = run(["store-guard", ...(name ? [name] : []), "--help"]);
  expect(code).toBe(0);
  expect(stdout).toContain(`Usage: store-guard ${name}`);
  expect(stdout.split("\n").filter((line) => line.length > 80)).toEqual([]);
});

test.each([
  [["docter"], 'Did you mean "doctor"?'],
  [["doctor", "--jsno"], 'Did you mean "--json"?'],
  [["doctor", "claude", "surplus"], "usage: store-guard doctor"],
  [["env", "--shell", "csh"], "bash, zsh, fish, sh"],
])("%j is refused with exit 1", (argv, says) => {
  expect(run(["store-guard", ...argv])).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(says) });
});

test("--help lists every command once, under protect, change and look", () => {
  const { stdout } = run(["store-guard", "--help"]);
  expect(stdout.match(/^\w+:$/gm)).toEqual(["Protect:", "Change:", "Look:"]);
  expect(stdout.match(/(?<=^ {2})\w+/gm).sort()).toEqual(COMMAND_NAMES.toSorted());
});
