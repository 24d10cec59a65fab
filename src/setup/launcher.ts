// The launcher is a shell script in the user's home folder that starts the guard. Only it holds this machine's paths
// to Node and to the package. Hooks call it by its place under `~`, so they can be committed and work for every
// teammate.

import os from "node:os";
import path from "node:path";
import { LAUNCHER } from "../agents/hook-lines.ts";
import { packagePath } from "../base/runtime.ts";
import { shellQuote } from "../base/text/message.ts";
import type { TextEdit } from "./text-edits.ts";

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
  return { file: launcherFile(), add: launcherText, remove: (text) => text, isExecutable: true };
}
