// Tests whether one agent is guarded. It first finds the guard's hooks in the agent's settings. A hook that is broken
// allows everything in silence, so reading the settings is not enough. Each hook is run on a bad attempt by each of the
// agent's routes to the store: its shell, Forge's store tool, and its file edits. Where the hook works, notes say what the
// agent still lacks, such as the preload that records its calls in the history.

import { stripComments } from "jsonc-parser";
import { type Agent, personalHooks, programsOf, type Setting, type Site } from "../agents/agent.ts";
import { hookLine } from "../agents/agents.ts";
import { type JsonObject, objectFrom, stringAt, valueAt } from "../base/json.ts";
import { isFile, readTextIfFile, withoutByteOrderMark } from "../base/paths.ts";
import { listed, shellLine } from "../base/text.ts";
import { DEFAULT_LEVELS, GUARD_CONFIG, type RuleName } from "../check/config.ts";
import { type ProjectView, passiveView } from "../check/project-view.ts";
import { recordFile } from "../forge/entities.ts";
import { type Project, TOOL_NAME } from "../forge/project.ts";
import { auditRemedy, isAuditMode } from "../report/log.ts";
import {
  editFor,
  projectSite,
  setsOwnNodeOptions,
  startFunctionEdit,
  startUpFile,
  userSite,
} from "../setup/agent-edits.ts";
import { preloadStubFile, requireOption, serverPreloadFile } from "../setup/home-files.ts";
import { guardCommandIn } from "../setup/json-settings.ts";
import { type EditState, stateOf } from "../setup/text-edits.ts";
import {
  attempt,
  BAD_CALL,
  type Diagnosis,
  fine,
  namesOf,
  needsAttention,
  note,
  outcomeOf,
  problem,
  wasBlocked,
} from "./diagnosis.ts";

/** Why a hook does not guard. Without a `remedy`, running setup mends it. */
interface HookGap {
  detail: string;
  remedy?: string;
}

const CORRECT_FILE = "Correct that file.";

function runSetup({ name }: Agent): string {
  return `Run: store-guard setup ${name}`;
}

interface InstalledHook {
  file: string;
  command: string;
  matcher?: string;
  /** It is set if the settings alone show that the hook cannot guard. */
  gap?: HookGap;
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
    const gap = isAwaited ? undefined : { detail: `the hook in ${file} is async, or lacks "type": "command"` };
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
    return [{ file, command: "", gap: { detail, remedy: CORRECT_FILE } }];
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
  const gap = stateOfSetting(setting).isSettled ? undefined : { detail: `${file} is not as store-guard writes it` };
  return [{ file, command: hookLine(agent.name), gap }];
}

/** Finds a setting that turns the agent's hooks off. Where several files have it, the first in `files` counts. */
function switchedOff(agent: Agent, files: readonly string[]): HookGap | undefined {
  const settings = files.map((file) => ({ file, json: objectFrom(stripComments(readTextIfFile(file) ?? "")) }));
  for (const { path: place, isOff } of agent.offSwitches ?? []) {
    const strongest = settings.find(({ json }) => valueAt(json, place) !== undefined);
    if (strongest && isOff(valueAt(strongest.json, place)))
      return { detail: `${place.join(".")} in ${strongest.file} turns the hook off`, remedy: CORRECT_FILE };
  }
  return undefined;
}

/** Most agents load a project's shared settings only when they are started in its root. */
function loadsSharedSettings({ looksUpwards }: Agent, { root }: Site, cwd: string): boolean {
  return !root || root === cwd || looksUpwards === true;
}

/** The settings files that the agent reads when it is started in `cwd`, the strongest first. */
function loadedFiles(agent: Agent, sites: readonly Site[], cwd: string): string[] {
  return [
    ...sites.flatMap((site) => personalHooks(agent, site)),
    ...sites.flatMap((site) => (site.root ? agent.hook({ ...site, root: cwd }) : [])),
    ...sites.filter((site) => loadsSharedSettings(agent, site, cwd)).flatMap((site) => agent.hook(site)),
  ].map(({ file }) => file);
}

/** The hooks in a site's shared settings. The first setting holds them, and the others only support it. */
function sharedHooks(agent: Agent, site: Site, cwd: string, off: HookGap | undefined): InstalledHook[] {
  const settings = agent.hook(site);
  const missing = settings.find(({ file }) => !isFile(file));
  const gapOf = ({ file }: Setting): HookGap | undefined => {
    if (loadsSharedSettings(agent, site, cwd)) return missing && { detail: `${missing.file} is missing` };
    const detail = `${agent.title} does not load ${file} when started in a subfolder`;
    return { detail, remedy: `${runSetup(agent)} --user` };
  };
  return settings
    .slice(0, 1)
    .flatMap((setting) => hooksIn(setting, agent).map((hook) => withGap(hook, off ?? gapOf(setting))));
}

function withGap(hook: InstalledHook, gap: HookGap | undefined): InstalledHook {
  return { ...hook, gap: hook.gap ?? gap };
}

