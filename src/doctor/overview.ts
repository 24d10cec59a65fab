// Runs every check for plain `doctor`, and sums up what is covered: this shell, each agent in use, and git.

import type { Agent } from "../agents/agent.ts";
import { AGENTS } from "../agents/agents.ts";
import { isFailure, type SetupFailure } from "../base/output.ts";
import { messageOf } from "../base/text/message.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { Project } from "../forge/project.ts";
import type { Tool } from "../forge/real-tool.ts";
import { findCheckout } from "../git/checkout.ts";
import { askGit } from "../git/run.ts";
import { isInUse } from "../setup/site.ts";
import { type AgentTrial, tryAgent } from "./agent.ts";
import { type Diagnosis, fine, note } from "./diagnosis.ts";
import { diagnosePreloadFile, examineSetup } from "./examine.ts";
import { diagnoseGit } from "./git.ts";
import { diagnosePath, tryLoginShell, tryPreload, tryShim } from "./trials.ts";

function coverageLine(name: string, gap: Diagnosis | undefined, covered: string): Diagnosis {
  return gap ? { ...gap, name, detail: `not covered: ${gap.detail}` } : fine(name, `covered: ${covered}`);
}

function asNote(diagnosis: Diagnosis): Diagnosis {
  return diagnosis.status === "problem" ? { ...diagnosis, status: "note" } : diagnosis;
}

/** The shim works without git, so a problem here is lowered to a note and does not make plain `doctor` fail. */
async function gitCoverage(project: Project): Promise<Diagnosis[]> {
  try {
    const checks = project.root && findCheckout(project.root) ? await diagnoseGit(project) : [];
    return checks.map(asNote);
  } catch (error) {
    return [note("commits", messageOf(error), "See what git status says.")];
  }
}

export interface Overview {
  /** None of `checks` is a problem. This decides doctor's exit code. */
  isProtected: boolean;
  isInProject: boolean;
  isShimOnPath: boolean;
  /** The checks of commits are optional, so their absence is a gap only after `setup --git`. */
  isGitSetUp: boolean;
  /** Every check, in the order of the JSON. */
  checks: Diagnosis[];
  /** The checks of the guard itself and of the project, which hold for every agent and shell. */
  own: Diagnosis[];
  /** Whether calls from this shell are covered, by name and by path. */
  shell: Diagnosis[];
  agents: (AgentTrial & { agent: Agent })[];
  git: Diagnosis[];
}

function isGitSetUp({ root }: Project): boolean {
  return root !== undefined && findCheckout(root) !== undefined && !!askGit(root, "config", "merge.store-guard.driver");
}

export async function examineEverything(view: ProjectView, tool: Tool | SetupFailure): Promise<Overview> {
  const { project } = view;
  const setup = examineSetup(view, tool);
  const onPath = diagnosePath();
  const [shim, preload, login, trials] = await Promise.all([
    tryShim(),
    tryPreload(project, isFailure(tool) ? undefined : tool),
    tryLoginShell(),
    Promise.all(AGENTS.map(async (agent) => ({ agent, ...(await tryAgent(agent, project)) }))),
  ]);
  // An installed hook also shows that an agent is in use. The exception is forge-cli, the agent that has `programs`:
  // it shares pi's extension, so the hook may be there for pi alone.
  const relevant = trials.filter(
    ({ agent, hooks }) => isInUse(agent, project.root) || (hooks.length > 0 && !agent.programs),
  );
  const hooks = relevant.flatMap((trial) => trial.hooks);
  const noHooks = note("hooks", "none installed", "To guard an agent, run: store-guard setup <agent>");
  const checks = [
    ...setup,
    onPath,
    shim,
    preload,
    ...diagnosePreloadFile(),
    login,
    ...(hooks.length > 0 ? hooks : [noHooks]),
  ];
  const firstProblem = checks.find(({ status }) => status === "problem");
  const preloadGap = checks.find(({ name, status }) => (name === "mode" || name === "preload") && status !== "ok");
  // An unguarded agent fails `doctor <agent>`, but not plain `doctor`, so here it is only a note.
  const agents = relevant.map((trial) => ({ ...trial, summary: asNote(trial.summary) }));
  return {
    isProtected: !firstProblem,
    isInProject: project.root !== undefined,
    isShimOnPath: onPath.status === "ok",
    isGitSetUp: isGitSetUp(project),
    checks,
    own: [...setup, shim],
    shell: [
      coverageLine("calls by name", firstProblem, "store-cli, in this shell"),
      coverageLine("calls by path", preloadGap, "node …/store-cli.cjs, in this shell"),
    ],
    agents,
    git: await gitCoverage(project),
  };
}
