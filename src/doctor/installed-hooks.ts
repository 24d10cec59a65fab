// Reads the guard's hooks as an agent would load them in one folder.

import { stripComments } from "jsonc-parser";
import { type Agent, personalHooks, type Setting, type Site } from "../agents/agent.ts";
import { hookLine } from "../agents/hook-lines.ts";
import { objectFrom, stringAt, valueAt } from "../base/json/value.ts";
import { isFile } from "../base/paths.ts";
import { readTextIfFile, withoutByteOrderMark } from "../base/text/decode.ts";
import { guardCommandIn } from "../setup/settings-text.ts";
import { isEarlierFile } from "./earlier-forms.ts";

/** Why a hook does not guard. The code picks the remedy. */
export interface Gap {
  code: "bad-settings" | "subfolder" | "audit" | "needs-setup";
  detail: string;
}

export function needsSetup(detail: string): Gap {
  return { code: "needs-setup", detail };
}

export interface InstalledHook {
  file: string;
  command: string;
  matcher?: string;
  /** Why the agent will not run it. */
  gap?: Gap;
}

/** As the agent parses it. Throws where the agent would pass over the file. */
function parsed(text: string, { allowsComments }: Agent): unknown {
  const bare = withoutByteOrderMark(text);
  return bare.trim() === "" ? {} : JSON.parse(allowsComments ? stripComments(bare) : bare);
}

function hooksInJson(file: string, text: string, agent: Agent): InstalledHook[] {
  let groups: unknown;
  try {
    groups = valueAt(parsed(text, agent), ["hooks", agent.event]);
  } catch {
    const slip = agent.allowsComments ? "a trailing comma" : "a comment or a trailing comma";
    return text.includes("store-guard")
      ? [
          {
            file,
            command: "",
            gap: { code: "bad-settings", detail: `${agent.title} cannot parse ${file}: look for ${slip}` },
          },
        ]
      : [];
  }
  return [groups].flat().flatMap((group) => {
    return [valueAt(group, ["hooks"]) ?? group].flat().flatMap((hook) => {
      const command = guardCommandIn(hook);
      const isAwaited = valueAt(hook, ["type"]) === "command" && valueAt(hook, ["async"]) !== true;
      const gap = isAwaited ? undefined : needsSetup(`the hook in ${file} is async, or lacks "type": "command"`);
      return command ? { file, command, matcher: stringAt(group, ["matcher"]), gap } : [];
    });
  });
}

function hooksIn(setting: Setting, agent: Agent): InstalledHook[] {
  const { file } = setting;
  const text = readTextIfFile(file);
  if (text === undefined) return [];
  if (setting.type !== "whole-file" || file.endsWith(".json")) return hooksInJson(file, text, agent);
  // An extension is the project's code, so it is compared and not run.
  const plain = text.replaceAll("\r\n", "\n");
  const gap =
    plain === setting.text || isEarlierFile(setting, text)
      ? undefined
      : needsSetup(`${file} is not as store-guard writes it`);
  return [{ file, command: hookLine(agent.name), gap }];
}

/** The files are in the order in which their settings count, the strongest first. */
function switchedOff(agent: Agent, files: readonly string[]): Gap | undefined {
  const settings = files.map((file) => ({ file, json: objectFrom(stripComments(readTextIfFile(file) ?? "")) }));
  for (const [place, isOff] of agent.offSwitches ?? []) {
    const strongest = settings.find(({ json }) => valueAt(json, place) !== undefined);
    if (strongest && isOff(valueAt(strongest.json, place)))
      return { code: "bad-settings", detail: `${place.join(".")} in ${strongest.file} turns the hook off` };
  }
  return undefined;
}

export function installedHooks(agent: Agent, sites: readonly Site[], cwd: string): InstalledHook[] {
  const settings = sites.flatMap((site) => {
    const personal = personalHooks(agent, site);
    const lacks = agent.hook(site).find(({ file }) => !isFile(file))?.file;
    const isLoaded = !site.root || site.root === cwd || agent.looksUpwards;
    return [
      ...personal.map((setting) => ({ setting, isLoaded: true, lacks: undefined })),
      ...agent
        .hook(site)
        .slice(0, 1)
        .map((setting) => ({ setting, isLoaded, lacks })),
    ];
  });
  const inThisFolder = sites.flatMap((site) => (site.root ? agent.hook({ ...site, root: cwd }) : []));
  const loaded = settings.filter(({ isLoaded }) => isLoaded).map(({ setting }) => setting);
  const off = switchedOff(
    agent,
    [...loaded.filter(({ isPersonal }) => isPersonal), ...inThisFolder, ...loaded].map(({ file }) => file),
  );
  return settings.flatMap(({ setting, isLoaded, lacks }) =>
    hooksIn(setting, agent).map((hook) => {
      const skipped: Gap | undefined = isLoaded
        ? undefined
        : { code: "subfolder", detail: `${agent.title} does not load ${hook.file} when started in a subfolder` };
      return { ...hook, gap: hook.gap ?? off ?? skipped ?? (lacks ? needsSetup(`${lacks} is missing`) : undefined) };
    }),
  );
}
