// usage: the real tool would ignore a word, or take it for something else.

import { objectFrom } from "../../base/json/value.ts";
import { quote } from "../../base/text/escape.ts";
import { didYouMean, nearMiss } from "../../base/text/near-miss.ts";
import { listed } from "../../base/text/phrases.ts";
import { type Entity, ID_FIELDS } from "../../forge/entities.ts";
import { type Call, withArgument } from "../call/call.ts";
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

function missingArguments({ verb, args }: Call): Finding | undefined {
  const missing = verb.params.filter((param) => args[param] === undefined).map((param) => `<${param}>`);
  return missing.length > 0 ? { reason: `missing or empty argument: ${listed(missing)}.` } : undefined;
}

function extraArguments(call: Call): Finding[] {
  const words = ignoredWords(call).map(quote);
  if (words.length === 0) return [];
  const advice = call.payload?.problem ? "Keep the JSON in one quoted argument." : "Make one call for each record.";
  return [{ reason: `${listed(words, 3)} would be ignored: ${call.name} takes no further argument. ${advice}` }];
}

export function usage(call: Call): Finding[] {
  const shifted = statusLeftOut(call) ?? flagInPlace(call) ?? idBeforePayload(call) ?? missingArguments(call);
  const entity = isFlag(call.args.entity ?? "") ? undefined : unknownEntity(call);
  const misread = [entity, shifted].flatMap((finding): Finding[] => (finding ? [{ ...finding, misreads: true }] : []));
  const findings = shifted ? misread : [...misread, ...flagFindings(call), ...extraArguments(call)];
  return findings.map((finding) => ({ hint: `Usage: store-cli ${synopsis(call.name, call.verb)}`, ...finding }));
}
