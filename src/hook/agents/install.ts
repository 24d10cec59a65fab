// Puts the guard's hook into an agent's config file, or takes it out.
import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { version } from "../../../package.json";
import { SetupFailure } from "../../base/failure.ts";
import { replaceFile } from "../../base/replace-file.ts";
import { messageOf } from "../../base/text/phrases.ts";
import type { Agent } from "./agents.ts";
import { configFile, hookEntry } from "./hook-entry.ts";
import { guardCommands, withGuardHook, withoutGuardHooks } from "./settings-text.ts";

const EMPTY = "{}\n";

/** Gives a file's settings to `use`, with a byte-order mark set aside. A missing or blank file has none. */
function readSettings<Result>(file: string, use: (text: string, mark: string) => Result): Result {
  try {
    const bytes = fs.existsSync(file) ? fs.readFileSync(file) : Buffer.alloc(0);
    if (!isUtf8(bytes) || bytes.includes(0)) throw new SyntaxError("it is not UTF-8 text");
    const text = new TextDecoder().decode(bytes);
    return use(text.trim() === "" ? EMPTY : text, bytes.toString("utf8", 0, 3) === "\ufeff" ? "\ufeff" : "");
  } catch (error) {
    throw new SetupFailure(
      `cannot parse ${file}: ${messageOf(error)}.`,
      "It was left as it is; repair it and try again.",
    );
  }
}

/** The file's new text, or undefined where the edit changes nothing. */
function edited(file: string, edit: (text: string) => string): string | undefined {
  return readSettings(file, (text, mark) => {
    const result = edit(text);
    return result === text ? undefined : mark + result;
  });
}

function save(file: string, text: string): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  replaceFile(file, Buffer.from(text));
}

function removeWithEmptyFolders(file: string, top: string): void {
  fs.rmSync(file, { force: true });
  for (let folder = path.dirname(file); folder.startsWith(`${top}/`); folder = path.dirname(folder)) {
    if (!fs.lstatSync(folder).isDirectory() || fs.readdirSync(folder).length > 0) return;
    fs.rmdirSync(folder);
  }
}

export function installedCommands(agent: Agent, root: string | undefined): string[] {
  return readSettings(configFile(agent, root), (text) => guardCommands(text, agent.event));
}

/** `root` is the project's; without one, the hook is the user's. Returns whether anything changed. */
export function installHook(agent: Agent, root: string | undefined): boolean {
  const file = configFile(agent, root);
  const text = edited(file, (old) => withGuardHook(old, agent.event, hookEntry(agent)));
  const manifest = agent.manifestFile && path.join(root ?? os.homedir(), agent.manifestFile);
  const lacksManifest = manifest !== undefined && !fs.existsSync(manifest);
  const description = "Checks calls to Forge's store-cli before they run";
  if (lacksManifest) save(manifest, `${JSON.stringify({ name: "store-guard", version, description }, null, 2)}\n`);
  if (text !== undefined) save(file, text);
  return text !== undefined || lacksManifest;
}

export function uninstallHook(agent: Agent, root: string | undefined): boolean {
  const [file, top] = [configFile(agent, root), root ?? os.homedir()];
  const text = edited(file, (old) => withoutGuardHooks(old, agent.event));
  if (text === undefined) return false;
  if (!/^\{\s*\}\s*$/.test(text) || fs.lstatSync(file).isSymbolicLink()) save(file, text);
  else {
    if (agent.manifestFile) fs.rmSync(path.join(top, agent.manifestFile), { force: true });
    removeWithEmptyFolders(file, top);
  }
  return true;
}
