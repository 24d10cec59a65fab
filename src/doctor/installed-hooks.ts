// Finds the guard's hooks in an agent's settings, and tells for each whether the agent would run it when started in a
// given folder. Nothing is run here.

import { stripComments } from "jsonc-parser";
import { type Agent, personalHooks, type Setting, type Site } from "../agents/agent.ts";
import { hookLine } from "../agents/hook-lines.ts";
import { objectFrom, stringAt, valueAt } from "../base/json/value.ts";
import { isFile, readTextIfFile, withoutByteOrderMark } from "../base/paths.ts";
import { guardCommandIn } from "../setup/settings-text.ts";

/** Why a hook does not guard. The code picks the remedy. */
export interface HookGap {
  code: "bad-settings" | "subfolder" | "needs-setup";
  detail: string;
}

export function needsSetup(detail: string): HookGap {
  return { code: "needs-setup", detail };
}

export interface InstalledHook {
  file: string;
  command: string;
  matcher?: string;
  /** It is set if the settings alone show that the hook cannot guard. */
  gap?: HookGap;
}

/** A file that may hold the hook. */
interface HookPlace {
  setting: Setting;
  /** Most agents load a project's shared settings only when they are started in its root. */
  isLoaded: boolean;
  /** A file that the hook needs, and that is not there. */
  missingFile?: string;
}

/** Parses settings as strictly as the agent does. Throws where the agent would ignore the file. */
function parseAsAgent(text: string, { allowsComments }: Agent): unknown {
  const bare = withoutByteOrderMark(text);
  if (bare.trim() === "") return {};
  return JSON.parse(allowsComments ? stripComments(bare) : bare);
}

function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [value];
}

/** Some agents list their hooks in groups with a matcher, and others list the hooks themselves. */
function hooksInGroup(group: unknown, file: string): InstalledHook[] {
  return asList(valueAt(group, ["hooks"]) ?? group).flatMap((hook) => {
    const command = guardCommandIn(hook);
    if (!command) return [];
    const isAwaited = valueAt(hook, ["type"]) === "command" && valueAt(hook, ["async"]) !== true;
    const gap = isAwaited ? undefined : needsSetup(`the hook in ${file} is async, or lacks "type": "command"`);
    return [{ file, command, matcher: stringAt(group, ["matcher"]), gap }];
  });
}

function hooksInJson(file: string, text: string, agent: Agent): InstalledHook[] {
  let settings: unknown;
  try {
    settings = parseAsAgent(text, agent);
  } catch {
    if (!text.includes("store-guard")) return [];
    const likelyCause = agent.allowsComments ? "a trailing comma" : "a comment or a trailing comma";
    const detail = `${agent.title} cannot parse ${file}: look for ${likelyCause}`;
    return [{ file, command: "", gap: { code: "bad-settings", detail } }];
  }
  return asList(valueAt(settings, ["hooks", agent.event])).flatMap((group) => hooksInGroup(group, file));
}

function hooksIn(setting: Setting, agent: Agent): InstalledHook[] {
  const { file } = setting;
  const text = readTextIfFile(file);
  if (text === undefined) return [];
  if (setting.type !== "whole-file" || file.endsWith(".json")) return hooksInJson(file, text, agent);
  // This file is an extension, and so is code from the project, which doctor must not run. Its text is compared with
  // what setup writes, and the trial then runs the guard's hook directly.
  const isAsWritten = text.replaceAll("\r\n", "\n") === setting.text;
  const gap = isAsWritten ? undefined : needsSetup(`${file} is not as store-guard writes it`);
  return [{ file, command: hookLine(agent.name), gap }];
}

/** Finds a setting that turns the agent's hooks off. Where several files have it, the first in `files` counts. */
function switchedOff(agent: Agent, files: readonly string[]): HookGap | undefined {
  const settings = files.map((file) => ({ file, json: objectFrom(stripComments(readTextIfFile(file) ?? "")) }));
  for (const { path: place, isOff } of agent.offSwitches ?? []) {
    const strongest = settings.find(({ json }) => valueAt(json, place) !== undefined);
    if (strongest && isOff(valueAt(strongest.json, place)))
      return { code: "bad-settings", detail: `${place.join(".")} in ${strongest.file} turns the hook off` };
  }
  return undefined;
}

function hookPlacesAt(agent: Agent, site: Site, cwd: string): HookPlace[] {
  const places: HookPlace[] = personalHooks(agent, site).map((setting) => ({ setting, isLoaded: true }));
  // The first of these settings holds the hook. The others only support it.
  const settings = agent.hook(site);
  const [setting] = settings;
  const isLoaded = !site.root || site.root === cwd || agent.looksUpwards === true;
  if (setting) places.push({ setting, isLoaded, missingFile: settings.find(({ file }) => !isFile(file))?.file });
  return places;
}

/** The settings files that the agent reads when it is started in `cwd`, the strongest first. */
function loadedFiles(agent: Agent, sites: readonly Site[], places: readonly HookPlace[], cwd: string): string[] {
  const loaded = places.filter(({ isLoaded }) => isLoaded).map(({ setting }) => setting);
  const personal = loaded.filter(({ isPersonal }) => isPersonal);
  const inThisFolder = sites.flatMap((site) => (site.root ? agent.hook({ ...site, root: cwd }) : []));
  return [...personal, ...inThisFolder, ...loaded].map(({ file }) => file);
}

function gapInPlace({ setting, isLoaded, missingFile }: HookPlace, agent: Agent): HookGap | undefined {
  if (!isLoaded)
    return { code: "subfolder", detail: `${agent.title} does not load ${setting.file} when started in a subfolder` };
  return missingFile ? needsSetup(`${missingFile} is missing`) : undefined;
}

export function installedHooks(agent: Agent, sites: readonly Site[], cwd: string): InstalledHook[] {
  const places = sites.flatMap((site) => hookPlacesAt(agent, site, cwd));
  const off = switchedOff(agent, loadedFiles(agent, sites, places, cwd));
  return places.flatMap((place) =>
    hooksIn(place.setting, agent).map((hook) => ({ ...hook, gap: hook.gap ?? off ?? gapInPlace(place, agent) })),
  );
}
