// Recognises the agent from its hook's payload, and takes out what is about to run.
import path from "node:path";
import { type Agent, STORE_TOOL_PATTERN } from "../agents/agent.ts";
import { AGENTS } from "../agents/agents.ts";
import type { FileEdit } from "../agents/file-edit.ts";
import { placedEdit } from "../agents/patch-text.ts";
import { type JsonObject, objectAt, objectFrom, stringAt } from "../base/json/value.ts";
import { locateRecord } from "../forge/locate.ts";
import { TOOL_NAME } from "../forge/real-tool.ts";
import { mayDiscard } from "./discard/quick-test.ts";

export type ToolUse = { cwd: string | undefined } & (
  | { type: "shell"; command: string }
  | { type: "store"; argv: string[] }
  | { type: "edit"; edits: FileEdit[] }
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
    (/\.json|\*/.test(command) && /(?<!2)>|\b(g?sed|perl|cp|mv|rm|tee|sponge|apply_patch)\b/.test(command))
  );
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
    const edits = agent.fileTools[tool]?.(input)?.flatMap((edit) => placedEdit(edit, cwd) ?? []);
    return edits?.some(({ file }) => locateRecord(file, cwd)) ? { type: "edit", edits, cwd } : undefined;
  }
  const argv = new RegExp(`^${STORE_TOOL_PATTERN}$`).test(tool.slice(0, 200)) ? storeToolArguments(input) : undefined;
  return argv && { type: "store", argv, cwd };
}

/** Undefined for all that cannot change the store: another event or tool, another command, a file elsewhere. */
export function readToolUse(text: string): ToolUse | undefined {
  const payload = objectFrom(text.trimStart()) ?? {};
  for (const agent of AGENTS) {
    const use = payload[agent.eventKey] === agent.event ? useBy(agent, payload) : undefined;
    if (use) return use;
  }
  return undefined;
}
