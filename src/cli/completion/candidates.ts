// Finds the words that tab completion offers: for store-cli's arguments, and from the store and the history.

import { stringAt, stringsAt } from "../../base/json/value.ts";
import type { Param } from "../../check/call/call.ts";
import { allVerbs, knownFlags, READING_VERBS, VERBS } from "../../check/call/verbs.ts";
import type { ProjectView } from "../../check/project-view.ts";
import {
  ENTITIES,
  eventFolder,
  hasStatus,
  placeOf,
  RESERVED_EVENT_FOLDERS,
  recordFile,
  SUMMARY_PHASES,
  staysInFolder,
} from "../../forge/entities.ts";
import { isSetback } from "../../forge/transitions.ts";
import { isWritingVerb } from "../../forge/verb-names.ts";
import { readItems } from "../../history/items.ts";
import { historyOf, readEntries } from "../../history/read.ts";

/** Leaves the word to the shell's own completion of files. */
export const FILES = "files";
export type Candidates = readonly string[] | typeof FILES;

export function idsOf(entity: string | undefined, view: ProjectView): string[] {
  return hasStatus(entity) ? view.store.ids(entity) : [];
}

export function nextStates(entity: string | undefined, id: string | undefined, view: ProjectView): string[] {
  if (!hasStatus(entity) || !staysInFolder(id)) return [];
  const status = stringAt(view.store.read(recordFile(entity, id)).record, ["status"]);
  return status === undefined ? [] : [...(view.machine(entity)?.next(status) ?? [])];
}

/**
 * A shell types a lone candidate by itself, and at a dead end that would be `abandoned`. So a lone setback is offered only
 * once the user has begun to type it.
 */
export function withoutLoneSetback(statuses: readonly string[], typed: string): readonly string[] {
  return typed === "" && statuses.length === 1 && statuses.every(isSetback) ? [] : statuses;
}

function eventIds(sprintId: string | undefined, view: ProjectView): string[] {
  if (!staysInFolder(sprintId)) return [];
  const folder = eventFolder(sprintId);
  const places = view.store.names(folder).map((name) => placeOf(`${folder}/${name}`));
  return places.flatMap((place) => (place?.kind === "event" && place.id ? [place.id] : []));
}

/** The candidates for one of a verb's parameters, given the `args` before it. */
function forParam(
  param: Param | undefined,
  args: Partial<Record<Param, string>>,
  word: string,
  view: ProjectView,
): Candidates {
  const sprints = (): string[] => [...view.store.ids("sprint"), ...RESERVED_EVENT_FOLDERS];
  const choices: Partial<Record<Param, () => Candidates>> = {
    id: () => (args.entity ? idsOf(args.entity, view) : [...sprints(), ...view.store.ids("bug")]),
    field: () => ["status"],
    value: () => (args.field === "status" ? withoutLoneSetback(nextStates(args.entity, args.id, view), word) : []),
    sprintId: sprints,
    eventId: () => eventIds(args.sprintId, view),
    phase: () => SUMMARY_PHASES,
    file: () => FILES,
    status: () => stringsAt(view.schema("progress-entry")?.json, ["properties", "status", "enum"]),
  };
  return (param && choices[param]?.()) ?? [];
}

/** `before` holds the finished words after `store-cli`, and `word` is the one under the cursor. */
export function storeCliCandidates(before: readonly string[], word: string, view: ProjectView): Candidates {
  const [name, ...given] = before;
  if (name === undefined) return allVerbs();
  const writing = isWritingVerb(name) ? VERBS[name] : undefined;
  const verb = writing ?? (Object.hasOwn(READING_VERBS, name) ? READING_VERBS[name] : undefined);
  if (!verb) return [];
  const params = writing?.optional ? [...verb.params, writing.optional] : verb.params;
  if (writing && given.length >= params.length && word.startsWith("-")) {
    return knownFlags(writing).filter((flag) => flag !== "--dry-run" || !writing.ignoresDryRun);
  }
  if (params[given.length] === "entity") return writing?.entities ?? ENTITIES;
  const args = { entity: verb.entity, ...Object.fromEntries(given.map((value, index) => [params[index], value])) };
  return forParam(params[given.length], args, word, view);
}

const MOST_RECENT = 20;

/** The numbers of the newest entries that are not undone. `onFile` is called for each file in the entries read. */
export function recentEntries(view: ProjectView, onFile?: (file: string) => void): string[] {
  const ids: string[] = [];
  // Only the names of the files are needed, so no file's content is asked for.
  const wants = (file: string): boolean => {
    onFile?.(file);
    return false;
  };
  for (const { id, undoneBy } of readItems({ ...historyOf(view), wants })) {
    if (!undoneBy) ids.push(String(id));
    if (ids.length >= MOST_RECENT) break;
  }
  return ids;
}

/** The stored ids, and those of records that were deleted lately. */
export function idsInHistory(entity: string | undefined, view: ProjectView): string[] {
  const ids = new Set(idsOf(entity, view));
  recentEntries(view, (file) => {
    const place = placeOf(file);
    if (place?.id && place.kind === entity) ids.add(place.id);
  });
  return [...ids];
}

/** The agents, sessions or branches of the newest entries. Empty for any other flag. */
export function recentValues(flag: string, view: ProjectView): string[] {
  if (flag !== "agent" && flag !== "session" && flag !== "branch") return [];
  const values = new Set<string>();
  for (const { [flag]: value } of readEntries({ ...historyOf(view), wants: () => false })) {
    if (value) values.add(value);
    if (values.size >= MOST_RECENT) break;
  }
  return [...values];
}
