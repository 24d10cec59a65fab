// Recognises the agent from its hook's payload, and takes out what is about to run.
import path from "node:path";
import { objectAt, objectFrom, stringAt } from "../../base/json/value.ts";
import { TOOL_NAME } from "../../forge/real-tool.ts";
import { AGENTS, type Agent, STORE_TOOL_PATTERN } from "./agents.ts";

export type ToolUse = { cwd: string | undefined } & (
  | { type: "shell"; command: string }
  | { type: "store"; argv: string[] }
);

function storeToolArguments({ command, args = [], dryRun }: Record<string, unknown>): string[] | undefined {
  const argv: unknown[] = Array.isArray(args) ? [command, ...args] : [];
  const isPlain = argv.length > 0 && argv.every((word) => typeof word === "string" && !word.includes("\0"));
  return isPlain ? [...(argv as string[]), ...(dryRun === true ? ["--dry-run"] : [])] : undefined;
}

/** Undefined for all that is none of the guard's business: another event or tool, or no mention of store-cli. */
export function readToolUse(text: string): ToolUse | undefined {
  const payload = objectFrom(text.trimStart());
  const [tool = "", input] = [stringAt(payload, ["tool_name"]), objectAt(payload, ["tool_input"])];
  const agents = Object.values<Agent>(AGENTS).filter(({ eventKey, event }) => payload?.[eventKey] === event);
  const shellAgent = agents.find(({ shellTools }) => shellTools.includes(tool));
  const agent = shellAgent ?? agents[0];
  const { command } = input;
  if (!agent || typeof command !== "string" || (shellAgent && !command.includes(TOOL_NAME))) return undefined;

  const folder = stringAt(payload, [agent.folderKey]);
  const subfolder = stringAt(input, [agent.subfolderKey ?? ""]) ?? "";
  const cwd = folder?.startsWith("/") ? path.resolve(folder, subfolder) : undefined;
  if (shellAgent) return { type: "shell", command, cwd };
  const argv = new RegExp(`^${STORE_TOOL_PATTERN}$`).test(tool.slice(0, 200)) ? storeToolArguments(input) : undefined;
  return argv && { type: "store", argv, cwd };
}
