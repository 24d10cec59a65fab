// Reads store-guard's own command line.

import parse from "yargs-parser";
import { Failure } from "../base/failure.ts";
import { quote } from "../base/text/escape.ts";
import { didYouMean, nearMiss } from "../base/text/near-miss.ts";
import { LITERAL_WORDS, oneOf } from "../base/text/words.ts";
import type { Filter } from "../history/filter.ts";
import type { Invocation } from "./command.ts";
import type { CommandSpec } from "./specs.ts";

export function readArguments(name: string, spec: CommandSpec, argv: readonly string[]): Invocation {
  const known = [...Object.keys(spec.flags), "help"];
  const valued = known.filter((flag) => spec.flags[flag]?.value);
  const plain = known.filter((flag) => !valued.includes(flag));
  const {
    _: before,
    "--": after = [],
    h: _h,
    ...flags
  } = parse([...argv], {
    string: valued,
    boolean: plain,
    alias: { help: "h" },
    configuration: {
      "halt-at-non-option": spec.words === "rest",
      "populate--": true,
      ...LITERAL_WORDS,
      "duplicate-arguments-array": false,
    },
  });
  const misuse = (problem: string): Failure => new Failure(`${problem} See store-guard ${name} --help.`);
  const unknown = Object.keys(flags).find((flag) => !known.includes(flag));
  if (unknown !== undefined) {
    const meant = nearMiss(unknown, known);
    throw misuse(`unknown option ${quote(`--${unknown}`)}.${didYouMean(meant && `--${meant}`)}`);
  }
  const words = [...before, ...after].map(String);
  const [least, most] = spec.words === "rest" ? [1, Infinity] : spec.words;
  if (!flags.help && (words.length < least || words.length > most))
    throw misuse(`usage: store-guard ${name} ${spec.usage}.`);
  for (const flag of valued) {
    const choices = spec.flags[flag]?.choices;
    if (choices && flags[flag] !== undefined) oneOf(flag, flags[flag], choices);
  }
  return { argv, words, switches: new Set(plain.filter((flag) => flags[flag] === true)), values: flags };
}

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

/** Reads the value of --since. */
export function startTime(since: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(since.trim()) ?? [];
  // Times are shown as local, but Date takes a date without a time for UTC.
  const date = since.trim().replace(/^[\d-]{10}$/, "$&T00:00");
  const time = /^\d{4}-\d\d-\d\d/.test(date)
    ? Date.parse(date)
    : Date.now() - Number(amount) * (SECONDS[unit] ?? 0) * 1000;
  if (Number.isNaN(time))
    throw new Failure(
      `--since takes an age such as 30m, 12h, 7d or 2w, or a date such as 2026-01-31, not ${quote(since)}.`,
    );
  return time;
}

/** Reads --agent, --session, --branch and --since. */
export function filterOf({ agent, session, branch, since }: Invocation["values"]): Filter {
  // An unset shell variable must not choose every entry.
  const [empty] = Object.entries({ agent, session, branch }).find(([, value]) => value === "") ?? [];
  if (empty) throw new Failure(`--${empty} is empty.`);
  return { agent, session, branch, since: since === undefined ? undefined : startTime(since) };
}
