// usage: the real tool would ignore a word, or take it for something else.

import { objectFrom, stringAt } from "../../base/json/value.ts";
import { quote, showName } from "../../base/text/escape.ts";
import { didYouMean, nearMiss } from "../../base/text/near-miss.ts";
import { listed } from "../../base/text/phrases.ts";
import { commandText } from "../../base/text/shell-quote.ts";
import { ENTITIES, type Entity, ID_FIELDS, recordFile, staysInFolder, TRACKED_ENTITIES } from "../../forge/entities.ts";
import type { StoreView } from "../../store/view.ts";
import { type Call, type Param, withArgument } from "../call/call.ts";
import { HELP_FLAGS, knownFlags, synopsis } from "../call/verbs.ts";
import { UNKNOWN } from "../change.ts";
import type { Finding } from "./rule.ts";
import { flagFindings, ignoredWords, isFlag } from "./usage-flags.ts";

function flagInPlace(call: Call): Finding | undefined {
  const { params, optional } = call.verb;
  const places = optional ? [...params, optional] : params;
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

function entityLeftOut(call: Call, store: StoreView): Finding | undefined {
  const { entity = UNKNOWN, id, field, value } = call.args;
  if (
    id !== "status" ||
    !field ||
    (value && !isFlag(value)) ||
    entity === UNKNOWN ||
    nearMiss(entity, ENTITIES) ||
    isFlag(entity)
  )
    return undefined;
  const holders = TRACKED_ENTITIES.filter((one) => staysInFolder(entity) && store.read(recordFile(one, entity)).record);
  return {
    reason: `missing or empty argument: <entity>, which goes before the id. It is one of: ${listed(TRACKED_ENTITIES)}.`,
    fixCall: holders.length === 1 ? () => call.argv.toSpliced(1, 0, ...holders) : undefined,
    exampleCall: holders.length > 1 ? () => call.argv.toSpliced(1, 0, UNKNOWN) : undefined,
  };
}

function severalIds({ name, argv }: Call): Finding | undefined {
  const at = name === "update-status" ? argv.indexOf("status", 3) : -1;
  const [ids, status] = [argv.slice(2, at), argv[at + 1]];
  if (at <= 3 || !status || isFlag(status) || argv.slice(1, at).some((word) => isFlag(word) || word === UNKNOWN))
    return undefined;
  return {
    reason: `update-status takes one id, so ${quote(argv[3])} would be read as the name of a field.`,
    hint: `To move several records: ${commandText(["store-guard", "set", argv[1] ?? "", ...ids, `status=${status}`])}`,
  };
}

function statusLeftOut(call: Call): Finding | undefined {
  const { field, value } = call.args;
  const hasValue = value !== undefined && !isFlag(value);
  if (field === undefined || field === UNKNOWN || field === "status" || isFlag(field) || hasValue) return undefined;
  if (call.argv.slice(5).some((word) => !isFlag(word))) return undefined;
  const status = field.replace(/^status[=:]/, "");
  return {
    reason: `the word status is missing before ${quote(status)}, which would be read as the name of a field.`,
    fixCall: () => withArgument(call, 3, "status", status),
  };
}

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

/** `write` and `emit` take a word before the payload, which the payload itself can supply. */
function payloadTooEarly(call: Call): Finding | undefined {
  const [first, second] = call.verb.params;
  const record = second === "json" && !call.args.json?.includes("{") ? objectFrom(call.argv[1]) : undefined;
  if (!record) return undefined;
  const entity = (["event", "bug", "task", "sprint", "feature"] as const).find((one) => ID_FIELDS[one] in record);
  const word = first === "entity" ? entity : stringAt(record, ["sprintId"]);
  return {
    reason: `missing or empty argument: <${first}>, which goes before the JSON.`,
    fixCall: () => (word ? call.argv.toSpliced(1, 0, word) : undefined),
  };
}

/** What an example starts from in the place of a missing argument. The schema then asks for a payload's fields. */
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
  return [{ reason: `${listed(words, 3)} would be ignored: ${call.name} takes no further argument. ${advice}` }];
}

function unfilledExample({ payload }: Call): Finding[] {
  const unfilled = Object.entries(payload?.record ?? {}).flatMap(([field, value]) =>
    value === `<${field}>` ? showName(value) : [],
  );
  return unfilled.length > 0
    ? [{ reason: `${listed(unfilled, 5)} is stored as it stands, not filled in.`, onlyWarns: true }]
    : [];
}

export function usage(call: Call, store: StoreView): Finding[] {
  const early = verbGivenTwice(call) ?? payloadTooEarly(call) ?? entityLeftOut(call, store);
  const shifted =
    early ??
    severalIds(call) ??
    statusLeftOut(call) ??
    flagInPlace(call) ??
    idBeforePayload(call) ??
    missingArguments(call);
  const entity = isFlag(call.args.entity ?? "") || early ? undefined : unknownEntity(call);
  const misread = [entity, shifted].flatMap((finding): Finding[] => (finding ? [{ ...finding, misreads: true }] : []));
  const findings = shifted
    ? misread
    : [...misread, ...flagFindings(call), ...extraArguments(call), ...unfilledExample(call)];
  return findings.map((finding) => ({ hint: `Usage: store-cli ${synopsis(call.name, call.verb)}`, ...finding }));
}
