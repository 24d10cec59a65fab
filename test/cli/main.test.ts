import { expect, test } from "vitest";
import { readArguments } from "../../src/cli/commands.ts";
import { COMMAND_NAMES, COMMAND_SPECS, commandHelp, overviewHelp } from "../../src/cli/specs.ts";
import { OK, run } from "../support/processes.ts";

test.each(["", ...COMMAND_NAMES])("the help of store-guard %s fits 80 columns", (name) => {
  const help = (name ? commandHelp(name, COMMAND_SPECS[name]) : overviewHelp()).join("\n");
  expect(help).toContain(`Usage: store-guard ${name}`);
  expect(help.split("\n").filter((line) => line.length > 80)).toEqual([]);
});

test.each(COMMAND_NAMES)("store-guard %s takes --help without its other arguments", (name) => {
  expect(readArguments(name, COMMAND_SPECS[name], ["--help"]).switches).toEqual(new Set(["help"]));
});

test.each([
  ["store-guard --help", overviewHelp()],
  ["store-guard batch --help", commandHelp("batch", COMMAND_SPECS.batch)],
  ["store-guard hook --help", commandHelp("hook", COMMAND_SPECS.hook)],
])("%s prints its help and exits 0", (line, help) => {
  expect(run(line.split(" "))).toEqual({ ...OK, stdout: `${help.join("\n")}\n` });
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
  const help = overviewHelp().join("\n");
  expect(help.match(/^\w+:$/gm)).toEqual(["Protect:", "Change:", "Look:"]);
  expect(help.match(/(?<=^ {2})\w+/gm).sort()).toEqual(COMMAND_NAMES.toSorted());
});
