// Reads the payload that an agent sends to the hook: which tool it is about to use, with what input, and who is asking.
// This runs before every tool use, so it rules out those that cannot change the store as cheaply as it can.

import fs from "node:fs";
import path from "node:path";
import { type Agent, SERVER_TOOL_PATTERN } from "../agents/agent.ts";
import { AGENTS } from "../agents/agents.ts";
import { editsOfPatch, type FileEdit, withAbsolutePaths } from "../agents/file-edit.ts";
import { type JsonObject, objectAt, objectFrom, stringAt } from "../base/json.ts";
import { isFile, isFolder, isInside, namesIn } from "../base/paths.ts";
import { ENTITIES_WITH_STATUS, EVENTS_FOLDER, entityFolder, eventFolder } from "../forge/entities.ts";
import { findProject, locateStoreFile, TOOL_NAME } from "../forge/project.ts";
import type { Author } from "../history/author.ts";
import { mentionsWipe } from "./discard/command.ts";

/** A tool use that may change the store. `cwd` is undefined where the payload names no usable folder. */
export type ToolUse = { cwd: string | undefined } & (
  | { type: "shell"; command: string }
  /** A call through the store tool of Forge's MCP server, as the arguments that store-cli will get. */
  | { type: "store"; argv: string[] }
  /** Another tool of that server that writes the store. Its changes are judged when it runs. */
  | { type: "server-tool" }
  | { type: "edit"; edits: FileEdit[] }
  /** The agent's own tool removes the worktree that `cwd` is in, and deletes its branch. */
  | { type: "remove-worktree"; tool: string }
  /** A file tool's input that names the store, in a shape that the hook does not know. */
  | { type: "unread"; tool: string }
);

/** A file that may be the store's: a record, a progress log, or whatever a pattern matches. */
const MAY_NAME_STORE_FILE = /\.json|progress\.log|\*/;
/** A redirection other than `2>`, or one of the programs that shell/programs.ts can follow. */
const MAY_WRITE_FILE = /(?<!2)>|\b(g?sed|perl|cp|mv|rm|tee|sponge|apply_patch)\b/;
/** A tool's name is cut to this length before it is matched, so that a huge one cannot make the match slow. */
const LONGEST_TOOL_NAME = 200;

/** Undefined where the input is not a command with a list of texts, which no process could be started with. */
function storeToolArguments({ command, args = [], dryRun }: Record<string, unknown>): string[] | undefined {
  if (!Array.isArray(args)) return undefined;
  const argv: unknown[] = [command, ...args];
  if (!argv.every((word): word is string => typeof word === "string" && !word.includes("\0"))) return undefined;
  return dryRun === true ? [...argv, "--dry-run"] : argv;
}

/** A test of the text alone. Most commands fail it, and are then allowed without being parsed. */
function mayChangeStore(command: string): boolean {
  return command.includes(TOOL_NAME) || (MAY_NAME_STORE_FILE.test(command) && MAY_WRITE_FILE.test(command));
}

/**
 * Gemini CLI takes `tasks/T1.json` to mean `.forge/store/tasks/T1.json` if there is no file at the shorter path.
 * This finds the record that such a path means, and returns any other path as it is.
 */
function completedPath(name: string, cwd: string | undefined): string {
  if (!cwd || !name.endsWith(".json") || name.startsWith("/") || fs.existsSync(`${cwd}/${name}`)) return name;
  const { store } = findProject(cwd);
  const folders = [
    ...ENTITIES_WITH_STATUS.map(entityFolder),
    ...namesIn(`${store}/${EVENTS_FOLDER}`).map(eventFolder),
    ".",
  ];
  const files = folders.map((folder) => path.join(store, folder, path.basename(name)));
  return files.find((file) => file.endsWith(`/${path.normalize(name)}`) && isFile(file)) ?? name;
}

/**
 * The edits that the input of an agent's file tool asks for, or undefined if it does not have that agent's shape.
 * The input is usually an object, but Copilot CLI with a GPT-5 model sends the text of a patch as the whole input.
 */
function editsBy(agent: Agent, tool: string, input: unknown): FileEdit[] | undefined {
  const edits = typeof input === "string" ? editsOfPatch(input) : agent.fileTools[tool]?.(objectAt(input, []));
  return edits?.length ? edits : undefined;
}

function toolNameIn(payload: JsonObject): string {
  return stringAt(payload, ["tool_name"]) ?? "";
}

/** The agents that announce a tool use with the event that this payload names. Several use the same event. */
function possibleSenders(payload: JsonObject): Agent[] {
  return AGENTS.filter(({ eventKey, event }) => payload[eventKey] === event);
}

/** The folder that the tool will run in. */
function toolFolder(agent: Agent, payload: JsonObject): string | undefined {
  const folder = stringAt(payload, [agent.folderKey]);
  const subfolder = stringAt(payload, ["tool_input", agent.subfolderKey ?? ""]) ?? "";
  const isUsable = folder?.startsWith("/") && !(folder + subfolder).includes("\0");
  return folder && isUsable ? path.resolve(folder, subfolder) : undefined;
}

