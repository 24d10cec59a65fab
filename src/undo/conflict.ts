// Why a change cannot be taken back.

import type { JsonPath } from "../base/json/value.ts";
import type { TimelineItem } from "../history/timeline.ts";

export type LaterEntry = Pick<TimelineItem, "id" | "command">;

export interface Conflict {
  file: string;
  /** Without any, the whole file is at stake. */
  fields: JsonPath[];
  /** The later change, unless that was made outside. */
  by?: LaterEntry;
  /** The change that cannot be taken back. */
  item: TimelineItem;
  /** The file does not hold that change, as after git stash or on another branch. */
  isMissing?: boolean;
}
