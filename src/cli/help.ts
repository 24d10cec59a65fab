// Lays out the help texts, from the table in specs.ts.

import { columns, wrap } from "../base/text/layout.ts";
import { COMMAND_GROUPS, COMMAND_SPECS, type CommandSpec } from "./specs.ts";

const NAME_WIDTH = 12;
const LINE_WIDTH = 80;

export function overviewHelp(): string[] {
  return [
    "Usage: store-guard <command> [options]",
    "",
    ...wrap(
      "Blocks calls to Forge's store-cli that would damage the store, runs the rest unchanged, and can take any change back.",
    ),
    ...Object.entries(COMMAND_GROUPS).flatMap(([group, names]) => [
      "",
      `${group}:`,
      ...names.flatMap((name) => wrap(COMMAND_SPECS[name].about, `  ${name.padEnd(NAME_WIDTH)}`)),
    ]),
    "",
    "store-guard <command> --help explains one; store-guard --version gives the version.",
    "Exit codes: 0 fine, 2 blocked or faults found, 1 any other failure.",
  ].flatMap((line) => (line.length > LINE_WIDTH ? wrap(line) : line));
}

export function commandHelp(name: string, { usage, about, details, flags }: CommandSpec): string[] {
  const rows = Object.entries(flags).map(([flag, spec]) => [
    `--${flag}${spec.value ? ` <${spec.value}>` : ""}`,
    spec.about,
  ]);
  return [
    ...wrap(usage, `Usage: store-guard ${name} `),
    "",
    ...wrap(`${about}. ${details ?? ""}`),
    "",
    ...columns([...rows, ["--help", "Show this text"]], "  "),
  ];
}
