// The environment that puts a process and its children behind the shim and the preload: the shims' folder on PATH, and
// an option in NODE_OPTIONS. `store-guard run` takes it as values, and `store-guard env` as a script for a shell.

import type { Site } from "../agents/agent.ts";
import { Failure } from "../base/failure.ts";
import { packagePath } from "../base/package-files.ts";
import { shellQuote } from "../base/text/shell-quote.ts";
import { importOption, portableOption } from "./portable-preload.ts";
import { ensurePreloadStub } from "./preload-stub.ts";

export interface Settings {
  /** The folder that goes first on PATH. */
  shims: string;
  /** The option that loads the preload, and goes last in NODE_OPTIONS. */
  nodeOption: string;
  isAudit: boolean;
}

/** The usual option, which is the quickest. Node refuses to start if it cannot read the stub that this names. */
export function requireOption(stub: string): string {
  // NODE_OPTIONS knows only double quotes, with a backslash to escape.
  return `--require=${/^[\w/.@+-]+$/.test(stub) ? stub : `"${stub.replace(/["\\]/g, "\\$&")}"`}`;
}

/**
 * The option for `--inline`. Node starts even where it cannot read the stub, as in a container. It starts more slowly,
 * because it loads its ES module loader first.
 */
function inlineOption(stub: string): string {
  return importOption(JSON.stringify(stub));
}

/**
 * The option for an agent's settings. A project's settings may be read under another home folder, so they name no
 * stub.
 */
export function nodeOptionAt({ root }: Site, stub: () => string): string {
  return root ? portableOption() : requireOption(stub());
}

export function guardSettings(switches: ReadonlySet<string>): Settings {
  const shims = packagePath("shims");
  if (shims.includes(":")) throw new Failure(`${shims} cannot go on PATH, as it has a colon in it. Install elsewhere.`);
  const stub = ensurePreloadStub();
  const nodeOption = switches.has("inline") ? inlineOption(stub) : requireOption(stub);
  return { shims, nodeOption, isAudit: switches.has("audit") };
}

/** The variables' values once the settings are applied to `env`. Applying them twice changes nothing more. */
export function asValues({ shims, nodeOption, isAudit }: Settings, env: NodeJS.ProcessEnv): Record<string, string> {
  const { PATH = "", NODE_OPTIONS = "" } = env;
  const isFirstOnPath = `${PATH}:`.startsWith(`${shims}:`);
  const values: Record<string, string> = {
    PATH: isFirstOnPath ? PATH : [shims, PATH].filter(Boolean).join(":"),
    NODE_OPTIONS: NODE_OPTIONS.includes(nodeOption) ? NODE_OPTIONS : `${NODE_OPTIONS} ${nodeOption}`.trimStart(),
  };
  if (isAudit) values.STORE_GUARD_AUDIT = "1";
  return values;
}

/** The script reads PATH and NODE_OPTIONS when it runs, so it can also be saved to a file and loaded later. */
export function asPosixScript({ shims, nodeOption, isAudit }: Settings): string[] {
  const folder = shellQuote(shims);
  const option = shellQuote(nodeOption);
  return [
    `case "\${PATH-}:" in ${folder}:*) ;; *) PATH=${folder}"\${PATH:+:$PATH}" ;; esac;`,
    `case "\${NODE_OPTIONS-}" in *${option}*) ;; *) NODE_OPTIONS="\${NODE_OPTIONS:+$NODE_OPTIONS }"${option} ;; esac;`,
    `export PATH NODE_OPTIONS${isAudit ? " STORE_GUARD_AUDIT=1" : ""};`,
  ];
}

/**
 * Takes the option of a project's settings out of NODE_OPTIONS, in the script for Claude Code's start hook.
 * That option slows Node's start, and a shell that gets the guard's own variables does not need it.
 */
export function droppingPortableOption(env: NodeJS.ProcessEnv): string[] {
  if (!env.CLAUDE_ENV_FILE) return [];
  const option = shellQuote(portableOption());
  const without = `\${NODE_OPTIONS%%${option}*}\${NODE_OPTIONS#*${option}}`;
  return [`case "\${NODE_OPTIONS-}" in *${option}*) NODE_OPTIONS=${without} ;; esac;`];
}

/** The same as asPosixScript, for fish. */
export function asFishScript({ shims, nodeOption, isAudit }: Settings): string[] {
  const folder = shellQuote(shims);
  const option = shellQuote(nodeOption);
  const lines = [
    `test "$PATH[1]" = ${folder}; or set -gx PATH ${folder} $PATH;`,
    `string replace -q -- ${option} '' "$NODE_OPTIONS"; or set -gx NODE_OPTIONS (string trim -l -- "$NODE_OPTIONS "${option});`,
  ];
  if (isAudit) lines.push("set -gx STORE_GUARD_AUDIT 1;");
  return lines;
}
