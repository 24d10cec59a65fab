// Plans `setup` for one agent at one site, which is the project or the user's home folder. The agent's description lists
// its settings. This file makes an edit of each, adds a start function where the settings are not enough, and names the
// steps that are left for the user.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parse as parseToml } from "smol-toml";
import { type Agent, programsOf, type Setting, type Site } from "../agents/agent.ts";
import { AGENT_NAMES, AGENTS, agentNamed } from "../agents/agents.ts";
import { runCaptured } from "../base/child.ts";
import { valueAt } from "../base/json.ts";
import { Failure, oneOf } from "../base/output.ts";
import { isFile, readTextIfFile } from "../base/paths.ts";
import { packagePath } from "../base/runtime.ts";
import { shellQuote } from "../base/text.ts";
import { findRoot } from "../forge/project.ts";
import { worktreeCount } from "../git/checkout.ts";
import { askGit, escapeGlob, gitPath } from "../git/run.ts";
import { requireOption, SERVER_OPTION, serverPreloadFile, serverPreloadText } from "./home-files.ts";
import { withGuardHook, withNodeOptions, withoutGuardHooks } from "./json-settings.ts";
import {
  isValidToml,
  markedLinesEdit,
  stateOf,
  type TextEdit,
  unchanged,
  withLastNewline,
  withMarkedLines,
  withoutMarkedLines,
} from "./text-edits.ts";

export function userSite(): Site {
  return { root: undefined, top: undefined, home: os.homedir(), env: process.env };
}

export function projectSite(root: string): Site {
  return { ...userSite(), root, top: askGit(root, "rev-parse", "--show-toplevel") ?? root };
}

export function chosenSite(isForUser: boolean): Site {
  if (isForUser) return userSite();
  const root = findRoot(process.cwd());
  if (!root)
    throw new Failure(
      "this folder is in no Forge project. Run this inside one, or add --user to guard all of your projects.",
    );
  return projectSite(root);
}

/** The folders that a removal must not delete, even if it leaves them empty. */
export function topsOf({ root, top, home }: Site): string[] {
  return [root, top, home].filter((folder) => folder !== undefined);
}

/** Whether the agent's program is on PATH, or the project has one of its files. */
export function isInUse(agent: Agent, root: string | undefined): boolean {
  return (
    programsOf(agent, process.env.PATH).length > 0 ||
    agent.signs.some((sign) => root && fs.existsSync(`${root}/${sign}`))
  );
}

/** The agent that a word names, by its own name or by its program's. Throws a Failure if there is none. */
export function chosenAgent(word: string | undefined): Agent {
  const byProgram = AGENTS.find(({ programs }) => programs?.names.includes(word ?? ""));
  return byProgram ?? (agentNamed(oneOf("agent", word, AGENT_NAMES)) as Agent);
}

/** The tables of Codex's config.toml that hold the environment of its shell and of Forge's MCP server. */
const SHELL_TABLE = "shell_environment_policy.set";
const SERVER_TABLE = "mcp_servers.forge.env";

/**
 * A table whose header and first lines are the guard's, and that goes on with a key of someone else's.
 * It captures the header without its mark, and the text after the header's line.
 */
const TABLE_WITH_OTHER_KEYS =
  /^(\[[\w.]+\]) # store-guard setup: .*((?:\r?\n\w.* # store-guard setup: .*)+\r?\n\s*(?!.* # store-guard setup: )[^\s[#])/gm;

/**
 * Puts the lines first in the table, and creates the table if need be. Nothing changes if the table is inline, or
 * has one of the variables already. doctor then tells the user to add the preload by hand.
 */
function withLinesInTable(text: string, table: string, lines: readonly string[]): string {
  const header = new RegExp(`^[ \\t]*\\[${table}\\][^\\n]*\\n`, "m").exec(withoutMarkedLines(text, table));
  const edited = header
    ? withMarkedLines(text, table, lines, () => header.index + header[0].length)
    : withMarkedLines(text, table, [`[${table}]`, ...lines]);
  return isValidToml(edited) ? edited : text;
}

