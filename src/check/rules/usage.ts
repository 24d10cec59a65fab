// The rules on how a call is written.
//
// - `usage`: the real tool would ignore a word of the call, or take it for something else. It reads arguments by
//   position, so one word too many or too few shifts all that follow.
// - `json`: the call's payload, or the file that a change is made from, is not one JSON object.
// - `force`: --force overrides a rule on a `write` without an operator's consent. Forge itself asks for that consent only
//   on update-status.

import { objectFrom, stringAt } from "../../base/json.ts";
import { NOT_UTF8 } from "../../base/payload.ts";
import { commandText, didYouMean, listed, nearMiss, quote, showName } from "../../base/text.ts";
import {
  ENTITIES,
  ENTITIES_WITH_STATUS,
  type Entity,
  ID_FIELDS,
  recordFile,
  staysInFolder,
} from "../../forge/entities.ts";
import type { StoreView } from "../../store/view.ts";
import { positionOf, withArgument } from "../call.ts";
import { type Change, type Finding, subjectOf, UNKNOWN } from "../change.ts";
import { consentName, needsConsentToForce } from "../consent.ts";
import type { ProjectView } from "../project-view.ts";
import {
  allParams,
  type Call,
  HELP_FLAGS,
  knownFlags,
  numberFrom,
  type Option,
  optionValue,
  type Param,
  synopsis,
  type Trailing,
} from "../verbs.ts";

/** Positions in the argv of `update-status <entity> <id> <field> <value>`. */
const ID_AT = 2;
const FIELD_AT = 3;
const VALUE_AT = 4;

const MOST_WORDS_NAMED = 3;
const MOST_FIELDS_NAMED = 5;

/** A flag stands where an argument belongs, as in `write --force task '{…}'`. */
function flagInPlace(call: Call): Finding | undefined {
  const { optional } = call.verb;
  const places = allParams(call.verb);
  const at = places.findIndex((param) => isFlag(call.args[param] ?? "")) + 1;
  const flag = call.argv[at] ?? "";
  if (at === 0) return undefined;
  if (HELP_FLAGS.includes(flag)) {
    return {
      reason: `${flag} is read as <${places[at - 1]}>: only store-cli --help gives help.`,
      fixCall: () => ["--help"],
    };
  }
  if (places[at - 1] === optional && call.argv.slice(at).every(isFlag)) {
    return {
      reason: `${quote(flag)} would be read in the place of <${optional}>. Give that argument, or an empty one, before it.`,
      fixCall: () => withArgument(call, at, "", flag),
    };
  }
  const isSwitch = knownFlags(call.verb).includes(flag) && !call.verb.options?.[flag];
  return {
    reason: `${quote(flag)} stands in the place of <${places[at - 1]}> and would be read as it. Flags go after the arguments.`,
    fixCall: () => (isSwitch ? [...withArgument(call, at), flag] : undefined),
  };
}

function unknownEntity(call: Call): Finding | undefined {
  const { entities } = call.verb;
  const { entity } = call.args;
  if (!entities || entity === undefined || entity === UNKNOWN || entities.includes(entity as Entity)) return undefined;
  const meant = nearMiss(entity, entities);
  return {
    reason: `unknown entity ${quote(entity)} for ${call.name}. It must be one of: ${listed(entities)}.${didYouMean(meant)}`,
    fixCall: () => (meant ? withArgument(call, 1, meant) : undefined),
  };
}

function verbGivenTwice(call: Call): Finding | undefined {
  if (call.argv[1] !== call.name) return undefined;
  return {
    reason: `the verb ${call.name} is given twice, so every argument is one place late.`,
    fixCall: () => call.argv.slice(1),
  };
}

