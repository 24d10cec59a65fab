// Parses store-cli's arguments by position, as the real tool does, so that the call that is judged is the one that
// runs.

import { readPayload } from "../../base/json/payload.ts";
import { hasConsent } from "../../forge/force.ts";
import { isWritingVerb } from "../../forge/verb-names.ts";
import { UNKNOWN } from "../change.ts";
import type { Call, Trailing, Verb } from "./call.ts";
import { VERBS } from "./verbs.ts";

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
  const params = verb.optional ? [...verb.params, verb.optional] : verb.params;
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
