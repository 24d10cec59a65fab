// Runs each installed hook command on a bad call, since a dead hook allows everything in silence.

import { SetupFailure } from "../../base/failure.ts";
import { shellLine } from "../../base/text/shell-quote.ts";
import type { Project } from "../../forge/project.ts";
import { TOOL_NAME } from "../../forge/real-tool.ts";
import { AGENT_NAMES, AGENTS, type Agent, type AgentName } from "../../hook/agents/agents.ts";
import { configFile } from "../../hook/agents/hook-entry.ts";
import { installedCommands } from "../../hook/agents/install.ts";
import { type Diagnosis, fine, note } from "./diagnosis.ts";
import { attempt, BAD_CALL, outcomeOf, wasBlocked } from "./trials.ts";

function badPayload({ eventKey, event, folderKey, shellTools }: Agent, cwd: string): string {
  const command = shellLine([TOOL_NAME, ...BAD_CALL]);
  return JSON.stringify({ [eventKey]: event, [folderKey]: cwd, tool_name: shellTools[0], tool_input: { command } });
}

async function tryConfig(name: AgentName, root: string | undefined, cwd: string): Promise<Diagnosis[]> {
  const [agent, label] = [AGENTS[name], `${name} hook`];
  const file = configFile(agent, root);
  let commands: string[];
  try {
    commands = installedCommands(agent, root);
  } catch (error) {
    if (!(error instanceof SetupFailure)) throw error;
    return [note(label, error.problem, error.remedy)];
  }
  const results = await Promise.all(
    commands.map((command) => attempt(["/bin/sh", ["-c", command]], badPayload(agent, cwd))),
  );
  const remedy = `Run: store-guard hook install ${name}${root ? "" : " --user"}`;
  return results.map((result) =>
    wasBlocked(result)
      ? fine(label, `blocked a bad call (${file})`)
      : note(label, `dead: the command in ${file} did not block a bad call (${outcomeOf(result)})`, remedy),
  );
}

export async function tryHooks({ root, cwd }: Project): Promise<Diagnosis[]> {
  const places = root ? [root, undefined] : [undefined];
  const found = await Promise.all(AGENT_NAMES.flatMap((name) => places.map((place) => tryConfig(name, place, cwd))));
  const remedy = "For an agent started from an editor, run: store-guard hook install <agent>";
  return found.flat().length > 0 ? found.flat() : [note("hooks", "none installed", remedy)];
}
