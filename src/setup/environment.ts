// The environment that puts a process and its children behind the shim and the preload: the shims' folder on PATH, and
// an option in NODE_OPTIONS. `store-guard run` takes it as values, and `store-guard env` as a script for a shell.

import { Failure } from "../base/output.ts";
import { packagePath } from "../base/runtime.ts";
import { shellQuote } from "../base/text/message.ts";
import { ensurePreloadStub } from "./preload-stub.ts";

export interface Settings {
  /** The folder that goes first on PATH. */
  shims: string;
  /** The file that `nodeOption` names. */
  stub: string;
  /** The option that loads the preload, and goes last in NODE_OPTIONS. */
  nodeOption: string;
  isAudit: boolean;
}

/** Node refuses to start if it cannot read the stub that this names, so no file in a project may hold this option. */
export function requireOption(stub: string): string {
  // NODE_OPTIONS knows only double quotes, with a backslash to escape.
  return `--require=${/^[\w/.@+-]+$/.test(stub) ? stub : `"${stub.replace(/["\\]/g, "\\$&")}"`}`;
}

export function guardSettings(switches: ReadonlySet<string>): Settings {
  const shims = packagePath("shims");
  if (shims.includes(":")) throw new Failure(`${shims} cannot go on PATH, as it has a colon in it. Install elsewhere.`);
  const stub = ensurePreloadStub();
  return { shims, stub, nodeOption: requireOption(stub), isAudit: switches.has("audit") };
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
