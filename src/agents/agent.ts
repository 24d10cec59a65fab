// What the guard must know of an agent. It is plain data, so that the hook loads nothing that only `setup` needs.

import path from "node:path";
import type { JsonObject, JsonPath } from "../base/json/value.ts";
import { programsOnPath, realPathOf } from "../base/paths.ts";
import type { FileTool } from "./file-tools.ts";
import {
  hookLine,
  lineForAnyShell,
  NOTICE_FOR_USER_AND_MODEL,
  noticeStatement,
  type StartAnswer,
  type Statement,
} from "./hook-lines.ts";

export { LAUNCHER } from "./hook-lines.ts";

/** Forge's MCP store tool, under each agent's way of joining a server's name to a tool's. */
export const STORE_TOOL_PATTERN = "(mcp_+)?(plugin_.+_)?forge[_-]+store";

/** Where settings go: a project, or without a `root` the user's home folder. */
export interface Site {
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

/** One thing that the guard keeps in a file. A personal one is for this machine, and git must ignore it. */
export type Setting = { file: string; isPersonal?: boolean } & (
  | { type: "hook"; event: string; entry: HookEntry }
  /** `earlier` has the SHA-256 of each text that a release wrote, and that still guards. */
  | { type: "whole-file"; text: string; earlier?: readonly string[] }
  /** `env.NODE_OPTIONS` in JSON settings. It hides that of the `weaker` files, so it starts from theirs. */
  | { type: "json-env"; weaker?: readonly string[] }
  /** The environment of the shell and of Forge's server, in Codex's TOML. */
  | { type: "toml-env" }
);

export interface Agent {
  name: string;
  title: string;
  /** Files or folders that show that a project is used with it. */
  signs: readonly string[];
  /** Its programs, where they do not have its name, and the package that they lead into. Other products use these names too. */
  programs?: { names: readonly string[]; folder: string };
  /** What it runs in a terminal without loading its settings, so that only a shell function can guard it. */
  directCommand?: string;
  /** It applies an edit whose old text is not quite the file's. */
  matchesLoosely?: boolean;
  /** It completes a relative path that fits the end of one file's. */
  completesPaths?: boolean;
  /** The payload's key for the event, and the event before a tool runs. */
  eventKey: string;
  event: string;
  folderKey: string;
  /** A key of the tool's input that names a folder relative to that one. */
  subfolderKey?: string;
  shellTools: readonly string[];
  storeTool: string;
  fileTools: Record<string, FileTool>;
  /** The form of denial that shows its model the reason alone. */
  deniesBy: "exit-code" | "json";
  /** The settings that make the hook work. The first holds it. */
  hook(site: Site): Setting[];
  /** The settings that give it the shim and the preload. Without them, it has only the environment that it starts in. */
  environment?(site: Site): Setting[];
  /** Those settings put the shims on its shell's PATH. */
  givesShims?: boolean;
  /** It reads a project's shared settings when it is started in a subfolder too. */
  looksUpwards?: boolean;
  /** What its settings may hold beyond strict JSON. */
  allowsComments?: boolean;
  /** The settings that can turn the hook off. */
  offSwitches?: readonly [path: JsonPath, isOff: (value: unknown) => boolean][];
  /** It may run in a container, where a preload that is a file is out of reach. */
  usesContainer?: boolean;
  stillToDo: string;
}

export function matcherOf({ shellTools, fileTools }: Agent): string {
  return `^(${[...shellTools, ...Object.keys(fileTools), STORE_TOOL_PATTERN].join("|")})$`;
}

/** `timeout` is in the agent's own unit. */
export function hookSetting(agent: Agent, file: string, timeout: number): Setting {
  const hooks = [{ type: "command", command: hookLine(agent.name), timeout }];
  return { type: "hook", file, event: agent.event, entry: { matcher: matcherOf(agent), hooks } };
}

/** A hook that runs when a session starts. `timeout` is in the agent's own unit. */
export function startSetting(file: string, statements: readonly Statement[], timeout: number): Setting {
  const hooks = [{ type: "command", command: lineForAnyShell(statements), timeout }];
  return { type: "hook", file, event: "SessionStart", entry: { hooks } };
}

/** Only a project's settings reach people who lack the guard, so the user's own settings get no notice. */
export function noticeSettings(
  { root }: Site,
  file: string,
  timeout: number,
  answer: StartAnswer = NOTICE_FOR_USER_AND_MODEL,
): Setting[] {
  return root ? [startSetting(file, [noticeStatement(answer)], timeout)] : [];
}

/** The agent's own folder: in the project, else where a variable puts it, else in the home folder. */
export function folderAt(
  { root, home, env }: Site,
  name: string,
  variable: string = "",
  underHome: string = name,
): string {
  return root ? `${root}/${name}` : path.resolve(env[variable] || `${home}/${underHome}`);
}

/** The copies of the hook that `setup` puts among an agent's further settings. */
export function personalHooks(agent: Agent, site: Site): Setting[] {
  return (agent.environment?.(site) ?? []).filter(
    (setting) => setting.type === "hook" && setting.event === agent.event,
  );
}

/** Its programs on a PATH, by name. */
export function programsOf({ name, programs }: Agent, searchPath: string | undefined): string[] {
  const isOwn = (file: string): boolean =>
    !programs || realPathOf(file).includes(`/${programs.folder}`) || path.basename(file) === programs.folder;
  return (programs?.names ?? [name]).filter((one) => programsOnPath(one, searchPath).slice(0, 1).some(isOwn));
}
