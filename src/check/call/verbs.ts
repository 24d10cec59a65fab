// The one table of store-cli's verbs: their arguments, their flags and what they change.

import { ENTITIES, ENTITIES_WITH_STATUS } from "../../forge/entities.ts";
import type { WritingVerb } from "../../forge/verb-names.ts";
import type { Verb } from "./call.ts";
import * as effects from "./effects.ts";

const GENERAL_SWITCHES = ["--dry-run", "--verbose"];
export const HELP_FLAGS = ["--help", "-h"];

export const VERBS: Record<WritingVerb, Verb> = {
  write: { params: ["entity", "json"], entities: ENTITIES, switches: ["--force"], change: effects.write },
  "update-status": {
    params: ["entity", "id", "field", "value"],
    entities: ENTITIES_WITH_STATUS,
    switches: ["--force"],
    change: effects.updateStatus,
  },
  emit: { params: ["sprintId", "json"], switches: ["--sidecar", "--allow-synthetic"], change: effects.emit },
  "set-summary": {
    params: ["id", "phase"],
    optional: "file",
    entity: "task",
    change: effects.setSummary,
  },
  "set-bug-summary": {
    params: ["id", "phase"],
    optional: "file",
    entity: "bug",
    change: effects.setSummary,
  },
  delete: {
    params: ["entity", "id"],
    entities: ENTITIES_WITH_STATUS,
    ignoresDryRun: true,
    destroys: true,
    change: effects.remove,
  },
  "record-usage": {
    params: ["sprintId", "eventId"],
    options: {
      "--input-tokens": { field: "inputTokens", type: "count" },
      "--output-tokens": { field: "outputTokens", type: "count" },
      "--cache-read-tokens": { field: "cacheReadTokens", type: "count" },
      "--cache-write-tokens": { field: "cacheWriteTokens", type: "count" },
      "--context-tokens": { field: "contextTokens", type: "count" },
      "--token-source": { field: "tokenSource", type: "text" },
      "--model": { field: "model", type: "text" },
      "--provider": { field: "provider", type: "text" },
      "--duration-minutes": { field: "durationMinutes", type: "minutes" },
    },
    refusedFlags: ["--estimated-cost-usd"],
    change: effects.recordUsage,
  },
  "resolve-event": {
    params: ["sprintId", "eventId"],
    options: {
      "--status": { field: "status", type: "text", isRequired: true },
      "--proposal-ref": { field: "proposalRef", type: "text" },
      "--bug-ref": { field: "bugRef", type: "text" },
    },
    change: effects.resolveEvent,
  },
  "merge-sidecar": { params: ["sprintId", "eventId"], change: effects.mergeSidecar },
  "purge-events": { params: ["sprintId"], destroys: true, change: effects.purgeEvents },
  progress: {
    params: ["id", "agent", "banner", "status"],
    takesDetail: true,
    ignoresDryRun: true,
    change: effects.logProgress,
  },
  "progress-clear": { params: ["id"], ignoresDryRun: true, destroys: true, change: effects.clearProgress },
  "write-collation-state": { params: ["json"], change: effects.writeCollationState },
};

/**
 * The verbs that only read, which the guard never checks. They are listed for shell completion, and so that a batch can
 * notice a misspelt verb. `startsProgram` marks those for which the real tool starts another process.
 */
export const READING_VERBS: Record<string, Pick<Verb, "params" | "entity"> & { startsProgram?: true }> = {
  read: { params: ["entity", "id"] },
  get: { params: ["entity", "id"] },
  "get-task": { params: ["id"], entity: "task" },
  "get-bug": { params: ["id"], entity: "bug" },
  "get-sprint": { params: ["id"], entity: "sprint" },
  "get-summary": { params: ["id", "phase"], entity: "task" },
  "get-bug-summary": { params: ["id", "phase"], entity: "bug" },
  list: { params: ["entity"] },
  validate: { params: ["entity", "json"] },
  describe: { params: ["entity"] },
  template: { params: ["entity"] },
  query: { params: [], startsProgram: true },
  nlp: { params: [], startsProgram: true },
  schema: { params: [], startsProgram: true },
};

export function allVerbs(): string[] {
  return [...Object.keys(VERBS), ...Object.keys(READING_VERBS)];
}

export function knownFlags(verb: Verb): string[] {
  return [...Object.keys(verb.options ?? {}), ...(verb.switches ?? []), ...GENERAL_SWITCHES];
}

/** A verb's usage line. It leaves out the switches, because an agent that is shown --force tends to use it. */
export function synopsis(name: string, verb: Verb): string {
  const words = [name, ...verb.params.map((param) => (param === "json" ? "'<json>'" : `<${param}>`))];
  if (verb.optional) words.push(`[<${verb.optional}>]`);
  if (verb.takesDetail) words.push("[<detail>…]");
  for (const [flag, { type, isRequired }] of Object.entries(verb.options ?? {}))
    words.push(isRequired ? `${flag} <${type}>` : `[${flag} <${type}>]`);
  return words.join(" ");
}
