// The names of store-cli's verbs that change the store. They are kept apart from check/verbs.ts, so that
// the shim and the preload can let any other call through without loading the rules.

export const WRITING_VERBS = [
  "write",
  "update-status",
  "emit",
  "set-summary",
  "set-bug-summary",
  "delete",
  "record-usage",
  "resolve-event",
  "merge-sidecar",
  "purge-events",
  "progress",
  "progress-clear",
  "write-collation-state",
] as const;

export type WritingVerb = (typeof WRITING_VERBS)[number];

export function isWritingVerb(word: string | undefined): word is WritingVerb {
  return WRITING_VERBS.includes(word as WritingVerb);
}