/** Each hook's `gap` tells whether the agent, started in `cwd`, would not run it. Nothing is run here. */
function installedHooks(agent: Agent, sites: readonly Site[], cwd: string): InstalledHook[] {
  const off = switchedOff(agent, loadedFiles(agent, sites, cwd));
  return sites.flatMap((site) => [
    ...personalHooks(agent, site).flatMap((setting) => hooksIn(setting, agent).map((hook) => withGap(hook, off))),
    ...sharedHooks(agent, site, cwd, off),
  ]);
}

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
  if (!skipped) return `${runSetup(agent)}, or start it with store-guard run.`;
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
  return note("preload", unrecorded, `${runSetup(agent)} --user, or start it with store-guard run.`);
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
  const view = passiveView(project);
  const rules = diagnoseRuleLevels(view);
  if (rules.status !== "ok") return [rules];
  if (view.sources.transitions()) return [];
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
  return old && note("old settings", `${old.file} is not as this version writes it`, runSetup(agent));
}

/** What an agent can still lack when its hook works. Each of these is only a note. */
async function diagnoseLimits(agent: Agent, sites: readonly Site[], project: Project): Promise<Diagnosis[]> {
  // Settings in another form may well load the preload, but diagnosePreload would not recognise them.
  const limits = [diagnoseOldSettings(agent, sites) ?? (await diagnosePreload(agent, sites))];
  limits.push(...(await diagnoseDirectCommand(agent)));
  if (project.root) limits.push(...diagnoseLoweredChecks(project));
  return limits;
}

export function diagnoseRuleLevels({ levels }: ProjectView): Diagnosis {
  const changed = Object.entries(levels).filter(([rule, level]) => level !== DEFAULT_LEVELS[rule as RuleName]);
  const settings = listed(changed.map(([rule, level]) => `${rule}=${level}`));
  const detail = settings ? `${settings}, from ${GUARD_CONFIG}` : "the defaults";
  const isWeakened = changed.some(([rule]) => DEFAULT_LEVELS[rule as RuleName] === "block");
  return isWeakened
    ? note("rules", detail, 'A rule at "warn" or "off" blocks nothing. To have it block again, set it to "block".')
    : fine("rules", detail);
}

export interface AgentTrial {
  isGuarded: boolean;
  /** Some of its routes to the store are guarded, and some are not. */
  isPartlyGuarded: boolean;
  /** Every attempt was blocked, but the agent's version may never ask the hook. It does not count as guarded. */
  isUntried: boolean;
  /** The one line that sums up the agent. */
  summary: Diagnosis;
  /** A line for each route to the store, followed by those from diagnoseLimits. */
  checks: Diagnosis[];
  /** A line for each hook that is installed. */
  hooks: Diagnosis[];
}

const BAD_LINE = shellLine([TOOL_NAME, ...BAD_CALL]);

/** One way in which an agent can change the store. */
interface Route {
  name: string;
  /** The agent's tools that the hook's matcher must cover. The first is used for the attempt. */
  tools: readonly string[];
  /** The tool's input for an attempt that the hook must block. */
  input: JsonObject;
}

/** One installed hook, with the result of each attempt. `gaps` is in the order of the routes. */
interface TriedHook {
  file: string;
  gaps: (HookGap | undefined)[];
}

/** Outside a project there is no store whose files could be edited, so that route is left out. */
function routesOf(agent: Agent, { root, store }: Project): Route[] {
  const [command, ...args] = BAD_CALL;
  const calls = [
    { name: "shell", tools: agent.shellTools.slice(0, 1), input: { command: BAD_LINE } },
    { name: "store tool", tools: [agent.storeTool], input: { command, args } },
  ];
  if (!root) return calls;
  const file = `${store}/${recordFile("task", "store-guard-doctor")}`;
  const content = '{"taskId":"other"}';
  const patch = `*** Begin Patch\n*** Add File: ${file}\n+${content}\n*** End Patch`;
  // Agents have different names for the path and the content, so this input holds them under all of those names.
  const input = { path: file, file_path: file, filePath: file, content, file_text: content, command: patch };
  return [...calls, { name: "edits", tools: Object.keys(agent.fileTools).slice(0, 2), input }];
}

function matches(matcher: string | undefined, tool: string): boolean {
  try {
    return !matcher || matcher === "*" || new RegExp(matcher).test(tool);
  } catch {
    return false;
  }
}

/** Runs the hook as the agent would. Returns why it does not guard this route, or undefined if it does. */
async function gapIn(
  { file, command, matcher, gap }: InstalledHook,
  { tools, input }: Route,
  agent: Agent,
  cwd: string,
): Promise<HookGap | undefined> {
  if (gap) return gap;
  const missed = tools.filter((tool) => !matches(matcher, tool));
  if (missed.length > 0) return { detail: `the hook's matcher in ${file} lacks ${listed(missed)}` };
  const payload = { [agent.eventKey]: agent.event, [agent.folderKey]: cwd, tool_name: tools[0], tool_input: input };
  const result = await attempt(["/bin/sh", ["-c", command]], JSON.stringify(payload));
  const isDeniedByJson =
    result.exitCode === 0 &&
    valueAt(objectFrom(result.stdout), ["hookSpecificOutput", "permissionDecision"]) === "deny";
  if (wasBlocked(result) || (isDeniedByJson && agent.deniesBy === "json")) return undefined;
  return { detail: `the hook in ${file} is dead: it did not block a bad call (${outcomeOf(result)})` };
}

