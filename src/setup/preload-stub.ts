// The stub is the small file that NODE_OPTIONS names, and it loads the preload. Node refuses to start if that file is
// missing, so the stub lives outside the package and is never removed. After an uninstall or a deleted checkout it
// finds no preload, and does nothing.

import crypto from "node:crypto";
import path from "node:path";
import { isPrivateFolder, saveInFirst, userDataFolder, userTempFolder } from "../base/cache.ts";
import { printWarnings } from "../base/output.ts";
import { readTextIfFile } from "../base/paths.ts";
import { bundlePath } from "../base/runtime.ts";
import { SERVER_SCRIPT, SERVER_VARIABLE } from "../forge/mcp-server.ts";
import { LIBRARY_NAME, SCRIPT_NAME, TOOL_NAME } from "../forge/real-tool.ts";

/**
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
  return `preload-${crypto.createHash("sha256").update(bundlePath("preload")).digest("hex").slice(0, 8)}.cjs`;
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
