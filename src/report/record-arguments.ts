// Names a record in a suggested store-guard command, such as `store-guard undo task T1`.

import { ENTITIES, placeOf } from "../forge/entities.ts";

/** Such as `task T1`. There are none for a file that is no record, such as a progress log. */
export function recordArguments(file: string): string[] {
  const place = placeOf(file);
  const kind = place?.kind === "event-sidecar" ? "event" : place?.kind;
  const entity = ENTITIES.find((one) => one === kind);
  if (!entity || !place?.id) return [];
  // Without `--`, an id that starts with a hyphen would be read as a flag.
  return place.id.startsWith("-") ? ["--", entity, place.id] : [entity, place.id];
}
