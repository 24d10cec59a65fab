// The entry that the guard keeps in an agent's config, and where that config is.
import os from "node:os";
import path from "node:path";
import { type JsonObject, stringAt } from "../../base/json/value.ts";
import { packagePath } from "../../base/package-files.ts";
import { shellQuote } from "../../base/text/shell-quote.ts";
import { type Agent, STORE_TOOL_PATTERN } from "./agents.ts";

/**
 * An editor's PATH may have no node, so this one's folder goes first. Once the guard is uninstalled, or on a
 * teammate's machine, the command succeeds in silence: Gemini CLI takes "not found" for a denial.
 */
function hookCommand(): string {
  const guard = shellQuote(packagePath("shims/store-guard"));
  return `test ! -x ${guard} || PATH=${shellQuote(path.dirname(process.execPath))}:"$PATH" ${guard} hook`;
}

export function hookEntry(agent: Agent): { matcher: string; hooks: [JsonObject] } {
  const matcher = `^(${[...agent.shellTools, ...Object.keys(agent.fileTools), STORE_TOOL_PATTERN].join("|")})$`;
  return { matcher, hooks: [{ type: "command", command: hookCommand(), timeout: agent.timeout }] };
}

/** The command of a hook that is the guard's, whichever install or person wrote it. */
export function guardCommandIn(hook: unknown): string | undefined {
  const command = stringAt(hook, ["command"]);
  return command && /(^|[\s/])store-guard['"]? hook\s*$/.test(command) ? command : undefined;
}

/** `root` is the project's; without one, the file is the user's. */
export function configFile(agent: Agent, root: string | undefined): string {
  const [variable = "", file = ""] = agent.userOverride ?? [];
  const moved = root === undefined && process.env[variable];
  return moved ? path.resolve(moved, file) : path.join(root ?? os.homedir(), agent.configFile);
}
