// The files that the guard keeps in the user's home folder, through which settings reach the installed package: the
// launcher for hooks, the stub for NODE_OPTIONS, and the preload for Forge's MCP server.

import crypto from "node:crypto";
import os from "node:os";
import path from "node:path";
import { LAUNCHER } from "../agents/agent.ts";
import { isPrivateFolder, saveInFirst, userDataFolder, userTempFolder } from "../base/cache.ts";
import { printWarnings } from "../base/output.ts";
import { readTextIfFile } from "../base/paths.ts";
import { bundlePath, packagePath } from "../base/runtime.ts";
import { shellQuote } from "../base/text.ts";
import { SERVER_SCRIPT, SERVER_VARIABLE } from "../forge/mcp-server.ts";
import { LIBRARY_NAME, SCRIPT_NAME, TOOL_NAME } from "../forge/project.ts";
import { type TextEdit, unchanged } from "./text-edits.ts";

/** Where version managers and installers put Node. These are tried once the Node that ran setup no longer starts. */
const USUAL_NODES = [
  '"$HOME"/.nvm/versions/node/*/bin/node',
  '"$HOME"/.local/share/fnm/node-versions/*/installation/bin/node',
  '"$HOME"/Library/Application\\ Support/fnm/node-versions/*/installation/bin/node',
  '"$HOME"/.local/share/mise/installs/node/*/bin/node',
  '"$HOME"/.asdf/installs/nodejs/*/bin/node',
  '"$HOME"/.volta/tools/image/node/*/bin/node',
  "/opt/homebrew/bin/node",
  "/usr/local/bin/node",
  "/usr/bin/node",
];

/**
 * The launcher is a shell script that starts the guard. Only it holds this machine's paths to Node and to the package.
 * Hooks call it by its place under `~`, so they can be committed and work for every teammate.
 */
function launcherText(): string {
  return `#!/bin/sh
# Written by store-guard setup. Agents' hooks run this, so it never fails for want of the guard or of Node.
build=${shellQuote(packagePath("dist"))}
node=${shellQuote(process.execPath)}
[ -f "$build/cli.cjs" ] || exit 0
hook() { NODE_OPTIONS='' "$node" --v8-pool-size=1 --preserve-symlinks-main "$build/hook.cjs" "$@"; }
starts() { NODE_OPTIONS='' "$node" --version >/dev/null 2>&1 </dev/null; }
# A hook must be quick, so its Node is tested only after a failure. A Node that did not start has read no input.
if [ "\${1-}" = hook ] && [ -x "$node" ]; then
  hook "$@"
  code=$?
  if [ $code = 0 ] || [ $code = 2 ] || starts; then exit $code; fi
fi
if ! starts; then
  node=
  for other in "$(command -v node)" ${USUAL_NODES.join(" ")}; do
    if NODE_OPTIONS='' "$other" "$build/cli.cjs" --version >/dev/null 2>&1 </dev/null; then node=$other && break; fi
  done
fi
if [ -z "$node" ]; then
  echo 'warning: store-guard finds no Node 20.19 or later, so this runs unchecked. Run "store-guard setup" again.' >&2
  exit 0
fi
if [ "\${1-}" = hook ]; then hook "$@"; else exec "$node" "$build/cli.cjs" "$@"; fi
`;
}

export function launcherFile(): string {
  return path.join(os.homedir(), LAUNCHER);
}

/** The launcher serves all of the user's projects, so a removal leaves it in place. */
export function launcherEdit(): TextEdit {
  return { file: launcherFile(), add: launcherText, remove: unchanged, isExecutable: true };
}

/**
 * The stub is the small file that NODE_OPTIONS names, and it loads the preload. Node refuses to start if that file is
 * missing, so it is never removed. After an uninstall or a deleted checkout it finds no preload, and does nothing.
 *
 * Every Node process runs this text, so it loads the guard only for store-cli, for a script in the same folder as
 * store-cli, and for a script that later loads Forge's store library.
 */
