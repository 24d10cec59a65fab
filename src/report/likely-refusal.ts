import { quote } from "../base/text/escape.ts";
import { didYouMean, nearMiss } from "../base/text/near-miss.ts";
import { ALL_VERBS } from "../check/call/verbs.ts";
import type { Verdict } from "../check/decide.ts";
import { subjectOf } from "../check/rules/rule.ts";
import { CONSENT, hasConsent, needsConsentToForce } from "../forge/force.ts";
import { isMissingOrUnreadable } from "../store/source.ts";

/** Why the real tool may refuse a call that the guard allows. The tool has the last word, so this only warns. */
export function likelyRefusal([verb = ""]: readonly string[], verdict: Verdict | undefined): string | undefined {
  if (!ALL_VERBS.includes(verb) && !verb.startsWith("-")) {
    return `${quote(verb)} is not a verb that the guard knows, so store-cli may refuse it.${didYouMean(nearMiss(verb, ALL_VERBS))}`;
  }
  const change = verdict?.change;
  if (change?.action === "amend" && isMissingOrUnreadable(change.before)) {
    return `${subjectOf(change)} is ${change.before.state}, so store-cli will refuse this call.`;
  }
  const lacksConsent = needsConsentToForce(verb) && verdict?.call.isForced && !hasConsent(process.env);
  return lacksConsent ? `store-cli refuses --force unless ${CONSENT} is set.` : undefined;
}