function nodeOptionsLine(nodeOption: string): string {
  return `NODE_OPTIONS = ${JSON.stringify(nodeOption)}`;
}

function withServerEnv(text: string, nodeOption: string): string {
  if (!valueAt(parseToml(text), ["mcp_servers", "forge", "command"])) return text;
  // Codex gives its MCP servers no variable by which the guard could tell that Codex is the author.
  return withLinesInTable(text, SERVER_TABLE, [nodeOptionsLine(nodeOption), 'STORE_GUARD_AGENT = "codex"']);
}

function withTomlEnv(text: string, nodeOption: string): string {
  return withServerEnv(withLinesInTable(text, SHELL_TABLE, [nodeOptionsLine(nodeOption)]), nodeOption);
}

/** Whether the file sets a NODE_OPTIONS that is not the guard's, for the shell or for Forge's server. */
export function setsOwnNodeOptions(text: string): boolean {
  const theirs = withoutTomlEnv(text);
  if (!isValidToml(theirs)) return false;
  return [SHELL_TABLE, SERVER_TABLE].some((table) => valueAt(parseToml(theirs), [...table.split("."), "NODE_OPTIONS"]));
}

/** Codex may have added keys of its own to a table that the guard created. Such a table keeps its header. */
function withoutTomlEnv(text: string): string {
  const withHeadersKept = text.replace(TABLE_WITH_OTHER_KEYS, "$1$2");
  return [SHELL_TABLE, SERVER_TABLE].reduce(withoutMarkedLines, withHeadersKept);
}

const EMPTY_OBJECT = /^\{\s*\}\s*$/;
/** The option that loads the preload's stub, with its path in double quotes or bare. */
const REQUIRE_OF_STUB =
  / ?--require=("(\\.|[^"\\])*store-guard[^"/]*\/preload-\w+\.cjs"|\S*store-guard[^\s/]*\/preload-\w+\.cjs)/g;
/** The option that version 1.3 wrote into a project's settings. */
const IMPORT_OF_PRELOAD = / ?--import=data:text\/javascript,\S*store-guard%2Fpreload\.cjs\S*/g;

/** An edit of a JSON file. A blank file counts as `{}`, and a file that the removal leaves as `{}` is deleted. */
function inJson(file: string, add: TextEdit["add"], remove: TextEdit["remove"]): TextEdit {
  return {
    file,
    add: (text) => add(text.trim() === "" ? "{}\n" : text),
    remove(text: string): string {
      const rest = text.trim() === "" ? text : remove(text);
      return rest !== text && EMPTY_OBJECT.test(rest) ? "" : rest;
    },
  };
}

/** NODE_OPTIONS without the guard's options, whichever release or installation wrote them. */
function withoutPreloads(options: string): string {
  return options.replace(REQUIRE_OF_STUB, "").replace(IMPORT_OF_PRELOAD, "").trimStart();
}

/** NODE_OPTIONS with `nodeOption` as the guard's only option. */
function withPreload(options: string, nodeOption: string): string {
  // An earlier release that runs setup adds its own option beside the current one, and that option must go again.
  const others = options.replace(nodeOption, "").trimStart();
  if (options.includes(nodeOption) && withoutPreloads(others) === others) return options;
  return `${withoutPreloads(options)} ${nodeOption}`.trimStart();
}

/** The edit for one of an agent's settings. `stub` gives the path of the preload's stub, and is called only if need be. */
export function editFor(setting: Setting, stub: () => string): TextEdit {
  const { file } = setting;
  switch (setting.type) {
    case "hook":
      return inJson(
        file,
        (text) => withGuardHook(text, setting.event, setting.entry),
        (text) => withoutGuardHooks(text, setting.event, setting.entry),
      );
    case "json-env":
      return inJson(
        file,
        (text) => withNodeOptions(text, (options) => withPreload(options, requireOption(stub()))),
        (text) => withNodeOptions(text, withoutPreloads),
      );
    case "toml-server-env":
      return { file, add: (text) => withServerEnv(text, SERVER_OPTION), remove: withoutTomlEnv };
    case "toml-env":
      return { file, add: (text) => withTomlEnv(text, requireOption(stub())), remove: withoutTomlEnv };
    case "whole-file":
      // git may check the file out with other line ends.
      return {
        file,
        add: (text) => (text.replaceAll("\r\n", "\n") === setting.text ? text : setting.text),
        remove: () => "",
      };
  }
}

