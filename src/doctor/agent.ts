// Tests whether one agent is guarded. A hook that is broken allows everything in silence, so reading the settings is
// not enough. Each installed hook is run on a bad attempt by each of the agent's routes to the store: its shell,
// Forge's store tool, and its file edits.

import { type Agent, programsOf } from "../agents/agent.ts";
import { type JsonObject, objectFrom, valueAt } from "../base/json/value.ts";
import { listed, shellLine } from "../base/text/message.ts";
import { recordFile } from "../forge/entities.ts";
import type { Project } from "../forge/project.ts";
import { TOOL_NAME } from "../forge/real-tool.ts";
import { auditRemedy, isAuditMode } from "../report/log.ts";
import { projectSite, userSite } from "../setup/site.ts";
import { diagnoseLimits } from "./agent-limits.ts";
import { type Diagnosis, fine, note, problem } from "./diagnosis.ts";
import { type HookGap, type InstalledHook, installedHooks, needsSetup } from "./installed-hooks.ts";
import { attempt, BAD_CALL, outcomeOf, wasBlocked } from "./trials.ts";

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

/** One way in which an agent can change the store. */
interface Route {
  name: string;
  /** The agent's tools that the hook's matcher must cover. The first is used for the attempt. */
  tools: readonly string[];
  /** The tool's input for an attempt that the hook must block. */
  input: JsonObject;
}

/** One installed hook, with the result of each attempt. A route that the hook guards is not in `gaps`. */
interface TriedHook {
  file: string;
  gaps: Map<Route, HookGap>;
}

/** Outside a project there is no store whose files could be edited, so that route is left out. */
function routesOf(agent: Agent, { root, store }: Project): Route[] {
  const [command, ...args] = BAD_CALL;
  const calls = [
    { name: "shell", tools: agent.shellTools.slice(0, 1), input: { command: shellLine([TOOL_NAME, ...BAD_CALL]) } },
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
  if (missed.length > 0) return needsSetup(`the hook's matcher in ${file} lacks ${listed(missed)}`);
  const payload = { [agent.eventKey]: agent.event, [agent.folderKey]: cwd, tool_name: tools[0], tool_input: input };
  const result = await attempt(["/bin/sh", ["-c", command]], JSON.stringify(payload));
  const isDeniedByJson =
    result.exitCode === 0 &&
    valueAt(objectFrom(result.stdout), ["hookSpecificOutput", "permissionDecision"]) === "deny";
  if (wasBlocked(result) || (isDeniedByJson && agent.deniesBy === "json")) return undefined;
  return needsSetup(`the hook in ${file} is dead: it did not block a bad call (${outcomeOf(result)})`);
}

async function tryHook(hook: InstalledHook, routes: readonly Route[], agent: Agent, cwd: string): Promise<TriedHook> {
  const results = await Promise.all(
    routes.map(async (route) => ({ route, gap: await gapIn(hook, route, agent, cwd) })),
  );
  const gaps = new Map<Route, HookGap>();
  for (const { route, gap } of results) if (gap) gaps.set(route, gap);
  return { file: hook.file, gaps };
}

function remedyFor({ code }: HookGap, agent: Agent, { root }: Project): string {
  if (code === "bad-settings") return "Correct that file.";
  const needsUserSettings = code === "subfolder" || !root;
  return `Run: store-guard setup ${agent.name}${needsUserSettings ? " --user" : ""}`;
}

/** A route is guarded if any hook blocked the attempt. Otherwise the first hook's gap is reported. */
function diagnoseRoute(route: Route, hooks: readonly TriedHook[], agent: Agent, project: Project): Diagnosis {
  if (isAuditMode(process.env)) return problem(route.name, "audit mode is on", auditRemedy(process.env));
  const guarding = hooks.find(({ gaps }) => !gaps.has(route));
  if (guarding) return fine(route.name, `blocked a bad attempt (${guarding.file})`);
  const gap = hooks[0]?.gaps.get(route) ?? needsSetup("no hook is installed");
  return problem(route.name, gap.detail, remedyFor(gap, agent, project));
}

function diagnoseHook({ file, gaps }: TriedHook, agent: Agent, project: Project): Diagnosis {
  const name = `${agent.name} hook`;
  const [gap] = gaps.values();
  return gap ? note(name, gap.detail, remedyFor(gap, agent, project)) : fine(name, `blocked a bad call (${file})`);
}

/** Names the unguarded routes if there are any, and otherwise the first limit. */
function summaryOf(agent: Agent, routes: readonly Diagnosis[], limits: readonly Diagnosis[]): Diagnosis {
  const namesOf = (diagnoses: readonly Diagnosis[]): string => listed(diagnoses.map(({ name }) => name));
  const unguarded = routes.filter(({ status }) => status === "problem");
  const [first] = unguarded;
  if (first) return problem(agent.name, `not covered: ${namesOf(unguarded)}; ${first.detail}`, first.remedy ?? "");
  const covered = `covered: ${namesOf(routes)}`;
  const limit = limits.find(({ status }) => status !== "ok");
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
    `Upgrade store-guard, or ask ${title} to run this harmless call and see that it is blocked: ${shellLine([TOOL_NAME, ...BAD_CALL])}`,
  );
}

export async function tryAgent(agent: Agent, project: Project): Promise<AgentTrial> {
  const { root, cwd } = project;
  const sites = root ? [projectSite(root), userSite()] : [userSite()];
  const routes = routesOf(agent, project);
  const hooks = installedHooks(agent, sites, cwd);
  const tried = await Promise.all(hooks.map((hook) => tryHook(hook, routes, agent, cwd)));
  const routeChecks = routes.map((route) => diagnoseRoute(route, tried, agent, project));
  const limits = tried.length > 0 ? await diagnoseLimits(agent, sites, project) : [];
  const { worktreeTool } = agent;
  if (worktreeTool && hooks.length > 0 && !hooks.some(({ matcher }) => matches(matcher, worktreeTool))) {
    const detail = "the hook's matcher lacks this tool, so it can remove a worktree with its records";
    limits.push(note(worktreeTool, detail, remedyFor(needsSetup(detail), agent, project)));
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
