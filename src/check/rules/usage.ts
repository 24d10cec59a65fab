// The rule `usage`: the real tool would ignore a word of the call, or take it for something else. It reads arguments by
// position, so one word too many or too few shifts all that follow.

import { objectFrom, stringAt } from "../../base/json/value.ts";
import { commandText, listed, quote, showName } from "../../base/text/message.ts";
import { didYouMean, nearMiss } from "../../base/text/words.ts";
import {
  ENTITIES,
  ENTITIES_WITH_STATUS,
  type Entity,
  ID_FIELDS,
  recordFile,
  staysInFolder,
} from "../../forge/entities.ts";
import type { StoreView } from "../../store/view.ts";
import { type Call, type Param, withArgument } from "../call/call.ts";
import { HELP_FLAGS, knownFlags, synopsis } from "../call/verbs.ts";
import { UNKNOWN } from "../change.ts";
import type { Finding } from "./rule.ts";
import { flagFindings, ignoredWords, isFlag } from "./usage-flags.ts";

/** Positions in the argv of `update-status <entity> <id> <field> <value>`. */
const ID_AT = 2;
const FIELD_AT = 3;
const VALUE_AT = 4;

const MOST_WORDS_NAMED = 3;
const MOST_FIELDS_NAMED = 5;

/** A flag stands where an argument belongs, as in `write --force task '{…}'`. */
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
