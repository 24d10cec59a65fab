// Installs and uninstalls the hook. shims/store-guard sends a bare `hook` straight to its door.

import { Failure } from "../base/failure.ts";
import { wrap } from "../base/text/layout.ts";
import { oneOf } from "../base/words.ts";
import { findRoot } from "../forge/project.ts";
import { AGENT_NAMES, AGENTS } from "../hook/agents/agents.ts";
import { configFile } from "../hook/agents/hook-entry.ts";
import { installHook, uninstallHook } from "../hook/agents/install.ts";
import { type Invocation, printJson, printLines } from "./command.ts";
import { HOOK_ACTIONS } from "./specs.ts";

export function hook({ words: [verb, name], switches }: Invocation): number {
  const [action, agentName] = [oneOf("action", verb, HOOK_ACTIONS), oneOf("agent", name, AGENT_NAMES)];
  const agent = AGENTS[agentName];
  const root = switches.has("user") ? undefined : findRoot(process.cwd());
  if (!root && !switches.has("user")) throw new Failure("this is no Forge project. Run it inside one, or add --user.");

  const isInstall = action === "install";
  const [file, changed] = [configFile(agent, root), (isInstall ? installHook : uninstallHook)(agent, root)];
  const [done, idle] = isInstall
    ? ["Installed the hook in", "The hook is already in"]
    : ["Removed the hook from", "The hook is not in"];
  const toDo = [
    agent.stillToDo,
    ...(root
      ? ["The hook names paths on this machine. In a file that the team shares, it does nothing for the others."]
      : []),
    "Then try it with store-guard doctor.",
  ].filter(() => isInstall);
  if (switches.has("json")) printJson({ agent: agentName, file, changed, toDo });
  else printLines([`${changed ? done : idle} ${file}`, ...toDo.flatMap((line) => wrap(line, "- "))]);
  return 0;
}
