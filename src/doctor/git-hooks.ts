// Tests whether one git hook reaches the guard's check. The hook's script is really run, but only if the check is its
// first command. In a trial the check always refuses, so the script ends there and none of the user's commands run.

import fs from "node:fs";
import path from "node:path";
import { EXIT_BLOCKED } from "../base/output.ts";
import { isFile, mayAccess, readTextIfFile } from "../base/paths.ts";
import { shellQuote } from "../base/text/message.ts";
import { configHookCommand, configHookName, gitHasConfigHooks, runsConfigHook } from "../setup/git/config-hooks.ts";
import { type HookScript, obstacleIn } from "../setup/git/hook-files.ts";
import { type CheckHook, hookLine, lineToAdd, startsWithCheck, trialAnswer } from "../setup/git/hook-lines.ts";
import type { HooksPlace } from "../setup/git/hooks-place.ts";
import { isHuskyRunner } from "../setup/git/husky.ts";
import { isLefthookHook } from "../setup/git/lefthook.ts";
import { isPreCommitHook } from "../setup/git/pre-commit.ts";
import { type Gap, RUN_SETUP } from "../setup/git/requirements.ts";
import { launcherFile } from "../setup/launcher.ts";
import { gapInLefthook } from "./lefthook.ts";
import { attempt, outcomeOf } from "./trials.ts";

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
export async function launcherAnswersTrial(): Promise<boolean> {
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
export async function gapInHook(name: CheckHook, place: HooksPlace, trial: Trial): Promise<Gap | undefined> {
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
