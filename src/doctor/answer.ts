// The sentence with which doctor opens. It answers the question "am I done?".

import { inSentence } from "../base/text/message.ts";
import type { AgentTrial } from "./agent.ts";
import type { Diagnosis } from "./diagnosis.ts";
import type { Overview } from "./overview.ts";

/** Gives "claude is" or "claude and codex are". */
function withVerb(names: readonly string[]): string {
  return `${inSentence(names)} ${names.length === 1 ? "is" : "are"}`;
}

function notGuarded(trials: readonly AgentTrial[]): string {
  const isPartlyGuarded = trials.some(({ isPartlyGuarded }) => isPartlyGuarded);
  return `${withVerb(trials.map(({ summary }) => summary.name))} not ${isPartlyGuarded ? "fully " : ""}guarded`;
}

function cannotTell(trials: readonly AgentTrial[]): string {
  const subject = withVerb(trials.map(({ summary }) => summary.name));
  return `doctor cannot tell whether ${subject} guarded, as the guard was never tried with the version on PATH.`;
}

function namesOf(diagnoses: readonly Diagnosis[]): string[] {
  return [...new Set(diagnoses.map(({ name }) => name))];
}

function needsAttention({ status }: Diagnosis): boolean {
  return status !== "ok";
}

/** `guarded` is the clause that says what works. `notes` are the limits that remain. */
function doneSentence(guarded: string, notes: readonly Diagnosis[]): string {
  if (notes.length === 0) return `You are done: ${guarded}.`;
  return `You are nearly done: ${guarded}, but see what is noted below for ${inSentence(namesOf(notes))}.`;
}

export function answerForAgent(trial: AgentTrial): string {
  if (trial.isUntried) return cannotTell([trial]);
  if (!trial.isGuarded) return `You are not done: ${notGuarded([trial])} in this folder.`;
  return doneSentence(`${trial.summary.name} is guarded in this folder`, trial.checks.filter(needsAttention));
}

export function answerForGit(checks: readonly Diagnosis[]): string {
  const unguarded = namesOf(checks.filter(needsAttention));
  if (unguarded.length > 0) return `You are not done: ${inSentence(unguarded)} are not guarded.`;
  return "You are done: commits and pushes are checked, and records are merged by field.";
}

export function answerForEverything(overview: Overview): string {
  const { isInProject, agents, git, isGitSetUp, own, shell, isShimOnPath } = overview;
  if (!isInProject) return "This folder is in no Forge project, so run doctor inside one to see whether you are done.";
  if (own.some(({ status }) => status === "problem"))
    return "You are not done: the problem below keeps the guard from doing its job.";

  const guarded = namesOf(agents.filter(({ isGuarded }) => isGuarded).map(({ summary }) => summary));
  const unguarded = agents.filter(({ isGuarded, isUntried }) => !isGuarded && !isUntried);
  if (unguarded.length > 0) {
    const contrast = guarded.length > 0 ? `${withVerb(guarded)} guarded, but ` : "";
    return `You are not done: ${contrast}${notGuarded(unguarded)}.`;
  }
  const untried = agents.filter(({ isUntried }) => isUntried);
  if (untried.length > 0) return cannotTell(untried);
  if (guarded.length === 0 && shell.some(needsAttention)) {
    const inShell = isShimOnPath ? "only a command that calls store-cli by name" : "nothing";
    return `You are not done: no agent is set up, and in this shell ${inShell} is guarded.`;
  }

  const working =
    guarded.length > 0 ? `${withVerb(guarded)} guarded in this project` : "calls from this shell are guarded";
  const gitGaps = isGitSetUp ? namesOf(git.filter(needsAttention)) : [];
  if (gitGaps.length > 0) return `You are not done: ${working}, but ${inSentence(gitGaps)} are not.`;
  if (!isShimOnPath)
    return `You are nearly done: ${working}, but the guard's store-cli is not first on this shell's PATH.`;
  return doneSentence(working, [...own, ...agents.map(({ summary }) => summary)].filter(needsAttention));
}
