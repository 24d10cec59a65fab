// Only an operator, meaning the person in charge, may overrule the rules. This file says how that consent is given, to
// --force by a variable and to CI by a commit's trailer, and words the advice about it.

import { shellLine } from "../base/text.ts";
import { TOOL_NAME } from "../forge/project.ts";

export const CONSENT = "FORGE_ALLOW_FORCE=1";

export function hasConsent(env: NodeJS.ProcessEnv): boolean {
  return env.FORGE_ALLOW_FORCE === "1";
}

export function needsConsentToForce(verb: string): boolean {
  return verb === "update-status";
}

/** In a commit's message, this trailer carries the operator's consent to CI. */
export const ALLOW_TRAILER = "Store-Guard-Allow";
export const TRAILER_OPTION = `--trailer '${ALLOW_TRAILER}: <reason>'`;

/** Not every agent can be recognised, so this sentence also goes before a command that is meant for a person. */
export const OPERATOR_ONLY = "Only an operator may decide this, so an agent must stop and ask.";

/** Without `to`, the command has a placeholder for the status at which the work goes on. */
export function forcedMoveCommand(entity: string, id: string, to: string = "<status>"): string {
  return `${CONSENT} ${shellLine([TOOL_NAME, "update-status", entity, id, "status", to, "--force"])}`;
}

export interface Audience {
  /** Whether an agent reads the messages, which must then not say how to give consent. */
  isForAgent(): boolean;
}

/**
 * An agent is sent to the operator, and is not given the command. For a person, the advice ends with the command, so that
 * it can be copied from the end of a line.
 */
export function forcedMoveAdvice({ isForAgent }: Audience, entity: string, id: string, to?: string): string {
  if (isForAgent())
    return `${OPERATOR_ONLY} The operator can see how in their own terminal, with store-guard status or next.`;
  return `${OPERATOR_ONLY} The operator runs: ${forcedMoveCommand(entity, id, to)}`;
}

/** Names the consent that a --force lacks. Only a person is told how it is given. */
export function consentName({ isForAgent }: Audience): string {
  return `an operator's ${isForAgent() ? "consent" : CONSENT}`;
}
