import type { Agent } from "../agents/agent.ts";
import { Failure } from "../base/failure.ts";
import { print, STDOUT } from "../base/output.ts";
import { toLines } from "../base/text/escape.ts";
import { wrap } from "../base/text/layout.ts";
import type { ProjectView } from "../check/project-view.ts";
import { tryAgent } from "../doctor/agent.ts";
import type { Diagnosis } from "../doctor/diagnosis.ts";
import { diagnoseGit } from "../doctor/git.ts";
import { examineEverything } from "../doctor/overview.ts";
import type { Colour } from "../report/colour.ts";
import { paintFor } from "../report/paint.ts";
import { chosenAgent } from "../setup/site.ts";
import { type Invocation, openProject, printJson, printLines, requireProject } from "./command.ts";

async function doctorOfAgent(agent: Agent, view: ProjectView, isJson: boolean): Promise<number> {
  requireProject(view);
  const { isGuarded, summary, checks } = await tryAgent(agent, view.project);
  if (isJson) printJson({ agent: agent.name, protected: isGuarded, checks });
  else {
    printWithDetails([summary], checks);
    if (isGuarded) printLines(["", ...wrap(`What doctor cannot see: ${agent.stillToDo}`)]);
  }
  return isGuarded ? 0 : 1;
}

async function doctorOfGit(view: ProjectView, isJson: boolean): Promise<number> {
  requireProject(view);
  const checks = await diagnoseGit(view.project);
  const isGuarded = checks.every(({ status }) => status === "ok");
  if (isJson) printJson({ protected: isGuarded, checks });
  else printDiagnoses(checks);
  return isGuarded ? 0 : 1;
}

export async function doctor({ words: [name], switches }: Invocation): Promise<number> {
  const { view, tool } = openProject();
  if (switches.has("git") && name !== undefined) throw new Failure("choose one of an agent and --git.");
  if (switches.has("git")) return doctorOfGit(view, switches.has("json"));
  if (name !== undefined) return doctorOfAgent(chosenAgent(name), view, switches.has("json"));
  const { isProtected, checks, coverage } = await examineEverything(view, tool);
  if (switches.has("json")) printJson({ protected: isProtected, checks, coverage });
  else {
    printWithDetails(coverage, checks);
  }
  return isProtected ? 0 : 1;
}

const COLOURS: Record<Diagnosis["status"], Colour> = { ok: "green", note: "yellow", problem: "red" };

export function printDiagnoses(diagnoses: readonly Diagnosis[]): void {
  const paint = paintFor(STDOUT);
  for (const { status, name, detail, remedy, toAdd } of diagnoses) {
    const opening = status.padEnd(9) + `${name} `.padEnd(15);
    const text = toLines([
      ...wrap(detail, opening),
      ...(remedy ? wrap(remedy, "→ ".padStart(opening.length + 2)) : []),
      ...(toAdd?.split("\n") ?? []),
    ]);
    print(STDOUT, paint(COLOURS[status], status) + text.slice(status.length));
  }
}

function printWithDetails(summaries: readonly Diagnosis[], checks: readonly Diagnosis[]): void {
  const isTold = ({ detail, remedy }: Diagnosis): boolean =>
    !!remedy && summaries.some((one) => one.remedy === remedy && one.detail.includes(detail));
  printDiagnoses(summaries);
  printLines(["", "Details:"]);
  printDiagnoses(checks.map((check) => (isTold(check) ? { ...check, detail: "see above", remedy: undefined } : check)));
}