/** The file that a new terminal's shell reads. Undefined for a shell that the guard does not know. */
export async function startUpFile({ home, env }: Site): Promise<string | undefined> {
  const shell = path.basename(env.SHELL ?? "");
  if (shell === "fish") return path.resolve(env.XDG_CONFIG_HOME || `${home}/.config`, "fish/config.fish");
  if (shell === "zsh") {
    // ZDOTDIR is often set in .zshenv without being exported.
    const { stdout } = await runCaptured([env.SHELL ?? shell, ["-c", 'printf "\\n%s" "$ZDOTDIR"']], { env });
    return `${stdout.split("\n").at(-1) || env.ZDOTDIR || home}/.zshrc`;
  }
  if (shell !== "bash") return undefined;
  // A terminal on macOS starts a login shell, which reads the first of these and no .bashrc.
  const profiles = [".bash_profile", ".bash_login", ".profile"].map((name) => `${home}/${name}`);
  return process.platform === "darwin" ? (profiles.find(isFile) ?? profiles[0]) : `${home}/.bashrc`;
}

/**
 * The program names that get a function. A name is left out if the user has defined a function of that name in `file`,
 * or if the program on PATH with that name belongs to another product.
 */
function functionNames(agent: Agent, file: string): string[] {
  const isDefined = (name: string): boolean =>
    new RegExp(`^\\s*(function\\s+${name}\\b(?![\\w-])|${name}\\s*\\(\\))`, "m").test(readTextIfFile(file) ?? "");
  return (agent.programs ? programsOf(agent, process.env.PATH) : [agent.name]).filter((name) => !isDefined(name));
}

/**
 * Some agents have no setting for the environment of their commands. Those get a start function in the shell's start-up
 * file: a function with the agent's name, which starts the agent through `store-guard run`.
 */
export function startFunctionEdit(agent: Agent, file: string): TextEdit {
  const guard = shellQuote(packagePath("shims/store-guard"));
  const lines = functionNames(agent, file).map((name) => {
    const start = `${guard} run -- ${name}`;
    return file.endsWith(".fish")
      ? `test -x ${guard}; and function ${name}; ${start} $argv; end`
      : `if test -x ${guard}; then function ${name} { ${start} "$@"; }; fi`;
  });
  return markedLinesEdit(file, agent.name, lines);
}

export interface AgentSetup {
  edits: TextEdit[];
  toDo: string[];
}

function isTrackedByGit({ file }: Setting, { top = "" }: Site): boolean {
  return askGit(top, "ls-files", "--error-unmatch", "--", file) !== undefined;
}

/** Lists a personal setting's file in .git/info/exclude, so that it is not committed. There is no edit without git. */
function excludeFromGit({ file }: Setting, { top = "" }: Site): TextEdit[] {
  const exclude = gitPath(top, "info/exclude");
  if (!exclude) return [];
  const isIgnored = askGit(top, "check-ignore", "-q", "--", file) !== undefined;
  // Every worktree reads this one list and may have such a file of its own, so a removal must then leave the entry.
  const isShared = worktreeCount(top) > 1;
  // git takes a comment only on a line of its own.
  const block = `# store-guard setup\n/${escapeGlob(path.relative(top, file))}\n`;
  return [
    {
      file: exclude,
      add: (text) => (isIgnored || text.includes(block) ? text : withLastNewline(text) + block),
      remove: (text) => (isShared ? text : text.replace(block, "")),
    },
  ];
}

