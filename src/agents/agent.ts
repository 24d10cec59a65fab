// The description of an agent: how to read its payloads, how to deny a tool use, and which settings it needs.
// A description only lists those settings and never writes them, so that the hook loads none of `setup`'s code.

import path from "node:path";
import type { JsonObject, JsonPath } from "../base/json.ts";
import { programsOnPath, realPathOf } from "../base/paths.ts";
import type { FileTool } from "./file-edit.ts";

/** The launcher's path under the home folder. `setup` writes this script, which knows where the guard and Node are. */
export const LAUNCHER = ".local/share/store-guard/store-guard";

/** The text has no quote and no dollar sign, so that it can stand in a line for any shell. */
export const UNGUARDED_NOTICE = "store-guard is not set up on this machine, so the Forge store is unguarded.";

/**
 * Matches each agent's names for the tools of Forge's MCP server that write the store, such as `mcp__forge__store` or
 * `forge-commit`.
 */
export const SERVER_TOOL_PATTERN = "(mcp_+)?(plugin_.+_)?forge[_-]+(store|commit|collate|validate_store)";

/** Where settings go: into a project, or into the user's home folder. */
export interface Site {
  /** The project's root. It is undefined for the user's own settings. */
  root: string | undefined;
  /** The top of the project's git repository, or else its root. */
  top: string | undefined;
  home: string;
  env: NodeJS.ProcessEnv;
}

export interface HookEntry {
  matcher?: string;
  hooks: JsonObject[];
}

/** One thing that the guard keeps in a file. A personal setting holds only on this machine, and git must ignore it. */
export type Setting = { file: string; isPersonal?: boolean } & (
  | { type: "hook"; event: string; entry: HookEntry }
  /** A file that is the guard's alone. */
  | { type: "whole-file"; text: string }
  /**
   * NODE_OPTIONS in Claude Code's JSON or Codex's TOML. It names a file in the home folder, so it goes only into the
   * user's own settings. `hiddenBy` lists the project's files whose NODE_OPTIONS the agent would take in its place.
   */
  | { type: "json-env" | "toml-env"; hiddenBy?: readonly string[] }
  /** NODE_OPTIONS for Forge's server alone, where a project's TOML defines that server. */
  | { type: "toml-server-env" }
);

export interface Agent {
  /** The name on store-guard's command line and in the history, such as `claude`. */
  name: string;
  /** The name in messages, such as `Claude Code`. */
  title: string;
  /** The major version that the guard was tried with. Another may load other settings, or name its tools otherwise. */
  triedMajor: number;
  /** Files or folders whose presence shows that a project is used with this agent. */
  signs: readonly string[];
  /**
   * The agent's programs, if they are not called by its name. Other products have programs of the same names, so one
   * counts only if it is called `folder`, or its real path leads into a package folder of that name.
   */
  programs?: { names: readonly string[]; folder: string };
  /**
   * A command of the agent's that writes the store without loading its settings. Only a shell function can guard it.
   */
  directCommand?: string;

  /** The key under which a payload names its event. */
  eventKey: string;
  /** The event that the agent sends before it uses a tool. */
  event: string;
  /** The key under which a payload names the folder that the session works in. */
  folderKey: string;
  /** The key under which a tool's input may name a folder to run in, relative to the session's. */
  subfolderKey?: string;
  /** The names of the tools that run shell text. */
  shellTools: readonly string[];
  /** The agent's name for the store tool of Forge's MCP server. */
  storeTool: string;
  /** The tool that removes the session's worktree and its branch, when its input has `action: "remove"`. */
  worktreeTool?: string;
  /** For each tool that changes files, the function that reads its input. */
  fileTools: Record<string, FileTool>;
  /** The agent may apply an edit whose old text differs a little from the file's. */
  matchesLoosely?: boolean;
  /** The agent takes a relative path that does not exist to mean the one file whose path ends in it. */
  completesPaths?: boolean;
  /**
   * How the hook denies: with exit code 2 and the reason on stderr, or with JSON on stdout. Each agent gets the form
   * in which its model sees the reason with the least text around it.
   */
  deniesBy: "exit-code" | "json";

  /** The settings that make the hook work. The first of them holds the hook itself. */
  hook(site: Site): Setting[];
  /**
   * The settings that give the agent the shim and the preload. An agent that has none gets them only from its shell.
   */
  environment?(site: Site): Setting[];
  /** Once it is set up, the agent's shell has store-cli and store-guard on its PATH. */
  givesShims?: boolean;
  /** The agent finds a project's shared settings even when it is started in a subfolder. */
  looksUpwards?: boolean;
  /** The agent's JSON settings may have comments. */
  allowsComments?: boolean;
  /** The settings that can turn the hook off, which `doctor` looks for. */
  offSwitches?: readonly { path: JsonPath; isOff(value: unknown): boolean }[];
  /**
   * The variable that lists, with commas, the files that the agent mounts in its container. The agent copies
   * NODE_OPTIONS into that container, so Node starts there only if the preload's stub is mounted.
   */
  mountsVariable?: string;
  /** What the user must do after `setup` before the agent is guarded. */
  stillToDo: string;
}

/** The pattern for the names of the tools that the agent must ask the hook about. */
export function matcherOf({ shellTools, fileTools, worktreeTool }: Agent): string {
  const tools = [...shellTools, ...Object.keys(fileTools), worktreeTool ?? [], SERVER_TOOL_PATTERN].flat();
  return `^(${tools.join("|")})$`;
}

/**
 * The folder of an agent's settings, such as `.claude`. For a project it is `name` in the project's root. For the user
 * it is the value of the environment `variable` if that is set, and otherwise `underHome` in the home folder.
 */
export function folderAt(
  { root, home, env }: Site,
  name: string,
  variable: string = "",
  underHome: string = name,
): string {
  return root ? `${root}/${name}` : path.resolve(env[variable] || `${home}/${underHome}`);
}

/** The copies of the hook among an agent's environment settings, such as the one in `.claude/settings.local.json`. */
export function personalHooks(agent: Agent, site: Site): Setting[] {
  return (agent.environment?.(site) ?? []).filter(
    (setting) => setting.type === "hook" && setting.event === agent.event,
  );
}

/** The names of the agent's programs that a shell with this PATH would start. */
export function programsOf({ name, programs }: Agent, searchPath: string | undefined): string[] {
  const isOwn = (file: string): boolean =>
    !programs || realPathOf(file).includes(`/${programs.folder}`) || path.basename(file) === programs.folder;
  return (programs?.names ?? [name]).filter((one) => programsOnPath(one, searchPath).slice(0, 1).some(isOwn));
}
