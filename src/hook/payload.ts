// Recognises the agent from its hook's payload, and takes out what is about to run.
import fs from "node:fs";
import path from "node:path";
import { type Agent, STORE_TOOL_PATTERN } from "../agents/agent.ts";
import { AGENTS } from "../agents/agents.ts";
import type { FileEdit } from "../agents/file-edit.ts";
import { editsOfPatch, placedEdit } from "../agents/patch-text.ts";
import { type JsonObject, objectAt, objectFrom, stringAt } from "../base/json/value.ts";
import { isFile, isFolder, isInside, namesIn } from "../base/paths.ts";
import { EVENTS_FOLDER, entityFolder, eventFolder, TRACKED_ENTITIES } from "../forge/entities.ts";
import { locateStoreFile } from "../forge/locate.ts";
import { findProject } from "../forge/project.ts";
import { TOOL_NAME } from "../forge/real-tool.ts";
import type { Author } from "../history/author.ts";
import { mayDiscard } from "./discard/quick-test.ts";

export type ToolUse = { cwd: string | undefined } & (
  | { type: "shell"; command: string }
  | { type: "store"; argv: string[] }
  | { type: "edit"; edits: FileEdit[] }
  /** A file tool's input that names the store, in a shape that the hook does not know. */
  | { type: "unread"; tool: string }
);

function storeToolArguments({ command, args = [], dryRun }: Record<string, unknown>): string[] | undefined {
  const argv: unknown[] = Array.isArray(args) ? [command, ...args] : [];
  const isPlain = argv.length > 0 && argv.every((word) => typeof word === "string" && !word.includes("\0"));
  return isPlain ? [...(argv as string[]), ...(dryRun === true ? ["--dry-run"] : [])] : undefined;
}

/** A quick test that most commands fail, so that they are not parsed. */
function mayChangeStore(command: string): boolean {
  return (
    command.includes(TOOL_NAME) ||
    (/\.json|progress\.log|\*/.test(command) &&
      /(?<!2)>|\b(g?sed|perl|cp|mv|rm|tee|sponge|apply_patch)\b/.test(command))
  );
}

/** The record that a relative path names by its end, where nothing is at the path itself. */
function completedPath(name: string, cwd: string | undefined): string {
  if (!cwd || !name.endsWith(".json") || name.startsWith("/") || fs.existsSync(`${cwd}/${name}`)) return name;
  const { store } = findProject(cwd);
  const folders = [
    ...TRACKED_ENTITIES.map(entityFolder),
    ...namesIn(`${store}/${EVENTS_FOLDER}`).map(eventFolder),
    ".",
  ];
  const files = folders.map((folder) => path.join(store, folder, path.basename(name)));
  return files.find((file) => file.endsWith(`/${path.normalize(name)}`) && isFile(file)) ?? name;
}

/** Copilot CLI with a GPT-5 model sends a patch as the whole input. */
function editsBy(agent: Agent, tool: string, input: unknown): FileEdit[] | undefined {
  const edits = typeof input === "string" ? editsOfPatch(input) : agent.fileTools[tool]?.(objectAt(input, []));
  return edits?.length ? edits : undefined;
}

function useBy(agent: Agent, payload: JsonObject): ToolUse | undefined {
  const [tool = "", input] = [stringAt(payload, ["tool_name"]), objectAt(payload, ["tool_input"])];
  const folder = stringAt(payload, [agent.folderKey]);
  const subfolder = stringAt(input, [agent.subfolderKey ?? ""]) ?? "";
  const cwd =
    folder?.startsWith("/") && !(folder + subfolder).includes("\0") ? path.resolve(folder, subfolder) : undefined;
  if (agent.shellTools.includes(tool)) {
    const { command } = input;
    return typeof command === "string" && (mayChangeStore(command) || mayDiscard(command, cwd))
      ? { type: "shell", command, cwd }
      : undefined;
  }
  if (Object.hasOwn(agent.fileTools, tool)) {
    const edits = editsBy(agent, tool, payload.tool_input)?.flatMap((edit) => {
      const file = agent.completesPaths && edit.type === "replace" ? completedPath(edit.file, cwd) : edit.file;
      return placedEdit({ ...edit, file, isLoose: agent.matchesLoosely }, cwd) ?? [];
    });
    return edits?.some(({ file }) => locateStoreFile(file, cwd)) ? { type: "edit", edits, cwd } : undefined;
  }
  // The name's end is tested first, which spares most calls the cost of compiling the pattern.
  const argv = tool.endsWith("store") ? storeToolArguments(input) : undefined;
  return argv && new RegExp(`^${STORE_TOOL_PATTERN}$`).test(tool.slice(0, 200))
    ? { type: "store", argv, cwd }
    : undefined;
}

function unreadEdit(agents: readonly Agent[], payload: JsonObject): ToolUse | undefined {
  const tool = stringAt(payload, ["tool_name"]) ?? "";
  const owners = agents.filter(({ fileTools }) => Object.hasOwn(fileTools, tool));
  const cwd = owners
    .map(({ folderKey }) => stringAt(payload, [folderKey]))
    .find((folder) => folder && isFolder(folder));
  if (!cwd || owners.some((agent) => editsBy(agent, tool, payload.tool_input))) return undefined;
  const { base, store } = findProject(cwd);
  return JSON.stringify(payload.tool_input ?? "").includes(isInside(store, base) ? path.relative(base, store) : store)
    ? { type: "unread", tool, cwd }
    : undefined;
}

/** Undefined for all that cannot change the store: another event or tool, another command, a file elsewhere. */
export function readToolUse(text: string): ToolUse | undefined {
  const payload = objectFrom(text.trimStart()) ?? {};
  const agents = AGENTS.filter(({ eventKey, event }) => payload[eventKey] === event);
  for (const agent of agents) {
    const use = useBy(agent, payload);
    if (use) return use;
  }
  return unreadEdit(agents, payload);
}

/** What a payload says of who sends it, whatever the tool. */
export interface Caller extends Author {
  tool: string;
  folder: string | undefined;
}

function knowsTool(agent: Agent, tool: string, input: unknown): boolean {
  return agent.shellTools.includes(tool) || (Object.hasOwn(agent.fileTools, tool) && !!editsBy(agent, tool, input));
}

/** `named` is the agent that the hook was installed for. Undefined where the payload announces no tool call. */
export function readCaller(text: string, named: Agent | undefined): Caller | undefined {
  const payload = objectFrom(text.trimStart()) ?? {};
  const agents = AGENTS.filter(({ eventKey, event }) => payload[eventKey] === event);
  if (!agents[0]) return undefined;
  const tool = stringAt(payload, ["tool_name"]) ?? "";
  const folder = stringAt(payload, [agents[0].folderKey]);
  // One agent may run another's hook, so an input that only one of them sends counts for more than the name.
  const senders = agents.filter((agent) => knowsTool(agent, tool, payload.tool_input));
  return {
    agent: (senders.length === 1 ? senders[0] : named)?.name,
    session: stringAt(payload, ["session_id"]) || undefined,
    tool,
    folder: folder?.startsWith("/") ? folder : undefined,
  };
}
