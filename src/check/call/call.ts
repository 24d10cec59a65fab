// The types of a parsed store-cli call, and helpers that give its arguments with a correction applied. read-call.ts
// does the parsing.

import type { Payload } from "../../base/json/payload.ts";
import { type Edit, type JsonObject, type Patch, patched, valueAt } from "../../base/json/value.ts";
import type { Entity } from "../../forge/entities.ts";
import type { Change } from "../change.ts";
import type { ProjectView } from "../project-view.ts";

export type Param =
  | "entity"
  | "id"
  | "json"
  | "field"
  | "value"
  | "sprintId"
  | "eventId"
  | "phase"
  | "file"
  | "agent"
  | "banner"
  | "status";

/** A flag that takes a value, and the field that the value goes to. */
export interface Option {
  field: string;
  type: "text" | "count" | "minutes";
  isRequired?: true;
}

/** One verb of store-cli, such as update-status. verbs.ts has the table of them. */
export interface Verb {
  /** The arguments that follow the verb, in order. */
  params: readonly Param[];
  /** One more argument that may be left out. */
  optional?: Param;
  /** Any further words are free text. */
  takesDetail?: true;
  /** The values that the <entity> argument may have. */
  entities?: readonly Entity[];
  /** For a verb without an <entity> argument, the entity that <id> names. */
  entity?: Entity;
  /** The flags that take no value, apart from those that every verb has. */
  switches?: readonly string[];
  /** Flags that make the real tool fail. */
  refusedFlags?: readonly string[];
  options?: Readonly<Record<string, Option>>;
  /** The real tool writes even when it is given --dry-run. */
  ignoresDryRun?: true;
  /** The verb removes data, so the guard never suggests a call with a guessed id. */
  destroys?: true;
  /** Works out what the call would do to the store. Undefined if that cannot be told. */
  change(call: Call, view: ProjectView): Change | undefined;
}

/** A word after the verb's arguments, which is usually a flag. `at` is its index in argv. */
export interface Trailing {
  at: number;
  word: string;
  /** If the word is one of the verb's options, the next word, which the real tool takes as its value. */
  value?: string;
}

export interface Call {
  name: string;
  verb: Verb;
  /** As given, starting with the verb. */
  argv: readonly string[];
  /** The arguments by name. One that is missing or empty is undefined. */
  args: Partial<Record<Param, string>>;
  trailing: readonly Trailing[];
  /** The parsed <json> argument. Undefined if there is none, or if it is UNKNOWN. */
  payload: Payload | undefined;
  /** The call has --force, or an UNKNOWN word that may turn out to be --force. */
  isForced: boolean;
  /** An operator has allowed --force. */
  hasConsent: boolean;
  /** The real tool will change nothing. */
  isDryRun: boolean;
  /** `store-guard set` made this call from the stored record. */
  isFromSet?: boolean;
  /** `set` will write the record to this file itself, without the real tool. The call is made only to be judged. */
  directFile?: string;
}

/** The index of an argument in argv. */
export function positionOf(call: Call, param: Param): number {
  return call.verb.params.indexOf(param) + 1;
}

/** The call's argv with the word at `at` replaced by `words`. With no words, it is removed. */
export function withArgument(call: Call, at: number, ...words: string[]): string[] {
  return call.argv.toSpliced(at, 1, ...words);
}

function withPayload(call: Call, record: JsonObject): string[] {
  return withArgument(call, positionOf(call, "json"), JSON.stringify(record));
}

/** The index in argv of the word that an edit would replace, or -1. It is an id, a value, or a field to rename. */
function argumentAt(call: Call, { id, folder, after }: Change, { path, name }: Edit): number {
  const named = [id, folder].find((one) => one && path.join() === one.label);
  if (named) return call.argv.findIndex((word, at) => at > 0 && word === named.value);
  return call.argv.lastIndexOf((name === undefined ? valueAt(after, path) : path.at(-1)) as string);
}

/** The call's argv with a patch to its record applied. Undefined if the arguments cannot express the patch. */
export function patchedCall(call: Call, change: Change, patch: Patch): string[] | undefined {
  const [edit] = patch;
  if (call.verb.destroys || !edit) return undefined;
  const at = argumentAt(call, change, edit);
  const word = edit.name ?? edit.value;
  if (call.payload?.record) {
    const argv = withPayload(call, patched(call.payload.record, patch));
    // emit names the sprint both in its payload and as an argument, so both are corrected.
    const isSprintArgument = edit.path.join() === "sprintId" && at === positionOf(call, "sprintId");
    return isSprintArgument && typeof word === "string" ? argv.with(at, word) : argv;
  }
  return patch.length === 1 && at > 0 && typeof word === "string" ? withArgument(call, at, word) : undefined;
}

/** The value of an option; the last one given counts. */
export function optionValue(call: Call, flag: string): string | undefined {
  return call.trailing.findLast(({ word, value }) => word === flag && value)?.value;
}

/** The number that the real tool reads from an option's text. For example, it reads the count "12,345" as 12. */
export function numberFrom(option: Option, text: string): number {
  return option.type === "count" ? Number.parseInt(text, 10) : Number.parseFloat(text);
}
