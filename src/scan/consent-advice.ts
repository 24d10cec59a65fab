// What a finding says about consent, for a reset status, a lost summary or a skipped review in a commit:
// which commit allowed the change, or which command would allow it.

import { listed, quote, shellLine } from "../base/text/message.ts";
import type { Problem } from "../check/judge.ts";
import { ALLOW_TRAILER, TRAILER_OPTION } from "../check/operator-advice.ts";
import type { ProjectView } from "../check/project-view.ts";
import { isAgentCalling } from "../check/sources.ts";
import { CONSENT } from "../forge/force.ts";
import type { Allowance, ConsentDecision, Refusal } from "./consent.ts";

const ALLOWANCES_NAMED = 3;
const SHORT_ID_LENGTH = 12;

function shortId(commit: string): string {
  return commit.slice(0, SHORT_ID_LENGTH);
}

function allowanceText({ consent, commit }: Allowance): string {
  const name = commit === undefined ? "this commit" : `commit ${shortId(commit)}`;
  if (consent.by === "revert") return `${name}, which is a revert`;
  return `the ${ALLOW_TRAILER} trailer for ${name} (${listed(consent.reasons.map(quote), ALLOWANCES_NAMED)})`;
}

/** Without a refusal, the change passes here and the finding only warns of what CI will need. */
function howToConsent(refusal: Refusal | undefined): string {
  if (isAgentCalling()) {
    const lead = refusal ? "If it is meant, it needs" : "It passes here, but CI may refuse it without";
    return `${lead} the operator's consent. Tell the operator, who gets the command by running this check outside an agent's session.`;
  }
  if (!refusal)
    return `It passes here, but CI refuses it unless its commit is a revert, is a merge that settles a conflict, or is made with: git commit ${TRAILER_OPTION}`;
  if (refusal.madeIn === "index")
    return `If it is meant, stage it and commit it with: ${CONSENT} git commit ${TRAILER_OPTION}`;
  if (refusal.madeIn === "head")
    return `If it is meant, add the trailer to the newest commit, which made it. To do so, run: ${CONSENT} git commit --amend --only --no-edit ${TRAILER_OPTION}`;
  const ids = refusal.commits.map(shortId);
  const messages = ["Allow an earlier change to the store", ...ids.map((id) => `${ALLOW_TRAILER}: ${id} <reason>`)];
  const command = ["git", "commit", "--allow-empty", "--only", ...messages.flatMap((message) => ["-m", message])];
  return `It was made in ${listed(ids)}. If it is meant, go to the branch where it was made and run: ${shellLine(command)}`;
}

export function consentAdvice(
  { rule }: Problem,
  { refusal, allowances }: ConsentDecision,
  view: ProjectView,
): { remedy: string; isAllowed?: boolean } {
  if (view.levels[rule] !== "block") return { remedy: "This project only warns of it, so it needs no consent." };
  if (!allowances) return { remedy: howToConsent(refusal) };
  return { remedy: `Allowed by ${listed(allowances.map(allowanceText), ALLOWANCES_NAMED)}.`, isAllowed: true };
}
