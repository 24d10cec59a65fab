import crypto from "node:crypto";
import path from "node:path";
import { programsOf } from "../agents/agent.ts";
import { AGENTS } from "../agents/agents.ts";
import { print, STDOUT } from "../base/output.ts";
import { shellQuote } from "../base/text/shell-quote.ts";
import { supplyAuthor } from "../history/author.ts";
import { asFishScript, asPosixScript, asValues, droppingPortableOption, guardSettings } from "../setup/environment.ts";
import { type Invocation, printJson } from "./command.ts";

export function env({ switches, values }: Invocation): number {
  const settings = guardSettings(switches);
  if (switches.has("json")) printJson(asValues(settings, process.env));
  else {
    const posixScript = [...droppingPortableOption(process.env), ...asPosixScript(settings)];
    print(STDOUT, `${(values.shell === "fish" ? asFishScript(settings) : posixScript).join("\n")}\n`);
  }
  return 0;
}

/**
 * Prints a script that shims/store-guard evaluates. Its exec leaves no process in between, so the terminal, signals
 * and exit code are the command's own.
 */
export function run({ words, switches }: Invocation): number {
  // The command's words never pass through this script: the shell still has them as its own last arguments.
  const agent = AGENTS.find((one) =>
    [one.name, ...programsOf(one, process.env.PATH)].includes(path.basename(words[0] ?? "")),
  )?.name;
  const author = Object.entries(supplyAuthor({ agent, session: crypto.randomUUID() }, process.env));
  const start = [
    `export ${author.map(([name, value]) => `${name}=${shellQuote(value)}`).join(" ")}`,
    `shift $(($# - ${words.length}))`,
    'exec "$@"',
  ];
  print(STDOUT, ["# run", ...asPosixScript(guardSettings(switches)), ...start, ""].join("\n"));
  return 0;
}
