// The guard's settings for a project: how strict each rule is, and whether it keeps a history.

import { type JsonObject, objectAt } from "../base/json.ts";
import { withFullStop } from "../base/text.ts";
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
