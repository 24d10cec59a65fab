// Describes why a change cannot be taken back.

import type { JsonPath } from "../base/json/value.ts";
import type { HistoryItem } from "../history/items.ts";

export type LaterEntry = Pick<HistoryItem, "id" | "command">;

export interface Obstacle {
  /**
   * With `changed-again`, taking the change back would overwrite a later one.
   * With `not-held`, the file does not hold the change, as after git stash or on another branch.
   */
  type: "changed-again" | "not-held";
  /** The fields concerned. The list is empty where the whole file is concerned. */
  fields: JsonPath[];
  /** The later entry that explains the obstacle. There is none where the file was changed outside the guard. */
  by?: LaterEntry;
}

export interface Conflict extends Obstacle {
  file: string;
  /** The item whose change to the file cannot be taken back. */
  item: HistoryItem;
}

export const NOT_HELD: Obstacle = { type: "not-held", fields: [] };
