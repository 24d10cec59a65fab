// What an agent can still lack when its hook works, such as the preload that records its calls in the history.
// Each of these is only a note in doctor's report.

import type { Agent, Site } from "../agents/agent.ts";
import { isFile } from "../base/paths.ts";
import { ProjectView } from "../check/project-view.ts";
import { passiveSources } from "../check/sources.ts";
import type { Project } from "../forge/project.ts";
import { nodeOptionAt } from "../setup/environment.ts";
import { portableOption, portablePreloadFile } from "../setup/portable-preload.ts";
import { preloadStubFile } from "../setup/preload-stub.ts";
import { userSite } from "../setup/site.ts";
import { startFunctionEdit, startUpFile } from "../setup/start-function.ts";
import { editFor, isInFile, isSkippedBySetup } from "../setup/text-edits.ts";
import { type Diagnosis, fine, note } from "./diagnosis.ts";
import { diagnoseEarlierForms } from "./earlier-forms.ts";
import { diagnoseRuleLevels } from "./examine.ts";

/** An agent with an empty list of environment settings gets its environment from the file that holds its hook. */
function hasEnvironmentAt(agent: Agent, site: Site): boolean {
  const environment = agent.environment?.(site) ?? [];
  const settings = environment.length > 0 ? environment : agent.hook(site);
  const edits = settings.map((setting) => editFor(setting, () => nodeOptionAt(site, preloadStubFile)));
  const needsPortablePreload = site.root !== undefined && environment.length > 0;
  return edits.every(isInFile) && (!needsPortablePreload || isFile(portablePreloadFile()));
}

/** The shell's start-up file, if it has the function that starts this agent behind the guard. */
async function fileWithStartFunction(agent: Agent): Promise<string | undefined> {
  const startUp = await startUpFile(userSite());
  return startUp && isInFile(startFunctionEdit(agent, startUp)) ? startUp : undefined;
}

/** setup leaves a TOML file alone if it has a NODE_OPTIONS of the user's. Only then is the long option worth printing. */
function remedyForPreload(agent: Agent, sites: readonly Site[]): string {
  const settings = sites.flatMap((site) => agent.environment?.(site) ?? []);
  const skipped = settings.find((setting) => isSkippedBySetup(editFor(setting, portableOption)));
  if (!skipped) return `Run: store-guard setup ${agent.name}, or start it with store-guard run.`;
  return `Start it with store-guard run, or add this to the NODE_OPTIONS in ${skipped.file}: ${portableOption()}`;
}

/** The hook only checks a call. The lock and the history come from the preload. */
async function diagnosePreload(agent: Agent, sites: readonly Site[]): Promise<Diagnosis> {
  const unrecorded = "its calls are checked, but they cannot be undone, and two at once may overwrite each other";
  if (agent.environment) {
    if (sites.some((site) => hasEnvironmentAt(agent, site)))
      return fine("preload", "set by its settings, so its calls are also recorded and can be undone");
    return note("preload", unrecorded, remedyForPreload(agent, sites));
  }
  const startUp = await fileWithStartFunction(agent);
  if (startUp) return fine("preload", `set by ${startUp}, when it is started from a terminal`);
  return note("preload", unrecorded, `Run: store-guard setup ${agent.name} --user, or start it with store-guard run.`);
}

/** Some agents have a command that loads none of their settings, so that only a start function can guard it. */
async function diagnoseDirectCommand(agent: Agent): Promise<Diagnosis[]> {
  const { name, directCommand } = agent;
  if (!directCommand) return [];
  const startUp = await fileWithStartFunction(agent);
  if (startUp) return [fine(directCommand, `guarded in a terminal, by ${startUp}`)];
  const remedy = `With ${name} on PATH, run: store-guard setup ${name} --user`;
  return [note(directCommand, "unguarded in a terminal, where it loads no extension", remedy)];
}

/** A working hook still lets damage through if the project has lowered a rule, or has a Forge that is not known. */
function diagnoseLoweredChecks(project: Project): Diagnosis[] {
  const sources = passiveSources(project);
  const rules = diagnoseRuleLevels(new ProjectView(project, sources));
  if (rules.status !== "ok") return [rules];
  if (sources.transitions()) return [];
  return [
    note(
      "transitions",
      "the hook leaves status moves unchecked, as it does not know this Forge's version",
      "Upgrade store-guard, or reinstall Forge's tools if they name no version. Calls that go through the guard's store-cli are still checked.",
    ),
  ];
}

export async function diagnoseLimits(agent: Agent, sites: readonly Site[], project: Project): Promise<Diagnosis[]> {
  const limits = sites.filter(({ root }) => root).flatMap((site) => diagnoseEarlierForms(agent, site));
  // Settings in an earlier release's form may well load the preload, but diagnosePreload would not recognise them.
  if (limits.length === 0) limits.push(await diagnosePreload(agent, sites));
  limits.push(...(await diagnoseDirectCommand(agent)));
  if (project.root) limits.push(...diagnoseLoweredChecks(project));
  return limits;
}
