// Part of the rule `usage`: the flags, and any other words, that follow a verb's arguments.

import { quote } from "../../base/text/message.ts";
import { didYouMean, nearMiss } from "../../base/text/words.ts";
import { type Call, numberFrom, type Option, optionValue, type Trailing, withArgument } from "../call/call.ts";
import { HELP_FLAGS, knownFlags } from "../call/verbs.ts";
import { UNKNOWN } from "../change.ts";
import type { Finding } from "./rule.ts";

/** Whether a word has the form `--name`, `--name=value` or `-x`. A negative number does not. */
export function isFlag(word: string): boolean {
  return word.startsWith("-") && /^(--[a-zA-Z][\w-]*(=.*)?|-[a-zA-Z])$/s.test(word);
}

/** Whether a word looks like a flag. En and em dashes count, since editors and chat windows turn `--` into them. */
function startsWithDash(word: string): boolean {
  return /^[\u2013\u2014-]+[a-zA-Z]/.test(word);
}

/** The known flag that an unknown one nearly spells. */
function meantFlag({ verb }: Call, word: string): string | undefined {
  const known = knownFlags(verb);
  if (!startsWithDash(word) || known.includes(word)) return undefined;
  return nearMiss(word.split("=", 1)[0] ?? "", verb.takesDetail ? ["--dry-run"] : known);
}

function misspeltFlag(call: Call, { at, word }: Trailing, meant: string): Finding {
  const value = /=(.*)$/s.exec(word)?.[1];
  const isOption = call.verb.options?.[meant] !== undefined;
  // `--force=true` can be corrected to `--force`, but `--force=false` cannot.
  const keepsMeaning = isOption || value === undefined || /^(true|1|yes)$/i.test(value);
  const words = isOption && value !== undefined ? [meant, value] : [meant];
  return {
    reason: `${quote(word)} is not a flag that store-cli knows, so it would be ignored.${didYouMean(words.join(" "))}`,
    fixCall: () => (keepsMeaning ? withArgument(call, at, ...words) : undefined),
  };
}

/** Whether the real tool would read the whole text as the number that it spells. It reads the count `1e3` as 1. */
function isPlainNumber(option: Option, text: string): boolean {
  return /^\s*\+?[\d.]+(e[+-]?\d+)?\s*$/i.test(text) && Number(text) - numberFrom(option, text) === 0;
}

/** Judges the value of one option. `last` is the value that the real tool uses if the option is given several times. */
function badValue(
  call: Call,
  { at, word, value }: Trailing,
  option: Option,
  last: string | undefined,
): Finding | undefined {
  if (value === UNKNOWN) return undefined;
  // An unset shell variable gives an empty value, and the real tool then leaves the field out.
  if (value === "" && !option.isRequired) return { reason: `${word} is empty, so it is ignored.`, onlyWarns: true };
  const exampleCall = (): string[] => call.argv.toSpliced(at + 1, value && isFlag(value) ? 0 : 1, UNKNOWN);
  if (!value) return { reason: `${word} lacks its value.`, exampleCall };
  if (isFlag(value))
    return { reason: `${word} lacks its value, so ${quote(value)} would be stored as one.`, exampleCall };
  if (last !== value && last !== UNKNOWN)
    return { reason: `${word} is given twice, so ${quote(value)} would be ignored.` };
  if (option.type === "text" || isPlainNumber(option, value)) return undefined;
  const read = numberFrom(option, value);
  const hasThousandsSeparators = option.type === "count" && /^\d{1,3}([,_]\d{3})+$/.test(value);
  const wanted = option.type === "count" ? "a whole number in plain digits" : "a plain number such as 2.5";
  return {
    reason: `${word} must be ${wanted}, not ${quote(value)}${read >= 0 ? `, which would be stored as ${read}` : ""}.`,
    fixCall: () => (hasThousandsSeparators ? withArgument(call, at + 1, value.replace(/\D/g, "")) : undefined),
    exampleCall,
  };
}

/** Reports --help and --dry-run where the real tool would ignore them and write to the store. */
function ignoredFlags(call: Call): Finding[] {
  const findings: Finding[] = [];
  const help = call.trailing.find(({ word }) => HELP_FLAGS.includes(word))?.word;
  if (help && !call.isDryRun) {
    findings.push({ reason: `${help} would be ignored here, and the store changed.`, fixCall: () => ["--help"] });
  }
  if (call.verb.ignoresDryRun && call.argv.includes("--dry-run")) {
    findings.push({
      reason: `${call.name} ignores --dry-run, so the store would really change.`,
      hint: `To try a call without running it: store-guard check -- ${call.name} …`,
    });
  }
  return findings;
}

/** In the free text of `progress`, a flag is an ordinary word. Only a final --dry-run was probably meant as a flag. */
function freeTextFindings({ name, trailing }: Call): Finding[] {
  if (trailing.at(-1)?.word !== "--dry-run") return [];
  return [{ reason: `${name} ignores --dry-run, which is stored as part of the text.`, onlyWarns: true }];
}

export function flagFindings(call: Call): Finding[] {
  const isText = ({ word }: Trailing): boolean => !startsWithDash(word) || /\s/.test(word);
  if (call.verb.takesDetail && call.trailing.some(isText)) return freeTextFindings(call);
  const options = Object.entries(call.verb.options ?? {});
  const values = new Map(options.map(([flag, option]) => [flag, { option, last: optionValue(call, flag) }]));
  const findings = call.trailing.flatMap((trailing) => {
    const known = values.get(trailing.word);
    if (known) return badValue(call, trailing, known.option, known.last) ?? [];
    const meant = meantFlag(call, trailing.word);
    return meant ? misspeltFlag(call, trailing, meant) : [];
  });
  const mayBeGiven = (flag: string): boolean =>
    call.trailing.some(({ word }) => word === flag || word === UNKNOWN || meantFlag(call, word) === flag);
  const absent = options.filter(([flag, option]) => option.isRequired && !mayBeGiven(flag));
  return [
    ...ignoredFlags(call),
    ...findings,
    ...absent.map(([flag]) => ({ reason: `missing flag: ${flag}.`, exampleCall: () => [...call.argv, flag, UNKNOWN] })),
  ];
}

/**
 * The words that are neither arguments nor flags, which the real tool ignores. A word after an unknown flag is not
 * among them, because a newer Forge may take it as that flag's value.
 */
export function ignoredWords(call: Call): string[] {
  if (call.verb.takesDetail) return [];
  const known = knownFlags(call.verb);
  const mayTakeValue = (word: string): boolean =>
    word === UNKNOWN || (startsWithDash(word) && !known.includes(word) && !word.includes("="));
  return call.trailing
    .filter(({ word }, index) => {
      const isBlank = word === "" || word === UNKNOWN;
      return !isBlank && !startsWithDash(word) && !mayTakeValue(call.trailing[index - 1]?.word ?? "");
    })
    .map(({ word }) => word);
}
