// Sets NODE_OPTIONS in Codex's config.toml, for its shell and for Forge's MCP server. The guard's lines are marked
// with their table's name, and the rest of the file is left as it is.

import { parse as parseToml } from "smol-toml";
import { valueAt } from "../base/json/value.ts";
import { withMarkedLines, withoutMarkedLines } from "./marked-lines.ts";
import { isValidToml } from "./toml.ts";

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

export function withServerEnv(text: string, nodeOption: string): string {
  if (!valueAt(parseToml(text), ["mcp_servers", "forge", "command"])) return text;
  // Codex gives its MCP servers no variable by which the guard could tell that Codex is the author.
  return withLinesInTable(text, SERVER_TABLE, [nodeOptionsLine(nodeOption), 'STORE_GUARD_AGENT = "codex"']);
}

export function withTomlEnv(text: string, nodeOption: string): string {
  return withServerEnv(withLinesInTable(text, SHELL_TABLE, [nodeOptionsLine(nodeOption)]), nodeOption);
}

/** Whether the file sets a NODE_OPTIONS that is not the guard's, for the shell or for Forge's server. */
export function setsOwnNodeOptions(text: string): boolean {
  const theirs = withoutTomlEnv(text);
  if (!isValidToml(theirs)) return false;
  return [SHELL_TABLE, SERVER_TABLE].some((table) => valueAt(parseToml(theirs), [...table.split("."), "NODE_OPTIONS"]));
}

/** Codex may have added keys of its own to a table that the guard created. Such a table keeps its header. */
export function withoutTomlEnv(text: string): string {
  const withHeadersKept = text.replace(TABLE_WITH_OTHER_KEYS, "$1$2");
  return [SHELL_TABLE, SERVER_TABLE].reduce(withoutMarkedLines, withHeadersKept);
}
