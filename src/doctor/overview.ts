// The checks of plain `doctor`. It looks at the project, its schemas, the real tool and the guard's own files, and sends a
// bad call through this shell's shim and preload. It then sums up what is covered: this shell, each agent in use, and git.

import fs from "node:fs";
import path from "node:path";
import type { Agent } from "../agents/agent.ts";
import { AGENTS } from "../agents/agents.ts";
import type { Cache } from "../base/cache.ts";
import { isPrivateFolder } from "../base/cache.ts";
import { type JsonPath, objectAt } from "../base/json.ts";
import { isFailure, type SetupFailure } from "../base/output.ts";
import { firstUnwritable, mayAccess, programsOnPath, statOf } from "../base/paths.ts";
import { packagePath } from "../base/runtime.ts";
import { listed, messageOf, shellQuote } from "../base/text.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import type { ProjectView } from "../check/project-view.ts";
import { howToUpdate } from "../check/rules/schema.ts";
import { KINDS, type Kind } from "../forge/entities.ts";
import {
  CONFIG_FILE,
  findProjectScript,
  forgeFolderOf,
  forgeVersionIn,
  isShim,
  type Project,
  TOOL_NAME,
  type Tool,
  withExportedMoves,
} from "../forge/project.ts";
import { hasBundledFields } from "../forge/transitions.ts";
import { findCheckout } from "../git/checkout.ts";
import { askGit } from "../git/run.ts";
import { CURRENT_HISTORY } from "../history/format.ts";
import { linkHistories } from "../history/git-links.ts";
import { groupedBy } from "../report/causes.ts";
import { auditRemedy, isAuditMode, logFiles } from "../report/log.ts";
import type { SchemaFiles } from "../schema/documents.ts";
import { fieldSchema, type NewerField, newerField } from "../schema/documents.ts";
import { fieldName } from "../schema/explain.ts";
import { isInUse } from "../setup/agent-edits.ts";
import { isStubCurrent, preloadStubFile, requireOption } from "../setup/home-files.ts";
import { isInBatch, workFolder } from "../store/work-folder.ts";
import { describeUnfinished } from "../transaction/unfinished.ts";
import { type AgentTrial, diagnoseRuleLevels, tryAgent } from "./agent.ts";
import { attempt, BAD_CALL, type Diagnosis, fine, note, outcomeOf, problem, wasBlocked } from "./diagnosis.ts";
import { diagnoseGit } from "./git.ts";

const FIELDS_NAMED = 3;
/** The deepest fields are those of a summary, such as summaries.plan.verdict. */
const DEEPEST_FIELD = 3;

interface LackingField extends NewerField {
  name: string;
}

/** The outermost fields below `parent` that the newer schema has and the used one lacks. */
function fieldsOnlyIn(newer: SchemaFiles, used: Pick<SchemaFiles, "documents">, parent: JsonPath = []): JsonPath[] {
  if (parent.length === DEEPEST_FIELD) return [];
  return Object.keys(objectAt(fieldSchema(newer, parent), ["properties"])).flatMap((key) => {
    const field = [...parent, key];
    return fieldSchema(used, field) === undefined ? [field] : fieldsOnlyIn(newer, used, field);
  });
}

/**
 * The fields that Forge's schema has and the project's lacks. Forge's schema is the one installed with its tools.
 * Without that, the bundled schema stands in, but only for a version of Forge that is known to have all of its fields.
 */
function lackingFields(kind: Kind, view: ProjectView, forgeVersion: string | undefined): LackingField[] {
  const used = view.schema(kind);
  const hidden = view.hiddenSchemas(kind);
  const forgeSchema = hidden.installed ?? (forgeVersion && hasBundledFields(forgeVersion) ? hidden.bundled : undefined);
  if (!used || !forgeSchema) return [];
  return fieldsOnlyIn(forgeSchema, used).flatMap((field) => {
    const newer = newerField(field, hidden);
    return newer ? [{ ...newer, name: `${kind}.${fieldName(field)}` }] : [];
  });
}

function sourceOf(kind: Kind, view: ProjectView): string {
  const file = view.schema(kind)?.file;
  if (file === undefined) return "unchecked";
  return path.dirname(file) === packagePath("schemas") ? "bundled" : path.dirname(file);
}

