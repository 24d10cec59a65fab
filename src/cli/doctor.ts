// The doctor command: it prints what the checks in src/doctor found, for one agent, for git, or for everything. The report
// opens with a sentence that answers the question "am I done?".

import type { Agent } from "../agents/agent.ts";
import { Failure, print, STDOUT } from "../base/output.ts";
import { inSentence, toLines, wrap, wrapAdvice } from "../base/text.ts";
import type { ProjectView } from "../check/project-view.ts";
import { type AgentTrial, tryAgent } from "../doctor/agent.ts";
import { type Diagnosis, namesOf, needsAttention } from "../doctor/diagnosis.ts";
import { diagnoseGit } from "../doctor/git.ts";
import { type Examination, examineEverything } from "../doctor/overview.ts";
import type { Colour } from "../report/colour.ts";
import { paintFor } from "../report/display.ts";
import { chosenAgent } from "../setup/agent-edits.ts";
import { type Invocation, openProject, printJson, printLines, requireProject } from "./command.ts";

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

/** `guarded` is the clause that says what works. `notes` are the limits that remain. */
function doneSentence(guarded: string, notes: readonly Diagnosis[]): string {
  if (notes.length === 0) return `You are done: ${guarded}.`;
  return `You are nearly done: ${guarded}, but see what is noted below for ${inSentence(namesOf(notes))}.`;
}

function answerForAgent(trial: AgentTrial): string {
  if (trial.isUntried) return cannotTell([trial]);
  if (!trial.isGuarded) return `You are not done: ${notGuarded([trial])} in this folder.`;
  return doneSentence(`${trial.summary.name} is guarded in this folder`, trial.checks.filter(needsAttention));
}

function answerForGit(checks: readonly Diagnosis[]): string {
  const unguarded = namesOf(checks.filter(needsAttention));
  if (unguarded.length > 0) return `You are not done: ${inSentence(unguarded)} are not guarded.`;
  return "You are done: commits and pushes are checked, and records are merged by field.";
}

function answerForEverything(overview: Examination): string {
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

async function doctorOfAgent(agent: Agent, view: ProjectView, isJson: boolean): Promise<number> {
  requireProject(view);
  const trial = await tryAgent(agent, view.project);
  const { isGuarded, summary, checks } = trial;
  if (isJson) printJson({ agent: agent.name, protected: isGuarded, checks });
  else {
    printLines(wrap(answerForAgent(trial)));
    printSection("", [summary]);
    printSection("Details:", withoutRepeats([summary], checks));
    printStepsAfterSetup(isGuarded ? [agent] : []);
  }
  return isGuarded ? 0 : 1;
}

async function doctorOfGit(view: ProjectView, isJson: boolean): Promise<number> {
  requireProject(view);
  const checks = await diagnoseGit(view.project);
  const isGuarded = !checks.some(needsAttention);
  if (isJson) printJson({ protected: isGuarded, checks });
  else {
    printLines(wrap(answerForGit(checks)));
    printSection("", checks);
  }
  return isGuarded ? 0 : 1;
}

export async function doctor({ words: [name], switches }: Invocation): Promise<number> {
  const { view, tool } = openProject();
  if (switches.has("git") && name !== undefined) throw new Failure("choose one of an agent and --git.");
  if (switches.has("git")) return doctorOfGit(view, switches.has("json"));
  if (name !== undefined) return doctorOfAgent(chosenAgent(name), view, switches.has("json"));
  const overview = await examineEverything(view, tool);
  const { isProtected, checks, shell, agents, git } = overview;
  const coverage = [...shell, ...agents.map(({ summary }) => summary), ...git];
  if (switches.has("json")) printJson({ protected: isProtected, checks, coverage });
  else printOverview(overview);
  return isProtected ? 0 : 1;
}

const COLOURS: Record<Diagnosis["status"], Colour> = { ok: "green", note: "yellow", problem: "red" };

const STATUS_WIDTH = 9;
const NAME_WIDTH = 15;

export function printDiagnoses(diagnoses: readonly Diagnosis[]): void {
  const paint = paintFor(STDOUT);
  for (const { status, name, detail, remedy, toAdd } of diagnoses) {
    const opening = status.padEnd(STATUS_WIDTH) + `${name} `.padEnd(NAME_WIDTH);
    const lines = wrap(detail, opening);
    if (remedy) lines.push(...wrapAdvice(remedy, "→ ".padStart(opening.length + 2)));
    if (toAdd !== undefined) lines.push(...toAdd.split("\n"));
    // toLines would escape the colour's codes, so the status is coloured afterwards.
    const text = toLines(lines);
    print(STDOUT, paint(COLOURS[status], status) + text.slice(status.length));
  }
}

function printSection(title: string, diagnoses: readonly Diagnosis[]): void {
  if (diagnoses.length === 0) return;
  printLines(title ? ["", title] : [""]);
  printDiagnoses(diagnoses);
}

/** Doctor cannot see whether an agent has loaded its new settings, or trusts them. */
function printStepsAfterSetup(agents: readonly Agent[]): void {
  if (agents.length === 0) return;
  printLines(["", "Unless you have done so since setup:", ...agents.flatMap(({ stillToDo }) => wrap(stillToDo, "- "))]);
}

/** Leaves out each check whose finding and remedy one of the lines above has given already. */
function withoutRepeats(above: readonly Diagnosis[], checks: readonly Diagnosis[]): Diagnosis[] {
  return checks.filter(
    ({ detail, remedy }) => !remedy || !above.some((one) => one.remedy === remedy && one.detail.includes(detail)),
  );
}

/**
 * The opening sentence says whether anything is left to do, and the findings that it rests on follow it. The optional
 * parts are titled as optional, since a gap in one would otherwise seem to contradict that sentence.
 */
function printOverview(overview: Examination): void {
  const { checks, own, shell, agents, git, isGitSetUp, isShimOnPath } = overview;
  const ownGaps = own.filter(needsAttention);
  const noAgentNote = agents.length === 0 ? checks.filter(({ name }) => name === "hooks") : [];
  const main = [...ownGaps, ...agents.map(({ summary }) => summary), ...noAgentNote, ...(isGitSetUp ? git : [])];
  const isShellOptional = isShimOnPath && agents.length > 0;
  printLines(wrap(answerForEverything(overview)));
  printSection("", main);
  printStepsAfterSetup(agents.filter(({ isGuarded }) => isGuarded).map(({ agent }) => agent));
  printSection(
    isShellOptional ? "Optional, for commands that you run yourself in this shell:" : "In this shell:",
    // The shell's lines repeat any fault of the guard itself, which has been printed above.
    shell.filter(({ remedy }) => !ownGaps.some((gap) => gap.remedy === remedy)),
  );
  printSection("Optional, for git:", isGitSetUp ? [] : git);
  printSection("Details:", withoutRepeats([...main, ...shell], checks));
}
