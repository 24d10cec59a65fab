// The env and run commands, which give a shell or a program the variables that guard its store-cli calls.

import crypto from "node:crypto";
import path from "node:path";
import { type Agent, programsOf } from "../agents/agent.ts";
import { AGENTS } from "../agents/agents.ts";
import { print, STDOUT } from "../base/output.ts";
import { shellQuote } from "../base/text/message.ts";
import { supplyAuthor } from "../history/author.ts";
import { asFishScript, asPosixScript, asValues, guardSettings } from "../setup/environment.ts";
import { type Invocation, printJson } from "./command.ts";

export function env({ switches, values }: Invocation): number {
  const settings = guardSettings(switches);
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
  const settings = guardSettings(switches);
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
