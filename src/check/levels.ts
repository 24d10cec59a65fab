// How strict each rule is in a project.
import { type JsonObject, objectAt } from "../base/json/value.ts";
import { explainViolation } from "../schema/explain.ts";
import type { Schema } from "../schema/validator.ts";
import { plainViolations } from "../schema/violations.ts";

export const GUARD_CONFIG = ".forge/guard/config.json";

export type Level = "block" | "warn" | "off";

export const DEFAULT_LEVELS = {
  usage: "block",
  json: "block",
  schema: "block",
  transition: "block",
  "record-id": "block",
  summaries: "block",
  "dropped-fields": "warn",
  reference: "warn",
  overwrite: "warn",
  "stray-store": "warn",
} as const satisfies Record<string, Level>;

export type RuleName = keyof typeof DEFAULT_LEVELS;
export type Levels = Record<RuleName, Level>;

/** The levels that a config sets, or what is wrong with it. */
export function levelsIn(config: JsonObject, schema: Schema): Levels | string {
  const explanations = plainViolations(schema, config).slice(0, 5).map(explainViolation);
  if (explanations.length === 0) return { ...DEFAULT_LEVELS, ...objectAt(config, ["rules"]) };
  const sentences = explanations.flatMap(({ reason, hint, meant }) => (hint && !meant ? [reason, hint] : [reason]));
  return `has a mistake: ${sentences.join(" ")}`;
}