function setupForUser(agent: Agent): string {
  return `store-guard setup ${agent.name} --user`;
}

/** The edits for one setting. A personal setting must not go into a file that git tracks. */
function planSetting(setting: Setting, agent: Agent, site: Site, stub: () => string): AgentSetup {
  const edit = editFor(setting, stub);
  if (setting.type === "toml-server-env") {
    const preload = { file: serverPreloadFile(), add: () => serverPreloadText(stub()), remove: unchanged };
    // This file may be committed, so setup does not hide it from git. A removal takes out an entry that does.
    const exclusion = excludeFromGit(setting, site).map((entry) => ({ ...entry, add: unchanged }));
    return { edits: [preload, edit, ...exclusion], toDo: [] };
  }
  if ("hiddenBy" in setting) {
    // Earlier releases wrote the option into the project's files, where it would hide the user's.
    const projectFiles = (setting.hiddenBy ?? []).filter((file) => file !== setting.file);
    const removals = projectFiles.map((file) => ({ file, add: edit.remove, remove: edit.remove }));
    // The user's settings serve other projects too, so a removal from this project leaves them.
    return { edits: [{ ...edit, remove: unchanged }, ...removals], toDo: [] };
  }
  if (!setting.isPersonal) return { edits: [edit], toDo: [] };
  if (!isTrackedByGit(setting, site)) return { edits: [...excludeFromGit(setting, site), edit], toDo: [] };
  // A personal setting that was committed all the same must still be upgraded and removed.
  if (stateOf(edit).isPresent) return { edits: [edit], toDo: [] };
  const advice = `git tracks ${setting.file}, so setup leaves it alone. To guard ${agent.title} in a subfolder too, run: ${setupForUser(agent)}`;
  return { edits: [], toDo: [advice] };
}

/** What an agent that needs a start function lacks without one, and how to get it. */
function adviceWithoutStartFunction(agent: Agent, { root }: Site): string {
  if (agent.directCommand) {
    const remedy = root ? `run: ${setupForUser(agent)}` : "start it with store-guard run";
    return `${agent.directCommand} is not guarded when you run it in a terminal, as it loads no extension there. To guard that too, ${remedy}`;
  }
  const remedy = root ? `run: ${setupForUser(agent)}` : `start it with: store-guard run -- ${agent.name}`;
  return `The calls of ${agent.title} are checked, but not recorded in the history. To be able to undo them, ${remedy}`;
}

/** Only `setup --user` edits the shell's start-up file, since that file serves all of the user's projects. */
async function planStartFunction(agent: Agent, site: Site): Promise<AgentSetup> {
  if (agent.environment && !agent.directCommand) return { edits: [], toDo: [] };
  const startUp = site.root ? undefined : await startUpFile(site);
  if (!startUp) return { edits: [], toDo: [adviceWithoutStartFunction(agent, site)] };
  const [program] = functionNames(agent, startUp);
  const advice = program
    ? `Open a new terminal, in which ${program} will start with the guard.`
    : adviceWithoutStartFunction(agent, site);
  return { edits: [startFunctionEdit(agent, startUp)], toDo: [advice] };
}

/** `stub` gives the path of the preload's stub. It may write that file, so it is called only where it is needed. */
export async function planAgentSetup(agent: Agent, site: Site, stub: () => string): Promise<AgentSetup> {
  const environment = agent.environment?.(site) ?? [];
  const parts = [...agent.hook(site), ...environment].map((setting) => planSetting(setting, agent, site, stub));
  parts.push(await planStartFunction(agent, site));

  const edits = parts.flatMap((part) => part.edits);
  const toDo = [agent.stillToDo, ...parts.flatMap((part) => part.toDo)];
  const worksOnlyAtRoot = site.root && !agent.looksUpwards && environment.length === 0;
  if (worksOnlyAtRoot) toDo.push(`Start ${agent.title} in the project's root, or run: ${setupForUser(agent)}`);
  return { edits, toDo };
}