/** Names each source of schemas. Where there are several, each is followed by the kinds of record that it serves. */
function describeSources(view: ProjectView): string {
  const descriptions = groupedBy(KINDS, (kind) => sourceOf(kind, view)).map(({ items: kinds }) => {
    const source = sourceOf(kinds[0], view);
    return kinds.length < KINDS.length ? `${source} (${listed(kinds)})` : source;
  });
  return descriptions.join("; ");
}

function diagnoseSchemas(view: ProjectView, forgeVersion: string | undefined): Diagnosis {
  const lacking = KINDS.flatMap((kind) => lackingFields(kind, view, forgeVersion));
  const [first] = lacking;
  if (!first) return fine("schemas", describeSources(view));
  const names = listed(
    lacking.map(({ name }) => name),
    FIELDS_NAMED,
  );
  return note("schemas", `the project's schemas are older than its Forge, and lack ${names}`, howToUpdate(first, view));
}

function diagnoseProject({ root, cwd, store, configProblem }: Project): Diagnosis[] {
  if (!root) return [note("project", `none at or above ${cwd}`, "Run doctor inside a Forge project.")];
  return [
    configProblem
      ? note("project", `${root}, whose ${CONFIG_FILE} ${configProblem}`, "Repair that file.")
      : fine("project", root),
    isInBatch(store)
      ? note("store", `${store} has an unfinished change`, `Wait for it to end: ${describeUnfinished(store)}`)
      : fine("store", store),
  ];
}

function diagnoseTool(tool: Tool | SetupFailure): Diagnosis {
  if (isFailure(tool)) return problem("real tool", tool.problem, tool.remedy);
  const place = `${tool.file}, from ${tool.origin}`;
  if (tool.moves)
    return fine("real tool", `${place}; Forge ${forgeVersionIn(forgeFolderOf(tool)) ?? "of unknown version"}`);
  return note(
    "real tool",
    `${place}; not Forge's script, so calls are slower and a kill can leave half a record`,
    "Set STORE_CLI_REAL to Forge's store-cli.cjs, unless you need this program.",
  );
}

function diagnoseMode(project: Project): Diagnosis {
  if (!isAuditMode(process.env)) return fine("mode", "enforcing; audit mode is off");
  const detail = `audit mode is on: nothing is blocked, and decisions go to ${logFiles(project)[0]}`;
  return problem("mode", detail, auditRemedy(process.env));
}

function diagnoseCache(cache: Cache): Diagnosis {
  const folder = cache.find((candidate) => isPrivateFolder(candidate) && mayAccess(candidate, fs.constants.W_OK));
  if (folder) return fine("cache", folder);
  const remedy = "Set XDG_CACHE_HOME to a folder outside the project that only you can write to.";
  return note("cache", "no cache folder is writable, so each call is slower", remedy);
}

/** The note for one of the guard's files that cannot be written. Undefined if it can be. */
function noteIfUnwritable(name: string, file: string): Diagnosis | undefined {
  const unwritable = firstUnwritable([file, path.dirname(file)]);
  if (!unwritable) return undefined;
  const remedy = "Give it the owner and group of the folder around it.";
  return note(name, `not kept, as you cannot write to ${unwritable}`, remedy);
}

/** This also makes the hard links that keep the history safe, where they are missing. */
function diagnoseHistory({ project: { store }, config }: ProjectView): Diagnosis {
  if (!config.keepsHistory)
    return note("history", `turned off in ${GUARD_CONFIG}`, 'To be able to undo, remove "history": false.');
  const file = `${workFolder(store)}/${CURRENT_HISTORY}`;
  const unwritable = noteIfUnwritable("history", file);
  if (unwritable) return unwritable;
  const gap = linkHistories(store);
  if (!gap) return fine("history", `${file}; safe from git clean and rm -r, as git's folder has a hard link to it`);
  const detail = `${file}; not safe: removing the store would remove it too, because ${gap}`;
  // Without git there is no place for a link, and so nothing for the user to mend.
  if (!findCheckout(store)) return fine("history", detail);
  const remedy =
    "Run doctor again as a user who can write to git's folder. That folder must be on the same file system as the store.";
  return note("history", detail, remedy);
}

function diagnoseOwnFiles(view: ProjectView): Diagnosis[] {
  if (!view.project.root) return [];
  const [log] = logFiles(view.project);
  return [diagnoseHistory(view), noteIfUnwritable("log", log) ?? fine("log", log)];
}

