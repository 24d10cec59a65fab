// Works out which agent and session this process works for, from the variables that agents set for the commands they
// run.
//
// Some agents set none. For those, `store-guard run` or the guard's plugin supplies STORE_GUARD_AGENT and
// STORE_GUARD_SESSION. A user can set the same two, and the user's values win over an agent's own. To tell the cases
// apart, supplied values are repeated in STORE_GUARD_SUPPLIED, as "<agent> <session>".

import { readTextIfFile } from "../base/paths.ts";
import { ancestors } from "../base/runtime.ts";

export interface Author {
  agent?: string;
  session?: string;
}

/** The names of the variables that an agent sets. Either of them shows that the agent started this process. */
interface AgentVariables {
  agent: string;
  /** A variable whose presence is all that matters. */
  marker?: string;
  /** The variable that holds the session's id. */
  session?: string;
}

/**
 * If several agents' variables are set and it cannot be told which is the innermost, the first in this list wins.
 * Claude Code is last, because it is most often the one that starts the others.
 */
const AGENT_VARIABLES: readonly AgentVariables[] = [
  { agent: "codex", session: "CODEX_THREAD_ID" },
  { agent: "copilot", marker: "COPILOT_CLI", session: "COPILOT_AGENT_SESSION_ID" },
  { agent: "gemini", marker: "GEMINI_CLI" },
  { agent: "opencode", marker: "OPENCODE" },
  { agent: "pi", marker: "PI_CODING_AGENT", session: "PI_SESSION_ID" },
  { agent: "goose", session: "AGENT_SESSION_ID" },
  { agent: "claude", marker: "CLAUDECODE", session: "CLAUDE_CODE_SESSION_ID" },
];

const LONGEST_NAME = 200;

/**
 * Of the agents whose variables are set, the one that is nearest to this process. If Claude Code starts Codex, then
 * Codex's commands have the variables of both. Going up through the ancestors, Codex's are the first to be missing.
 */
function innermost(present: readonly AgentVariables[], env: NodeJS.ProcessEnv): AgentVariables | undefined {
  if (present.length < 2) return present[0];
  for (const pid of ancestors()) {
    const ancestorEnv = readTextIfFile(`/proc/${pid}/environ`)?.split("\0");
    const isSetBelowAncestor = (name: string | undefined): boolean =>
      !!name && !!env[name] && !ancestorEnv?.includes(`${name}=${env[name]}`);
    const found = present.find(({ marker, session }) => isSetBelowAncestor(marker) || isSetBelowAncestor(session));
    if (found) return found;
  }
  return present[0];
}

/** The agent and session that `store-guard run` or a plugin has supplied. */
function suppliedAuthor(env: NodeJS.ProcessEnv): Author {
  const [agent, session] = (env.STORE_GUARD_SUPPLIED ?? "").split(" ");
  return { agent, session };
}

/** The agent and session that the user has set, and that were not merely supplied. */
function chosenAuthor(env: NodeJS.ProcessEnv): Author {
  const { STORE_GUARD_AGENT: agent, STORE_GUARD_SESSION: session } = env;
  const supplied = suppliedAuthor(env);
  return {
    agent: agent === supplied.agent ? undefined : agent,
    session: session === supplied.session ? undefined : session,
  };
}

function withShortNames({ agent, session }: Author): Author {
  return { agent: agent?.slice(0, LONGEST_NAME) || undefined, session: session?.slice(0, LONGEST_NAME) || undefined };
}

export function currentAuthor(env: NodeJS.ProcessEnv): Author {
  const present = AGENT_VARIABLES.filter(({ marker = "", session = "" }) => env[marker] || env[session]);
  const supplied = suppliedAuthor(env).agent;
  // An agent with no variable of its own may have been started by one that has. It competes by STORE_GUARD_SUPPLIED.
  if (supplied && present.every(({ agent }) => agent !== supplied))
    present.push({ agent: supplied, marker: "STORE_GUARD_SUPPLIED" });
  const chosen = chosenAuthor(env);
  const found = innermost(present, env);
  const agent = chosen.agent || found?.agent || env.STORE_GUARD_AGENT;
  const session = chosen.session || env[found?.session ?? ""] || env.STORE_GUARD_SESSION;
  return withShortNames({ agent, session });
}

/**
 * The author for what an agent's hook sees. It must equal what `currentAuthor` gives the same agent's store-cli calls,
 * so that one undo takes back both. `stated` is what the hook's arguments and payload say. The variables alone are not
 * enough here, because they may be those of another agent, which started this one.
 */
export function authorInHook(stated: Author, env: NodeJS.ProcessEnv): Author {
  const { agent: suppliedAgent, session: suppliedSession } = suppliedAuthor(env);
  // An agent may run a hook that was installed for another. The variable that holds the payload's session shows which.
  const owner = AGENT_VARIABLES.find(({ session }) => session && stated.session && env[session] === stated.session);
  let agent = owner?.agent ?? stated.agent;
  let session = stated.session;
  if (agent === "gemini") {
    // Gemini CLI gives its commands no session id, so its calls have the one that `store-guard run` made up.
    session = env.STORE_GUARD_SESSION || session;
  } else if (agent === "pi" && (suppliedAgent === "pi" || suppliedAgent === "forge-cli")) {
    // The extension, which forge-cli loads too, sets these variables just before it starts the hook.
    agent = suppliedAgent;
    session = suppliedSession;
  }
  const chosen = chosenAuthor(env);
  return withShortNames({ agent: chosen.agent || agent, session: chosen.session || session });
}

/**
 * The variables to set for an agent that does not name itself or its session. Values that the user has set are kept.
 */
export function supplyAuthor({ agent = "", session = "" }: Author, env: NodeJS.ProcessEnv): Record<string, string> {
  const chosen = chosenAuthor(env);
  return {
    STORE_GUARD_AGENT: chosen.agent || agent,
    STORE_GUARD_SESSION: chosen.session || session,
    STORE_GUARD_SUPPLIED: `${agent} ${session}`,
  };
}
