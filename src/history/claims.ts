// Who set a record's statuses, and who created it.

import { isTracked, placeOf } from "../forge/entities.ts";
import { revisionRound } from "../forge/gates.ts";
import { storedFrom } from "../store/source.ts";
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
  /** The newest is first. */
  moves: StatusMove[];
  created?: ClosingLine;
}

/** `folder` is for another worktree's history. */
export interface ClaimsSource {
  store: string;
  folder?: string;
}

/** With `only`, it reads that file's entries, and no further back than its creation. An undo claims nothing. */
export function readClaims({ store, folder }: ClaimsSource, only?: string): Map<string, Claims> {
  const claims = new Map<string, Claims>();
  const wants = (file: string): boolean => (only === undefined ? isTracked(placeOf(file)?.kind) : file === only);
  const onlyAbout = only === undefined ? undefined : new Set([only]);
  for (const { changes, ...entry } of readEntries({ store, folder, wants, onlyAbout, warn: () => {} })) {
    const by = entry.undoes ? { ...entry, session: undefined } : entry;
    for (const { file, before, after } of changes) {
      const found = claims.get(file) ?? { moves: [] };
      claims.set(file, found);
      if (found.created) continue;
      const from = storedFrom(before).record?.status;
      const { record } = storedFrom(after);
      if (!before) found.created = by;
      else if (record?.status !== from)
        found.moves.push({ by, from, to: record?.status, round: revisionRound(record) });
    }
    if (claims.get(only ?? "")?.created) break;
  }
  return claims;
}