function examineSetup(view: ProjectView, tool: Tool | SetupFailure): Diagnosis[] {
  return [
    ...diagnoseProject(view.project),
    diagnoseTool(tool),
    diagnoseSchemas(view, isFailure(tool) ? undefined : forgeVersionIn(forgeFolderOf(tool))),
    fine("transitions", view.sources.transitions()?.source ?? "unchecked"),
    diagnoseRuleLevels(view),
    ...[...view.notices].map((notice) => note("file", notice, "Repair that file.")),
    ...diagnoseOwnFiles(view),
    diagnoseMode(view.project),
    diagnoseCache(view.sources.cache),
  ];
}

/** The permission bits by which other users may read a file or enter a folder. */
const ACCESS_FOR_OTHERS = 0o005;

function isClosedToOthers(file: string): boolean {
  if (file === "/") return false;
  return ((statOf(file)?.mode ?? 0) & ACCESS_FOR_OTHERS) === 0 || isClosedToOthers(path.dirname(file));
}

/** If this shell's NODE_OPTIONS names the preload's stub, this says that it is outdated, or where it can stop Node. */
function diagnosePreloadFile(): Diagnosis[] {
  const stub = preloadStubFile();
  if (!process.env.NODE_OPTIONS?.includes(requireOption(stub))) return [];
  if (!isStubCurrent()) {
    const detail = `${stub} is from an earlier version, and guards none of Forge's scripts but store-cli`;
    return [note("preload file", detail, "Run: store-guard env")];
  }
  const others = isClosedToOthers(stub) ? "as another user, " : "";
  const detail = `with this NODE_OPTIONS, Node does not start ${others}in a container, or on Node 20 under --experimental-permission`;
  return [note("preload file", detail, "Unset NODE_OPTIONS there.")];
}

const ENTER_GUARD = 'To guard this shell, run: eval "$(store-guard env)"';

/** Whether the shim is the first store-cli on this shell's PATH. */
function diagnosePath(): Diagnosis {
  const programs = programsOnPath(TOOL_NAME, process.env.PATH);
  const [first] = programs;
  const at = programs.findIndex(isShim);
  if (at === 0) return fine("PATH", `${first} is first`);
  if (at < 0) {
    const instead = first ? `, so store-cli is ${first}` : "";
    return problem("PATH", `the guard's store-cli is not on PATH${instead}`, ENTER_GUARD);
  }
  const ahead = listed([...new Set(programs.slice(0, at))]);
  return problem("PATH", `PATH has another store-cli ahead of the guard's: ${ahead}`, ENTER_GUARD);
}

/** Tries the shim that is on PATH, or else this package's own. */
async function tryShim(): Promise<Diagnosis> {
  const shim = programsOnPath(TOOL_NAME, process.env.PATH).find(isShim) ?? packagePath(`shims/${TOOL_NAME}`);
  const result = await attempt([shim, BAD_CALL]);
  if (wasBlocked(result)) return fine("shim", "blocked a bad call");
  const remedy = `See that ${GUARD_CONFIG} leaves the rules at "block". If it does, install store-guard again.`;
  return problem("shim", `did not block a bad call (${outcomeOf(result)})`, remedy);
}

/** Runs Forge's script by its path, which is guarded only if this shell's NODE_OPTIONS loads the preload. */
async function tryPreload(project: Project, tool: Tool | undefined): Promise<Diagnosis> {
  const script = tool?.moves ? tool : findProjectScript(project, process.env);
  if (!script || !withExportedMoves(script, project).moves) {
    return note("preload", "not tried, as Forge's store-cli.cjs was not found", "Run doctor inside a Forge project.");
  }
  if (wasBlocked(await attempt([process.execPath, [script.file, ...BAD_CALL]])))
    return fine("preload", "blocked a bad call");
  return note(
    "preload",
    "not active in this shell, so node …/store-cli.cjs is not checked when you run it here",
    ENTER_GUARD,
  );
}