async function tryHook(hook: InstalledHook, routes: readonly Route[], agent: Agent, cwd: string): Promise<TriedHook> {
  return { file: hook.file, gaps: await Promise.all(routes.map((route) => gapIn(hook, route, agent, cwd))) };
}

/** Outside a project, only the user's own settings can be set up. */
function remedyFor(gap: HookGap, agent: Agent, { root }: Project): string {
  return gap.remedy ?? (root ? runSetup(agent) : `${runSetup(agent)} --user`);
}

/** A route is guarded if any hook blocked the attempt. Otherwise the first hook's gap is reported. */
function diagnoseRoute(
  { name }: Route,
  index: number,
  hooks: readonly TriedHook[],
  agent: Agent,
  project: Project,
): Diagnosis {
  if (isAuditMode(process.env)) return problem(name, "audit mode is on", auditRemedy(process.env));
  const guarding = hooks.find(({ gaps }) => !gaps[index]);
  if (guarding) return fine(name, `blocked a bad attempt (${guarding.file})`);
  const gap = hooks[0]?.gaps[index] ?? { detail: "no hook is installed" };
  return problem(name, gap.detail, remedyFor(gap, agent, project));
}

function diagnoseHook({ file, gaps }: TriedHook, agent: Agent, project: Project): Diagnosis {
  const name = `${agent.name} hook`;
  const gap = gaps.find(Boolean);
  return gap ? note(name, gap.detail, remedyFor(gap, agent, project)) : fine(name, `blocked a bad call (${file})`);
}

/** Names the unguarded routes if there are any, and otherwise the first limit. */
function summaryOf(agent: Agent, routes: readonly Diagnosis[], limits: readonly Diagnosis[]): Diagnosis {
  const unguarded = routes.filter(needsAttention);
  const [first] = unguarded;
  if (first)
    return problem(agent.name, `not covered: ${listed(namesOf(unguarded))}; ${first.detail}`, first.remedy ?? "");
  const covered = `covered: ${listed(namesOf(routes))}`;
  const limit = limits.find(needsAttention);
  if (!limit) return fine(agent.name, covered);
  return note(agent.name, `${covered}. Note on ${limit.name}: ${limit.detail}`, limit.remedy ?? "");
}

/** The attempts go to the hook and not through the agent, so they prove nothing for a version that was never tried. */
async function diagnoseUntried(agent: Agent): Promise<Diagnosis | undefined> {
  const { name, title, triedMajor } = agent;
  const [program] = programsOf(agent, process.env.PATH);
  if (!program) return undefined;
  const { stdout, stderr } = await attempt([program, ["--version"]]);
  const [version, major] = /(\d+)\.\d+\.\d+/.exec(stdout || stderr) ?? [];
  if (!version || Number(major) === triedMajor) return undefined;
  return note(
    name,
    `cannot tell: this is ${title} ${version}, and the guard has been tried only with ${triedMajor}.x`,
    `Upgrade store-guard, or ask ${title} to run this harmless call and see that it is blocked: ${BAD_LINE}`,
  );
}

export async function tryAgent(agent: Agent, project: Project): Promise<AgentTrial> {
  const { root, cwd } = project;
  const sites = root ? [projectSite(root), userSite()] : [userSite()];
  const routes = routesOf(agent, project);
  const hooks = installedHooks(agent, sites, cwd);
  const tried = await Promise.all(hooks.map((hook) => tryHook(hook, routes, agent, cwd)));
  const routeChecks = routes.map((route, index) => diagnoseRoute(route, index, tried, agent, project));
  const limits = tried.length > 0 ? await diagnoseLimits(agent, sites, project) : [];
  const { worktreeTool } = agent;
  if (worktreeTool && hooks.length > 0 && !hooks.some(({ matcher }) => matches(matcher, worktreeTool))) {
    const detail = "the hook's matcher lacks this tool, so it can remove a worktree with its records";
    limits.push(note(worktreeTool, detail, remedyFor({ detail }, agent, project)));
  }
  const guardedCount = routeChecks.filter(({ status }) => status === "ok").length;
  const untried = guardedCount === routes.length ? await diagnoseUntried(agent) : undefined;
  return {
    isGuarded: guardedCount === routes.length && !untried,
    isUntried: untried !== undefined,
    isPartlyGuarded: guardedCount > 0 && guardedCount < routes.length,
    summary: untried ?? summaryOf(agent, routeChecks, limits),
    checks: [...routeChecks, ...(untried ? [untried] : []), ...limits],
    hooks: tried.map((hook) => diagnoseHook(hook, agent, project)),
  };
}
