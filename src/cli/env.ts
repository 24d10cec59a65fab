// The env and run commands, which put a shell or a program and its children behind the shim and the preload. That takes
// the shims' folder on PATH, and an option in NODE_OPTIONS.

import crypto from "node:crypto";
import path from "node:path";
import { type Agent, programsOf } from "../agents/agent.ts";
import { AGENTS } from "../agents/agents.ts";
import { Failure, packagePath, print, STDOUT } from "../base/output.ts";
import { shellQuote } from "../base/text.ts";
import { supplyAuthor } from "../history/author.ts";
import { ensurePreloadStub, requireOption } from "../setup/home-files.ts";
import { type Invocation, printJson } from "./command.ts";

export interface GuardEnvironment {
  /** The folder that goes first on PATH. */
  shims: string;
  /** The file that `nodeOption` names. */
  stub: string;
  /** The option that loads the preload, and goes last in NODE_OPTIONS. */
  nodeOption: string;
  isAudit: boolean;
}

function guardEnvironment(switches: ReadonlySet<string>): GuardEnvironment {
  const shims = packagePath("shims");
  if (shims.includes(":")) throw new Failure(`${shims} cannot go on PATH, as it has a colon in it. Install elsewhere.`);
  const stub = ensurePreloadStub();
  return { shims, stub, nodeOption: requireOption(stub), isAudit: switches.has("audit") };
}

/** The variables' values once the settings are applied to `env`. Applying them twice changes nothing more. */
function asValues({ shims, nodeOption, isAudit }: GuardEnvironment, env: NodeJS.ProcessEnv): Record<string, string> {
  const { PATH = "", NODE_OPTIONS = "" } = env;
  const isFirstOnPath = `${PATH}:`.startsWith(`${shims}:`);
  const values: Record<string, string> = {
    PATH: isFirstOnPath ? PATH : [shims, PATH].filter(Boolean).join(":"),
    NODE_OPTIONS: NODE_OPTIONS.includes(nodeOption) ? NODE_OPTIONS : `${NODE_OPTIONS} ${nodeOption}`.trimStart(),
  };
  if (isAudit) values.STORE_GUARD_AUDIT = "1";
  return values;
}

/** The script reads PATH and NODE_OPTIONS when it runs, so it can also be saved to a file and loaded later. */
function asPosixScript({ shims, nodeOption, isAudit }: GuardEnvironment): string[] {
  const folder = shellQuote(shims);
  const option = shellQuote(nodeOption);
  return [
    `case "\${PATH-}:" in ${folder}:*) ;; *) PATH=${folder}"\${PATH:+:$PATH}" ;; esac;`,
    `case "\${NODE_OPTIONS-}" in *${option}*) ;; *) NODE_OPTIONS="\${NODE_OPTIONS:+$NODE_OPTIONS }"${option} ;; esac;`,
    `export PATH NODE_OPTIONS${isAudit ? " STORE_GUARD_AUDIT=1" : ""};`,
  ];
}

/** The same as asPosixScript, for fish. */
function asFishScript({ shims, nodeOption, isAudit }: GuardEnvironment): string[] {
  const folder = shellQuote(shims);
  const option = shellQuote(nodeOption);
  const lines = [
    `test "$PATH[1]" = ${folder}; or set -gx PATH ${folder} $PATH;`,
    `string replace -q -- ${option} '' "$NODE_OPTIONS"; or set -gx NODE_OPTIONS (string trim -l -- "$NODE_OPTIONS "${option});`,
  ];
  if (isAudit) lines.push("set -gx STORE_GUARD_AUDIT 1;");
  return lines;
}

export function env({ switches, values }: Invocation): number {
  const settings = guardEnvironment(switches);
  if (switches.has("json")) printJson(asValues(settings, process.env));
  else print(STDOUT, `${(values.shell === "fish" ? asFishScript : asPosixScript)(settings).join("\n")}\n`);
  return 0;
}

/** The agent that this program is, if it is one. */
function agentOf(program: string): Agent | undefined {
  const name = path.basename(program);
  return AGENTS.find((agent) => [agent.name, ...programsOf(agent, process.env.PATH)].includes(name));
}

/**
 * Prints a script, which shims/store-guard knows by its first line and evaluates. The script ends in an exec, which
 * leaves no process in between, so the terminal, the signals and the exit code are the command's own.
 */
export function run({ words, switches }: Invocation): number {
  const agent = agentOf(words[0] ?? "");
  const settings = guardEnvironment(switches);
  const variables = supplyAuthor({ agent: agent?.name, session: crypto.randomUUID() }, process.env);
  const mounts = agent?.mountsVariable;
  if (mounts) variables[mounts] = [...new Set([...(process.env[mounts]?.split(",") ?? []), settings.stub])].join(",");
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${shellQuote(value)}`);
  const start = [
    `export ${assignments.join(" ")}`,
    // The command's words are not written into the script. The shell still has them as its own last arguments.
    `shift $(($# - ${words.length}))`,
    'exec "$@"',
  ];
  print(STDOUT, ["# run", ...asPosixScript(settings), ...start, ""].join("\n"));
  return 0;
}
