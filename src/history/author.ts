// Works out which agent and session this process works for, from the variables that agents set for the commands they
// run.
//
// Some agents set none. For those, `store-guard run` or the guard's plugin supplies STORE_GUARD_AGENT and
// STORE_GUARD_SESSION. A user can set the same two, and the user's values win over an agent's own. To tell the cases
// apart, supplied values are repeated in STORE_GUARD_SUPPLIED, as "<agent> <session>".
//
// A process that Forge's MCP server has started is told by the hook instead, through a file. The server's own variables
// cannot tell: Codex, OpenCode and pi give it no session, and Claude Code's server keeps its first one after /clear or
// --continue.

import fs from "node:fs";
import { fingerprint } from "../base/cache.ts";
import { debugFault } from "../base/output.ts";
import { ignoreInGit, makeSharedFolder, namesIn, readTextIfFile, shareLikeParent, uniqueWord } from "../base/paths.ts";
import { ancestors } from "../base/runtime.ts";
import { isStartedByServer } from "../forge/mcp-server.ts";
import { workFolder } from "../store/work-folder.ts";

export interface Author {
  agent?: string;
  session?: string;
}

/** An agent that the guard does not know has a session and no name, and some that it knows have no session. */
export function isAgent({ agent, session }: Author = {}): boolean {
  return (agent ?? session) !== undefined;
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

/** A file's name is `caller.<fingerprint of the arguments>.<time>.<unique word>`. */
const PREFIX = "caller.";
/** A call may wait a long while for the user's approval. After a day it is taken to have been declined. */
const LONGEST_WAIT_MS = 24 * 60 * 60 * 1000;

interface Caller extends Author {
  /** The ids of the processes above the hook, one of which is the agent. */
  processes: number[];
}

function prefixFor(argv: readonly string[]): string {
  return `${PREFIX}${fingerprint(JSON.stringify(argv))}.`;
}

/** Announces a call of store-cli with these arguments. For any other of Forge's tools, `argv` is empty. */
export function announceCaller(store: string, argv: readonly string[], author: Author): void {
  const folder = workFolder(store);
  makeSharedFolder(folder);
  const names = namesIn(folder);
  ignoreInGit(folder);
  const now = Date.now();
  for (const name of names) {
    const isDeclined = name.startsWith(PREFIX) && now - Number(name.split(".")[2]) > LONGEST_WAIT_MS;
    if (isDeclined) fs.rmSync(`${folder}/${name}`, { force: true });
  }
  const file = `${folder}/${prefixFor(argv)}${now}.${uniqueWord()}`;
  const caller: Caller = { ...author, processes: [...ancestors()] };
  fs.writeFileSync(file, JSON.stringify(caller), { flag: "wx" });
  shareLikeParent(file);
}

function readCaller(file: string): (Caller & { file: string })[] {
  try {
    return [{ ...JSON.parse(fs.readFileSync(file, "utf8")), file }];
  } catch {
    // Another process has just taken the file, or the hook is still writing it.
    return [];
  }
}

/**
 * Several sessions may have announced the same call. This keeps those of the agent that is nearest above this process,
 * which is the one that started the server.
 */
function ofNearestAgent<Found extends Caller>(callers: readonly Found[]): readonly Found[] {
  if (callers.length < 2) return callers;
  for (const pid of ancestors()) {
    const related = callers.filter(({ processes }) => processes.includes(pid));
    if (related.length > 0) return related;
  }
  return callers;
}

/**
 * If the server started this process, makes the announced caller its author, and that of its children. The newest
 * announcement counts, since an older one may be of a call that the user declined.
 */
export function adoptCaller(store: string, argv: readonly string[]): void {
  if (!isStartedByServer()) return;
  try {
    const folder = workFolder(store);
    const prefix = prefixFor(argv);
    const names = namesIn(folder).filter((name) => name.startsWith(prefix));
    const caller = ofNearestAgent(names.sort().flatMap((name) => readCaller(`${folder}/${name}`))).at(-1);
    if (!caller) return;
    // Without STORE_GUARD_SUPPLIED, these two win over the variables of every agent.
    delete process.env.STORE_GUARD_SUPPLIED;
    if (caller.agent) process.env.STORE_GUARD_AGENT = caller.agent;
    process.env.STORE_GUARD_SESSION = caller.session;
    fs.unlinkSync(caller.file);
  } catch (error) {
    debugFault(error);
  }
}
