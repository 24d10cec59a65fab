// The commands that put the guard in place. `setup` adds it to the agents' and git's settings or takes it out, and then
// tests the result. `hook install` and `hook uninstall` change only an agent's hook. `env` and `run` put a shell, or a
// program and its children, behind the shim and the preload, by PATH and NODE_OPTIONS.

import crypto from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { type Agent, personalHooks, programsOf, type Site } from "../agents/agent.ts";
import { AGENT_NAMES, AGENTS } from "../agents/agents.ts";
import { userCacheFolder } from "../base/cache.ts";
import { Failure, oneOf, print, printWarnings, STDOUT } from "../base/output.ts";
import { isInside } from "../base/paths.ts";
import { packagePath } from "../base/runtime.ts";
import { listed, shellQuote, wrap, wrapAdvice } from "../base/text.ts";
import { tryAgent } from "../doctor/agent.ts";
import { diagnoseGit } from "../doctor/git.ts";
import { findProject, findRoot } from "../forge/project.ts";
import { commonFolderOf, findCheckout, worktreeCount } from "../git/checkout.ts";
import { gitPath } from "../git/run.ts";
import { supplyAuthor } from "../history/author.ts";
import { beginWatch, watchFile } from "../history/watch.ts";
import { logFiles } from "../report/log.ts";
import { chosenAgent, chosenSite, editFor, isInUse, planAgentSetup, topsOf } from "../setup/agent-edits.ts";
import { gitEdits } from "../setup/git/git-edits.ts";
import { findHooksPlace } from "../setup/git/hook-places.ts";
import { ensurePreloadStub, launcherEdit, launcherFile, preloadStubFile, requireOption } from "../setup/home-files.ts";
import { type EditedFile, planFiles, stateOf, type TextEdit, unchanged, writeFiles } from "../setup/text-edits.ts";
import { workFolder } from "../store/work-folder.ts";
import { type Invocation, printJson, printLines } from "./command.ts";
import { printDiagnoses } from "./doctor.ts";
import { HOOK_ACTIONS } from "./specs.ts";

/** A hook manager's files, such as lefthook.yml or .husky/pre-commit. Unlike git's own hooks, they are committed. */
const HOOK_MANAGER_FILE = /lefthook\.\w+$|husky\/[^/]+$/;

function verbFor({ before, after }: EditedFile, isDryRun: boolean): string {
  if (after === undefined) return isDryRun ? "Would remove" : "Removed";
  if (before === undefined) return isDryRun ? "Would create" : "Created";
  return isDryRun ? "Would change" : "Changed";
}

function fileLine(edited: EditedFile, isDryRun: boolean): string {
  const { file } = edited;
  const name = isInside(file, process.cwd()) ? path.relative(process.cwd(), file) : file;
  return `${verbFor(edited, isDryRun)} ${name}`;
}

/** Lists what the guard has stored, and a removal does not delete. */
function printLeftovers(root: string | undefined, agents: readonly Agent[], site: Site): void {
  const project = root === undefined ? undefined : findProject(root);
  const checkout = root === undefined ? undefined : findCheckout(root);
  const places = {
    "the history": project && workFolder(project.store),
    "git's hard links to the history": checkout && `${commonFolderOf(checkout)}/store-guard`,
    "the log": project && logFiles(project)[0],
    "the cache": userCacheFolder(),
    "the script that hooks start, which other projects may need": launcherFile(),
  };
  const left = Object.entries(places).filter(([, place]) => place && fs.existsSync(place));
  for (const setting of agents.flatMap((agent) => agent.environment?.(site) ?? []))
    if ("hiddenBy" in setting && stateOf(editFor(setting, preloadStubFile)).isPresent)
      left.push(["the preload, which guards all of your projects until you add --user", setting.file]);
  if (left.length > 0) printLines(["", "Left in place:", ...left.map(([name, place]) => `- ${name}: ${place}`)]);
}

/** A --remove that names neither an agent nor --git takes out all of the guard's settings. */
function removesEverything({ words, switches }: Invocation): boolean {
  return switches.has("remove") && words.length === 0 && !switches.has("git");
}

function chosenAgents(invocation: Invocation, site: Site): readonly Agent[] {
  const { words, switches } = invocation;
  if (words.length > 0) return [...new Set(words.map(chosenAgent))];
  if (removesEverything(invocation)) return AGENTS;
  return switches.has("remove") ? [] : AGENTS.filter((agent) => isInUse(agent, site.root));
}

/** Whether git's settings are changed too. Removing everything with --user touches only hooks that repositories share. */
function includesGit(invocation: Invocation, site: Site, root: string | undefined): boolean {
  if (invocation.switches.has("git")) return true;
  if (!removesEverything(invocation) || !root || !gitPath(root, "hooks")) return false;
  return Boolean(site.root) || findHooksPlace(root).isShared;
}

