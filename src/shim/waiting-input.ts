// Reads a call's input before the lock is taken, if that input is a pipe or the terminal.
//
// In `make-summary | store-cli set-summary T1 plan /dev/stdin`, the first program may itself write to the store. If the
// guard waited for its output while holding the lock, each would wait for the other.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { statOf } from "../base/paths.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { Call } from "../check/verbs.ts";

/** Whether reading the file may have to wait for another program or for a person. */
function mayWaitForWriter(file: string): boolean {
  const stats = statOf(file);
  if (!stats) return false;
  return stats.isFIFO() || (stats.isCharacterDevice() && /^\/dev\/(stdin|tty|fd\/)/.test(file));
}

/** Copies such an input to a temporary file, which the rules and the real tool then read in its place. */
export function saveWaitingInput(call: Call, view: ProjectView): void {
  if (!call.args.file) return;
  const source = path.resolve(view.project.cwd, call.args.file);
  if (view.inputs.has(source) || !mayWaitForWriter(source)) return;
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "store-guard-input-"));
  process.once("exit", () => fs.rmSync(folder, { recursive: true, force: true }));
  const copy = `${folder}/input.json`;
  fs.writeFileSync(copy, fs.readFileSync(source));
  view.inputs.set(source, copy);
}

/** The arguments for the real tool, with the temporary copy in the place of an input that was saved. */
export function withSavedInput(call: Call, view: ProjectView): readonly string[] {
  const saved = call.args.file && view.inputs.get(path.resolve(view.project.cwd, call.args.file));
  return saved ? call.argv.with(call.verb.params.length + 1, saved) : call.argv;
}
