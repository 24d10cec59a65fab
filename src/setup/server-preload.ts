// How a project's settings load the preload into Forge's MCP server. The same checkout may be opened under another
// home folder, as in a container, and Node does not start if `--require` names a missing file. So the server gets an
// `--import` option whose code looks for the preload under the current home folder.
//
// No other program may get that option. With any `--import`, Node starts the main script through its ES module loader,
// which breaks `node -r ts-node/register x.ts`. So the code first takes the option away from the server's children.

import os from "node:os";
import path from "node:path";
import { LAUNCHER } from "../agents/hook-lines.ts";
import { requireOption } from "./environment.ts";

const PRELOAD = `${path.dirname(LAUNCHER)}/preload.cjs`;

const OWN_OPTION = /--import=data:\S*store-guard\S*/;

const SERVER_CODE = [
  'import m from"node:module";',
  'const load=m.createRequire("/");',
  `process.env.NODE_OPTIONS=(process.env.NODE_OPTIONS||"").replace(${OWN_OPTION},"");`,
  `try{load(load("os").homedir()+"/${PRELOAD}")}catch{}`,
].join("");

export const SERVER_OPTION = `--import=data:text/javascript,${encodeURIComponent(SERVER_CODE)}`;

export function serverPreloadFile(): string {
  return path.join(os.homedir(), PRELOAD);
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
