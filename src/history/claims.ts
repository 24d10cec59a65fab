// Who last set a record's status, and who created it.

import { isTracked, placeOf } from "../forge/entities.ts";
import { storedFrom } from "../store/source.ts";
import type { ClosingLine } from "./format.ts";
import { readEntries } from "./read.ts";

export interface Claims {
  statusSet?: ClosingLine & { status: unknown };
  created?: ClosingLine;
}

/** With `only`, it reads that file's entries, and no further back than its creation. An undo claims nothing. */
export function readClaims(store: string, only?: string): Map<string, Claims> {
  const claims = new Map<string, Claims>();
  const wants = (file: string): boolean => (only === undefined ? isTracked(placeOf(file)?.kind) : file === only);
  for (const { changes, ...entry } of readEntries({ store, wants, warn: () => {} })) {
    const by = entry.undoes ? { ...entry, session: undefined } : entry;
    for (const { file, before, after } of changes) {
      const found = claims.get(file) ?? {};
      claims.set(file, found);
      if (found.created) continue;
      const status = storedFrom(after).record?.status;
      if (!before) found.created = by;
      else if (!found.statusSet && status !== storedFrom(before).record?.status) found.statusSet = { ...by, status };
    }
    if (claims.get(only ?? "")?.created) break;
  }
  return claims;
}
