// How a project's settings load the preload. The same checkout may be opened under another home folder, as in a
// container, and Node does not start if `--require` names a missing file. So these settings use an `--import` option
// that holds a little code, which looks for the preload under the current home folder.

import os from "node:os";
import path from "node:path";
import { LAUNCHER } from "../agents/hook-lines.ts";
import { TOOL_NAME } from "../forge/real-tool.ts";

const PRELOAD = `${path.dirname(LAUNCHER)}/preload.cjs`;

export function portablePreloadFile(): string {
  return path.join(os.homedir(), PRELOAD);
}

/**
 * With `--import`, Node starts the main script through its ES module loader, which refuses an extension that it does
 * not know, as in `node -r ts-node/register x.ts`. This loader hook hands such a script back to CommonJS.
 */
const UNKNOWN_EXTENSION_HOOK = [
  "export const load=(url,context,next)=>next(url,context).catch((error)=>{",
  "if(error.code!=`ERR_UNKNOWN_FILE_EXTENSION`)throw error;",
  "return{format:`commonjs`,shortCircuit:true}})",
].join("");

/**
 * A Node option whose code loads the file that `fileExpression`, a piece of JavaScript, names. If that fails, Node
 * goes on, with a warning if it is running store-cli. For a main script that is not .js, .cjs or .mjs, the code also
 * registers UNKNOWN_EXTENSION_HOOK, except under Node's permission model.
 */
export function importOption(fileExpression: string): string {
  const warning = "warning: store-guard's preload is out of reach, so this call runs unchecked.";
  const code = [
    'import m from"node:module";',
    'const load=m.createRequire("/"),script=process.argv[1];',
    `try{load(${fileExpression})}`,
    `catch{if(/${TOOL_NAME}[.]cjs$/.test(script))console.error(${JSON.stringify(warning)})}`,
    'try{if(/^[/].*[^/][.](?![cm]?js$)[^/.]+$/.test(script)&&!process.execArgv.join().includes("permission"))',
    `m.register("data:text/javascript,${UNKNOWN_EXTENSION_HOOK}")}catch{}`,
  ].join("");
  return `--import=data:text/javascript,${encodeURIComponent(code).replaceAll("'", "%27")}`;
}

/** The Node option for a project's settings. It loads the preload of whichever home folder it runs under. */
export function portableOption(): string {
  return importOption(`load("os").homedir()+"/${PRELOAD}"`);
}