/** For example, `update-status T1 status planned`. */
function entityLeftOut(call: Call, store: StoreView): Finding | undefined {
  const { entity = UNKNOWN, id, field, value } = call.args;
  const isOnePlaceEarly = id === "status" && field !== undefined && (!value || isFlag(value));
  if (!isOnePlaceEarly) return undefined;
  const startsWithId = entity !== UNKNOWN && !nearMiss(entity, ENTITIES) && !isFlag(entity);
  if (!startsWithId) return undefined;
  const entitiesWithId = ENTITIES_WITH_STATUS.filter(
    (one) => staysInFolder(entity) && store.read(recordFile(one, entity)).record,
  );
  return {
    reason: `missing or empty argument: <entity>, which goes before the id. It is one of: ${listed(ENTITIES_WITH_STATUS)}.`,
    fixCall: entitiesWithId.length === 1 ? () => call.argv.toSpliced(1, 0, ...entitiesWithId) : undefined,
    exampleCall: entitiesWithId.length > 1 ? () => call.argv.toSpliced(1, 0, UNKNOWN) : undefined,
  };
}

/** For example, `update-status task T1 T2 status planned`. */
function severalIds({ name, argv }: Call): Finding | undefined {
  if (name !== "update-status") return undefined;
  const statusAt = argv.indexOf("status", FIELD_AT);
  const status = argv[statusAt + 1];
  if (statusAt <= FIELD_AT || !status || isFlag(status)) return undefined;
  if (argv.slice(1, statusAt).some((word) => isFlag(word) || word === UNKNOWN)) return undefined;
  const ids = argv.slice(ID_AT, statusAt);
  return {
    reason: `update-status takes one id, so ${quote(argv[FIELD_AT])} would be read as the name of a field.`,
    hint: `To move several records: ${commandText(["store-guard", "set", argv[1] ?? "", ...ids, `status=${status}`])}`,
  };
}

/** For example, `update-status task T1 planned`, or `update-status task T1 status=planned`. */
function statusLeftOut(call: Call): Finding | undefined {
  const { field, value } = call.args;
  const hasValue = value !== undefined && !isFlag(value);
  if (field === undefined || field === UNKNOWN || field === "status" || isFlag(field) || hasValue) return undefined;
  if (call.argv.slice(VALUE_AT + 1).some((word) => !isFlag(word))) return undefined;
  const status = field.replace(/^status[=:]/, "");
  return {
    reason: `the word status is missing before ${quote(status)}, which would be read as the name of a field.`,
    fixCall: () => withArgument(call, FIELD_AT, "status", status),
  };
}

/** For example, `write task T1 '{…}'`. */
function idBeforePayload(call: Call): Finding | undefined {
  const { json, entity } = call.args;
  const [next] = call.trailing;
  if (json === undefined || json === UNKNOWN || json.includes("{") || !next?.word.startsWith("{")) return undefined;
  const isSameId = (): boolean => objectFrom(next.word)?.[ID_FIELDS[(entity ?? "event") as Entity]] === json;
  return {
    reason: `${quote(json)} stands before the JSON and would be read in its place. The id goes inside the JSON.`,
    fixCall: () => (isSameId() ? withArgument(call, next.at - 1) : undefined),
  };
}

/** For example, `write '{…}'` or `emit '{…}'`. The missing entity or sprint can often be read from the payload. */
function payloadTooEarly(call: Call): Finding | undefined {
  const [first, second] = call.verb.params;
  const record = second === "json" && !call.args.json?.includes("{") ? objectFrom(call.argv[1]) : undefined;
  if (!record) return undefined;
  // The order matters: an event may also have a bugId or a taskId, and a task has a sprintId.
  const entity = (["event", "bug", "task", "sprint", "feature"] as const).find((one) => ID_FIELDS[one] in record);
  const word = first === "entity" ? entity : stringAt(record, ["sprintId"]);
  return {
    reason: `missing or empty argument: <${first}>, which goes before the JSON.`,
    fixCall: () => (word ? call.argv.toSpliced(1, 0, word) : undefined),
  };
}

/**
 * What an example puts for a missing argument. The rule `schema` then adds the required fields to the empty payload.
 */
const STARTING_VALUES: Partial<Record<Param, string>> = { field: "status", json: "{}" };

