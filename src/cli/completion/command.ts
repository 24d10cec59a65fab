// The completion command, which prints a script for a shell, and the hidden command that this script calls at each tab.
// The words that it offers come from the tables of verbs and commands, from the store and from the history.

import { objectAt, stringAt, stringsAt } from "../../base/json.ts";
import { oneOf, print, STDOUT } from "../../base/output.ts";
import { hasControls } from "../../base/text.ts";
import type { ProjectView } from "../../check/project-view.ts";
import { allParams, allVerbs, knownFlags, type Param, READING_VERBS, VERBS } from "../../check/verbs.ts";
import {
  ENTITIES,
  type EntityWithStatus,
  eventFolder,
  hasStatus,
  LINKS,
  placeOf,
  RESERVED_EVENT_FOLDERS,
  recordFile,
  SUMMARY_PHASES,
  staysInFolder,
} from "../../forge/entities.ts";
import { isToolName } from "../../forge/project.ts";
import { isSetback } from "../../forge/transitions.ts";
import { isWritingVerb } from "../../forge/verb-names.ts";
import { readItems } from "../../history/items.ts";
import { historyOf, readEntries } from "../../history/read.ts";
import { fieldSchema } from "../../schema/documents.ts";
import { type Invocation, openProject, printLines } from "../command.ts";
import { COMMAND_NAMES, COMMAND_SPECS, type CommandName, type CommandSpec } from "../specs.ts";
import { COMPLETION_SCRIPTS, COMPLETION_SHELLS, EXIT_FILES } from "./scripts.ts";

export function completion({ words: [shell] }: Invocation): number {
  print(STDOUT, COMPLETION_SCRIPTS[oneOf("shell", shell, COMPLETION_SHELLS)]);
  return 0;
}

function flagValues(flag: string, { flags }: CommandSpec, view: ProjectView): Candidates {
  if (flags[flag]?.value === "path") return FILES;
  return flags[flag]?.choices ?? recentValues(flag, view);
}

/** Takes the finished words after `store-guard`, and the word under the cursor. */
function guardCandidates([name, ...given]: readonly string[], word: string, view: ProjectView): Candidates {
  if (name === undefined) return word.startsWith("-") ? ["--help", "--version"] : COMMAND_NAMES;
  if (!COMMAND_NAMES.includes(name as CommandName)) return [];
  const spec: CommandSpec = COMMAND_SPECS[name as CommandName];
  const firstWord = given.findIndex((one) => !one.startsWith("-"));
  const words = firstWord < 0 ? [] : given.slice(firstWord);
  if (name === "check" && (words.length > 0 || !word.startsWith("-"))) return storeCliCandidates(words, word, view);
  if (word.startsWith("-")) return [...Object.keys(spec.flags), "help"].map((flag) => `--${flag}`);
  if (name === "set" && words.length > 0) return setCandidates(words, word, view);
  const flagAwaitingValue = Object.keys(spec.flags).find(
    (flag) => spec.flags[flag]?.value && given.at(-1) === `--${flag}`,
  );
  if (flagAwaitingValue) return flagValues(flagAwaitingValue, spec, view);
  const [entity] = words;
  if (name === "undo" && words.length === 0) return [...recentEntries(view), ...ENTITIES];
  if (["undo", "recover", "history", "status"].includes(name) && words.length === 1) return idsInHistory(entity, view);
  if (name === "next" && words.length === 1) return idsOf(entity, view);
  if (name === "next" && words.length === 2) return hasStatus(entity) ? (view.machine(entity)?.states ?? []) : [];
  return name === "batch" || name === "run" ? FILES : (spec.choices?.[words.length] ?? []);
}

/** Prints the candidates. The scripts pass the command's name, its finished words and the word under the cursor. */
export function complete([command = "", ...words]: readonly string[]): number {
  const view = openProject().view.withFullListings();
  const word = words.at(-1) ?? "";
  const candidates = (isToolName(command) ? storeCliCandidates : guardCandidates)(words.slice(0, -1), word, view);
  if (candidates === FILES) return EXIT_FILES;
  printLines(candidates.filter((candidate) => candidate.startsWith(word) && !hasControls(candidate)));
  return 0;
}

/** Leaves the word to the shell's own completion of files. */
const FILES = "files";
export type Candidates = readonly string[] | typeof FILES;

function idsOf(entity: string | undefined, view: ProjectView): string[] {
  return hasStatus(entity) ? view.store.ids(entity) : [];
}

