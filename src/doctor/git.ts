// The checks of `doctor --git`: whether git's hooks check commits and pushes, and whether records are merged by field.
// A hook's script is really run, but only if the check is its first command. In a trial the check always refuses, so the
// script ends there and none of the user's commands run.

import fs from "node:fs";
import path from "node:path";
import { type JsonObject, objectAt, objectFrom, stringsAt } from "../base/json.ts";
import { EXIT_BLOCKED } from "../base/output.ts";
import { isFile, isFolder, mayAccess, readTextIfFile, realPathOf } from "../base/paths.ts";
import { shellQuote } from "../base/text.ts";
import { recordFile } from "../forge/entities.ts";
import type { Project } from "../forge/project.ts";
import { askGit, gitAttribute, requireRepositoryTop } from "../git/run.ts";
import { DRIVER_EXIT } from "../merge/driver.ts";
import { groupedBy } from "../report/causes.ts";
import { checkedProjects, DRIVER_COMMAND, type Gap, RUN_SETUP, unmetRequirement } from "../setup/git/git-edits.ts";
import {
  configHookCommand,
  configHookName,
  findHooksPlace,
  gitHasConfigHooks,
  type HooksPlace,
  isHuskyRunner,
  isLefthookHook,
  isPreCommitHook,
  LEFTHOOK_CALL,
  LEFTHOOK_COMMAND,
  lefthookCommand,
  lefthookConfig,
  lefthookEdit,
  runsConfigHook,
} from "../setup/git/hook-places.ts";
import {
  CHECK_HOOKS,
  type CheckHook,
  type HookScript,
  hookLine,
  lineToAdd,
  obstacleIn,
  startsWithCheck,
  trialAnswer,
} from "../setup/git/hook-scripts.ts";
import { launcherFile } from "../setup/home-files.ts";
import { stateOf } from "../setup/text-edits.ts";
import { attempt, type Diagnosis, fine, outcomeOf, problem } from "./diagnosis.ts";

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
  const command = objectAt(hook, ["commands", LEFTHOOK_COMMAND]);
  const labels = [LEFTHOOK_COMMAND, ...stringsAt(command, ["tags"])];
  const isExcluded = (tags: string[]): boolean => tags.some((tag) => labels.includes(tag));
  if (isExcluded(process.env.LEFTHOOK_EXCLUDE?.split(",") ?? [])) return "LEFTHOOK_EXCLUDE";
  if (isExcluded(stringsAt(hook, ["exclude_tags"]))) return `${name}.exclude_tags`;
  if (stringsAt(hook, ["exclude"]).some((glob) => mayMatch(glob, configName))) return `${name}.exclude`;
  const ofHook = ["skip", "only"].find((key) => isSet(hook[key]));
  if (ofHook) return `${name}.${ofHook}`;
  const ofCommand = FILTERS.find((key) => isSet(command[key]));
  return ofCommand && `${name}.commands.${LEFTHOOK_COMMAND}.${ofCommand}`;
}

/**
 * Running one of lefthook's hooks would stash changes and start the user's commands. So doctor asks lefthook for its
 * config instead, as merged from the main, local, extended and remote files.
 */
