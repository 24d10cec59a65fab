import { ALL_VERBS } from "../call/verbs.ts";
import { isBeyondReading } from "../forge/store.ts";
import { subjectOf } from "../rules/rule.ts";
import { quote } from "../text/escape.ts";
import { didYouMean, nearMiss } from "../text/near-miss.ts";
import type { Verdict } from "../verdict/decide.ts";

/** Why the real tool may refuse a call that the guard allows. The tool has the last word, so this only warns. */
export function likelyRefusal([verb = ""]: readonly string[], verdict: Verdict | undefined): string | undefined {
  if (!ALL_VERBS.includes(verb) && !verb.startsWith("-")) {
    return `${quote(verb)} is not a verb that the guard knows, so store-cli may refuse it.${didYouMean(nearMiss(verb, ALL_VERBS))}`;
  }
  const change = verdict?.change;
  if (change?.action === "amend" && isBeyondReading(change.before)) {
    return `${subjectOf(change)} is ${change.before.state}, so store-cli will refuse this call.`;
  }
  const lacksConsent = verb === "update-status" && verdict?.call.isForced && process.env.FORGE_ALLOW_FORCE !== "1";
  return lacksConsent ? "store-cli refuses --force unless FORGE_ALLOW_FORCE=1 is set." : undefined;
}
