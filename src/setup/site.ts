// What a command of setup applies to: the site, which is the project or the user's home folder, and the agents.

import fs from "node:fs";
import os from "node:os";
import { type Agent, programsOf, type Site } from "../agents/agent.ts";
import { AGENT_NAMES, AGENTS, agentNamed } from "../agents/agents.ts";
import { Failure } from "../base/output.ts";
import { oneOf } from "../base/text/words.ts";
import { findRoot } from "../forge/project.ts";
import { askGit } from "../git/run.ts";

export function userSite(): Site {
  return { root: undefined, top: undefined, home: os.homedir(), env: process.env };
}

export function projectSite(root: string): Site {
  return { ...userSite(), root, top: askGit(root, "rev-parse", "--show-toplevel") ?? root };
}

export function chosenSite(isForUser: boolean): Site {
  if (isForUser) return userSite();
  const root = findRoot(process.cwd());
  if (!root)
    throw new Failure(
      "this folder is in no Forge project. Run this inside one, or add --user to guard all of your projects.",
    );
  return projectSite(root);
}

/** The folders that a removal must not delete, even if it leaves them empty. */
export function topsOf({ root, top, home }: Site): string[] {
  return [root, top, home].filter((folder) => folder !== undefined);
}

/** Whether the agent's program is on PATH, or the project has one of its files. */
export function isInUse(agent: Agent, root: string | undefined): boolean {
  return (
    programsOf(agent, process.env.PATH).length > 0 ||
    agent.signs.some((sign) => root && fs.existsSync(`${root}/${sign}`))
  );
}

/** The agent that a word names, by its own name or by its program's. Throws a Failure if there is none. */
export function chosenAgent(word: string | undefined): Agent {
  const byProgram = AGENTS.find(({ programs }) => programs?.names.includes(word ?? ""));
  return byProgram ?? (agentNamed(oneOf("agent", word, AGENT_NAMES)) as Agent);
}
