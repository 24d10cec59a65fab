// Describes changes to the store's files, as text for people and as JSON: which record changed, how each field's value
// did, and how to take it back. A difference between two values shows however little room there is.

import { fieldChanges, isObject, type JsonObject } from "../base/json.ts";
import {
  characters,
  clip,
  clipToWidth,
  counted,
  escapeControls,
  jsonText,
  listed,
  showName,
  widthOf,
} from "../base/text.ts";
import { ENTITIES, placeOf, type SummaryGist, summaryGist } from "../forge/entities.ts";
import { fieldName } from "../schema/explain.ts";
import { type FileChange, storedFrom } from "../store/source.ts";
import { type Display, fairWidth, fitLine, PIPE, type Piece } from "./display.ts";

/** How much of a value is shown where no terminal sets a width. */
const VALUE_WIDTH = 60;
/** No terminal shows more of a value than this, so the rest is never measured. */
const LONGEST_MEASURED = 1000;
/** How many characters of what two long values share are shown before their difference. */
const MOST_CONTEXT = 15;
const ITEMS_NAMED = 5;
const KEYS_NAMED = 3;
const ARROW = " → ";

/** A value at full length. A text that is one plain word, such as `draft`, has no quotes. */
function wholeText(value: unknown): string {
  if (value === undefined) return "(none)";
  return typeof value === "string" && /^[\w.:@/+-]+$/.test(value) ? value : jsonText(value);
}

function verdictPrefix({ verdict }: SummaryGist): string {
  return verdict === undefined ? "" : `${showName(verdict)} `;
}

function gistText(value: unknown): string {
  const gist = summaryGist(value);
  return gist ? verdictPrefix(gist) + jsonText(gist.objective) : clip(wholeText(value), LONGEST_MEASURED);
}

/** One value, shortened. A summary is shown as its verdict and its objective. */
export function valueText(value: unknown): string {
  return clipToWidth(gistText(value), VALUE_WIDTH);
}

function oldAndNew(old: string, next: string): Piece[] {
  return [
    { text: old, colour: "red", mayBeCut: true },
    { text: ARROW },
    { text: next, colour: "green", mayBeCut: true },
  ];
}

/** The length of the start that two texts have in common. */
function sharedLength(one: string, other: string): number {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length += 1;
  // Two emoji may share the first half of their surrogate pairs, and the text must not be split between the halves.
  return /[\ud800-\udbff]/.test(one[length - 1] ?? "") ? length - 1 : length;
}

/** The last words of a text that fit the width, or the end of its last word. */
function endingOf(text: string, width: number): string {
  // Only the end of a long text is split into characters, of which few take more than four code units to a column.
  const kept = [...characters(text.slice(-4 * width))];
  while (widthOf(kept.join("")) > width) kept.shift();
  // The first word may have lost its start, so it is dropped if another follows.
  return kept.join("").replace(/^\S* (?=\S)/, "");
}

/** Where cutting two texts would hide their difference, they are shown from just before it. */
function fromDifference(old: string, next: string, room: number): Piece[] {
  const measured = [old, next].map((text) => clip(text, LONGEST_MEASURED));
  const width = fairWidth(measured, room - ARROW.length);
  const shared = old.slice(0, sharedLength(old, next));
  if (widthOf(clip(shared, LONGEST_MEASURED)) <= width / 2)
    return oldAndNew(clip(old, LONGEST_MEASURED), clip(next, LONGEST_MEASURED));
  const context = endingOf(shared, Math.min(MOST_CONTEXT, Math.floor(width / 2) - 1));
  const shown = (text: string): string => `…${context}${clip(text.slice(shared.length), LONGEST_MEASURED)}`;
  return oldAndNew(shown(old), shown(next));
}

/** Shows the first of these that changed: the summary's verdict, its objective, or the names of its other keys. */
function summaryChange(old: SummaryGist, next: SummaryGist, changedKeys: string[], room: number): Piece[] {
  const objective: Piece = { text: jsonText(next.objective), mayBeCut: true };
  if (old.verdict !== next.verdict)
    return [
      { text: wholeText(old.verdict), colour: "red" },
      { text: ARROW },
      { text: `${wholeText(next.verdict)} `, colour: "green" },
      objective,
    ];
  const verdict = verdictPrefix(next);
  if (old.objective !== next.objective)
    return [{ text: verdict }, ...fromDifference(jsonText(old.objective), objective.text, room - widthOf(verdict))];
  return [{ text: verdict }, objective, { text: `, changed ${listed(changedKeys, KEYS_NAMED)}`, mayBeCut: true }];
}

