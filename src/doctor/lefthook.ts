// Tells whether lefthook runs the guard's check. Running one of lefthook's hooks would stash changes and start the
// user's commands. So doctor asks lefthook for its config instead, as merged from the main, local, extended and remote
// files.

import path from "node:path";
import { type JsonObject, objectAt, objectFrom, stringsAt } from "../base/json/value.ts";
import { readTextIfFile } from "../base/paths.ts";
import type { CheckHook } from "../setup/git/hook-lines.ts";
import { COMMAND_NAME, LEFTHOOK_CALL, lefthookCommand, lefthookConfig, lefthookEdit } from "../setup/git/lefthook.ts";
import { type Gap, RUN_SETUP } from "../setup/git/requirements.ts";
import { stateOf } from "../setup/text-edits.ts";
import { attempt, outcomeOf } from "./trials.ts";

/** The settings of a command by which lefthook may skip it. */
const FILTERS = ["skip", "only", "glob", "exclude", "file_types", "root"];

function isSet(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : !!value;
}

/** Braces, a character class, stars or a question mark. */
const GLOB_WILDCARD = /\{.*\}|\[.*\]|\*+\/?|\?/;

/** Every wildcard is taken to match any text, so this errs towards yes. */
function mayMatch(glob: string, file: string): boolean {
  const literalParts = glob.split(GLOB_WILDCARD).map((part) => part.replace(/\W/g, "\\$&"));
  return new RegExp(`^${literalParts.join(".*")}$`).test(file);
}

/** Names a setting that can make lefthook skip the check. One that depends on the branch or on a command counts too. */
function skippingSetting(hook: JsonObject, name: CheckHook, configName: string): string | undefined {
  const command = objectAt(hook, ["commands", COMMAND_NAME]);
  const labels = [COMMAND_NAME, ...stringsAt(command, ["tags"])];
  const isExcluded = (tags: string[]): boolean => tags.some((tag) => labels.includes(tag));
  if (isExcluded(process.env.LEFTHOOK_EXCLUDE?.split(",") ?? [])) return "LEFTHOOK_EXCLUDE";
  if (isExcluded(stringsAt(hook, ["exclude_tags"]))) return `${name}.exclude_tags`;
  if (stringsAt(hook, ["exclude"]).some((glob) => mayMatch(glob, configName))) return `${name}.exclude`;
  const ofHook = ["skip", "only"].find((key) => isSet(hook[key]));
  if (ofHook) return `${name}.${ofHook}`;
  const ofCommand = FILTERS.find((key) => isSet(command[key]));
  return ofCommand && `${name}.commands.${COMMAND_NAME}.${ofCommand}`;
}

export async function gapInLefthook(hookFile: string, name: CheckHook, top: string): Promise<Gap | undefined> {
  if (/^(0|false)$/.test(process.env.LEFTHOOK ?? ""))
    return { cause: "LEFTHOOK in this shell turns lefthook off", remedy: "Unset it." };
  // The hook's script knows where lefthook is installed, so it is run with its last line changed to print the config.
  const script = (readTextIfFile(hookFile) ?? "").replace(LEFTHOOK_CALL, "call_lefthook dump --format json");
  const dump = await attempt(["sh", ["-c", script, hookFile]], undefined, top);
  const config = objectFrom(dump.stdout.slice(dump.stdout.search(/^\{/m)));
  const file = lefthookConfig(top);
  if (!config || !file) {
    const cause = `${hookFile} finds no lefthook, or no config of it (${outcomeOf(dump)})`;
    return { cause, remedy: `Install lefthook, or remove that hook. ${RUN_SETUP}` };
  }
  const configName = path.relative(top, file);
  const wanted = lefthookCommand(name, configName);
  const command = objectAt(config, [name, "commands", COMMAND_NAME]);
  if (Object.entries(wanted).some(([key, value]) => command[key] !== value)) {
    const cause = `lefthook runs ${name}, and its config lacks the guard's check, or has an outdated one`;
    // If setup would not change the file, the user has to edit the config by hand.
    if (!stateOf(lefthookEdit(file, top, [name])).isSettled) return { cause, remedy: RUN_SETUP };
    const remedy = `See that ${name}.commands.${COMMAND_NAME} has these settings, and that no local config overrides them:`;
    return { cause, remedy, toAdd: JSON.stringify(wanted) };
  }
  const setting = skippingSetting(objectAt(config, [name]), name, configName);
  if (!setting) return undefined;
  return {
    cause: `${setting} can make lefthook skip the check`,
    remedy:
      "Move that setting to your own commands, so that it does not apply to the guard's. Or install git 2.54 or later, and run: store-guard setup --git",
  };
}