async function gapInLefthook(hookFile: string, name: CheckHook, top: string): Promise<Gap | undefined> {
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
  const command = objectAt(config, [name, "commands", LEFTHOOK_COMMAND]);
  if (Object.entries(wanted).some(([key, value]) => command[key] !== value)) {
    const cause = `lefthook runs ${name}, and its config lacks the guard's check, or has an outdated one`;
    // If setup would not change the file, the user has to edit the config by hand.
    if (!stateOf(lefthookEdit(file, top, [name])).isSettled) return { cause, remedy: RUN_SETUP };
    const remedy = `See that ${name}.commands.${LEFTHOOK_COMMAND} has these settings, and that no local config overrides them:`;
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

/** A pushed ref, as git writes it to a pre-push hook. */
const PUSHED_REF = `HEAD ${"1".repeat(40)} refs/heads/store-guard-doctor ${"0".repeat(40)}\n`;

/** `top` is the folder in which the hooks run. Unless `canTry` is set, they are only read; see launcherAnswersTrial. */
interface Trial {
  top: string;
  canTry: boolean;
}

/**
 * Whether the launcher starts a guard that knows about trials. An older guard, or none, would let the hook go on to
 * the user's commands, so this is asked before any hook is run.
 */
async function launcherAnswersTrial(): Promise<boolean> {
  const { exitCode, stderr } = await attempt([launcherFile(), ["git-hook", "pre-commit"]], "");
  return exitCode === EXIT_BLOCKED && stderr.includes(trialAnswer("pre-commit", ""));
}

/** Runs a command as git runs a hook. Returns what went wrong, unless the check got its input and stopped the hook. */
async function tryCommand(command: string, name: CheckHook, { top, canTry }: Trial): Promise<string | undefined> {
  if (!canTry) return undefined;
  const input = name === "pre-push" ? PUSHED_REF : "";
  const args = name === "pre-push" ? ["store-guard-doctor", "/dev/null"] : [];
  const result = await attempt(["sh", ["-c", `${command} "$@"`, "sh", ...args]], input, top);
  return result.exitCode !== 0 && result.stderr.includes(trialAnswer(name, input)) ? undefined : outcomeOf(result);
}

/**
 * The gap for a script that does not run the check. Where setup cannot add the check, the remedy says how to do so by
 * hand.
 */
function missingCheck(script: HookScript, name: CheckHook, top: string): Gap {
  const { file } = script;
  const obstacle = obstacleIn(script, top);
  if (!obstacle)
    return { cause: `${file} ${isFile(file) ? "does not start with the check" : "is missing"}`, remedy: RUN_SETUP };
  if (obstacle === "unreadable")
    return { cause: `${file} cannot be read`, remedy: `Repair or remove it. ${RUN_SETUP}` };
  if (obstacle === "not executable")
    return {
      cause: `${file} is not executable, so it is skipped`,
      remedy: `Remove it, or run chmod +x on it. ${RUN_SETUP}`,
    };
  const reason = obstacle === "shared" ? "other hooks may run the same script" : "it is not a plain shell script";
  const cause = `${file} lacks the check, and setup leaves it alone because ${reason}`;
  const line = lineToAdd(readTextIfFile(file) ?? "", name);
  if (line) return { cause, remedy: "Add this line before its first command:", toAdd: line };
  return {
    cause,
    remedy: `If it does not depend on its own name, rename it to ${name}.own, and put this executable script in its place:`,
    toAdd: `#!/bin/sh\n${hookLine(name)}\nexec "\${0%/*}/${name}.own" "$@"`,
  };
}

/**
 * The script that should hold the check. A hook manager's hook only starts another script, and the check goes in that
 * one.
 */
function scriptBehind(hook: string, name: CheckHook): HookScript {
  if (isHuskyRunner(hook)) return { file: path.join(hook, "../..", name), name, runner: "husky" };
  if (isPreCommitHook(hook)) return { file: `${hook}.legacy`, name, runner: "pre-commit" };
  return { file: hook, name, runner: "git" };
}

async function gapInHookFile(hook: string, name: CheckHook, trial: Trial): Promise<Gap | undefined> {
  const { top } = trial;
  if (!mayAccess(hook, fs.constants.X_OK)) return missingCheck({ file: hook, name, runner: "git" }, name, top);
  if (isLefthookHook(hook)) return gapInLefthook(hook, name, top);
  const script = scriptBehind(hook, name);
  const isSkipped = obstacleIn(script, top) === "not executable";
  if (isSkipped || !startsWithCheck(readTextIfFile(script.file) ?? "", name)) return missingCheck(script, name, top);
  // The pre-commit framework goes on to its other checks after a refusal. So only the script is run here,
  // and not the framework's hook.
  const started = script.runner === "pre-commit" ? script.file : hook;
  const outcome = await tryCommand(shellQuote(started), name, trial);
  if (outcome === undefined) return undefined;
  const remedy =
    script.runner === "husky" ? "See that neither this shell nor husky's init.sh sets HUSKY=0." : "Repair the script.";
  return { cause: `${started} did not get to the check (${outcome})`, remedy };
}

/** Why git would not run the check for this hook, from its config or from a file. Undefined if it would. */
async function gapInHook(name: CheckHook, place: HooksPlace, trial: Trial): Promise<Gap | undefined> {
  const { top } = trial;
  if (runsConfigHook(top, name)) {
    const outcome = await tryCommand(configHookCommand(name), name, trial);
    return outcome ? { cause: `the ${name} hook did not get to the check (${outcome})`, remedy: RUN_SETUP } : undefined;
  }
  const gap = place.offBy
    ? { cause: `${place.offBy}, so git runs no hook`, remedy: "Unset it, or rely on store-guard scan --since in CI." }
    : await gapInHookFile(`${place.folder}/${name}`, name, trial);
  if (!gap) return undefined;
  if (gitHasConfigHooks(top)) {
    const cause = `git's config lacks the hook ${configHookName(name)}, or disables it`;
    return { cause, remedy: `Unset any hook.<name>.enabled that applies to it. ${RUN_SETUP}` };
  }
  if (place.isShared && gap.remedy === RUN_SETUP)
    return { ...gap, remedy: `That hooks folder serves all of your repositories. ${RUN_SETUP} --user` };
  return gap;
}

function unchecked({ cause, remedy, toAdd }: Gap): Diagnosis {
  return { ...problem("commits", `not checked: ${cause}`, remedy), toAdd };
}

/** Joins the gaps that have the same remedy, so that three missing hooks make one line of the report. */
function joinedByRemedy(gaps: readonly Gap[]): Gap[] {
  return groupedBy(gaps, ({ remedy, toAdd }) => JSON.stringify([remedy, toAdd])).map(({ items }) => {
    const causes = new Set(items.map(({ cause }) => cause));
    return { ...items[0], cause: [...causes].join("; ") };
  });
}

async function diagnoseCommits(top: string, root: string): Promise<Diagnosis[]> {
  const place = findHooksPlace(top);
  const canTry = await launcherAnswersTrial();
  const found = await Promise.all(CHECK_HOOKS.map((name) => gapInHook(name, place, { top, canTry })));
  const gaps = found.filter((gap) => gap !== undefined);
  if (gaps.length > 0) return joinedByRemedy(gaps).map(unchecked);
  if (!canTry)
    return [unchecked({ cause: `${launcherFile()} does not start this version of the guard`, remedy: RUN_SETUP })];
  if (!checkedProjects(top).includes(root))
    return [unchecked({ cause: "the hooks check other projects of this repository", remedy: RUN_SETUP })];
  const source = CHECK_HOOKS.every((name) => runsConfigHook(top, name)) ? "git's config" : place.folder;
  return [fine("commits", `checked before each commit, merge commit and push, from ${source}`)];
}

function isDriverSetUp(top: string, { store }: Project): boolean {
  const anyRecord = `${realPathOf(store)}/${recordFile("task", "any")}`;
  if (gitAttribute(top, "merge", anyRecord) !== "store-guard") return false;
  return askGit(top, "config", "merge.store-guard.driver") === DRIVER_COMMAND;
}

async function diagnoseMerges(top: string, project: Project): Promise<Diagnosis> {
  if (!isDriverSetUp(top, project)) return problem("merges", "git merges records as text", RUN_SETUP);
  // Given empty files that are no record, a working driver reports that it has merged nothing.
  const started = await attempt([launcherFile(), ["merge-driver", "/dev/null", "/dev/null", "/dev/null", "7", "none"]]);
  if (started.exitCode === DRIVER_EXIT.notMerged) return fine("merges", "records are merged by field");
  const detail = `${launcherFile()} does not start this version of the guard (${outcomeOf(started)})`;
  return problem("merges", detail, RUN_SETUP);
}

function gapUnderJj(top: string): Gap | undefined {
  if (!isFolder(path.join(top, ".jj"))) return undefined;
  return {
    cause: "jj manages this repository, and it runs neither git's hooks nor its merge driver",
    remedy: "Run store-guard scan before jj git push, and store-guard scan --since in CI.",
  };
}

export async function diagnoseGit(project: Project): Promise<Diagnosis[]> {
  const top = requireRepositoryTop(project.base, "--git needs");
  const gap = unmetRequirement(top, project) ?? gapUnderJj(top);
  if (gap) return [unchecked(gap), problem("merges", "records may be merged as text, for the same reason", gap.remedy)];
  const [commits, merges] = await Promise.all([diagnoseCommits(top, project.base), diagnoseMerges(top, project)]);
  return [...commits, merges];
}
