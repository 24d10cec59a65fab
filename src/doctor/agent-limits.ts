// What an agent can still lack when its hook works, such as the preload that records its calls in the history.
// Each of these is only a note in doctor's report.

import { type Agent, personalHooks, type Setting, type Site } from "../agents/agent.ts";
import { objectFrom, valueAt } from "../base/json/value.ts";
import { isFile, readTextIfFile } from "../base/paths.ts";
import { ProjectView, passiveSources } from "../check/project-view.ts";
import type { Project } from "../forge/project.ts";
import { setsOwnNodeOptions } from "../setup/codex-environment.ts";
import { requireOption } from "../setup/environment.ts";
import { preloadStubFile } from "../setup/preload-stub.ts";
import { serverPreloadFile } from "../setup/server-preload.ts";
import { userSite } from "../setup/site.ts";
import { startFunctionEdit, startUpFile } from "../setup/start-function.ts";
import { type EditState, editFor, stateOf } from "../setup/text-edits.ts";
import { type Diagnosis, fine, note } from "./diagnosis.ts";
import { diagnoseRuleLevels } from "./examine.ts";

function stateOfSetting(setting: Setting): EditState {
  return stateOf(editFor(setting, preloadStubFile));
}

function isInPlace(setting: Setting): boolean {
  const { isPresent, isSettled } = stateOfSetting(setting);
  if (setting.type !== "toml-server-env") return isPresent && isSettled;
  // A project that does not define Forge's server needs no option for it.
  return isSettled && (!isPresent || isFile(serverPreloadFile()));
}

/** An agent with an empty list of environment settings gets its environment from the file that holds its hook. */
function hasEnvironmentAt(agent: Agent, site: Site): boolean {
  const environment = agent.environment?.(site) ?? [];
  return (environment.length > 0 ? environment : agent.hook(site)).every(isInPlace);
}

/** A project's file with a NODE_OPTIONS of the user's own, which the agent takes in place of the guard's. */
function fileThatHidesPreload(settings: readonly Setting[]): string | undefined {
  const setsOwnOptions = (file: string): boolean => {
    const text = readTextIfFile(file) ?? "";
    return file.endsWith(".toml")
      ? setsOwnNodeOptions(text)
      : Boolean(valueAt(objectFrom(text), ["env", "NODE_OPTIONS"]));
  };
  return settings.flatMap((setting) => ("hiddenBy" in setting && setting.hiddenBy) || []).find(setsOwnOptions);
}

/** The shell's start-up file, if it has the function that starts this agent behind the guard. */
async function fileWithStartFunction(agent: Agent): Promise<string | undefined> {
  const startUp = await startUpFile(userSite());
  if (!startUp) return undefined;
  const { isPresent, isSettled } = stateOf(startFunctionEdit(agent, startUp));
  return isPresent && isSettled ? startUp : undefined;
}

/** setup leaves a TOML table alone if it has a NODE_OPTIONS of the user's. Only then is the option worth printing. */
function remedyForPreload(agent: Agent, settings: readonly Setting[]): string {
  const skipped = settings.find((setting) => {
    const { isPresent, isSettled } = stateOfSetting(setting);
    return setting.type === "toml-env" && isSettled && !isPresent;
  });
  if (!skipped) return `Run: store-guard setup ${agent.name}, or start it with store-guard run.`;
  return `Add this to the NODE_OPTIONS in ${skipped.file}: ${requireOption(preloadStubFile())}`;
}

/** The hook only checks a call. The lock and the history come from the preload. */
async function diagnosePreload(agent: Agent, sites: readonly Site[]): Promise<Diagnosis> {
  const unrecorded = "its calls are checked, but they cannot be undone, and two at once may overwrite each other";
  if (agent.environment) {
    const settings = sites.flatMap((site) => agent.environment?.(site) ?? []);
    const hiding = fileThatHidesPreload(settings);
    if (hiding)
      return note(
        "preload",
        unrecorded,
        `Move the NODE_OPTIONS in ${hiding} to your own settings, and run setup again.`,
      );
    if (sites.some((site) => hasEnvironmentAt(agent, site)))
      return fine("preload", "set by its settings, so its calls are also recorded and can be undone");
    return note("preload", unrecorded, remedyForPreload(agent, settings));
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

/** A hook in the project that setup would replace may guard the store, and still lack what this release adds. */
function diagnoseOldSettings(agent: Agent, sites: readonly Site[]): Diagnosis | undefined {
  const hooks = sites.flatMap((site) => (site.root ? [...agent.hook(site), ...personalHooks(agent, site)] : []));
  const old = hooks.find((setting) => stateOfSetting(setting).isPresent && !isInPlace(setting));
  return (
    old && note("old settings", `${old.file} is not as this version writes it`, `Run: store-guard setup ${agent.name}`)
  );
}

export async function diagnoseLimits(agent: Agent, sites: readonly Site[], project: Project): Promise<Diagnosis[]> {
  // Settings in another form may well load the preload, but diagnosePreload would not recognise them.
  const limits = [diagnoseOldSettings(agent, sites) ?? (await diagnosePreload(agent, sites))];
  limits.push(...(await diagnoseDirectCommand(agent)));
  if (project.root) limits.push(...diagnoseLoweredChecks(project));
  return limits;
}
