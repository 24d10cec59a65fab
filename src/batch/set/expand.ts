// Turns a `set` into the store-cli calls that carry it out.

import { Failure } from "../../base/failure.ts";
import { roundedNumberIn } from "../../base/json/numbers.ts";
import { type Patch, patched } from "../../base/json/patch.ts";
import { isSameValue, type JsonObject } from "../../base/json/value.ts";
import { readTextIfFile } from "../../base/text/decode.ts";
import type { ProjectView } from "../../check/project-view.ts";
import { unlistedStatuses } from "../../forge/allowances.ts";
import { ID_FIELDS, isTracked, type Place, placeOf, recordFile, staysInFolder } from "../../forge/entities.ts";
import { linkedIds } from "../../forge/links.ts";
import { realToolRefuses, recordViolations } from "../../schema/violations.ts";
import { matchingRecords } from "./match.ts";
import { patchFor } from "./values.ts";
import type { SetRequest } from "./words.ts";

export interface RecordPatch {
  /** Relative to the store. */
  file: string;
  patch: Patch;
}

export interface ExpandedSet {
  matched: number;
  /** Of the records that change, and then of the sprints that their tasks move between. */
  patches: RecordPatch[];
  changed: number;
  warnings: string[];
}

/** `moves` gives the old and the new sprint of each task. */
function sprintPatches(
  moves: readonly [id: string, from: unknown, to: unknown][],
  { store }: ProjectView,
): RecordPatch[] {
  const sprints = new Set(moves.flatMap(([, from, to]) => [from, to]).filter(staysInFolder));
  return [...sprints].flatMap((id): RecordPatch[] => {
    const { record } = store.read(recordFile("sprint", id));
    const listedIds = linkedIds(record, "taskIds");
    const leaving = new Set(moves.filter(([, from, to]) => from === id && to !== id).map(([task]) => task));
    const coming = moves.filter(([task, , to]) => to === id && !listedIds.includes(task)).map(([task]) => task);
    const value = [...listedIds.filter((task) => !leaving.has(task)), ...coming];
    return record && !isSameValue(value, listedIds)
      ? [{ file: recordFile("sprint", id), patch: [{ path: ["taskIds"], value }] }]
      : [];
  });
}

/** Throws a Failure for a request that makes no sense in this store. */
export function expandSet(request: SetRequest, view: ProjectView): ExpandedSet {
  const { entity, assignments } = request;
  const sets = (field: string): boolean => assignments.some(({ path }) => path[0] === field);

  const warnings: string[] = [];
  const records = matchingRecords(request, view, warnings);
  const patches: RecordPatch[] = [];
  const moves: [string, unknown, unknown][] = [];
  const repeats: RecordPatch[] = [];
  for (const [file, record] of records) {
    const { kind, id = "" } = placeOf(file) as Place;
    const patch = patchFor(record, request, view.schema(kind));
    const after = patched(record, patch);
    if (sets(ID_FIELDS[entity]) && after[ID_FIELDS[entity]] !== id)
      throw new Failure(
        `set cannot change ${ID_FIELDS[entity]}, which names the record's file. Write a new record, and delete this one.`,
      );
    if (!isSameValue(after, record)) patches.push({ file, patch });
    // Setting a named record's status again changes nothing, but the rule claim must see it.
    else if (sets("status") && request.ids.length > 0) repeats.push({ file, patch });
    if (entity === "task" && sets("sprintId")) moves.push([id, record.sprintId, after.sprintId]);
  }
  if (records.size === 0) warnings.push(`no ${entity} matches the --where.`);
  return {
    matched: records.size,
    changed: patches.length,
    patches: [...patches, ...repeats, ...sprintPatches(moves, view)],
    warnings,
  };
}

/**
 * Whether store-cli would store the record in its file. It refuses one with other faults, files each by the id inside
 * it, renames events, and before Forge 1.4.10 saves every feature as undefined.json.
 */
function suitsTool({ kind, id }: Place, record: JsonObject, view: ProjectView, isMove: boolean): boolean {
  const schema = isMove ? undefined : view.schema(kind);
  const isSound = !schema || !recordViolations(schema, record).some(realToolRefuses);
  return isTracked(kind) && kind !== "feature" && record[ID_FIELDS[kind]] === id && isSound;
}

/** store-cli parses the whole record and writes it back, whichever field a call changes. */
function toolWouldRound(file: string, { project }: ProjectView): boolean {
  return roundedNumberIn(readTextIfFile(`${project.store}/${file}`) ?? "") !== undefined;
}

/** A status alone goes by `update-status`, which also sets those that `write` refuses. With `isDirect`, the guard writes the file. */
export function callsFor(
  { file, patch }: RecordPatch,
  view: ProjectView,
  hasTool: boolean,
): { calls: string[][]; isDirect: boolean } {
  const [place, { record = {} }] = [placeOf(file) as Place, view.store.read(file)];
  const { kind, id = "" } = place;
  const after = patched(record, patch);
  const statuses: readonly unknown[] = (isTracked(kind) && view.machine(kind)?.states) || [];
  const write = (whole: JsonObject): string[] => ["write", isTracked(kind) ? kind : "event", JSON.stringify(whole)];
  const [rest, move] = [
    { ...after, status: record.status },
    ["update-status", kind, id, "status", String(after.status)],
  ];
  const isKnownMove = statuses.includes(record.status) && statuses.includes(after.status);
  const isMove = isKnownMove && isSameValue(rest, record);
  const needsMove = isKnownMove && unlistedStatuses(kind).includes(after.status as string);
  if (!hasTool || !suitsTool(place, record, view, isMove) || (!needsMove && toolWouldRound(file, view)))
    return { calls: [write(after)], isDirect: true };
  return { calls: isMove ? [move] : needsMove ? [write(rest), move] : [write(after)], isDirect: false };
}
