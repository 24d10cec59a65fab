// The environment that puts a process and its children behind the shim and the preload.

import { Failure } from "../base/failure.ts";
import { packagePath } from "../base/package-files.ts";
import { shellQuote } from "../base/text/shell-quote.ts";
import { TOOL_NAME } from "../forge/real-tool.ts";
import { ensurePreloadStub } from "./preload-stub.ts";

export interface Settings {
  /** Goes first on PATH. */
  shims: string;
  /** Goes last in NODE_OPTIONS. */
  nodeOption: string;
  isAudit: boolean;
}

export function requireOption(stub: string): string {
  // NODE_OPTIONS knows only double quotes, with a backslash to escape.
  return `--require=${/^[\w/.@+-]+$/.test(stub) ? stub : `"${stub.replace(/["\\]/g, "\\$&")}"`}`;
}

/** Node starts even where it cannot read the stub. The price is that it loads its ES module loader first. */
function inlineOption(stub: string): string {
  const warning = JSON.stringify("warning: store-guard's preload is out of reach, so this call runs unchecked.");
  const code = `import m from"node:module";try{m.createRequire("/")(${JSON.stringify(stub)})}catch{if(/${TOOL_NAME}[.]cjs$/.test(process.argv[1]))console.error(${warning})}`;
  return `--import=data:text/javascript,${encodeURIComponent(code).replaceAll("'", "%27")}`;
}

export function guardSettings(switches: ReadonlySet<string>): Settings {
  const shims = packagePath("shims");
  if (shims.includes(":")) throw new Failure(`${shims} cannot go on PATH, as it has a colon in it. Install elsewhere.`);
  const nodeOption = (switches.has("inline") ? inlineOption : requireOption)(ensurePreloadStub());
  return { shims, nodeOption, isAudit: switches.has("audit") };
}

/** The variables' values once the settings are applied to `env`. */
export function asValues({ shims, nodeOption, isAudit }: Settings, env: NodeJS.ProcessEnv): Record<string, string> {
  const { PATH = "", NODE_OPTIONS = "" } = env;
  return {
    PATH: `${PATH}:`.startsWith(`${shims}:`) ? PATH : [shims, PATH].filter(Boolean).join(":"),
    NODE_OPTIONS: NODE_OPTIONS.includes(nodeOption) ? NODE_OPTIONS : `${NODE_OPTIONS} ${nodeOption}`.trimStart(),
    ...(isAudit && { STORE_GUARD_AUDIT: "1" }),
  };
}

// The scripts build on the variables as they are when run, so they also suit a file that is saved and loaded later.

export function asPosixScript({ shims, nodeOption, isAudit }: Settings): string[] {
  const [folder, option] = [shellQuote(shims), shellQuote(nodeOption)];
  return [
    `case "\${PATH-}:" in ${folder}:*) ;; *) PATH=${folder}"\${PATH:+:$PATH}" ;; esac;`,
    `case "\${NODE_OPTIONS-}" in *${option}*) ;; *) NODE_OPTIONS="\${NODE_OPTIONS:+$NODE_OPTIONS }"${option} ;; esac;`,
    `export PATH NODE_OPTIONS${isAudit ? " STORE_GUARD_AUDIT=1" : ""};`,
  ];
}

export function asFishScript({ shims, nodeOption, isAudit }: Settings): string[] {
  const [folder, option] = [shellQuote(shims), shellQuote(nodeOption)];
  return [
    `test "$PATH[1]" = ${folder}; or set -gx PATH ${folder} $PATH;`,
    `string replace -q -- ${option} '' "$NODE_OPTIONS"; or set -gx NODE_OPTIONS (string trim -l -- "$NODE_OPTIONS "${option});`,
    ...(isAudit ? ["set -gx STORE_GUARD_AUDIT 1;"] : []),
  ];
}
