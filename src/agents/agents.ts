// The agents that the guard knows.

import type { Agent } from "./agent.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { copilot } from "./copilot.ts";
import { forgeCli } from "./forge-cli.ts";
import { gemini } from "./gemini.ts";
import { goose } from "./goose.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";

export const AGENTS: readonly Agent[] = [claude, codex, copilot, forgeCli, gemini, goose, opencode, pi];
export const AGENT_NAMES = AGENTS.map(({ name }) => name);

export function agentNamed(name: string | undefined): Agent | undefined {
  return AGENTS.find((agent) => agent.name === name);
}
