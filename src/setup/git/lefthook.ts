// Puts the checks in lefthook's config, which may be YAML, TOML or JSON. Each check is a command named `store-guard`
// under its hook, such as `pre-commit.commands.store-guard`.

import path from "node:path";
import { applyEdits, modify, parse as parseJson } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { isSameValue, type JsonObject, type JsonPath, stringAt, valueAt } from "../../base/json/value.ts";
import { isFile, readTextIfFile } from "../../base/paths.ts";
import { isValidToml, type TextEdit, withMarkedLines, withoutMarkedLines } from "../text-edits.ts";
import { CHECK_HOOKS, type CheckHook, checkCommand } from "./hook-scripts.ts";
import { editYaml, parseYaml, setAt } from "./yaml-edits.ts";

export const COMMAND_NAME = "store-guard";

/** The last line of a hook that lefthook has written. */
export const LEFTHOOK_CALL = /^call_lefthook run .*/m;

export function isLefthookHook(hook: string): boolean {
  return LEFTHOOK_CALL.test(readTextIfFile(hook) ?? "");
}

function configsNamed(top: string, suffix: string): string[] {
  const files = ["yml", "yaml", "json", "jsonc", "toml"].flatMap((extension) =>
    ["lefthook", ".lefthook", ".config/lefthook"].map((name) => `${top}/${name}${suffix}.${extension}`),
  );
  return files.filter(isFile);
}

/**
 * The config that gets the checks: the main one, or else a local one. The guard never creates a config, because
 * lefthook loads only one local config, and the guard's could hide the user's.
 */
export function lefthookConfig(top: string): string | undefined {
  return configsNamed(top, "")[0] ?? configsNamed(top, "-local")[0];
}

/**
 * lefthook skips a command that has no files to work on. For a push it looks for them in HEAD alone, whatever ref is
 * pushed. So the command is given a file that is always there, the config itself, and puts its name in a shell
 * comment. lefthook passes git's list of pushed refs only to a command with `use_stdin`.
 */
export function lefthookCommand(name: CheckHook, configName: string): JsonObject {
  const command = { run: `${checkCommand(name)} # {files}`, files: `echo ${configName}` };
  return name === "pre-push" ? { ...command, use_stdin: true } : command;
}

/** How to read and change a config in one language. */
interface Language {
  parse(text: string): unknown;
  set(text: string, keys: JsonPath, command: JsonObject): string;
  delete(text: string, keys: JsonPath): string;
}

const YAML: Language = {
  parse: parseYaml,
  set: (text, keys, command) => editYaml(text, (document) => setAt(document, keys, command)),
  delete: (text, keys) => editYaml(text, (document) => document.hasIn(keys) && document.deleteIn(keys)),
};

function editJson(text: string, keys: JsonPath, value: unknown): string {
  const indent = /^[ \t]+/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  return applyEdits(text, modify(text, [...keys], value, { formattingOptions }));
}

const JSONC: Language = { parse: parseJson, set: editJson, delete: (text, keys) => editJson(text, keys, undefined) };

const TOML: Language = {
  parse: parseToml,
  set(text: string, keys: JsonPath, command: JsonObject): string {
    const fields = Object.entries(command).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
    const edited = withMarkedLines(text, keys.join("."), [`[${keys.join(".")}]`, ...fields]);
    // TOML does not let a later header add to an inline table. In that case doctor prints the command to add.
    return isValidToml(edited) ? edited : text;
  },
  delete: (text, keys) => withoutMarkedLines(text, keys.join(".")),
};

function languageOf(file: string): Language {
  if (file.endsWith(".toml")) return TOML;
  return /\.jsonc?$/.test(file) ? JSONC : YAML;
}

/** Removes the check of one hook, and the parents of its entry if that leaves them empty. */
function withoutCommand(text: string, name: CheckHook, language: Language): string {
  const keys = [name, "commands", COMMAND_NAME];
  // An entry of this name that does not run the check is the user's, such as a local `skip: true`.
  if (!stringAt(language.parse(text), [...keys, "run"])?.startsWith(checkCommand(name))) return text;
  let rest = language.delete(text, keys);
  for (const parent of [[name, "commands"], [name]]) {
    if (isSameValue(valueAt(language.parse(rest), parent), {})) rest = language.delete(rest, parent);
  }
  return rest;
}

/**
 * Adds the check to the hooks that the config already has, and to those in `installed`, whose files are lefthook's. If
 * the config named any other hook, lefthook would rename the script that is in that hook's place and never run it
 * again. That would happen in each teammate's clone too.
 */
export function lefthookEdit(file: string, top: string, installed: readonly CheckHook[]): TextEdit {
  const language = languageOf(file);
  const withCommand = (text: string, name: CheckHook): string => {
    const config = language.parse(text);
    if (valueAt(config, [name]) === undefined && !installed.includes(name)) return text;
    const keys = [name, "commands", COMMAND_NAME];
    const command = lefthookCommand(name, path.relative(top, file));
    return JSON.stringify(valueAt(config, keys)) === JSON.stringify(command) ? text : language.set(text, keys, command);
  };
  return {
    file,
    add: (text) => CHECK_HOOKS.reduce(withCommand, text),
    remove: (text) => CHECK_HOOKS.reduce((rest, name) => withoutCommand(rest, name, language), text),
  };
}
