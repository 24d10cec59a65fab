// Works out what a file would hold without the edits that were made to it since its newest entry.

import type { FileChange } from "../store/file-change.ts";
import { BYTES, contentOf, EXISTS, holds, isLog, partsOf, withListOrders, withPartsOf } from "../store/parts.ts";
import { isSameVersion, storedFrom } from "../store/source.ts";
import type { Timeline } from "./step.ts";

/** `after` is what the file holds, and `before` is what it would hold without the edits. */
export interface OutsideEdit extends FileChange {
  /** When the last edit was made, in milliseconds since 1970. */
  time: number;
}

/**
 * Takes the uncommitted edits together. A progress log has none, so that an undo never removes a line from one. Nor has
 * a file with conflict markers, since those belong to a merge that someone has to finish.
 */
export function uncommittedEditOf({ file, steps, content, committed }: Timeline): OutsideEdit | undefined {
  if (isLog(file) || storedFrom(content).flaw === "conflict") return undefined;
  const sinceEntry = steps.slice(steps.findLastIndex(({ kind }) => kind === "entry") + 1);
  const edits = sinceEntry.filter(({ kind }) => kind === "edit");
  const inHead = committed && partsOf(file, committed);
  let without = content;
  for (const { before, after, keys } of edits.toReversed()) {
    if (keys.includes(EXISTS) || keys.includes(BYTES)) {
      if (isSameVersion(without, after) && !isSameVersion(after, committed)) without = before;
      continue;
    }
    const [parts, edited] = [partsOf(file, without), partsOf(file, after)];
    const held = keys.filter((key) => holds(parts, key, edited.get(key)) && !holds(inHead, key, edited.get(key)));
    if (parts.size > 0)
      without = contentOf(file, withPartsOf(parts, partsOf(file, before), withListOrders(held)), [without, before]);
  }
  const time = edits.at(-1)?.time;
  return time === undefined || isSameVersion(without, content)
    ? undefined
    : { file, before: without, after: content, time };
}