function missingArguments({ name, verb, args, argv }: Call): Finding | undefined {
  const given = verb.params.map((param) => args[param] ?? STARTING_VALUES[param] ?? UNKNOWN);
  const exampleCall = (): string[] => [name, ...given, ...argv.slice(given.length + 1)];
  const missing = verb.params.filter((param) => args[param] === undefined).map((param) => `<${param}>`);
  return missing.length > 0
    ? {
        reason: `missing or empty argument: ${listed(missing)}.`,
        exampleCall: args.entity || !verb.entities ? exampleCall : undefined,
      }
    : undefined;
}

function extraArguments(call: Call): Finding[] {
  const words = ignoredWords(call).map(quote);
  if (words.length === 0) return [];
  const several = call.name === "update-status" ? "store-guard set" : "store-guard batch";
  const advice = call.payload?.problem
    ? "Keep the JSON in one quoted argument."
    : `For several records, use ${several}.`;
  return [
    {
      reason: `${listed(words, MOST_WORDS_NAMED)} would be ignored: ${call.name} takes no further argument. ${advice}`,
    },
  ];
}

/** A value such as `"title": "<title>"` was copied from one of the guard's examples without being filled in. */
function unfilledExample({ payload }: Call): Finding[] {
  const unfilled = Object.entries(payload?.record ?? {}).flatMap(([field, value]) =>
    value === `<${field}>` ? showName(value) : [],
  );
  return unfilled.length > 0
    ? [{ reason: `${listed(unfilled, MOST_FIELDS_NAMED)} is stored as it stands, not filled in.`, onlyWarns: true }]
    : [];
}

export function usage(call: Call, store: StoreView): Finding[] {
  // Only the first mistake of position is reported, since it explains what the later tests would find.
  const firstArgumentMistake = verbGivenTwice(call) ?? payloadTooEarly(call) ?? entityLeftOut(call, store);
  const positionMistake =
    firstArgumentMistake ??
    severalIds(call) ??
    statusLeftOut(call) ??
    flagInPlace(call) ??
    idBeforePayload(call) ??
    missingArguments(call);
  const isEntityInPlace = !firstArgumentMistake && !isFlag(call.args.entity ?? "");
  const entityMistake = isEntityInPlace ? unknownEntity(call) : undefined;
  const misread = [entityMistake, positionMistake]
    .filter((finding) => finding !== undefined)
    .map((finding): Finding => ({ ...finding, misreads: true }));
  const findings = positionMistake
    ? misread
    : [...misread, ...flagFindings(call), ...extraArguments(call), ...unfilledExample(call)];
  return findings.map((finding) => ({ hint: `Usage: store-cli ${synopsis(call.name, call.verb)}`, ...finding }));
}

/** Whether a word has the form `--name`, `--name=value` or `-x`. A negative number does not. */
function isFlag(word: string): boolean {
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

function flagFindings(call: Call): Finding[] {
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
function ignoredWords(call: Call): string[] {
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

/** Judges the <json> argument. It takes the call, because a payload that cannot be parsed gives no Change. */
export function payloadJson(call: Call): Finding[] {
  const { payload } = call;
  if (!payload || payload.record) return [];
  const { problem, correctedText } = payload;
  const fixCall = (): string[] | undefined =>
    correctedText ? withArgument(call, positionOf(call, "json"), correctedText) : undefined;
  return [{ reason: `the payload ${problem}`, fixCall }];
}

export function json(change: Change): Finding[] {
  const { action, input, before } = change;
  if (input?.payload.problem) return [{ reason: `${input.name} ${input.payload.problem}` }];
  if (action !== "amend" || before.flaw !== "encoding") return [];
  return [{ reason: `the stored ${subjectOf(change)} ${NOT_UTF8}`, onlyWarns: true }];
}

export function force(
  call: Call,
  overridden: readonly { rule: string; reason: string }[],
  view: ProjectView,
): Finding[] {
  if (overridden.length === 0 || !call.argv.includes("--force")) return [];
  if (call.hasConsent || needsConsentToForce(call.name)) return [];
  const rules = listed([...new Set(overridden.map(({ rule }) => rule))]);
  const reason = `--force overrides ${rules} without ${consentName(view.sources)}: ${overridden[0]?.reason}`;
  return [{ reason, fixCall: () => call.argv.filter((word) => word !== "--force") }];
}
