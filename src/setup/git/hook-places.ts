// Decides where the checks of commits and pushes go. They go in git's config where git supports that. Otherwise they go
// in the folder that git takes its hook files from, which core.hooksPath can move or turn off, or in the files of the
// hook manager that owns that folder: husky, lefthook or the pre-commit framework.

import path from "node:path";
import { parse as parseJson } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { isSameValue, type JsonObject, type JsonPath, stringAt, valueAt } from "../../base/json.ts";
import { withValueAt } from "../../base/json-syntax.ts";
import { isFile, isFolder, isInside, readTextIfFile, realPathOf } from "../../base/paths.ts";
import { quote } from "../../base/text.ts";
import { findCheckout, worktreesOf } from "../../git/checkout.ts";
import { askGit, splitAtNuls } from "../../git/run.ts";
import {
  type Direction,
  isValidToml,
  markedLinesEdit,
  type TextEdit,
  withMarkedLines,
  withoutMarkedLines,
} from "../text-edits.ts";
import {
  CHECK_HOOKS,
  type CheckHook,
  checkCommand,
  gitCommonFolder,
  type HookName,
  type HookScript,
  hookCleanUp,
  hookFileEdits,
  hookLine,
  postCheckoutLine,
} from "./hook-scripts.ts";
import { editYaml, parseYaml, setAt } from "./yaml-edits.ts";

/** In lefthook's config, which may be YAML, TOML or JSON, each check is a command of this name under its hook. */
export const LEFTHOOK_COMMAND = "store-guard";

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
 * With nothing to push, `lefthook run pre-push` shows the skip.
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

const JSONC: Language = {
  parse: parseJson,
  set: withValueAt,
  delete: (text, keys) => withValueAt(text, keys, undefined),
};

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
  const keys = [name, "commands", LEFTHOOK_COMMAND];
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
    const keys = [name, "commands", LEFTHOOK_COMMAND];
    const command = lefthookCommand(name, path.relative(top, file));
    return JSON.stringify(valueAt(config, keys)) === JSON.stringify(command) ? text : language.set(text, keys, command);
  };
  return {
    file,
    add: (text) => CHECK_HOOKS.reduce(withCommand, text),
    remove: (text) => CHECK_HOOKS.reduce((rest, name) => withoutCommand(rest, name, language), text),
  };
}

export interface HooksPlace {
  folder: string;
  /** The user's or the system's config names the folder, so other repositories use it too. */
  isShared: boolean;
  /** If git runs no hook file at all here, this names the setting that is the cause. */
  offBy?: string;
}

/** Where the hooks are unless core.hooksPath moves them. */
function ownHooksFolder(top: string): string {
  return `${gitCommonFolder(top)}/hooks`;
}

/** The values of core.hooksPath, from the weakest config to the strongest. */
function hooksPaths(top: string, ...options: string[]): string[] {
  return splitAtNuls(
    askGit(top, "config", ...options, "--includes", "-z", "--type=path", "--get-all", "core.hooksPath"),
  );
}

function turnsHooksOff(value: string): boolean {
  return value === "" || value === "/dev/null";
}

/** A relative path is resolved in each repository, so only an absolute one from outside the repository is shared. */
function isSharedHooksPath(top: string, value: string): boolean {
  if (!path.isAbsolute(value)) return false;
  return !hooksPaths(top, "--local").includes(value) && !hooksPaths(top, "--worktree").includes(value);
}

/**
 * A value that turns the hooks off, as Gemini CLI's shell sets in its environment, is passed over when the folder is
 * chosen. So setup in such a shell still puts the checks where git looks for them in any other.
 */
export function findHooksPlace(top: string): HooksPlace {
  // git prints each origin before its value. The clearer --show-scope is missing from git 2.25, as its manual shows:
  // https://git-scm.com/docs/git-config/2.25.0
  const originsAndValues = hooksPaths(top, "--show-origin");
  const values = originsAndValues.filter((_, index) => index % 2 === 1);
  const usable = values.findLast((value) => !turnsHooksOff(value));
  const place: HooksPlace = usable
    ? { folder: path.resolve(top, usable), isShared: isSharedHooksPath(top, usable) }
    : { folder: ownHooksFolder(top), isShared: false };
  const strongest = values.at(-1);
  if (strongest === undefined || !turnsHooksOff(strongest)) return place;
  const origin = /^file:(.*)/s.exec(originsAndValues.at(-2) ?? "")?.[1] ?? "this shell's environment";
  return { ...place, offBy: `core.hooksPath is ${quote(strongest)} in ${origin}` };
}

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

