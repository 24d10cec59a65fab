// Where settings go, and what git says of them.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Failure } from "../../base/failure.ts";
import { programsOnPath } from "../../base/paths.ts";
import { oneOf } from "../../base/words.ts";
import { findRoot } from "../../forge/project.ts";
import type { Agent, Site } from "../../hook/agents/agent.ts";
import { AGENT_NAMES, agentNamed } from "../../hook/agents/agents.ts";
import { askGit } from "../git.ts";

export function userSite(): Site {
  return { root: undefined, top: undefined, home: os.homedir(), env: process.env };
}

export async function projectSite(root: string): Promise<Site> {
  return { ...userSite(), root, top: (await askGit(root, "rev-parse", "--show-toplevel")) ?? root };
}

export async function chosenSite(isForUser: boolean): Promise<Site> {
  const root = findRoot(process.cwd());
  if (!root && !isForUser) throw new Failure("this is no Forge project. Run it inside one, or add --user.");
  return root && !isForUser ? projectSite(root) : userSite();
}

/** The folders that a removal must leave, however empty. */
export function topsOf({ root, top, home }: Site): string[] {
  return [root, top, home].flatMap((folder) => folder ?? []);
}

/** A file in git's own folder, such as `hooks`. Undefined outside a repository. */
export async function gitPath(cwd: string, name: string): Promise<string | undefined> {
  const place = await askGit(cwd, "rev-parse", "--git-path", name);
  return place && path.resolve(cwd, place);
}

export function isInUse({ name, signs }: Agent, root: string | undefined): boolean {
  return (
    programsOnPath(name, process.env.PATH).length > 0 || signs.some((sign) => root && fs.existsSync(`${root}/${sign}`))
  );
}

export async function worktreeCount(cwd: string): Promise<number> {
  return (await askGit(cwd, "worktree", "list", "--porcelain"))?.match(/^worktree /gm)?.length ?? 1;
}

/** Throws a Failure for a word that names no agent. */
export function chosenAgent(word: string | undefined): Agent {
  return agentNamed(oneOf("agent", word, AGENT_NAMES)) as Agent;
}
