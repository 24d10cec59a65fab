// Sums up what is covered in this shell, from all of doctor's checks.

import { AGENTS } from "../agents/agents.ts";
import { isFailure, type SetupFailure } from "../base/failure.ts";
import { messageOf } from "../base/text/phrases.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { Project } from "../forge/project.ts";
import type { Tool } from "../forge/real-tool.ts";
import { findCheckout } from "../git/checkout.ts";
import { isInUse } from "../setup/site.ts";
import { tryAgent } from "./agent.ts";
import { type Diagnosis, fine, note } from "./diagnosis.ts";
import { examineSetup, preloadFile } from "./examine.ts";
import { diagnoseGit } from "./git.ts";
import { tryLoginShell, tryPreload, tryShim } from "./trials.ts";

function coverageLine(name: string, gap: Diagnosis | undefined, covered: string): Diagnosis {
  return gap ? { ...gap, name, detail: `not covered: ${gap.detail}` } : fine(name, `covered: ${covered}`);
}

/** A gap here leaves the exit code alone, as the shim works without git. */
async function gitCoverage(project: Project): Promise<Diagnosis[]> {
  try {
    const checks = project.root && findCheckout(project.root) ? await diagnoseGit(project) : [];
    return checks.map((check) => (check.status === "problem" ? { ...check, status: "note" } : check));
  } catch (error) {
    return [note("commits", messageOf(error), "See what git status says.")];
  }
}

export interface Overview {
  isProtected: boolean;
  checks: Diagnosis[];
  coverage: Diagnosis[];
}

export async function examineEverything(view: ProjectView, tool: Tool | SetupFailure): Promise<Overview> {
  const { project } = view;
  const setup = examineSetup(view, tool);
  const [shim, preload, login, trials] = await Promise.all([
    tryShim(),
    tryPreload(project, isFailure(tool) ? undefined : tool),
    tryLoginShell(),
    Promise.all(AGENTS.map(async (agent) => ({ agent, ...(await tryAgent(agent, project)) }))),
  ]);
  // forge-cli shares pi's extension, so that alone does not show it to be in use.
  const relevant = trials.filter(
    ({ agent, hooks }) => isInUse(agent, project.root) || (hooks.length > 0 && !agent.programs),
  );
  const hooks = relevant.flatMap((trial) => trial.hooks);
  const noHooks = note("hooks", "none installed", "For your agents, run: store-guard setup");
  const checks = [...setup, ...shim, preload, ...preloadFile(), login, ...(hooks.length > 0 ? hooks : [noHooks])];
  const firstProblem = checks.find(({ status }) => status === "problem");
  const preloadGap = checks.find(({ name, status }) => (name === "mode" || name === "preload") && status !== "ok");
  // An agent's gap leaves the exit code alone, so it is only a note here.
  const agents = relevant.map(
    ({ summary }): Diagnosis => (summary.status === "problem" ? { ...summary, status: "note" } : summary),
  );
  const covers = [
    coverageLine("calls by name", firstProblem, "store-cli, in this shell"),
    coverageLine("calls by path", preloadGap, "Forge's own, in this shell"),
    ...agents,
    ...(await gitCoverage(project)),
  ];
  return { isProtected: !firstProblem, checks, coverage: covers };
}
