// The one table of store-cli's writing verbs: their arguments, their flags and what they change.
import { ENTITIES, TRACKED_ENTITIES } from "../forge/entities.ts";
import type { WritingVerb } from "../forge/verb-names.ts";
import type { Verb } from "./call.ts";
import * as changes from "./changes.ts";

export const GENERAL_SWITCHES = ["--dry-run", "--verbose"];
export const HELP_FLAGS = ["--help", "-h"];

export const VERBS: Record<WritingVerb, Verb> = {
  write: { params: ["entity", "json"], entities: ENTITIES, switches: ["--force"], change: changes.write },
  "update-status": {
    params: ["entity", "id", "field", "value"],
    entities: TRACKED_ENTITIES,
    switches: ["--force"],
    change: changes.updateStatus,
  },
  emit: { params: ["sprintId", "json"], switches: ["--sidecar", "--allow-synthetic"], change: changes.emit },
  "set-summary": {
    params: ["id", "phase"],
    optional: "file",
    change: (call, view) => changes.setSummary("task", call, view),
  },
  "set-bug-summary": {
    params: ["id", "phase"],
    optional: "file",
    change: (call, view) => changes.setSummary("bug", call, view),
  },
  delete: {
    params: ["entity", "id"],
    entities: TRACKED_ENTITIES,
    ignoresDryRun: true,
    destroys: true,
    change: changes.remove,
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
    change: changes.recordUsage,
  },
  "resolve-event": {
    params: ["sprintId", "eventId"],
    options: {
      "--status": { field: "status", type: "text", isRequired: true },
      "--proposal-ref": { field: "proposalRef", type: "text" },
      "--bug-ref": { field: "bugRef", type: "text" },
    },
    change: changes.resolveEvent,
  },
  "merge-sidecar": { params: ["sprintId", "eventId"], change: changes.mergeSidecar },
  "purge-events": { params: ["sprintId"], destroys: true, change: changes.purgeEvents },
  progress: {
    params: ["id", "agent", "banner", "status"],
    takesDetail: true,
    ignoresDryRun: true,
    change: changes.logProgress,
  },
  "progress-clear": { params: ["id"], ignoresDryRun: true, destroys: true, change: changes.clearProgress },
  "write-collation-state": { params: ["json"], change: changes.writeCollationState },
};

export function knownFlags(verb: Verb): string[] {
  return [...Object.keys(verb.options ?? {}), ...(verb.switches ?? []), ...GENERAL_SWITCHES];
}

/** How a verb is called. It leaves out --force, which agents take for an invitation. */
export function synopsis(name: string, verb: Verb): string {
  const options = Object.entries(verb.options ?? {}).map(([flag, { type, isRequired }]) =>
    isRequired ? `${flag} <${type}>` : `[${flag} <${type}>]`,
  );
  return [
    name,
    ...verb.params.map((param) => (param === "json" ? "'<json>'" : `<${param}>`)),
    ...(verb.optional ? [`[<${verb.optional}>]`] : []),
    ...(verb.takesDetail ? ["[<detail>…]"] : []),
    ...options,
  ].join(" ");
}