/**
 * Since version 2.54, git runs the hooks that its config names in addition to any hook file. Hook managers do not touch
 * the config, so this works beside all of them.
 */
function configHooksEdit(top: string): TextEdit {
  const lines = CHECK_HOOKS.flatMap((name) => [
    `[hook "${configHookName(name)}"]`,
    `\tevent = ${name}`,
    `\tcommand = ${JSON.stringify(configHookCommand(name))}`,
  ]);
  return markedLinesEdit(`${gitCommonFolder(top)}/config`, "hooks", lines);
}

const HUSKY_HOOKS: readonly HookName[] = [...CHECK_HOOKS, "post-checkout"];

/**
 * husky points core.hooksPath at a folder named `_`, usually `.husky/_`, which git ignores and husky writes anew at
 * each install. Each hook there is a "runner", which starts the user's script of the same name in the folder above. So
 * the checks go in those scripts, and not in the runners.
 */
function isHuskyFolder(folder: string): boolean {
  return path.basename(folder) === "_";
}

/** A runner loads husky's helper script, which is named `h`, with a line such as `. "$(dirname "$0")/h"`. */
export function isHuskyRunner(hook: string): boolean {
  return isHuskyFolder(path.dirname(hook)) && /^\. .*\/h"/m.test(readTextIfFile(hook) ?? "");
}

function huskyLine(name: HookName, runners: string, top: string): string {
  return name === "post-checkout" ? postCheckoutLine(path.relative(top, runners)) : hookLine(name);
}

/** The checks in the scripts that the runners in this folder start. */
function huskyScriptEdits(runners: string, top: string): TextEdit[] {
  // A new worktree lacks the runners only if they are inside the worktree, so only then is post-checkout needed.
  const names = isInside(runners, top) ? HUSKY_HOOKS : CHECK_HOOKS;
  return names.flatMap((name) => {
    const script: HookScript = { file: path.join(runners, "..", name), name, runner: "husky" };
    return hookFileEdits(script, huskyLine(name, runners, top), top);
  });
}

/**
 * A new worktree has no runners until husky is installed there, so git would run no hook in it. These edits put
 * "stand-in" hooks, which run only the guard's checks, in the runners' place. husky overwrites them when it is
 * installed.
 */
export function huskyStandIns(top: string): TextEdit[] {
  const { folder } = findHooksPlace(top);
  if (!isHuskyFolder(folder) || !isInside(folder, top)) return [];
  const hooks = HUSKY_HOOKS.flatMap((name) => {
    const script = { file: `${folder}/${name}`, name, runner: "git" } as const;
    return isHuskyRunner(script.file)
      ? hookCleanUp(script, top)
      : hookFileEdits(script, huskyLine(name, folder, top), top);
  });
  const ignoreFile: TextEdit = {
    file: `${folder}/.gitignore`,
    add: (text) => text || "# store-guard setup\n*\n",
    remove: (text) => (text.startsWith("# store-guard") ? "" : text),
  };
  return [...hooks, ignoreFile];
}

function isTopOfWorktree(folder: string): boolean {
  return isFolder(folder) && askGit(folder, "rev-parse", "--show-toplevel") === realPathOf(folder);
}

/** The stand-ins of this worktree and of the repository's other ones. */
function huskyStandInsEverywhere(top: string): TextEdit[] {
  // Under GIT_WORK_TREE the top may have no .git, and the checkout that is found may then be another repository's.
  const checkout = findCheckout(top);
  // The first in the list is this worktree.
  const worktrees = checkout?.top === top ? worktreesOf(checkout).slice(1) : [];
  // A listed folder may be gone or belong to something else, and a bare repository has no main worktree.
  const others = worktrees
    .filter((other) => findCheckout(other.top)?.gitFolder === other.gitFolder)
    .map((other) => other.top);
  return [top, ...others.filter(isTopOfWorktree)].flatMap(huskyStandIns);
}

