// Parses store-cli's arguments by position, as the real tool does, so that the call that is judged is the one that
// runs. It also spells a call's arguments again with a correction applied.

import { type Edit, type JsonObject, type Patch, patched, valueAt } from "../base/json.ts";
import { readPayload } from "../base/payload.ts";
import { isWritingVerb } from "../forge/verb-names.ts";
import { type Change, UNKNOWN } from "./change.ts";
import { hasConsent } from "./consent.ts";
import { allParams, type Call, type Param, type Trailing, VERBS, type Verb } from "./verbs.ts";

/** The index of an argument in argv. */
export function positionOf(call: Call, param: Param): number {
  return call.verb.params.indexOf(param) + 1;
}

/** The call's argv with the word at `at` replaced by `words`. With no words, it is removed. */
export function withArgument(call: Call, at: number, ...words: string[]): string[] {
  return call.argv.toSpliced(at, 1, ...words);
}

function withPayload(call: Call, record: JsonObject): string[] {
  return withArgument(call, positionOf(call, "json"), JSON.stringify(record));
}

/** The index in argv of the word that an edit would replace, or -1. It is an id, a value, or a field to rename. */
function argumentAt(call: Call, { id, folder, after }: Change, { path, name }: Edit): number {
  const named = [id, folder].find((one) => one && path.join() === one.label);
  if (named) return call.argv.findIndex((word, at) => at > 0 && word === named.value);
  return call.argv.lastIndexOf((name === undefined ? valueAt(after, path) : path.at(-1)) as string);
}

/** The call's argv with a patch to its record applied. Undefined if the arguments cannot express the patch. */
export function patchedCall(call: Call, change: Change, patch: Patch): string[] | undefined {
  const [edit] = patch;
  if (call.verb.destroys || !edit) return undefined;
  const at = argumentAt(call, change, edit);
  const word = edit.name ?? edit.value;
  if (call.payload?.record) {
    const argv = withPayload(call, patched(call.payload.record, patch));
    // emit names the sprint both in its payload and as an argument, so both are corrected.
    const isSprintArgument = edit.path.join() === "sprintId" && at === positionOf(call, "sprintId");
    return isSprintArgument && typeof word === "string" ? argv.with(at, word) : argv;
  }
  return patch.length === 1 && at > 0 && typeof word === "string" ? withArgument(call, at, word) : undefined;
}

function readTrailing(argv: readonly string[], start: number, verb: Verb): Trailing[] {
  const trailing: Trailing[] = [];
  for (let at = start; at < argv.length; at += 1) {
    const word = argv[at] ?? "";
    const isOption = Object.hasOwn(verb.options ?? {}, word);
    trailing.push({ at, word, value: isOption ? argv[at + 1] : undefined });
    if (isOption) at += 1;
  }
  return trailing;
}

/**
 * Returns undefined for a call that does not write. `hasConsent` says whether an operator has allowed --force. If it is
 * left out, this process's FORGE_ALLOW_FORCE decides.
 */
export function readCall(argv: readonly string[], options: { hasConsent?: boolean } = {}): Call | undefined {
  const [name] = argv;
  if (!isWritingVerb(name)) return undefined;
  const verb = VERBS[name];
  const params = allParams(verb);
  const args: Call["args"] = Object.fromEntries(params.map((param, index) => [param, argv[index + 1] || undefined]));
  const trailing = readTrailing(argv, params.length + 1, verb);
  return {
    name,
    verb,
    argv,
    args,
    trailing,
    payload: args.json === undefined || args.json === UNKNOWN ? undefined : readPayload(args.json),
    // A trailing word that the hook cannot know may be --force.
    isForced: argv.includes("--force") || trailing.some(({ word }) => word === UNKNOWN),
    hasConsent: options.hasConsent ?? hasConsent(process.env),
    isDryRun: argv.includes("--dry-run") && !verb.ignoresDryRun,
  };
}

/** Whether every argument is there and the entity is one that the verb takes, so that the call has a meaning. */
export function isComplete({ verb, args }: Call): boolean {
  const entities: readonly string[] | undefined = verb.entities;
  return verb.params.every((param) => args[param] !== undefined) && (entities?.includes(args.entity ?? "") ?? true);
}
