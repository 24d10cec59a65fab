// Puts the checks in git's config. Since version 2.54, git runs the hooks that its config names in addition to any
// hook file. Hook managers do not touch the config, so this works beside all of them.

import { askGit } from "../../git/run.ts";
import { markedLinesEdit, type TextEdit } from "../text-edits.ts";
import { CHECK_HOOKS, type CheckHook, checkCommand } from "./hook-lines.ts";
import { gitCommonFolder } from "./hooks-place.ts";

export function configHookName(name: CheckHook): string {
  return `store-guard-${name}`;
}

/** git appends the hook's arguments to the command. The closing `:` is the shell's no-op, which takes them. */
export function configHookCommand(name: CheckHook): string {
  return `${checkCommand(name)} || exit 1; :`;
}

/**
 * The lines of `git hook list`, with `settings` added to the config. An enabled hook's line is just its name, and a
 * disabled hook has a word before its name. An older git lacks the command, and so gives no lines.
 */
function listedHooks(top: string, name: CheckHook, ...settings: string[]): string[] {
  const options = settings.flatMap((setting) => ["-c", setting]);
  return askGit(top, ...options, "hook", "list", name)?.split("\n") ?? [];
}

/** Whether this git runs hooks from its config. It is given a made-up hook, and asked whether it lists that. */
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
