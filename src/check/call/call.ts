// A store-cli call, read by position as the real tool reads it, and what it would do to the store.

import type { Payload } from "../../base/json/payload.ts";
import type { JsonObject, JsonPath } from "../../base/json/value.ts";
import type { Entity, Kind } from "../../forge/entities.ts";
import type { Stored } from "../../store/view.ts";
import type { ProjectView } from "../project-view.ts";

/** Stands for one argument whose text cannot be known yet. No real argument holds a NUL. */
export const UNKNOWN = "\0unknown\0";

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
  /** The real tool will change nothing. */
  isDryRun: boolean;
}

/** A value that becomes part of a path. `at` is its index in argv, unless it comes from the payload. */
export interface Name {
  label: string;
  value: unknown;
  at?: number;
}

export interface Change {
  /** `inspect` is a stored record put before the rules as it stands. */
  action: "replace" | "amend" | "remove" | "purge" | "log" | "inspect";
  kind: Kind;
  id?: Name;
  /** The events folder that it is filed under. */
  folder?: Name;
  /** Relative to the store; undefined where the names do not give one. */
  file: string | undefined;
  before: Stored;
  after?: JsonObject;
  /** What an amendment sets. The rest of the record is not this call's doing. */
  sets?: readonly JsonPath[];
  /** The fields of `after` that the real tool supplies. */
  filled?: readonly string[];
  /** The JSON file that the call names. */
  input?: { name: string; payload: Payload };
  alsoRemoves?: string;
}

export function indexOf(call: Call, param: Param): number {
  return call.verb.params.indexOf(param) + 1;
}

export function withArgument(call: Call, at: number, ...words: string[]): string[] {
  return call.argv.toSpliced(at, 1, ...words);
}

export function withPayload(call: Call, record: JsonObject): string[] {
  return withArgument(call, indexOf(call, "json"), JSON.stringify(record));
}

/** The value of an option; the last one given counts. */
export function optionValue(call: Call, flag: string): string | undefined {
  return call.trailing.findLast(({ word, value }) => word === flag && value)?.value;
}

/** The number that the real tool makes of an option's text. */
export function numberFrom(option: Option, text: string): number {
  return option.type === "count" ? Number.parseInt(text, 10) : Number.parseFloat(text);
}
