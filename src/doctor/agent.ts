// Runs an agent's hooks on a bad call, a bad store-tool call and a bad edit, since a dead hook allows everything in silence.

import type { Agent, Site } from "../agents/agent.ts";
import { type JsonObject, objectFrom, valueAt } from "../base/json/value.ts";
import { isFile } from "../base/paths.ts";
import { listed } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import { ProjectView } from "../check/project-view.ts";
import { passiveSources } from "../check/sources.ts";
import { recordFile } from "../forge/entities.ts";
import type { Project } from "../forge/project.ts";
import { TOOL_NAME } from "../forge/real-tool.ts";
import { auditRemedy, isAuditMode } from "../report/log.ts";
import { nodeOptionAt } from "../setup/environment.ts";
import { portableOption, portablePreloadFile } from "../setup/portable-preload.ts";
import { preloadStubFile } from "../setup/preload-stub.ts";
import { projectSite, userSite } from "../setup/site.ts";
import { startFunctionEdit, startUpFile } from "../setup/start-function.ts";
import { editFor, isInFile } from "../setup/text-edits.ts";
import { type Diagnosis, fine, note, problem } from "./diagnosis.ts";
import { diagnoseEarlierForms } from "./earlier-forms.ts";
import { ruleLevels } from "./examine.ts";
import { type Gap, type InstalledHook, installedHooks, needsSetup } from "./installed-hooks.ts";
import { attempt, BAD_CALL, outcomeOf, wasBlocked } from "./trials.ts";

export interface AgentTrial {
  isGuarded: boolean;
  /** Some of its ways to the store are guarded, and some are not. */
  isPartlyGuarded: boolean;
  /** One line on the whole. */
  summary: Diagnosis;
  /** One for each way to the store, and one for the environment. */
  checks: Diagnosis[];
  /** One for each hook that is installed. */
  hooks: Diagnosis[];
}

interface Way {
  name: string;
  tools: readonly string[];
  input: JsonObject;
}

function waysOf(agent: Agent, { store }: Project): Way[] {
  const [command, ...args] = BAD_CALL;
  const [file, content] = [`${store}/${recordFile("task", "store-guard-doctor")}`, '{"taskId":"other"}'];
  const patch = `*** Begin Patch\n*** Add File: ${file}\n+${content}\n*** End Patch`;
  // One input serves every agent's first file tool, whatever that calls its parts.
  const edit = { path: file, file_path: file, filePath: file, content, file_text: content, command: patch };
  return [
    { name: "shell", tools: agent.shellTools.slice(0, 1), input: { command: shellLine([TOOL_NAME, ...BAD_CALL]) } },
    { name: "store tool", tools: [agent.storeTool], input: { command, args } },
    { name: "edits", tools: Object.keys(agent.fileTools).slice(0, 2), input: edit },
  ];
}

function matches(matcher: string | undefined, tool: string): boolean {
  try {
    return !matcher || matcher === "*" || new RegExp(matcher).test(tool);
  } catch {
    return false;
  }
}

