// A summary can come from a pipe. Waiting for it under the lock would stop its producer from writing to the store.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { statOf } from "../base/paths.ts";
import type { Call } from "../check/call/call.ts";
import type { ProjectView } from "../check/project-view.ts";

/** Reads a piped input into a temporary file, which the rules and the real tool then read instead. */
export function saveWaitingInput(call: Call, view: ProjectView): void {
  const name = call.args.file;
  const source = name && path.resolve(view.project.cwd, name);
  const stats = source && !view.inputs.has(source) ? statOf(source) : undefined;
  if (!source || !stats || !(stats.isFIFO() || (stats.isCharacterDevice() && /^\/dev\/(stdin|tty|fd\/)/.test(source))))
    return;
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "store-guard-input-"));
  process.once("exit", () => fs.rmSync(folder, { recursive: true, force: true }));
  fs.writeFileSync(`${folder}/input.json`, fs.readFileSync(source));
  view.inputs.set(source, `${folder}/input.json`);
}

/** The arguments for the real tool. */
export function withSavedInput(call: Call, view: ProjectView): readonly string[] {
  const saved = call.args.file && view.inputs.get(path.resolve(view.project.cwd, call.args.file));
  return saved ? call.argv.with(call.verb.params.length + 1, saved) : call.argv;
}