function shellUse({ command }: JsonObject, cwd: string | undefined): ToolUse | undefined {
  if (typeof command !== "string") return undefined;
  return mayChangeStore(command) || mentionsWipe(command) ? { type: "shell", command, cwd } : undefined;
}

function fileToolUse(agent: Agent, tool: string, input: unknown, cwd: string | undefined): ToolUse | undefined {
  const edits = editsBy(agent, tool, input)?.flatMap((edit) => {
    const file = agent.completesPaths && edit.type === "replace" ? completedPath(edit.file, cwd) : edit.file;
    return withAbsolutePaths({ ...edit, file, isLoose: agent.matchesLoosely }, cwd) ?? [];
  });
  return edits?.some(({ file }) => locateStoreFile(file, cwd)) ? { type: "edit", edits, cwd } : undefined;
}

function serverToolUse(tool: string, input: JsonObject, cwd: string | undefined): ToolUse | undefined {
  // This test spares most tool uses the cost of compiling the pattern.
  if (!tool.includes("forge")) return undefined;
  const name = new RegExp(`^${SERVER_TOOL_PATTERN}$`).exec(tool.slice(0, LONGEST_TOOL_NAME))?.at(-1);
  if (name !== "store") return name ? { type: "server-tool", cwd } : undefined;
  const argv = storeToolArguments(input);
  return argv && { type: "store", argv, cwd };
}

/** Reads the payload as if this agent had sent it. */
function useBy(agent: Agent, payload: JsonObject): ToolUse | undefined {
  const tool = toolNameIn(payload);
  const input = objectAt(payload, ["tool_input"]);
  const cwd = toolFolder(agent, payload);
  if (agent.shellTools.includes(tool)) return shellUse(input, cwd);
  if (tool === agent.worktreeTool)
    return input.action === "remove" ? { type: "remove-worktree", tool, cwd } : undefined;
  if (Object.hasOwn(agent.fileTools, tool)) return fileToolUse(agent, tool, payload.tool_input, cwd);
  return serverToolUse(tool, input, cwd);
}

/**
 * A new version of an agent may change the input of its file tools, and the hook would then stop checking edits in
 * silence. So an input that cannot be read, but that mentions the store, is passed on to become a warning.
 */
function unreadEdit(agents: readonly Agent[], payload: JsonObject): ToolUse | undefined {
  const tool = toolNameIn(payload);
  const owners = agents.filter(({ fileTools }) => Object.hasOwn(fileTools, tool));
  const cwd = owners
    .map(({ folderKey }) => stringAt(payload, [folderKey]))
    .find((folder) => folder && isFolder(folder));
  if (!cwd || owners.some((agent) => editsBy(agent, tool, payload.tool_input))) return undefined;
  const { base, store } = findProject(cwd);
  const storePath = isInside(store, base) ? path.relative(base, store) : store;
  return JSON.stringify(payload.tool_input ?? "").includes(storePath) ? { type: "unread", tool, cwd } : undefined;
}

/** Returns undefined for whatever cannot change the store: another event, tool or command, or a file elsewhere. */
export function readToolUse(text: string): ToolUse | undefined {
  const payload = objectFrom(text.trimStart()) ?? {};
  const agents = possibleSenders(payload);
  for (const agent of agents) {
    const use = useBy(agent, payload);
    if (use) return use;
  }
  return unreadEdit(agents, payload);
}

/** The agent and session that sent a payload, with the name of the tool and the folder that the session works in. */
export interface Sender extends Author {
  tool: string;
  folder: string | undefined;
}

function knowsTool(agent: Agent, tool: string, input: unknown): boolean {
  if (agent.shellTools.includes(tool)) return true;
  return Object.hasOwn(agent.fileTools, tool) && editsBy(agent, tool, input) !== undefined;
}

/**
 * Returns undefined where the payload announces no tool use. `installedFor` is the agent that the hook's line names.
 */
export function readSender(text: string, installedFor: Agent | undefined): Sender | undefined {
  const payload = objectFrom(text.trimStart()) ?? {};
  const agents = possibleSenders(payload);
  if (!agents[0]) return undefined;
  const tool = toolNameIn(payload);
  const folder = stringAt(payload, [agents[0].folderKey]);
  // One agent may run another's hook. So if only one agent has a tool with this name and input, that agent is the
  // sender.
  const senders = agents.filter((agent) => knowsTool(agent, tool, payload.tool_input));
  return {
    agent: (senders.length === 1 ? senders[0] : installedFor)?.name,
    session: stringAt(payload, ["session_id"]) || undefined,
    tool,
    folder: folder?.startsWith("/") ? folder : undefined,
  };
}
