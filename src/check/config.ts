// The guard's settings for a project: how strict each rule is, and whether it keeps a history.
// Only an operator, meaning the person in charge, may overrule those rules. The second half of this file says how that
// consent is given, to --force by a variable and to CI by a commit's trailer, and words the advice about it.

import { type JsonObject, objectAt } from "../base/json.ts";
import { shellLine, withFullStop } from "../base/text.ts";
import { TOOL_NAME } from "../forge/project.ts";
import { explainViolation, plainViolations } from "../schema/explain.ts";
import type { Schema } from "../schema/validator.ts";

export const GUARD_CONFIG = ".forge/guard/config.json";

export type Level = "block" | "warn" | "off";

export const DEFAULT_LEVELS = {
  usage: "block",
  json: "block",
  schema: "block",
  transition: "block",
  "record-id": "block",
  summaries: "block",
  "direct-edit": "block",
  discard: "block",
  force: "warn",
  "dropped-fields": "warn",
  reference: "warn",
  overwrite: "warn",
  "stray-store": "warn",
  gate: "warn",
  claim: "warn",
} as const satisfies Record<string, Level>;

export type RuleName = keyof typeof DEFAULT_LEVELS;
export type Levels = Record<RuleName, Level>;

export interface Config {
  levels: Levels;
  keepsHistory: boolean;
}

const MOST_MISTAKES_SHOWN = 5;

export const DEFAULT_CONFIG: Config = { levels: DEFAULT_LEVELS, keepsHistory: true };

/** The settings in a config file. If it breaks its schema, returns the rest of a sentence that starts with its name. */
export function configIn(config: JsonObject, schema: Schema): Config | string {
  const explanations = plainViolations(schema, config)
    .slice(0, MOST_MISTAKES_SHOWN)
    .map((violation) => explainViolation(violation, schema.file));
  if (explanations.length === 0)
    return { levels: { ...DEFAULT_LEVELS, ...objectAt(config, ["rules"]) }, keepsHistory: config.history !== false };
  const sentences = explanations.flatMap(({ reason, hint, suggestion }) =>
    hint && !suggestion ? [reason, hint] : [reason],
  );
  return `has a mistake: ${sentences.map(withFullStop).join(" ")}`;
}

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
