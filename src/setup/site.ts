// Where settings go, and what git says of them.

import fs from "node:fs";
import os from "node:os";
import { type Agent, programsOf, type Site } from "../agents/agent.ts";
import { AGENT_NAMES, AGENTS, agentNamed } from "../agents/agents.ts";
import { Failure } from "../base/failure.ts";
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
  const root = findRoot(process.cwd());
  if (!root && !isForUser)
    throw new Failure(
      "this folder is in no Forge project. Run this inside one, or add --user to guard all of your projects.",
    );
  return root && !isForUser ? projectSite(root) : userSite();
}

/** The folders that a removal must leave, however empty. */
export function topsOf({ root, top, home }: Site): string[] {
  return [root, top, home].flatMap((folder) => folder ?? []);
}

export function isInUse(agent: Agent, root: string | undefined): boolean {
  return (
    programsOf(agent, process.env.PATH).length > 0 ||
    agent.signs.some((sign) => root && fs.existsSync(`${root}/${sign}`))
  );
}

/** Throws a Failure for a word that names no agent. */
export function chosenAgent(word: string | undefined): Agent {
  const byProgram = AGENTS.find(({ programs }) => programs?.names.includes(word ?? ""));
  return byProgram ?? (agentNamed(oneOf("agent", word, AGENT_NAMES)) as Agent);
}
