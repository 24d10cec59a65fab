// A change to one file, for people and as JSON.

import { fieldChanges } from "../base/json/diff.ts";
import type { JsonObject } from "../base/json/value.ts";
import { clip, escapeControls, showName } from "../base/text/escape.ts";
import { counted } from "../base/text/phrases.ts";
import { placeOf } from "../forge/entities.ts";
import { fieldName } from "../schema/explain.ts";
import type { FileChange } from "../store/file-change.ts";
import { storedFrom } from "../store/source.ts";
import type { Paint } from "./paint.ts";

const LONGEST_VALUE = 60;

export interface FieldJson {
  field: string;
  /** Each is left out where the field is absent. */
  old?: unknown;
  new?: unknown;
}

export interface ChangeJson {
  file: string;
  action: "create" | "update" | "delete";
  fields: FieldJson[];
}

export function fieldsJson(before: JsonObject | undefined, after: JsonObject | undefined): FieldJson[] {
  return fieldChanges(before, after).map(({ path, before, after }) => ({
    field: fieldName(path),
    old: before,
    new: after,
  }));
}

export function changeJson({ file, before, after, isAppend }: FileChange): ChangeJson {
  const action = !before ? "create" : !after ? "delete" : "update";
  const [old, next] = [storedFrom(before), storedFrom(after)];
  if (old.state !== "unreadable" && next.state !== "unreadable")
    return { file, action, fields: fieldsJson(old.record, next.record) };
  // A log, or a file that holds no record, has its text as its one field.
  const text = isAppend ? { field: "(added text)" } : { field: "(text)", old: before?.toString() };
  return { file, action, fields: [{ ...text, new: after?.toString() }] };
}

export function valueText(value: unknown): string {
  if (value === undefined) return "(none)";
  return clip(typeof value === "string" && /^[\w.:@/+-]+$/.test(value) ? value : JSON.stringify(value), LONGEST_VALUE);
}

/** Two long values are shown from just before where they differ. */
function valuePair(old: unknown, next: unknown): [string, string] {
  const [one = "", other = ""] = [old, next].map((value) => JSON.stringify(value));
  let same = 0;
  while (same < one.length && one[same] === other[same]) same += 1;
  const fromDifference = (text: string): string => `…${clip(text.slice(same - 15), LONGEST_VALUE)}`;
  // Without its quotes, the text "2" would look like the number.
  if (valueText(old) === valueText(next) && same === 0) return [one, other];
  return same > LONGEST_VALUE - 15 ? [fromDifference(one), fromDifference(other)] : [valueText(old), valueText(next)];
}

/** Such as `status: draft → planned`. Controls are escaped before the colours go in. */
export function fieldText({ field, old, new: next }: FieldJson, paint: Paint): string {
  const [from, to] = valuePair(old, next).map(escapeControls);
  return `${escapeControls(field)}: ${paint("red", from ?? "")} → ${paint("green", to ?? "")}`;
}

/** Such as `task T1`. */
export function subjectOfFile(file: string): string {
  const place = placeOf(file);
  return place?.id === undefined ? showName(file) : `${place.kind} ${showName(place.id)}`;
}

/** One line for a file that came or went, and otherwise one for each field. */
export function changeText({ file, action, fields }: ChangeJson, paint: Paint): string {
  const opening = `    ${escapeControls(subjectOfFile(file))}  `;
  if (action !== "update")
    return `${opening}${action === "create" ? paint("green", "created") : paint("red", "deleted")}\n`;
  return fields.map((field) => `${opening}${fieldText(field, paint)}\n`).join("") || `${opening}layout only\n`;
}

/** `most` bounds how many files are shown. */
export function* changesText(changes: readonly FileChange[], paint: Paint, most: number): Generator<string> {
  for (const change of changes.slice(0, most)) yield changeText(changeJson(change), paint);
  if (changes.length > most) yield `    and ${counted(changes.length - most, "more file")}\n`;
}
