// Reads from the history who created a record, and who set each of its statuses. The rules use this to warn when two
// sessions take up the same work.

import { hasStatus, placeOf } from "../forge/entities.ts";
import { revisionRound } from "../forge/gates.ts";
import { recordIn } from "../store/source.ts";
import type { ClosingLine } from "./format.ts";
import { readEntries } from "./read.ts";

export interface StatusMove {
  by: ClosingLine;
  from: unknown;
  to: unknown;
  /** The record's `revisionRound` after the move. */
  round: string;
}

export interface Claims {
  /** The changes of status, newest first. */
  moves: StatusMove[];
  /** The entry that created the record. If it was created more than once, this is the latest time. */
  created?: ClosingLine;
}

/** Which history to read. `folder` is given for another worktree's. */
export interface ClaimsSource {
  store: string;
  folder?: string;
}

/**
 * Returns the claims by file. With `only`, it reads just that file's entries, and stops at the file's creation. An undo
 * is given no session, because taking a change back is not taking up the work.
 */
export function readClaims({ store, folder }: ClaimsSource, only?: string): Map<string, Claims> {
  const claims = new Map<string, Claims>();
  const wants = (file: string): boolean => (only === undefined ? hasStatus(placeOf(file)?.kind) : file === only);
  const onlyAbout = only === undefined ? undefined : new Set([only]);
  for (const { changes, ...entry } of readEntries({ store, folder, wants, onlyAbout, warn: () => {} })) {
    const by = entry.undoes ? { ...entry, session: undefined } : entry;
    for (const { file, before, after } of changes) {
      const found = claims.get(file) ?? { moves: [] };
      claims.set(file, found);
      if (found.created) continue;
      const from = recordIn(before)?.status;
      const record = recordIn(after);
      if (!before) found.created = by;
      else if (record?.status !== from)
        found.moves.push({ by, from, to: record?.status, round: revisionRound(record) });
    }
    if (only !== undefined && claims.get(only)?.created) break;
  }
  return claims;
}
