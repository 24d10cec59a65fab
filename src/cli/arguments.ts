// Reads store-guard's own command line.

import parse from "yargs-parser";
import { Failure } from "../base/output.ts";
import { quote } from "../base/text/message.ts";
import { didYouMean, LITERAL_WORDS, nearMiss, oneOf } from "../base/text/words.ts";
import type { Filter } from "../history/items.ts";
import type { Invocation } from "./command.ts";
import type { CommandSpec } from "./specs.ts";

function misuse(name: string, problem: string): Failure {
  return new Failure(`${problem} See store-guard ${name} --help.`);
}

/** Throws a Failure for an unknown flag, a value that a flag does not take, and too few or too many words. */
export function readArguments(name: string, spec: CommandSpec, argv: readonly string[]): Invocation {
  const known = [...Object.keys(spec.flags), "help"];
  const flagsWithValues = known.filter((flag) => spec.flags[flag]?.value);
  const switches = known.filter((flag) => !flagsWithValues.includes(flag));
  const {
    _: beforeDashes,
    "--": afterDashes = [],
    // The parser gives -h under both its names, and the short one must not count as unknown.
    h: _h,
    ...flags
  } = parse([...argv], {
    string: flagsWithValues,
    boolean: switches,
    alias: { help: "h" },
    configuration: {
      "halt-at-non-option": spec.words === "rest",
      "populate--": true,
      ...LITERAL_WORDS,
      "duplicate-arguments-array": false,
    },
  });
  const unknown = Object.keys(flags).find((flag) => !known.includes(flag));
  if (unknown !== undefined) {
    const suggestion = nearMiss(unknown, known);
    throw misuse(name, `unknown option ${quote(`--${unknown}`)}.${didYouMean(suggestion && `--${suggestion}`)}`);
  }
  const words = [...beforeDashes, ...afterDashes].map(String);
  const [least, most] = spec.words === "rest" ? [1, Infinity] : spec.words;
  if (!flags.help && (words.length < least || words.length > most))
    throw misuse(name, `usage: store-guard ${name} ${spec.usage}.`);
  for (const flag of flagsWithValues) {
    const choices = spec.flags[flag]?.choices;
    if (choices && flags[flag] !== undefined) oneOf(flag, flags[flag], choices);
  }
  return { argv, words, switches: new Set(switches.filter((flag) => flags[flag] === true)), values: flags };
}

/** Such as `30m` or `1.5 d`. */
const AGE = /^(\d+(?:\.\d+)?) ?([smhdw])$/;
const SECONDS_BY_UNIT: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };
/** Such as `2026-01-31`, which a time may follow. */
const DATE = /^\d{4}-\d\d-\d\d/;

/** Returns NaN for a text that is neither a date nor an age. */
function parseTime(text: string): number {
  const [date] = DATE.exec(text) ?? [];
  // Times are shown as local, but Date would take a date without a time for UTC.
  if (date) return Date.parse(text === date ? `${date}T00:00` : text);
  const [, amount, unit = ""] = AGE.exec(text) ?? [];
  return Date.now() - Number(amount) * (SECONDS_BY_UNIT[unit] ?? 0) * 1000;
}

/** Reads the value of --since, as milliseconds since 1970. */
export function startTime(since: string): number {
  const time = parseTime(since.trim());
  if (Number.isNaN(time))
    throw new Failure(
      `--since takes an age such as 30m, 12h, 7d or 2w, or a date such as 2026-01-31, not ${quote(since)}.`,
    );
  // A huge age would give a time that neither Date nor git can read.
  return Math.max(time, 0);
}

/** Reads --agent, --session, --branch and --since. */
export function filterOf({ agent, session, branch, since }: Invocation["values"]): Filter {
  // An unset shell variable must not choose every entry.
  const [empty] = Object.entries({ agent, session, branch }).find(([, value]) => value === "") ?? [];
  if (empty) throw new Failure(`--${empty} is empty.`);
  return { agent, session, branch, since: since === undefined ? undefined : startTime(since) };
}
