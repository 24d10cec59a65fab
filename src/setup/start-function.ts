// Some agents have no setting for the environment of their commands. For those, `setup --user` adds a start function
// to the shell's start-up file: a function with the agent's name, which starts the agent through `store-guard run`.

import path from "node:path";
import { type Agent, programsOf, type Site } from "../agents/agent.ts";
import { runCaptured } from "../base/child.ts";
import { isFile, readTextIfFile } from "../base/paths.ts";
import { packagePath } from "../base/runtime.ts";
import { shellQuote } from "../base/text/message.ts";
import { markedLinesEdit, type TextEdit } from "./text-edits.ts";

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
export function functionNames(agent: Agent, file: string): string[] {
  const isDefined = (name: string): boolean =>
    new RegExp(`^\\s*(function\\s+${name}\\b(?![\\w-])|${name}\\s*\\(\\))`, "m").test(readTextIfFile(file) ?? "");
  return (agent.programs ? programsOf(agent, process.env.PATH) : [agent.name]).filter((name) => !isDefined(name));
}

export function needsStartFunction({ environment, directCommand }: Agent): boolean {
  return !environment || directCommand !== undefined;
}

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