/** Deletes the note of where the guard's watch began, unless other worktrees share it. */
function watchRemoval(root: string): TextEdit[] {
  const file = watchFile(findProject(root).store);
  return file && worktreeCount(root) <= 1 ? [{ file, add: unchanged, remove: () => "" }] : [];
}

/** Another project or worktree of the repository may rely on the files that were removed. */
function warnOfSharedFiles({ top, root }: Site): void {
  if (!top || (top === root && worktreeCount(top) <= 1)) return;
  printWarnings([
    "some of these files serve the whole repository. Run store-guard setup again in each other project or worktree that should stay guarded.",
  ]);
}

function printStillToDo(agentSteps: readonly string[], files: readonly EditedFile[]): void {
  const toDo = [...new Set(agentSteps)];
  if (files.some(({ file }) => HOOK_MANAGER_FILE.test(file)))
    toDo.push("Commit the hook manager's changed files, so that other worktrees and clones get the checks.");
  if (toDo.length > 0) printLines(["", "Still to do:", ...toDo.flatMap((line) => wrapAdvice(line, "- "))]);
}

/** Runs doctor's trials on what was set up, prints them, and returns the exit code. */
async function testSetup(root: string, agents: readonly Agent[], hasGit: boolean): Promise<number> {
  const project = findProject(root);
  const trials = await Promise.all(agents.map((agent) => tryAgent(agent, project)));
  const diagnoses = trials.map(({ summary }) => summary);
  if (hasGit) diagnoses.push(...(await diagnoseGit(project)));
  printLines(["", "Tested from the project's root:"]);
  printDiagnoses(diagnoses);
  return diagnoses.some(({ status }) => status === "problem") ? 1 : 0;
}

export async function setup(invocation: Invocation): Promise<number> {
  const { switches } = invocation;
  const isRemoval = switches.has("remove");
  const isDryRun = switches.has("dry-run");
  const site = chosenSite(switches.has("user"));
  const root = findRoot(process.cwd());
  const agents = chosenAgents(invocation, site);
  if (agents.length === 0 && !switches.has("git"))
    throw new Failure(`found no agent in the project or on PATH. Name one of: ${listed(AGENT_NAMES)}.`);
  if (switches.has("git") && !root) throw new Failure("--git needs a Forge project. Run it inside one.");

  // A dry run must not write the preload's file.
  const stub = isDryRun ? preloadStubFile : ensurePreloadStub;
  const agentPlans = await Promise.all(agents.map((agent) => planAgentSetup(agent, site, stub)));
  const hasGit = includesGit(invocation, site, root);
  const direction = isRemoval ? "remove" : "add";
  const edits = [launcherEdit(), ...agentPlans.flatMap((plan) => plan.edits)];
  if (root && hasGit) edits.push(...gitEdits(root, direction, switches.has("user")));
  if (site.root && removesEverything(invocation)) edits.push(...watchRemoval(site.root));
  const files = planFiles(edits, direction);
  if (!isDryRun) writeFiles(files, direction, topsOf(site));
  printLines(files.length > 0 ? files.map((file) => fileLine(file, isDryRun)) : ["Nothing to change."]);
  if (isRemoval && files.length > 0) warnOfSharedFiles(site);
  if (isRemoval) printLeftovers(root, agents, site);
  if (isRemoval || isDryRun) return 0;

  if (site.root) beginWatch(findProject(site.root).store);
  const agentSteps = agentPlans.flatMap((plan) => plan.toDo);
  printStillToDo(agentSteps, files);
  return root ? testSetup(root, agents, hasGit) : 0;
}

function outcomeWords(isInstall: boolean, isChanged: boolean): string {
  if (isInstall) return isChanged ? "Installed the hook in" : "The hook is already in";
  return isChanged ? "Removed the hook from" : "The hook is not in";
}

/** The bare `hook` that an agent runs never comes here: shims/store-guard sends it straight to hook/main.ts. */
export function hook({ words: [verb, name], switches }: Invocation): number {
  const isInstall = oneOf("action", verb, HOOK_ACTIONS) === "install";
  const agent = chosenAgent(name);
  const site = chosenSite(switches.has("user"));
  // setup may have put the hook in a personal file too.
  const personal = isInstall ? [] : personalHooks(agent, site);
  const settings = [...agent.hook(site), ...personal];
  const direction = isInstall ? "add" : "remove";
  const edits = settings.map((setting) => editFor(setting, preloadStubFile));
  const files = planFiles([launcherEdit(), ...edits], direction);
  writeFiles(files, direction, topsOf(site));

  const file = settings[0]?.file;
  const changed = files.length > 0;
  const toDo = isInstall ? [agent.stillToDo, `Then try it with store-guard doctor ${agent.name}.`] : [];
  if (switches.has("json")) printJson({ agent: agent.name, file, changed, toDo });
  else printLines([`${outcomeWords(isInstall, changed)} ${file}`, ...toDo.flatMap((line) => wrap(line, "- "))]);
  return 0;
}

