// Each kind of setting, as a pair of changes to a file's text.

import { parse as parseToml } from "smol-toml";
import type { Setting } from "../agents/agent.ts";
import { type JsonPath, objectFrom, stringAt, valueAt } from "../base/json/value.ts";
import { readTextIfFile } from "../base/text/decode.ts";
import { withMarkedLines, withoutMarkedLines } from "./marked-lines.ts";
import { withGuardHook, withNodeOptions, withoutGuardHooks } from "./settings-text.ts";

/** A missing file has the empty text, and a file that is left empty is removed. Both throw on text that they cannot parse. */
export interface TextEdit {
  file: string;
  add(text: string): string;
  remove(text: string): string;
  isExecutable?: boolean;
}

function inJson(file: string, add: TextEdit["add"], remove: TextEdit["remove"]): TextEdit {
  return {
    file,
    add: (text) => add(text.trim() === "" ? "{}\n" : text),
    remove(text: string): string {
      const rest = text.trim() === "" ? text : remove(text);
      return rest !== text && /^\{\s*\}\s*$/.test(rest) ? "" : rest;
    },
  };
}

function withoutPreloads(options: string): string {
  return options
    .replace(
      / ?--require=("(\\.|[^"\\])*store-guard[^"/]*\/preload-\w+\.cjs"|\S*store-guard[^\s/]*\/preload-\w+\.cjs)/g,
      "",
    )
    .replace(/ ?--import=data:text\/javascript,\S*store-guard%2Fpreload\.cjs\S*/g, "")
    .trimStart();
}

/** The tables of Codex's config that take an environment: its shell's, and Forge's server's if this file has it. */
function envTables(config: unknown): JsonPath[] {
  return [
    ["shell_environment_policy", "set"],
    ...(valueAt(config, ["mcp_servers", "forge", "command"]) ? [["mcp_servers", "forge", "env"]] : []),
  ];
}

function tomlLines(table: JsonPath, nodeOption: string): string[] {
  const nodeOptions = `NODE_OPTIONS = ${JSON.stringify(nodeOption)}`;
  // Codex gives its MCP servers no variable that names it.
  if (table[0] === "mcp_servers") return [nodeOptions, 'STORE_GUARD_AGENT = "codex"'];
  return [nodeOptions];
}

function withTomlEnv(text: string, nodeOption: string): string {
  let result = text;
  for (const table of envTables(parseToml(text))) {
    const name = table.join(".");
    const lines = tomlLines(table, nodeOption);
    const header = new RegExp(`^[ \\t]*\\[${name}\\][^\\n]*\\n`, "m").exec(withoutMarkedLines(result, name));
    const edited = header
      ? withMarkedLines(result, name, lines, () => header.index + header[0].length)
      : withMarkedLines(result, name, [`[${name}]`, ...lines]);
    try {
      parseToml(edited);
      result = edited;
    } catch {
      // The table is inline, or has that variable already. doctor then tells the user to add the preload to it.
    }
  }
  return result;
}

/** Codex adds its own keys to a table, which must then keep its header. */
function withoutTomlEnv(text: string): string {
  const names = ["shell_environment_policy.set", "mcp_servers.forge.env"];
  const keepsHeaders = text.replace(
    /^(\[[\w.]+\]) # store-guard setup: .*((?:\r?\n\w.* # store-guard setup: .*)+\r?\n\s*(?!.* # store-guard setup: )[^\s[#])/gm,
    "$1$2",
  );
  return names.reduce(withoutMarkedLines, keepsHeaders);
}

/** `nodeOption` loads the preload. */
export function editFor(setting: Setting, nodeOption: () => string): TextEdit {
  const { file } = setting;
  switch (setting.type) {
    case "hook":
      return inJson(
        file,
        (text) => withGuardHook(text, setting.event, setting.entry),
        (text) => withoutGuardHooks(text, setting.event, setting.entry),
      );
    case "json-env": {
      const hidden = (setting.weaker ?? [])
        .map((other) => stringAt(objectFrom(readTextIfFile(other)), ["env", "NODE_OPTIONS"]))
        .find(Boolean);
      const added = (options: string): string => {
        // An earlier release adds its own option beside the current one, and that option must go again.
        const others = options.replace(nodeOption(), "").trimStart();
        if (options.includes(nodeOption()) && withoutPreloads(others) === others) return options;
        return `${withoutPreloads(options || (hidden ?? ""))} ${nodeOption()}`.trimStart();
      };
      return inJson(
        file,
        (text) => withNodeOptions(text, added),
        (text) => withNodeOptions(text, withoutPreloads),
      );
    }
    case "toml-env":
      return { file, add: (text) => withTomlEnv(text, nodeOption()), remove: withoutTomlEnv };
    case "whole-file":
      // git may check the file out with other line ends.
      return {
        file,
        add: (text) => (text.replaceAll("\r\n", "\n") === setting.text ? text : setting.text),
        remove: () => "",
      };
  }
}

export function markedLinesEdit(
  file: string,
  name: string,
  lines: readonly string[],
  place?: (text: string) => number,
): TextEdit {
  return {
    file,
    add: (text) => withMarkedLines(text, name, lines, place),
    remove: (text) => withoutMarkedLines(text, name),
  };
}

/** Whether the file has the setting, as this release or an earlier one wrote it. */
export function isInFileInAnyForm({ file, remove }: TextEdit): boolean {
  const text = readTextIfFile(file) ?? "";
  try {
    return remove(text) !== text;
  } catch {
    return false;
  }
}

/** Whether the file has the setting already. */
export function isInFile({ file, add, remove }: TextEdit): boolean {
  const text = readTextIfFile(file) ?? "";
  try {
    return add(text) === text && remove(text) !== text;
  } catch {
    return false;
  }
}
