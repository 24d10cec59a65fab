// A batch's undo data. Each line is written before the change that it describes, so a kill at any point can be undone.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import type { Witness } from "./intercept-writes.ts";
import { linkTarget, replaceFile } from "./replace-file.ts";

const FORMAT = "store-guard undo 1";
const ABSENT = "absent";
/** Another program is at work on the file, so whatever it holds is the batch's doing. */
const ANYTHING = "anything";

type State =
  | { type: typeof ABSENT }
  | { type: "folder"; mode: number }
  | { type: "link"; target: string }
  | { type: "file"; mode: number; base64: string };

/** `path` is relative to the store, which another sandbox may see elsewhere. `was` comes with a path's first line. */
interface Entry {
  path: string;
  was?: State;
  becomes: string;
}

export interface Undone {
  restored: number;
  /** Files that someone else has changed since. */
  spared: string[];
}

function stateOf(file: string): State {
  const stats = fs.lstatSync(file, { throwIfNoEntry: false });
  if (!stats) return { type: ABSENT };
  if (stats.isSymbolicLink()) return { type: "link", target: fs.readlinkSync(file) };
  if (stats.isDirectory()) return { type: "folder", mode: stats.mode };
  return { type: "file", mode: stats.mode, base64: stats.isFile() ? fs.readFileSync(file, "base64") : "" };
}

function digest(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("base64");
}

function signature(state: State): string {
  if (state.type === "file") return digest(Buffer.from(state.base64, "base64"));
  return state.type === "link" ? `link ${state.target}` : state.type;
}

function withContents(file: string): string[] {
  if (!fs.lstatSync(file, { throwIfNoEntry: false })?.isDirectory()) return [file];
  return [...fs.readdirSync(file).flatMap((name) => withContents(path.join(file, name))), file];
}

export class Journal implements Witness {
  readonly #store: string;
  readonly #descriptor: number;
  readonly #seen = new Set<string>();

  constructor(store: string, file: string) {
    this.#store = store;
    this.#descriptor = fs.openSync(file, "wx");
    this.#append(FORMAT);
  }

  willWrite(file: string, content: string | Uint8Array): void {
    this.#note(file, digest(content));
  }

  willRemove(file: string): void {
    for (const inner of withContents(file)) this.#note(inner, ABSENT);
  }

  willMakeFolder(folder: string): void {
    if (fs.existsSync(folder)) return;
    this.willMakeFolder(path.dirname(folder));
    this.#note(folder, "folder");
  }

  /** For a change that cannot be watched: the files are noted before it, and again after it. */
  async around<Result>(files: readonly string[], change: () => Promise<Result>): Promise<Result> {
    for (const file of files) this.willMakeFolder(path.dirname(file));
    const watched = [...new Set([...files, ...files.map(linkTarget)])].flatMap(withContents);
    for (const file of watched) this.#note(file, ANYTHING);
    const result = await change();
    for (const file of watched) this.#note(file, signature(stateOf(file)));
    return result;
  }

  close(): void {
    fs.closeSync(this.#descriptor);
  }

  #note(file: string, becomes: string): void {
    const was = this.#seen.has(file) ? undefined : stateOf(file);
    this.#append({ path: path.relative(this.#store, file), was, becomes } satisfies Entry);
    this.#seen.add(file);
  }

  #append(line: unknown): void {
    fs.writeFileSync(this.#descriptor, `${JSON.stringify(line)}\n`);
  }
}

interface History {
  was: State;
  /** The last change may not have happened, so the one before it counts too. */
  lastTwo: string[];
}

function readHistories(file: string): Map<string, History> {
  const histories = new Map<string, History>();
  const text = fs.readFileSync(file);
  // A line without its end was cut short, and its change never began.
  for (let start = 0, end = text.indexOf("\n"); end >= 0; start = end + 1, end = text.indexOf("\n", start)) {
    const line: unknown = JSON.parse(text.toString("utf8", start, end));
    if (start === 0 && line !== FORMAT) throw new Error("its format is not known to this version");
    if (start === 0) continue;
    const { path: name, was, becomes } = line as Entry;
    const history = histories.get(name) ?? { was: was ?? { type: ABSENT }, lastTwo: [] };
    histories.set(name, { was: history.was, lastTwo: [...history.lastTwo.slice(-1), becomes] });
  }
  return histories;
}

/** Returns false for a folder that has gained someone else's files. */
function restore(file: string, was: State, now: State, draftFolder: string | undefined): boolean {
  if (now.type === "folder") {
    if (fs.readdirSync(file).length > 0) return false;
    fs.rmdirSync(file);
  } else if (now.type === "link" || (now.type === "file" && was.type !== "file")) fs.unlinkSync(file);
  if (was.type === ABSENT) return true;
  fs.mkdirSync(was.type === "folder" ? file : path.dirname(file), { recursive: true });
  if (was.type === "link") fs.symlinkSync(was.target, file);
  if (was.type === "file") replaceFile(file, Buffer.from(was.base64, "base64"), draftFolder);
  if (was.type !== "link") fs.chmodSync(file, was.mode);
  return true;
}

/** Puts back what the journal records and then removes it. Safe to run again after a kill. */
export function undo(store: string, journalFile: string, draftFolder: string | undefined): Undone {
  const undone: Undone = { restored: 0, spared: [] };
  // Newest first: what was made goes before its folder does, and frees the space that the rest may need.
  for (const [name, { was, lastTwo }] of [...readHistories(journalFile)].reverse()) {
    const file = path.resolve(store, name);
    const now = stateOf(file);
    const current = signature(now);
    if (current === signature(was)) continue;
    const isOurs = lastTwo.at(-1) === ANYTHING || lastTwo.includes(current);
    if (!isOurs) undone.spared.push(name);
    else if (restore(file, was, now, draftFolder) && was.type !== "folder" && now.type !== "folder")
      undone.restored += 1;
  }
  fs.unlinkSync(journalFile);
  return undone;
}
