// Installs and uninstalls the hook alone. shims/store-guard sends a bare `hook` straight to hook/main.ts.

import { personalHooks } from "../agents/agent.ts";
import { wrap } from "../base/text/layout.ts";
import { oneOf } from "../base/text/words.ts";
import { launcherEdit } from "../setup/launcher.ts";
import { planFiles, writeFiles } from "../setup/settings-files.ts";
import { chosenAgent, chosenSite, topsOf } from "../setup/site.ts";
import { editFor } from "../setup/text-edits.ts";
import { type Invocation, printJson, printLines } from "./command.ts";
import { HOOK_ACTIONS } from "./specs.ts";

export function hook({ words: [verb, name], switches }: Invocation): number {
  const isInstall = oneOf("action", verb, HOOK_ACTIONS) === "install";
  const agent = chosenAgent(name);
  const site = chosenSite(switches.has("user"));
  // setup may have put the hook in a personal file too.
  const personal = isInstall ? [] : personalHooks(agent, site);
  const settings = [...agent.hook(site), ...personal];
  const direction = isInstall ? "add" : "remove";
  const files = planFiles([launcherEdit(), ...settings.map((setting) => editFor(setting, String))], direction);
  writeFiles(files, direction, topsOf(site));

  const [file, changed] = [settings[0]?.file, files.length > 0];
  const [done, idle] = isInstall
    ? ["Installed the hook in", "The hook is already in"]
    : ["Removed the hook from", "The hook is not in"];
  const toDo = isInstall ? [agent.stillToDo, `Then try it with store-guard doctor ${agent.name}.`] : [];
  if (switches.has("json")) printJson({ agent: agent.name, file, changed, toDo });
  else printLines([`${changed ? done : idle} ${file}`, ...toDo.flatMap((line) => wrap(line, "- "))]);
  return 0;
}
