// `hook install` and `hook uninstall`, which change only an agent's hook and none of its other settings.
// The bare `hook` that an agent runs never comes here: shims/store-guard sends it straight to hook/main.ts.

import { personalHooks } from "../agents/agent.ts";
import { wrap } from "../base/text/layout.ts";
import { oneOf } from "../base/text/words.ts";
import { launcherEdit } from "../setup/launcher.ts";
import { planFiles, writeFiles } from "../setup/settings-files.ts";
import { chosenAgent, chosenSite, topsOf } from "../setup/site.ts";
import { editFor } from "../setup/text-edits.ts";
import { type Invocation, printJson, printLines } from "./command.ts";
import { HOOK_ACTIONS } from "./specs.ts";

function outcomeWords(isInstall: boolean, isChanged: boolean): string {
  if (isInstall) return isChanged ? "Installed the hook in" : "The hook is already in";
  return isChanged ? "Removed the hook from" : "The hook is not in";
}

export function hook({ words: [verb, name], switches }: Invocation): number {
  const isInstall = oneOf("action", verb, HOOK_ACTIONS) === "install";
  const agent = chosenAgent(name);
  const site = chosenSite(switches.has("user"));
  // setup may have put the hook in a personal file too.
  const personal = isInstall ? [] : personalHooks(agent, site);
  const settings = [...agent.hook(site), ...personal];
  const direction = isInstall ? "add" : "remove";
  // A hook's settings do not load the preload, so they need no Node option.
  const edits = settings.map((setting) => editFor(setting, () => ""));
  const files = planFiles([launcherEdit(), ...edits], direction);
  writeFiles(files, direction, topsOf(site));

  const file = settings[0]?.file;
  const changed = files.length > 0;
  const toDo = isInstall ? [agent.stillToDo, `Then try it with store-guard doctor ${agent.name}.`] : [];
  if (switches.has("json")) printJson({ agent: agent.name, file, changed, toDo });
  else printLines([`${outcomeWords(isInstall, changed)} ${file}`, ...toDo.flatMap((line) => wrap(line, "- "))]);
  return 0;
}