export interface GuardEnvironment {
  /** The folder that goes first on PATH. */
  shims: string;
  /** The file that `nodeOption` names. */
  stub: string;
  /** The option that loads the preload, and goes last in NODE_OPTIONS. */
  nodeOption: string;
  isAudit: boolean;
}

function guardEnvironment(switches: ReadonlySet<string>): GuardEnvironment {
  const shims = packagePath("shims");
  if (shims.includes(":")) throw new Failure(`${shims} cannot go on PATH, as it has a colon in it. Install elsewhere.`);
  const stub = ensurePreloadStub();
  return { shims, stub, nodeOption: requireOption(stub), isAudit: switches.has("audit") };
}

/** The variables' values once the settings are applied to `env`. Applying them twice changes nothing more. */
function asValues({ shims, nodeOption, isAudit }: GuardEnvironment, env: NodeJS.ProcessEnv): Record<string, string> {
  const { PATH = "", NODE_OPTIONS = "" } = env;
  const isFirstOnPath = `${PATH}:`.startsWith(`${shims}:`);
  const values: Record<string, string> = {
    PATH: isFirstOnPath ? PATH : [shims, PATH].filter(Boolean).join(":"),
    NODE_OPTIONS: NODE_OPTIONS.includes(nodeOption) ? NODE_OPTIONS : `${NODE_OPTIONS} ${nodeOption}`.trimStart(),
  };
  if (isAudit) values.STORE_GUARD_AUDIT = "1";
  return values;
}

/** The script reads PATH and NODE_OPTIONS when it runs, so it can also be saved to a file and loaded later. */
function asPosixScript({ shims, nodeOption, isAudit }: GuardEnvironment): string[] {
  const folder = shellQuote(shims);
  const option = shellQuote(nodeOption);
  return [
    `case "\${PATH-}:" in ${folder}:*) ;; *) PATH=${folder}"\${PATH:+:$PATH}" ;; esac;`,
    `case "\${NODE_OPTIONS-}" in *${option}*) ;; *) NODE_OPTIONS="\${NODE_OPTIONS:+$NODE_OPTIONS }"${option} ;; esac;`,
    `export PATH NODE_OPTIONS${isAudit ? " STORE_GUARD_AUDIT=1" : ""};`,
  ];
}

/** The same as asPosixScript, for fish. */
function asFishScript({ shims, nodeOption, isAudit }: GuardEnvironment): string[] {
  const folder = shellQuote(shims);
  const option = shellQuote(nodeOption);
  const lines = [
    `test "$PATH[1]" = ${folder}; or set -gx PATH ${folder} $PATH;`,
    `string replace -q -- ${option} '' "$NODE_OPTIONS"; or set -gx NODE_OPTIONS (string trim -l -- "$NODE_OPTIONS "${option});`,
  ];
  if (isAudit) lines.push("set -gx STORE_GUARD_AUDIT 1;");
  return lines;
}

export function env({ switches, values }: Invocation): number {
  const settings = guardEnvironment(switches);
  if (switches.has("json")) printJson(asValues(settings, process.env));
  else print(STDOUT, `${(values.shell === "fish" ? asFishScript : asPosixScript)(settings).join("\n")}\n`);
  return 0;
}

/** The agent that this program is, if it is one. */
function agentOf(program: string): Agent | undefined {
  const name = path.basename(program);
  return AGENTS.find((agent) => [agent.name, ...programsOf(agent, process.env.PATH)].includes(name));
}

/**
 * Prints a script, which shims/store-guard knows by its first line and evaluates. The script ends in an exec, which
 * leaves no process in between, so the terminal, the signals and the exit code are the command's own.
 */
export function run({ words, switches }: Invocation): number {
  const agent = agentOf(words[0] ?? "");
  const settings = guardEnvironment(switches);
  const variables = supplyAuthor({ agent: agent?.name, session: crypto.randomUUID() }, process.env);
  const mounts = agent?.mountsVariable;
  if (mounts) variables[mounts] = [...new Set([...(process.env[mounts]?.split(",") ?? []), settings.stub])].join(",");
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${shellQuote(value)}`);
  const start = [
    `export ${assignments.join(" ")}`,
    // The command's words are not written into the script. The shell still has them as its own last arguments.
    `shift $(($# - ${words.length}))`,
    'exec "$@"',
  ];
  print(STDOUT, ["# run", ...asPosixScript(settings), ...start, ""].join("\n"));
  return 0;
}
