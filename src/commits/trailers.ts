// Reads consent from a commit's message. Consent lets a commit reset a status or lose a summary. A message gives it
// with a trailer, such as "Store-Guard-Allow: T1 was reopened", or with the line that git writes for a revert.

import { ALLOW_TRAILER } from "../check/operator-advice.ts";

/** A commit that a revert names. The id may be shortened. */
export interface Reverted {
  id: string;
  subject?: string;
}

/** A trailer covers every change in its commit. consent.ts says which changes a revert covers. */
export type Consent = { by: "trailer"; reasons: string[] } | { by: "revert"; reverted: Reverted[] };

/** Consent that a later commit gives to an earlier one, as in "Store-Guard-Allow: 3f2a9c1 T1 was reopened". */
export interface LaterConsent {
  /** The start of the earlier commit's id, in lower case. */
  idPrefix: string;
  consent: Consent;
}

/**
 * Captures a trailer's value. A squash merge indents or folds the messages of its commits, so the trailer counts on
 * any line, and its value may start on the next line if that one is indented.
 */
const TRAILER = new RegExp(`^[ \\t]*${ALLOW_TRAILER}[ \\t]*[:=][ \\t\\r]*(?:\\n[ \\t\\r]+)*(\\S.*)`, "gim");
/** Captures the reverted commit's subject, where git's own heading has been kept, and its id. */
const REVERT_LINES = /(?:(?:Revert|Reapply) "(.*)".*\s+)?^[ \t]*This reverts commit ([\da-f]{7,})/gim;
const LEADING_COMMIT_ID = /^[\da-f]{7,}\b/i;

function trailerValues(message: string): string[] {
  return [...message.matchAll(TRAILER)].map(([, value = ""]) => value.trim());
}

/** The consent that a message gives to its own commit. */
export function consentIn(message: string): Consent | undefined {
  const reasons = [...new Set(trailerValues(message))];
  if (reasons.length > 0) return { by: "trailer", reasons };
  const reverted = [...message.matchAll(REVERT_LINES)].map(([, subject, id = ""]) => ({ id, subject }));
  return reverted.length > 0 ? { by: "revert", reverted } : undefined;
}

/** The consent that the messages give to other commits, once for each id that they name. */
export function laterConsentsIn(messages: readonly string[]): LaterConsent[] {
  const byPrefix = new Map<string, LaterConsent>();
  for (const value of messages.flatMap(trailerValues)) {
    const idPrefix = LEADING_COMMIT_ID.exec(value)?.[0].toLowerCase();
    if (idPrefix) byPrefix.set(idPrefix, { idPrefix, consent: { by: "trailer", reasons: [value] } });
  }
  return [...byPrefix.values()];
}