function stubText(preload: string): string {
  return `// Written by store-guard, and named in NODE_OPTIONS. Node does not start in such a shell once this file is gone.
const fs = require("fs");
const preload = ${JSON.stringify(preload)};
const toolRun = ${JSON.stringify(bundlePath("tool-run"))};
const isNamed = (file) => file.endsWith("/${SCRIPT_NAME}") || file.endsWith("/${TOOL_NAME}");
const isBesideTool = (file) => fs.existsSync(file.slice(0, file.lastIndexOf("/")) + "/${SCRIPT_NAME}");
function load(guard) {
  try {
    if (Symbol.for("store-guard.passed") in globalThis) return;
    // Gemini CLI sets SANDBOX in its container, where this file is mounted and the guard is not.
    if (process.env.SANDBOX || fs.existsSync(guard)) require(guard);
  } catch {
    process.stderr.write("warning: store-guard failed to load, so this call runs unchecked.\\n");
  }
}
let script = process.argv[1] || "";
try {
  if (script && !isNamed(script)) script = fs.realpathSync.native(script);
} catch {}
try {
  if (isNamed(script)) load(preload);
  else if (script.endsWith("/${SERVER_SCRIPT}")) process.env.${SERVER_VARIABLE} = process.pid;
  else if (script.startsWith("/") && isBesideTool(script)) load(toolRun);
  else {
    const loadScript = require.extensions[".js"];
    require.extensions[".js"] = function (module, file) {
      if (file.endsWith("/${LIBRARY_NAME}") && isBesideTool(file)) load(toolRun);
      return loadScript.apply(this, arguments);
    };
  }
} catch {}
`;
}

/** Each installation of the guard has a stub of its own, named after the path of its preload. */
function stubName(): string {
  return `preload-${crypto.hash("sha256", bundlePath("preload")).slice(0, 8)}.cjs`;
}

/** Where the stub goes if the home folder can be written to. */
export function preloadStubFile(): string {
  return path.join(userDataFolder() ?? userTempFolder(), stubName());
}

export function isStubCurrent(): boolean {
  return readTextIfFile(preloadStubFile()) === stubText(bundlePath("preload"));
}

/** Writes the stub if it is not there yet, or is an older version's. Returns the path to preload. */
export function ensurePreloadStub(): string {
  const preload = bundlePath("preload");
  const name = stubName();
  const text = stubText(preload);
  const ensureIn = (folder: string | undefined): string | undefined => {
    if (!folder) return undefined;
    const file = path.join(folder, name);
    if (isPrivateFolder(folder) && readTextIfFile(file) === text) return file;
    // Other users must be able to read the stub, since sudo and su may keep NODE_OPTIONS.
    return saveInFirst([folder], name, text, 0o755);
  };
  const lasting = ensureIn(userDataFolder());
  if (lasting) return lasting;
  const file = ensureIn(userTempFolder()) ?? preload;
  printWarnings([
    `cannot write to ${userDataFolder() ?? "a home folder"}, so NODE_OPTIONS names ${file}. Keep that file, since Node does not start with this NODE_OPTIONS once it is gone.`,
  ]);
  return file;
}

/** Node refuses to start if it cannot read the stub that this names, so no file in a project may hold this option. */
export function requireOption(stub: string): string {
  // NODE_OPTIONS knows only double quotes, with a backslash to escape.
  return `--require=${/^[\w/.@+-]+$/.test(stub) ? stub : `"${stub.replace(/["\\]/g, "\\$&")}"`}`;
}

const SERVER_PRELOAD = `${path.dirname(LAUNCHER)}/preload.cjs`;

const OWN_OPTION = /--import=data:\S*store-guard\S*/;

const SERVER_CODE = [
  'import m from"node:module";',
  'const load=m.createRequire("/");',
  `process.env.NODE_OPTIONS=(process.env.NODE_OPTIONS||"").replace(${OWN_OPTION},"");`,
  `try{load(load("os").homedir()+"/${SERVER_PRELOAD}")}catch{}`,
].join("");

/**
 * How a project's settings load the preload into Forge's MCP server. The same checkout may be opened under another
 * home folder, as in a container, and Node does not start if `--require` names a missing file. So the server gets an
 * `--import` option whose code looks for the preload under the current home folder.
 *
 * No other program may get that option. With any `--import`, Node starts the main script through its ES module loader,
 * so that `node --import=data:text/javascript, -r ts-node/register x.ts` fails on Node 22. So the code first takes the
 * option away from the server's children.
 */
export const SERVER_OPTION = `--import=data:text/javascript,${encodeURIComponent(SERVER_CODE)}`;

export function serverPreloadFile(): string {
  return path.join(os.homedir(), SERVER_PRELOAD);
}

/** The text of the file that SERVER_OPTION loads. */
export function serverPreloadText(stub: string): string {
  return `// Written by store-guard setup. The NODE_OPTIONS in projects' settings loads this file.
require(${JSON.stringify(stub)});
// The stub is within reach, so this process's children can load it by its name.
const others = (process.env.NODE_OPTIONS || "").replace(${OWN_OPTION}, "");
process.env.NODE_OPTIONS = (others + " " + ${JSON.stringify(requireOption(stub))}).trim();
`;
}