/**
 * Before its own checks, the pre-commit framework runs the script <hook>.legacy with git's arguments and all of git's
 * input, so the guard's check goes there. An entry in the framework's config would be told of only one pushed ref. And
 * no name for its stages is accepted by every version, so the entry could stop a teammate's commits.
 */
export function isPreCommitHook(hook: string): boolean {
  return /^# File generated by pre-commit/m.test(readTextIfFile(hook) ?? "");
}

/**
 * The files that may hold the check for one hook. When the pre-commit framework takes a hook's place, it renames the
 * script that was there to `.legacy`. lefthook renames it to `.old`.
 */
function scriptsOf(folder: string, name: CheckHook): HookScript[] {
  return [
    { file: `${folder}/${name}`, name, runner: "git" },
    { file: `${folder}/${name}.legacy`, name, runner: "pre-commit" },
    { file: `${folder}/${name}.old`, name, runner: "pre-commit" },
  ];
}

/** Takes the guard's lines out of every script in a hooks folder. */
function folderCleanUp(folder: string, top: string): TextEdit[] {
  return CHECK_HOOKS.flatMap((name) => scriptsOf(folder, name)).flatMap((script) => hookCleanUp(script, top));
}

/** Puts the check in the script that runs for this hook, and takes it out of the others. */
function editsOfHook(folder: string, name: CheckHook, top: string): TextEdit[] {
  const hook = `${folder}/${name}`;
  const scripts = scriptsOf(folder, name);
  // lefthook runs the check from its config, so no script needs it.
  if (isLefthookHook(hook)) return scripts.flatMap((script) => hookCleanUp(script, top));
  const chosen = isPreCommitHook(hook) ? `${hook}.legacy` : hook;
  return scripts.flatMap((script) =>
    script.file === chosen ? hookFileEdits(script, hookLine(name), top) : hookCleanUp(script, top),
  );
}

function lefthookEdits(top: string, hooksFolder: string): TextEdit[] {
  const config = lefthookConfig(top);
  if (!config) return [];
  const installed = CHECK_HOOKS.filter((name) => isLefthookHook(`${hooksFolder}/${name}`));
  return [lefthookEdit(config, top, installed)];
}

/** The checks in hook files and in the files of hook managers, for a git that has no hooks in its config. */
function fileEdits(top: string, folder: string, mayEdit: boolean): TextEdit[] {
  const edits = lefthookEdits(top, folder);
  if (isHuskyFolder(folder) && mayEdit) {
    edits.push(...huskyScriptEdits(folder, top), ...huskyStandInsEverywhere(top));
    return edits;
  }
  // In a new clone husky is not installed yet, and will take over the hooks at the first npm install.
  const awaitsHusky = isFolder(`${top}/.husky`) && folder !== path.join(top, ".husky");
  if (awaitsHusky) edits.push(...huskyScriptEdits(`${top}/.husky/_`, top));
  if (mayEdit) edits.push(...CHECK_HOOKS.flatMap((name) => editsOfHook(folder, name, top)));
  return edits;
}

/**
 * The checks in git's config. Any in .git/hooks are taken out, so that they do not run twice. Those in files that may
 * be committed stay, because a teammate's git may be older.
 */
function configEdits(top: string): TextEdit[] {
  return [configHooksEdit(top), ...folderCleanUp(ownHooksFolder(top), top)];
}

export function hookEdits(top: string, direction: Direction, mayEditShared: boolean): TextEdit[] {
  const { folder, isShared } = findHooksPlace(top);
  const mayEdit = !isShared || mayEditShared;
  // A removal looks in every place where setup, under any git, may have put the checks.
  if (direction === "remove") return [...configEdits(top), ...fileEdits(top, folder, mayEdit)];
  return gitHasConfigHooks(top) ? configEdits(top) : fileEdits(top, folder, mayEdit);
}