function nextStates(entity: string | undefined, id: string | undefined, view: ProjectView): string[] {
  if (!hasStatus(entity) || !staysInFolder(id)) return [];
  const status = stringAt(view.store.read(recordFile(entity, id)).record, ["status"]);
  return status === undefined ? [] : [...(view.machine(entity)?.next(status) ?? [])];
}

/**
 * A shell types a lone candidate by itself, and at a dead end that would be `abandoned`. So a lone setback is offered only
 * once the user has begun to type it.
 */
function withoutLoneSetback(statuses: readonly string[], typed: string): readonly string[] {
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
function storeCliCandidates(before: readonly string[], word: string, view: ProjectView): Candidates {
  const [name, ...given] = before;
  if (name === undefined) return allVerbs();
  const writing = isWritingVerb(name) ? VERBS[name] : undefined;
  const verb = writing ?? (Object.hasOwn(READING_VERBS, name) ? READING_VERBS[name] : undefined);
  if (!verb) return [];
  const params = allParams(verb);
  if (writing && given.length >= params.length && word.startsWith("-")) {
    return knownFlags(writing).filter((flag) => flag !== "--dry-run" || !writing.ignoresDryRun);
  }
  if (params[given.length] === "entity") return writing?.entities ?? ENTITIES;
  const args = { entity: verb.entity, ...Object.fromEntries(given.map((value, index) => [params[index], value])) };
  return forParam(params[given.length], args, word, view);
}

const MOST_RECENT = 20;

/** The numbers of the newest entries that are not undone. `onFile` is called for each file in the entries read. */
function recentEntries(view: ProjectView, onFile?: (file: string) => void): string[] {
  const ids: string[] = [];
  // Only the names of the files are needed, so no file's content is asked for.
  const wants = (file: string): boolean => {
    onFile?.(file);
    return false;
  };
  for (const { id, undoneBy } of readItems(historyOf(view, { wants }))) {
    if (!undoneBy) ids.push(String(id));
    if (ids.length >= MOST_RECENT) break;
  }
  return ids;
}

/** The stored ids, and those of records that were deleted lately. */
function idsInHistory(entity: string | undefined, view: ProjectView): string[] {
  const ids = new Set(idsOf(entity, view));
  recentEntries(view, (file) => {
    const place = placeOf(file);
    if (place?.id && place.kind === entity) ids.add(place.id);
  });
  return [...ids];
}

/** The agents, sessions or branches of the newest entries. Empty for any other flag. */
function recentValues(flag: string, view: ProjectView): string[] {
  if (flag !== "agent" && flag !== "session" && flag !== "branch") return [];
  const values = new Set<string>();
  for (const { [flag]: value } of readEntries(historyOf(view, { wants: () => false }))) {
    if (value) values.add(value);
    if (values.size >= MOST_RECENT) break;
  }
  return [...values];
}

/** A field and its operator, with any values up to the last comma, as in `status!=draft,`. */
const ASSIGNMENT_START = /^(?<start>(?<field>\w+)[-+!]?=(?:.*,)?)/s;

/** A condition or a forced assignment may name any status. Others are offered only those that are legal next for all of the `ids`. */
function valuesOf(
  field: string,
  entity: EntityWithStatus,
  ids: readonly string[],
  takesAnyStatus: boolean,
  view: ProjectView,
): readonly string[] {
  const link = LINKS.find((one) => one.from === entity && one.field === field);
  if (link) return view.store.ids(link.to);
  if (field !== "status") return stringsAt(fieldSchema(view.schema(entity), [field]), ["enum"]);
  const states = view.machine(entity)?.states ?? [];
  return takesAnyStatus
    ? states
    : states.filter((state) => ids.every((id) => nextStates(entity, id, view).includes(state)));
}

function setCandidates([entity, ...given]: readonly string[], word: string, view: ProjectView): readonly string[] {
  if (!hasStatus(entity)) return [];
  const fields = Object.keys(objectAt(view.schema(entity)?.json, ["properties"]));
  const flag = given.at(-1);
  if (flag === "--unset") return fields;
  const stored = view.store.ids(entity);
  const { start, field } = ASSIGNMENT_START.exec(word)?.groups ?? {};
  if (field) {
    const ids = given.filter((one) => stored.includes(one));
    const values = valuesOf(field, entity, ids, flag === "--where" || given.includes("--force"), view);
    return withoutLoneSetback(values, word.slice(start?.length)).map((value) => start + value);
  }
  const takesIds = flag !== "--where" && !given.some((one) => one.includes("="));
  return [...(takesIds ? stored : []), ...fields.map((name) => `${name}=`)];
}
