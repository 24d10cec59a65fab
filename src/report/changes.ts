// Describes a change to one file of the store, as text for people and as JSON.

import { fieldChanges, type JsonObject } from "../base/json/value.ts";
import { widthOf } from "../base/text/layout.ts";
import { counted, escapeControls, showName } from "../base/text/message.ts";
import { placeOf } from "../forge/entities.ts";
import { fieldName } from "../schema/explain.ts";
import type { FileChange } from "../store/file-change.ts";
import { storedFrom } from "../store/source.ts";
import { type Display, fitLine, PIPE } from "./display.ts";
import { describeValueChange, VALUE_WIDTH } from "./value-change.ts";

/** In a pipe, a field's line has room for two values and the arrow between them. */
const PIPED_ROOM = 2 * VALUE_WIDTH + " → ".length;
/** A changed summary needs this many columns to show both its verdicts and the start of its objective. */
const LEAST_ROOM = 36;
const INDENT = "      ";

export interface FieldJson {
  field: string;
  /** `old` is left out for a field that was added, and `new` for one that was removed. */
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

function actionOf(before: FileChange["before"], after: FileChange["after"]): ChangeJson["action"] {
  if (!before) return "create";
  return after ? "update" : "delete";
}

export function changeJson({ file, before, after, isAppend }: FileChange): ChangeJson {
  const action = actionOf(before, after);
  const old = storedFrom(before);
  const next = storedFrom(after);
  if (old.state !== "unreadable" && next.state !== "unreadable")
    return { file, action, fields: fieldsJson(old.record, next.record) };
  // A log, or a file that holds no record, has its text as its one field.
  const text = isAppend ? { field: "(added text)" } : { field: "(text)", old: before?.toString() };
  return { file, action, fields: [{ ...text, new: after?.toString() }] };
}

/**
 * Such as `status: draft → planned`, after `opening` and with a newline. Where the names leave the values too little
 * of a terminal's width, the values get a line of their own.
 */
export function fieldLine(opening: string, { field, old, new: next }: FieldJson, { paint, width }: Display): string {
  const label = escapeControls(`${opening}${field}:`);
  const values = (room: number): string => fitLine(describeValueChange(old, next, room), { paint, width: room });
  if (width === Infinity) return `${label} ${values(PIPED_ROOM)}\n`;
  const room = width - widthOf(label) - 1;
  const isCramped = room < LEAST_ROOM && widthOf(fitLine(describeValueChange(old, next, PIPED_ROOM), PIPE)) > room;
  return isCramped ? `${label}\n${INDENT}${values(width - INDENT.length)}\n` : `${label} ${values(room)}\n`;
}

/** Such as `task T1`. */
export function subjectOfFile(file: string): string {
  const place = placeOf(file);
  return place?.id === undefined ? showName(file) : `${place.kind} ${showName(place.id)}`;
}

/** A file that was created or deleted gets one line. Any other gets a line for each field that changed. */
export function changeText({ file, action, fields }: ChangeJson, display: Display): string {
  const { paint } = display;
  const opening = `    ${escapeControls(subjectOfFile(file))}  `;
  if (action === "create") return `${opening}${paint("green", "created")}\n`;
  if (action === "delete") return `${opening}${paint("red", "deleted")}\n`;
  return fields.map((field) => fieldLine(opening, field, display)).join("") || `${opening}layout only\n`;
}

/** Shows the first `most` files, and counts the rest. */
export function* changesText(changes: readonly FileChange[], display: Display, most: number): Generator<string> {
  for (const change of changes.slice(0, most)) yield changeText(changeJson(change), display);
  if (changes.length > most) yield `    and ${counted(changes.length - most, "more file")}\n`;
}
