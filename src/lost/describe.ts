// Describes the lost work that `recover` does not bring back, as text and as JSON. Such work is either in the way of
// newer work, or lacks its record, or is damage, or was lost before the time that `recover` covers.

import { counted, escapeControls, listed } from "../base/text.ts";
import { subjectOfFile, valueText } from "../report/changes.ts";
import { fieldName } from "../schema/explain.ts";
import { EXISTS, partOf, TITLE } from "../store/parts.ts";
import type { LeftOut, Loss } from "./find.ts";
import type { Obstacle } from "./restore.ts";

const RECORDS_NAMED = 5;
const FIELDS_NAMED = 5;
const DAY_MS = 86_400_000;

export interface KeptJson {
  file: string;
  reason: Obstacle;
  worktree?: string;
  /** `lost` and `kept` are each left out where the field is absent. */
  fields: { field: string; lost?: unknown; kept?: unknown }[];
}

/** The name to show for a part of a file (see store/parts.ts). Undefined for a part that only contains other parts. */
function nameOfPart(key: string): string | undefined {
  const part = partOf(key);
  if (part.kind === "field" || part.kind === "order") return fieldName([part.field]);
  if (part.kind === "key" || part.kind === "id") return fieldName([part.field, part.name]);
  if (part.kind === "exists") return "(exists)";
  return part.kind === "bytes" ? "(text)" : undefined;
}

export function keptJson({ file, obstacle, worktree, values, current }: LeftOut): KeptJson {
  const fields = values.flatMap(({ key, value }) => {
    const field = nameOfPart(key);
    return field === undefined ? [] : [{ field, lost: value, kept: current.get(key) }];
  });
  return { file, reason: obstacle, worktree, fields };
}

/** Says why the lost values of one file stay lost, and what they were. */
export function leftOutLines(leftOut: LeftOut): string[] {
  const opening = `    ${subjectOfFile(leftOut.file)}  `;
  const { fields } = keptJson(leftOut);
  const lostValues = listed(
    fields.map(({ field, lost }) => `${field} ${valueText(lost)}`),
    FIELDS_NAMED,
  );
  if (leftOut.obstacle === "damage") {
    const [fault] = leftOut.values.flatMap(({ writer }) => writer?.faults?.() ?? []);
    return [`${opening}had damage from an edit, which stays out: ${escapeControls(fault?.reason ?? lostValues)}`];
  }
  if (leftOut.obstacle === "no-record") return [`${opening}is not in this checkout. It lost: ${lostValues}`];
  if (leftOut.obstacle === "other-record") {
    const title = leftOut.values.find(({ key }) => key === TITLE);
    const lostOne = title ? `The lost one had the title ${valueText(title.value)}` : `The lost one had: ${lostValues}`;
    return [`${opening}is now another record with the same id. ${lostOne}`];
  }
  if (leftOut.values.some(({ key }) => key === EXISTS))
    return [`${opening}stays, since it has changed after its lost deletion`];
  return fields.map(
    ({ field, lost, kept }) =>
      `${opening}${escapeControls(field)} stays ${valueText(kept)}, and the lost value was ${valueText(lost)}`,
  );
}

/** Names the older losses, with a command that shows them. */
export function olderLossLines(older: readonly Loss[]): string[] {
  if (older.length === 0) return [];
  const subjects = [...new Set(older.map(({ file }) => subjectOfFile(file)))];
  const oldest = older.reduce((time, loss) => Math.min(time, loss.time), Date.now());
  const days = Math.floor((Date.now() - oldest) / DAY_MS) + 1;
  return [
    `Older losses were left alone, in ${counted(subjects.length, "record")}: ${listed(subjects, RECORDS_NAMED)}.`,
    `To see them, run: store-guard recover --since ${days}d --dry-run`,
  ];
}
