// The doctor command: it prints what the trials in src/doctor found, for one agent, for git, or for everything.

import type { Agent } from "../agents/agent.ts";
import { Failure, print, STDOUT } from "../base/output.ts";
import { wrap, wrapAdvice } from "../base/text/layout.ts";
import { toLines } from "../base/text/message.ts";
import type { ProjectView } from "../check/project-view.ts";
import { tryAgent } from "../doctor/agent.ts";
import { answerForAgent, answerForEverything, answerForGit } from "../doctor/answer.ts";
import type { Diagnosis } from "../doctor/diagnosis.ts";
import { diagnoseGit } from "../doctor/git.ts";
import { examineEverything, type Overview } from "../doctor/overview.ts";
import type { Colour } from "../report/colour.ts";
import { paintFor } from "../report/display.ts";
import { chosenAgent } from "../setup/site.ts";
import { type Invocation, openProject, printJson, printLines, requireProject } from "./command.ts";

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
  const isGuarded = checks.every(({ status }) => status === "ok");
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
function printOverview(overview: Overview): void {
  const { checks, own, shell, agents, git, isGitSetUp, isShimOnPath } = overview;
  const ownGaps = own.filter(({ status }) => status !== "ok");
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
