// The three-way merge of a record. A field is what fieldChanges takes for one.
import { isObject, isSameValue, type JsonObject, type JsonPath, objectAt, valueAt } from "../base/json/value.ts";
import { recordText } from "../forge/defaults.ts";
import { LINKS } from "../forge/links.ts";
import { soundRecord } from "./source.ts";

export interface Sides {
  base: unknown;
  ours: unknown;
  theirs: unknown;
}

/** Gives the value of a field that the two sides changed differently, or undefined to make it a conflict. */
export type Resolver = (path: JsonPath, sides: Sides) => { value: unknown } | undefined;

export interface Merged {
  /** It has our side of each conflict. */
  record: JsonObject;
  conflicts: JsonPath[];
}

/** Our keys in our order. A key that only they have goes after the one that it follows on their side. */
function mergedKeys(ours: JsonObject, theirs: JsonObject): string[] {
  const following = new Map<string | undefined, string[]>();
  let last: string | undefined;
  for (const key of Object.keys(theirs)) {
    if (Object.hasOwn(ours, key)) last = key;
    else if (!following.get(last)?.push(key)) following.set(last, [key]);
  }
  return [undefined, ...Object.keys(ours)].flatMap((key) => [key ?? [], following.get(key) ?? []].flat());
}

function mergeValues(path: JsonPath, sides: Sides, resolve: Resolver, conflicts: JsonPath[]): unknown {
  const { base, ours, theirs } = sides;
  if (isSameValue(base, theirs) || isSameValue(ours, theirs)) return ours;
  if (isSameValue(base, ours)) return theirs;
  if (path.length < 2 && [base, ours, theirs].every((side) => side === undefined || isObject(side))) {
    const entries = mergedKeys(objectAt(ours, []), objectAt(theirs, [])).flatMap((key) => {
      const inner = { base: valueAt(base, [key]), ours: valueAt(ours, [key]), theirs: valueAt(theirs, [key]) };
      const value = mergeValues([...path, key], inner, resolve, conflicts);
      return value === undefined ? [] : [[key, value]];
    });
    // An object that one side removed stays away, unless the other side has put something in it.
    return entries.length === 0 && !(ours && theirs) ? undefined : Object.fromEntries(entries);
  }
  const resolved = resolve(path, sides);
  if (!resolved) conflicts.push(path);
  return resolved ? resolved.value : ours;
}

export function mergeRecords(
  base: JsonObject,
  ours: JsonObject,
  theirs: JsonObject,
  resolve: Resolver = () => undefined,
): Merged {
  const conflicts: JsonPath[] = [];
  return { record: mergeValues([], { base, ours, theirs }, resolve, conflicts) as JsonObject, conflicts };
}

/** Whether a field is one of Forge's lists of ids. */
export function isIdList([field, inner]: JsonPath, ...values: unknown[]): boolean {
  const isList = (value: unknown): boolean => value === undefined || Array.isArray(value);
  return inner === undefined && LINKS.some((link) => link.field === field) && values.every(isList);
}

/** Keeps both sides' additions to a list of ids, ours first, and both sides' removals. */
export const mergeIdLists: Resolver = (path, { base, ours, theirs }) => {
  if (!isIdList(path, base, ours, theirs)) return undefined;
  const itemsOf = (list: unknown = []): Set<string> => new Set((list as unknown[]).map((item) => JSON.stringify(item)));
  const [inBase, inOurs, inTheirs] = [itemsOf(base), itemsOf(ours), itemsOf(theirs)];
  const kept = [...new Set([...inOurs, ...inTheirs])].filter(
    (item) => !inBase.has(item) || (inOurs.has(item) && inTheirs.has(item)),
  );
  return { value: kept.length === 0 && !(ours && theirs) ? undefined : kept.map((item) => JSON.parse(item)) };
};

export interface MergedFile {
  /** A side's own bytes where the result is that side, and otherwise in Forge's layout. */
  content: Buffer;
  conflicts: JsonPath[];
}

/** Undefined where a side is no record. */
export function mergeFiles(
  base: Buffer | undefined,
  ours: Buffer | undefined,
  theirs: Buffer | undefined,
): MergedFile | undefined {
  const [old, our, their] = [base, ours, theirs].map(soundRecord);
  if (!old || !our || !their || !ours || !theirs) return undefined;
  const { record, conflicts } = mergeRecords(old, our, their, mergeIdLists);
  const content = isSameValue(record, our)
    ? ours
    : isSameValue(record, their)
      ? theirs
      : Buffer.from(recordText(record));
  return { content, conflicts };
}