/** A login shell reads the user's profile, which may put another store-cli ahead of the shim. */
async function tryLoginShell(): Promise<Diagnosis> {
  const shell = process.env.SHELL || "sh";
  // The profile may print text of its own, so `echo` makes sure that the answer starts a line.
  const { stdout } = await attempt([shell, ["-l", "-c", `echo; command -v ${TOOL_NAME}`]]);
  const found = stdout
    .trim()
    .split("\n")
    .findLast((line) => line.endsWith(`/${TOOL_NAME}`));
  if (found && isShim(found)) return fine("login shell", `${shell} -l finds the guard's store-cli first`);
  return note(
    "login shell",
    `${shell} -l finds ${found ? `${found} ahead of the guard's store-cli` : "no store-cli"}`,
    `This matters only to an agent that starts a login shell for each command. For that, end the shell's profile with: eval "$(${shellQuote(packagePath("shims/store-guard"))} env)"`,
  );
}

function coverageLine(name: string, gap: Diagnosis | undefined, covered: string): Diagnosis {
  return gap ? { ...gap, name, detail: `not covered: ${gap.detail}` } : fine(name, `covered: ${covered}`);
}

function asNote(diagnosis: Diagnosis): Diagnosis {
  return diagnosis.status === "problem" ? { ...diagnosis, status: "note" } : diagnosis;
}

/** The shim works without git, so a problem here is lowered to a note and does not make plain `doctor` fail. */
async function gitCoverage(project: Project): Promise<Diagnosis[]> {
  try {
    const checks = project.root && findCheckout(project.root) ? await diagnoseGit(project) : [];
    return checks.map(asNote);
  } catch (error) {
    return [note("commits", messageOf(error), "See what git status says.")];
  }
}

export interface Examination {
  /** None of `checks` is a problem. This decides doctor's exit code. */
  isProtected: boolean;
  isInProject: boolean;
  isShimOnPath: boolean;
  /** The checks of commits are optional, so their absence is a gap only after `setup --git`. */
  isGitSetUp: boolean;
  /** Every check, in the order of the JSON. */
  checks: Diagnosis[];
  /** The checks of the guard itself and of the project, which hold for every agent and shell. */
  own: Diagnosis[];
  /** Whether calls from this shell are covered, by name and by path. */
  shell: Diagnosis[];
  agents: (AgentTrial & { agent: Agent })[];
  git: Diagnosis[];
}

function isGitSetUp({ root }: Project): boolean {
  return root !== undefined && findCheckout(root) !== undefined && !!askGit(root, "config", "merge.store-guard.driver");
}

export async function examineEverything(view: ProjectView, tool: Tool | SetupFailure): Promise<Examination> {
  const { project } = view;
  const setup = examineSetup(view, tool);
  const onPath = diagnosePath();
  const [shim, preload, login, trials] = await Promise.all([
    tryShim(),
    tryPreload(project, isFailure(tool) ? undefined : tool),
    tryLoginShell(),
    Promise.all(AGENTS.map(async (agent) => ({ agent, ...(await tryAgent(agent, project)) }))),
  ]);
  // An installed hook also shows that an agent is in use. The exception is forge-cli, the agent that has `programs`:
  // it shares pi's extension, so the hook may be there for pi alone.
  const relevant = trials.filter(
    ({ agent, hooks }) => isInUse(agent, project.root) || (hooks.length > 0 && !agent.programs),
  );
  const hooks = relevant.flatMap((trial) => trial.hooks);
  const noHooks = note("hooks", "none installed", "To guard an agent, run: store-guard setup <agent>");
  const checks = [
    ...setup,
    onPath,
    shim,
    preload,
    ...diagnosePreloadFile(),
    login,
    ...(hooks.length > 0 ? hooks : [noHooks]),
  ];
  const firstProblem = checks.find(({ status }) => status === "problem");
  const preloadGap = checks.find(({ name, status }) => (name === "mode" || name === "preload") && status !== "ok");
  // An unguarded agent fails `doctor <agent>`, but not plain `doctor`, so here it is only a note.
  const agents = relevant.map((trial) => ({ ...trial, summary: asNote(trial.summary) }));
  return {
    isProtected: !firstProblem,
    isInProject: project.root !== undefined,
    isShimOnPath: onPath.status === "ok",
    isGitSetUp: isGitSetUp(project),
    checks,
    own: [...setup, shim],
    shell: [
      coverageLine("calls by name", firstProblem, "store-cli, in this shell"),
      coverageLine("calls by path", preloadGap, "node …/store-cli.cjs, in this shell"),
    ],
    agents,
    git: await gitCoverage(project),
  };
}
