// Since version 2.54, git runs hooks that its config names, beside any hook file. No hook manager touches those.

import { askGit } from "../../git/run.ts";
import { markedLinesEdit, type TextEdit } from "../text-edits.ts";
import { CHECK_HOOKS, type CheckHook, checkCommand } from "./hook-lines.ts";
import { gitCommonFolder } from "./hooks-place.ts";

export function configHookName(name: CheckHook): string {
  return `store-guard-${name}`;
}

/** git appends the hook's arguments to the command, and the closing `:` takes them. */
export function configHookCommand(name: CheckHook): string {
  return `${checkCommand(name)} || exit 1; :`;
}

/** The hooks that git would run. It puts a word before each one that is disabled, and an older git lists none. */
function listedHooks(top: string, name: CheckHook, ...settings: string[]): string[] {
  const options = settings.flatMap((setting) => ["-c", setting]);
  return askGit(top, ...options, "hook", "list", name)?.split("\n") ?? [];
}

export function gitHasConfigHooks(top: string): boolean {
  const trial = ["hook.store-guard-trial.event=pre-commit", "hook.store-guard-trial.command=:"];
  return listedHooks(top, "pre-commit", ...trial).some((line) => line.endsWith("store-guard-trial"));
}

export function runsConfigHook(top: string, name: CheckHook): boolean {
  if (!listedHooks(top, name).includes(configHookName(name))) return false;
  return askGit(top, "config", `hook.${configHookName(name)}.command`) === configHookCommand(name);
}

export function configHooksEdit(top: string): TextEdit {
  const lines = CHECK_HOOKS.flatMap((name) => [
    `[hook "${configHookName(name)}"]`,
    `\tevent = ${name}`,
    `\tcommand = ${JSON.stringify(configHookCommand(name))}`,
  ]);
  return markedLinesEdit(`${gitCommonFolder(top)}/config`, "hooks", lines);
}
