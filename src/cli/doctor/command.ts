import { isFailure } from "../../base/failure.ts";
import { wrap } from "../../base/text/layout.ts";
import type { ProjectView } from "../../check/project-view.ts";
import type { Agent } from "../../hook/agents/agent.ts";
import { AGENTS } from "../../hook/agents/agents.ts";
import type { Invocation } from "../command.ts";
import { openProject, printJson, printLines, requireProject } from "../command.ts";
import { chosenAgent, isInUse } from "../setup/site.ts";
import { tryAgent } from "./agent.ts";
import type { Diagnosis } from "./diagnosis.ts";
import { fine, note, printDiagnoses } from "./diagnosis.ts";
import { examineSetup, preloadFile } from "./examine.ts";
import { tryLoginShell, tryPreload, tryShim } from "./trials.ts";

function coverage(name: string, gap: Diagnosis | undefined, covered: string): Diagnosis {
  return gap ? { ...gap, name, detail: `not covered: ${gap.detail}` } : fine(name, `covered: ${covered}`);
}

async function doctorOfAgent(agent: Agent, view: ProjectView, isJson: boolean): Promise<number> {
  requireProject(view);
  const { isGuarded, summary, checks } = await tryAgent(agent, view.project);
  if (isJson) printJson({ agent: agent.name, protected: isGuarded, checks });
  else {
    printDiagnoses([summary]);
    printLines(["", "Details:"]);
    printDiagnoses(checks);
    if (isGuarded) printLines(["", ...wrap(`What doctor cannot see: ${agent.stillToDo}`)]);
  }
  return isGuarded ? 0 : 1;
}

export async function doctor({ words: [name], switches }: Invocation): Promise<number> {
  const { view, tool } = openProject();
  const { project } = view;
  if (name !== undefined) return doctorOfAgent(chosenAgent(name), view, switches.has("json"));
  const setup = examineSetup(view, tool);
  const [shim, preload, login, trials] = await Promise.all([
    tryShim(),
    tryPreload(project, isFailure(tool) ? undefined : tool),
    tryLoginShell(),
    Promise.all(AGENTS.map(async (agent) => ({ agent, ...(await tryAgent(agent, project)) }))),
  ]);
  const hooks = trials.flatMap((trial) => trial.hooks);
  const noHooks = note("hooks", "none installed", "For your agents, run: store-guard setup");
  const checks = [...setup, ...shim, preload, ...preloadFile(), login, ...(hooks.length > 0 ? hooks : [noHooks])];
  const firstProblem = checks.find(({ status }) => status === "problem");
  const preloadGap = checks.find(({ name, status }) => (name === "mode" || name === "preload") && status !== "ok");
  // An agent's gap leaves the exit code alone, so it is only a note here.
  const agents = trials
    .filter(({ agent, hooks }) => hooks.length > 0 || isInUse(agent, project.root))
    .map(({ summary }): Diagnosis => (summary.status === "problem" ? { ...summary, status: "note" } : summary));
  const covers = [
    coverage("calls by name", firstProblem, "store-cli, in this shell"),
    coverage("calls by path", preloadGap, "Forge's own, in this shell"),
    ...agents,
  ];
  if (switches.has("json")) printJson({ protected: !firstProblem, checks, coverage: covers });
  else {
    printDiagnoses(covers);
    printLines(["", "Details:"]);
    printDiagnoses(checks);
  }
  return firstProblem ? 1 : 0;
}
