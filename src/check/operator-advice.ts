// The wording of advice that only an operator may follow: how to force a status move that has no legal route, as for a
// task that is blocked or escalated, and how to give consent in a commit's message.

import { shellLine } from "../base/text/shell-quote.ts";
import { CONSENT } from "../forge/force.ts";
import { TOOL_NAME } from "../forge/real-tool.ts";
import { currentAuthor } from "../history/author.ts";

/** In a commit's message, this trailer carries the operator's consent to CI. */
export const ALLOW_TRAILER = "Store-Guard-Allow";
export const TRAILER_OPTION = `--trailer '${ALLOW_TRAILER}: <reason>'`;

/** An agent reads the same messages as its operator, so this sentence goes before every command that overrules Forge. */
export const OPERATOR_ONLY = "Only an operator may decide this, so an agent must stop and ask.";

/** Without `to`, the command has a placeholder for the status at which the work goes on. */
export function forcedMoveCommand(entity: string, id: string, to: string = "<status>"): string {
  return `${CONSENT} ${shellLine([TOOL_NAME, "update-status", entity, id, "status", to, "--force"])}`;
}

/** The advice ends with its command, so that the command can be copied from the end of a line. */
export function forcedMoveAdvice(entity: string, id: string, to?: string): string {
  return `${OPERATOR_ONLY} The operator runs: ${forcedMoveCommand(entity, id, to)}`;
}

export function isAgentCalling(): boolean {
  return currentAuthor(process.env).agent !== undefined;
}

/** What to do about a --force that lacks consent. */
export function consentAdvice(): string {
  return isAgentCalling() ? OPERATOR_ONLY : `To give it, set ${CONSENT}.`;
}
