// A store-cli call, read by position as the real tool reads it.

import { type Edit, type Patch, patched } from "../../base/json/patch.ts";
import type { Payload } from "../../base/json/payload.ts";
import { type JsonObject, valueAt } from "../../base/json/value.ts";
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

export interface Verb {
  params: readonly Param[];
  /** One more argument that may be left out. */
  optional?: Param;
  /** Any further words are free text. */
  takesDetail?: true;
  /** The entities that <entity> may be, or the one that <id> always names. */
  entities?: readonly Entity[];
  entity?: Entity;
  switches?: readonly string[];
  /** Flags that make the real tool fail. */
  refusedFlags?: readonly string[];
  options?: Readonly<Record<string, Option>>;
  ignoresDryRun?: true;
  /** It removes data, so the guard never guesses at what was meant. */
  destroys?: true;
  change(call: Call, view: ProjectView): Change | undefined;
}

/** A word after the arguments. `at` is its index in argv. */
export interface Trailing {
  at: number;
  word: string;
  /** What the real tool takes as the value of a known option. */
  value?: string;
}

export interface Call {
  name: string;
  verb: Verb;
  /** As given, starting with the verb. */
  argv: readonly string[];
  /** Lacks the arguments that are missing or empty. */
  args: Partial<Record<Param, string>>;
  trailing: readonly Trailing[];
  payload: Payload | undefined;
  isForced: boolean;
  /** An operator has allowed --force. */
  hasConsent: boolean;
  /** The real tool will change nothing. */
  isDryRun: boolean;
  /** `set` made it from the stored record. */
  isFromSet?: boolean;
  /** `set` writes the record to this file itself, without the real tool. */
  directFile?: string;
}

export function indexOf(call: Call, param: Param): number {
  return call.verb.params.indexOf(param) + 1;
}

export function withArgument(call: Call, at: number, ...words: string[]): string[] {
  return call.argv.toSpliced(at, 1, ...words);
}

function withPayload(call: Call, record: JsonObject): string[] {
  return withArgument(call, indexOf(call, "json"), JSON.stringify(record));
}

/** The argument that holds the value at a path of the changed record, or -1. */
function argumentAt(call: Call, { id, folder, after }: Change, { path, name }: Edit): number {
  const named = [id, folder].find((one) => one && path.join() === one.label);
  if (named) return call.argv.findIndex((word, at) => at > 0 && word === named.value);
  return call.argv.lastIndexOf((name === undefined ? valueAt(after, path) : path.at(-1)) as string);
}

/** The call that makes the change with a patch applied. Undefined where its arguments cannot say that. */
export function patchedCall(call: Call, change: Change, patch: Patch): string[] | undefined {
  const [edit] = patch;
  if (call.verb.destroys || !edit) return undefined;
  const [at, word] = [argumentAt(call, change, edit), edit.name ?? edit.value];
  if (call.payload?.record) {
    const argv = withPayload(call, patched(call.payload.record, patch));
    // emit names the sprint both in its payload and as an argument.
    return edit.path.join() === "sprintId" && at === indexOf(call, "sprintId") && typeof word === "string"
      ? argv.with(at, word)
      : argv;
  }
  return patch.length === 1 && at > 0 && typeof word === "string" ? withArgument(call, at, word) : undefined;
}

/** The value of an option; the last one given counts. */
export function optionValue(call: Call, flag: string): string | undefined {
  return call.trailing.findLast(({ word, value }) => word === flag && value)?.value;
}

/** The number that the real tool makes of an option's text. */
export function numberFrom(option: Option, text: string): number {
  return option.type === "count" ? Number.parseInt(text, 10) : Number.parseFloat(text);
}