/** Why the hook does not guard this way; undefined if it does. */
async function gapIn(
  { file, command, matcher, gap }: InstalledHook,
  { tools, input }: Way,
  agent: Agent,
  cwd: string,
): Promise<Gap | undefined> {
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

function hasEnvironmentAt(agent: Agent, site: Site): boolean {
  const settings = agent.environment?.(site) ?? [];
  const edits = (settings.length > 0 ? settings : agent.hook(site)).map((setting) =>
    editFor(setting, () => nodeOptionAt(site, preloadStubFile)),
  );
  const needsHomeFile = site.root !== undefined && settings.length > 0;
  return edits.every(isInFile) && (!needsHomeFile || isFile(portablePreloadFile()));
}

/** Whether its calls also get the lock and the history. */
async function environmentOf(agent: Agent, sites: readonly Site[]): Promise<Diagnosis> {
  if (agent.environment && sites.some((site) => hasEnvironmentAt(agent, site)))
    return fine("preload", "set by its settings, so its calls are also recorded and can be undone");
  const startUp = agent.environment ? undefined : await startUpFile(userSite());
  if (startUp && isInFile(startFunctionEdit(agent, startUp)))
    return fine("preload", `set by ${startUp}, when it is started from a terminal`);
  const remedy = agent.environment
    ? `Run: store-guard setup ${agent.name}, or start it with store-guard run. If setup leaves a NODE_OPTIONS of yours in its settings as it is, add this to that: ${portableOption()}`
    : `Run: store-guard setup ${agent.name} --user, or start it with store-guard run.`;
  return note(
    "preload",
    "its calls are checked, but they cannot be undone, and two at once may overwrite each other",
    remedy,
  );
}

/** For a command of the agent's that loads none of its settings. */
async function diagnoseDirectCommand(agent: Agent): Promise<Diagnosis[]> {
  const { name, directCommand } = agent;
  if (!directCommand) return [];
  const startUp = await startUpFile(userSite());
  return [
    startUp && isInFile(startFunctionEdit(agent, startUp))
      ? fine(directCommand, `guarded in a terminal, by ${startUp}`)
      : note(
          directCommand,
          "unguarded in a terminal, where it loads no extension",
          `With ${name} on PATH, run: store-guard setup ${name} --user`,
        ),
  ];
}

/** What the hook lets through although it works. */
function diagnoseLoweredChecks(project: Project): Diagnosis[] {
  const sources = passiveSources(project);
  const rules = ruleLevels(new ProjectView(project, sources));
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

export async function tryAgent(agent: Agent, project: Project): Promise<AgentTrial> {
  const { root, cwd } = project;
  const sites = [...(root ? [projectSite(root)] : []), userSite()];
  const [installed, ways] = [installedHooks(agent, sites, cwd), waysOf(agent, project).slice(0, root ? 3 : 2)];
  const gaps = await Promise.all(installed.map((hook) => Promise.all(ways.map((way) => gapIn(hook, way, agent, cwd)))));
  const remedyFor = ({ code }: Gap): string => {
    if (code === "audit") return auditRemedy(process.env);
    if (code === "bad-settings") return "Correct that file.";
    return `Run: store-guard setup ${agent.name}${code === "subfolder" || !root ? " --user" : ""}`;
  };
  const checks = ways.map(({ name }, at) => {
    const guarding = installed.find((_, hook) => gaps[hook]?.[at] === undefined);
    const hookGap = guarding ? undefined : (gaps[0]?.[at] ?? needsSetup("no hook is installed"));
    const gap: Gap | undefined = isAuditMode(process.env) ? { code: "audit", detail: "audit mode is on" } : hookGap;
    return gap ? problem(name, gap.detail, remedyFor(gap)) : fine(name, `blocked a bad attempt (${guarding?.file})`);
  });
  const hooks = installed.map(({ file }, hook) => {
    const gap = gaps[hook]?.find(Boolean);
    return gap
      ? note(`${agent.name} hook`, gap.detail, remedyFor(gap))
      : fine(`${agent.name} hook`, `blocked a bad call (${file})`);
  });
  const open = checks.filter(({ status }) => status === "problem");
  const earlierForms = sites.flatMap((site) => (site.root ? diagnoseEarlierForms(agent, site) : []));
  const extras =
    installed.length > 0
      ? [
          ...(earlierForms.length > 0 ? earlierForms : [await environmentOf(agent, sites)]),
          ...(await diagnoseDirectCommand(agent)),
          ...(root ? diagnoseLoweredChecks(project) : []),
        ]
      : [];
  const lacks = extras.find(({ status }) => status !== "ok");
  const covered = `covered: ${listed(checks.map(({ name }) => name))}`;
  let summary = lacks
    ? note(agent.name, `${covered}. Note on ${lacks.name}: ${lacks.detail}`, lacks.remedy ?? "")
    : fine(agent.name, covered);
  if (open[0])
    summary = problem(
      agent.name,
      `not covered: ${listed(open.map(({ name }) => name))}; ${open[0].detail}`,
      open[0].remedy ?? "",
    );
  const isPartlyGuarded = open.length > 0 && open.length < checks.length;
  return { isGuarded: open.length === 0, isPartlyGuarded, summary, checks: [...checks, ...extras], hooks };
}
