// Which agent and session this process works for.

import { ancestors } from "../base/runtime.ts";
import { readTextIfFile } from "../base/text/decode.ts";

export interface Author {
  agent?: string;
  session?: string;
}

/** Any of an agent's variables shows that it started this process. */
interface AgentVariables {
  agent: string;
  sign?: string;
  session?: string;
}

/** Where nothing else tells nested agents apart, the first wins. Claude Code is last, as it most often starts the others. */
const AGENT_VARIABLES: readonly AgentVariables[] = [
  { agent: "codex", session: "CODEX_THREAD_ID" },
  { agent: "copilot", sign: "COPILOT_CLI", session: "COPILOT_AGENT_SESSION_ID" },
  { agent: "gemini", sign: "GEMINI_CLI" },
  { agent: "opencode", sign: "OPENCODE" },
  { agent: "pi", sign: "PI_CODING_AGENT", session: "PI_SESSION_ID" },
  { agent: "goose", session: "AGENT_SESSION_ID" },
  { agent: "claude", sign: "CLAUDECODE", session: "CLAUDE_CODE_SESSION_ID" },
];

const LONGEST_NAME = 200;

/** An agent passes its variables on to one that it starts. The inner one's are the first that an ancestor lacks. */
function innermost(present: readonly AgentVariables[], env: NodeJS.ProcessEnv): AgentVariables | undefined {
  for (const pid of present.length > 1 ? ancestors() : []) {
    const settings = readTextIfFile(`/proc/${pid}/environ`)?.split("\0");
    const isNew = (name: string | undefined): boolean =>
      !!name && !!env[name] && !settings?.includes(`${name}=${env[name]}`);
    const found = present.find(({ sign, session }) => isNew(sign) || isNew(session));
    if (found) return found;
  }
  return present[0];
}

/** What the user has set. `run` and the plugins set the same variables, and repeat their values in STORE_GUARD_SUPPLIED. */
function chosenAuthor({
  STORE_GUARD_AGENT: agent,
  STORE_GUARD_SESSION: session,
  STORE_GUARD_SUPPLIED = "",
}: NodeJS.ProcessEnv): Author {
  const supplied = STORE_GUARD_SUPPLIED.split(" ");
  return { agent: agent === supplied[0] ? undefined : agent, session: session === supplied[1] ? undefined : session };
}

function withShortNames({ agent, session }: Author): Author {
  return { agent: agent?.slice(0, LONGEST_NAME) || undefined, session: session?.slice(0, LONGEST_NAME) || undefined };
}

export function currentAuthor(env: NodeJS.ProcessEnv): Author {
  const present = AGENT_VARIABLES.filter(({ sign = "", session = "" }) => env[sign] || env[session]);
  const supplied = env.STORE_GUARD_SUPPLIED?.split(" ", 1)[0];
  // An agent that sets no variable of its own may also have been started by one that does.
  if (supplied && present.every(({ agent }) => agent !== supplied))
    present.push({ agent: supplied, sign: "STORE_GUARD_SUPPLIED" });
  const [chosen, found] = [chosenAuthor(env), innermost(present, env)];
  const agent = chosen.agent || found?.agent || env.STORE_GUARD_AGENT;
  const session = chosen.session || env[found?.session ?? ""] || env.STORE_GUARD_SESSION;
  return withShortNames({ agent, session });
}

/**
 * The author that the agent's own store-cli calls get, worked out in its hook. `stated` is what the hook's arguments and
 * payload say. The variables alone will not do: they may be those of another agent, which started this one.
 */
export function authorInHook(stated: Author, env: NodeJS.ProcessEnv): Author {
  const [suppliedAgent, suppliedSession] = env.STORE_GUARD_SUPPLIED?.split(" ") ?? [];
  // One agent may run another's hook, and then the variable that holds the payload's session tells which it is.
  const owner = AGENT_VARIABLES.find(({ session }) => session && stated.session && env[session] === stated.session);
  let agent = owner?.agent ?? stated.agent;
  let session = stated.session;
  if (agent === "gemini") {
    // Gemini CLI tells its shell of no session, so its calls get the one that `run` made up.
    session = env.STORE_GUARD_SESSION || session;
  } else if (agent === "pi" && (suppliedAgent === "pi" || suppliedAgent === "forge-cli")) {
    // The extension, which forge-cli loads too, sets these variables just before it starts the hook.
    agent = suppliedAgent;
    session = suppliedSession;
  }
  const chosen = chosenAuthor(env);
  return withShortNames({ agent: chosen.agent || agent, session: chosen.session || session });
}

/** The variables that name an author for an agent that names none itself. The user's own choice stays. */
export function supplyAuthor({ agent = "", session = "" }: Author, env: NodeJS.ProcessEnv): Record<string, string> {
  const chosen = chosenAuthor(env);
  return {
    STORE_GUARD_AGENT: chosen.agent || agent,
    STORE_GUARD_SESSION: chosen.session || session,
    STORE_GUARD_SUPPLIED: `${agent} ${session}`,
  };
}