/** The `items` that `others` lacks. If `items` has a value twice and `others` has it once, one is missing. */
function itemsMissingFrom(others: readonly unknown[], items: readonly unknown[]): unknown[] {
  const counts = new Map<string, number>();
  for (const key of others.map(jsonText)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return items.filter((item) => {
    const key = jsonText(item);
    const count = counts.get(key) ?? 0;
    counts.set(key, count - 1);
    return count <= 0;
  });
}

/** For lists that are too long to show, this names the items that were removed and added. */
function listChange(old: readonly unknown[], next: readonly unknown[], room: number): Piece[] {
  const removed = itemsMissingFrom(next, old).map(valueText);
  const added = itemsMissingFrom(old, next).map(valueText);
  if (removed.length === 0 && added.length === 0)
    return [{ text: `the same ${counted(next.length, "item")} in another order` }];
  const removal: Piece = { text: `removed ${listed(removed, ITEMS_NAMED)}`, colour: "red", mayBeCut: true };
  const addition: Piece = { text: `added ${listed(added, ITEMS_NAMED)}`, colour: "green", mayBeCut: true };
  if (removed.length === 0) return [addition];
  if (added.length === 0) return [removal];
  if (removed.length > 1 || added.length > 1) return [removal, { text: "; " }, addition];
  // The two items may be versions of one long text, which differ only near the end.
  const opening = "one item ";
  const oldItem = wholeText(itemsMissingFrom(next, old)[0]);
  const newItem = wholeText(itemsMissingFrom(old, next)[0]);
  return [{ text: opening }, ...fromDifference(oldItem, newItem, room - opening.length)];
}

/**
 * Such as `draft → planned`, `revision → approved "Review the parser"` or `added T21`. A side is undefined where the
 * field is absent. `room` is the width that the pieces will get, and fitLine shortens them to it.
 */
function describeValueChange(old: unknown, next: unknown, room: number): Piece[] {
  const oldGist = summaryGist(old);
  const newGist = summaryGist(next);
  if (oldGist && newGist && isObject(old) && isObject(next)) {
    const changedKeys = fieldChanges(old, next).map(({ path }) => fieldName(path));
    return summaryChange(oldGist, newGist, changedKeys, room);
  }
  if (oldGist || newGist) return oldAndNew(gistText(old), gistText(next));

  const oldText = wholeText(old);
  const newText = wholeText(next);
  // Without its quotes, the text "2" would look like the number.
  if (oldText === newText) return oldAndNew(jsonText(old), jsonText(next));
  const isTooWide = widthOf(clip(oldText + ARROW + newText, LONGEST_MEASURED)) > room;
  if (isTooWide && Array.isArray(old) && Array.isArray(next)) return listChange(old, next, room);
  return fromDifference(oldText, newText, room);
}

/** In a pipe, a field's line has room for two values and the arrow between them. */
const PIPED_ROOM = 2 * VALUE_WIDTH + ARROW.length;
/** A changed summary needs this many columns to show both its verdicts and the start of its objective. */
const LEAST_ROOM = 36;
const INDENT = "      ";

export interface FieldJson {
  field: string;
  /** `old` is left out for a field that was added, and `new` for one that was removed. */
  old?: unknown;
  new?: unknown;
}

interface ChangeJson {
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

/** Such as `task T1, task T2, bug B1 and 4 more`. */
export function subjectsOfFiles(files: readonly string[], most: number = 3): string {
  return listed([...new Set(files)].map(subjectOfFile), most);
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

/** Such as `task T1`. There are none for a file that is no record, such as a progress log. */
export function recordArguments(file: string): string[] {
  const place = placeOf(file);
  const kind = place?.kind === "event-sidecar" ? "event" : place?.kind;
  const entity = ENTITIES.find((one) => one === kind);
  if (!entity || !place?.id) return [];
  // Without `--`, an id that starts with a hyphen would be read as a flag.
  return place.id.startsWith("-") ? ["--", entity, place.id] : [entity, place.id];
}

/** Names the new entry and the command that undoes it. There is no line where no entry was made, as in a dry run. */
export function takeBackLines(entry: number | undefined): string[] {
  return entry === undefined ? [] : [`This is entry ${entry}. To take it back, run: store-guard undo ${entry}`];
}

export interface Undone {
  /** How many files were put back as they had been. */
  restored: number;
  /** The files that were not put back, because someone else had changed them in the meantime. */
  spared: string[];
  /** The entry in the history that keeps the spared files' earlier content. */
  entry?: number;
  /** Whether that entry can be undone, which it can if the other writer changed none of the same fields. */
  isUndoable?: boolean;
}

const FILES_NAMED = 10;

export function describeUndone({ restored, spared }: Undone): string {
  const left = spared.length > 0 ? `; left as someone else changed them since: ${listed(spared, FILES_NAMED)}` : "";
  return `${counted(restored, "file")} restored${left}`;
}

/** Advice on the spared files. It starts with a space, so that it can follow a sentence. It is empty without an entry. */
export function undoAdvice({ entry, isUndoable }: Pick<Undone, "entry" | "isUndoable">): string {
  if (!entry) return "";
  return isUndoable
    ? ` To take back its own changes and keep the others, run: store-guard undo ${entry}`
    : ` What was there before it is in entry ${entry} of store-guard history.`;
}
