// Replaces the writing functions of node:fs, so that this process's writes into the store go through a journal. Forge's
// script runs in the guard's process and calls those functions as usual.
//
// A plain writeFileSync is carried out by the journal, which replaces the file in one step, so that no reader sees half
// of it. For any other write, the journal notes what the path holds, and then the original function runs.

import fs from "node:fs";
import path from "node:path";
import { isFile, isInside, isRoot, shareLikeParent, statOf, withContents } from "../base/paths.ts";
import { isInStore, type Project } from "../forge/project.ts";
import { workFolder } from "../store/work-folder.ts";
import type { Journal, Reads } from "./journal.ts";

type FileFunction = (...args: unknown[]) => unknown;
/**
 * Does the work of one replaced function. `original` calls Node's function with the caller's arguments. `file` is the
 * first of those as an absolute path, and `rest` are the others.
 */
type Handler = (journal: Journal, original: () => unknown, file: string, ...rest: unknown[]) => unknown;

/** Says whose stores are watched, and where their writes go. */
interface WriteRoute {
  projects: readonly Project[];
  /** Called at each write, so a transaction can begin then. Without a journal, the write goes ahead unrecorded. */
  journal(project: Project): Journal | undefined;
  /** Called whenever no write is under way any more. */
  onIdle?(): void;
}

let route: WriteRoute | undefined;
/** For each open descriptor, the function that ends its write. */
const openWrites = new Map<unknown, () => void>();
/** True while the guard itself uses node:fs, as when it writes the journal. Those calls are not intercepted. */
let isOwnWork = false;
let isInstalled = false;

function pathOf(argument: unknown): string | undefined {
  if (argument instanceof URL) return decodeURIComponent(argument.pathname);
  return typeof argument === "string" || Buffer.isBuffer(argument) ? path.resolve(".", String(argument)) : undefined;
}

/** The watched project whose store holds the file. The guard's own folder in the store does not count. */
function projectOf(file: string | undefined): Project | undefined {
  return route?.projects.find(
    (project) => file && isInStore(project, file) && !isInside(file, workFolder(project.store)),
  );
}

function isRouted(file: string | undefined): file is string {
  return projectOf(file) !== undefined;
}

/** Gives a file that root has made to its folder's owner, who could not write it otherwise. */
function giveAwayIfRoot(file: string): void {
  if (isRoot()) shareLikeParent(file, () => fs.statSync(file).mode);
}

/** If the append fails halfway, as on a full disk, the part that was written is cut off again. */
function appendWhole(journal: Journal, original: () => unknown, file: string): void {
  const old = statOf(file);
  const size = old?.size ?? 0;
  journal.willAppend(file);
  try {
    original();
    if (!old) giveAwayIfRoot(file);
  } catch (error) {
    if ((statOf(file)?.size ?? 0) > size) fs.truncateSync(file, size);
    throw error;
  }
}

const noteThenWrite: Handler = (journal, original, file) => {
  journal.willWrite(file);
  return original();
};

const remove: Handler = (journal, original, file) => {
  journal.willRemove(file);
  return original();
};

const makeFolder: Handler = (journal, original, folder) => {
  journal.willMakeFolder(folder);
  const made = original();
  if (typeof made === "string") withContents(made).reverse().forEach(giveAwayIfRoot);
  return made;
};

function opensForWriting(flags: unknown): boolean {
  const { O_WRONLY, O_RDWR } = fs.constants;
  return typeof flags === "number"
    ? (flags & (O_WRONLY | O_RDWR)) !== 0
    : typeof flags === "string" && !["r", "rs", "sr"].includes(flags);
}

type WriteOptions = fs.ObjectEncodingOptions & { flag?: unknown; mode?: unknown };

/** writeFileSync takes an object of options, the name of an encoding, or neither. */
function writeOptionsOf(given: unknown): WriteOptions {
  return (typeof given === "string" ? { encoding: given } : (given ?? {})) as WriteOptions;
}

const writeFile: Handler = (journal, original, file, content, options) => {
  const { encoding, flag = "w", mode } = writeOptionsOf(options);
  if (flag === "a") return appendWhole(journal, original, file);
  const bytes = typeof content === "string" ? Buffer.from(content, encoding ?? "utf8") : content;
  // The journal's own write knows neither flags nor modes. Node ignores a mode for a file that exists.
  const isPlain = flag === "w" && (mode === undefined || isFile(file));
  if (isPlain && bytes instanceof Uint8Array) return journal.write(file, Buffer.from(bytes));
  return noteThenWrite(journal, original, file);
};

const copy: Handler = (journal, original, _source, destination) => {
  const file = pathOf(destination);
  return isRouted(file) ? noteThenWrite(journal, original, file) : original();
};

const move: Handler = (journal, original, source, destination) => {
  const file = pathOf(destination);
  if (isRouted(file))
    for (const inner of withContents(source).reverse()) journal.willWrite(file + inner.slice(source.length));
  return isRouted(source) ? remove(journal, original, source) : original();
};

/**
 * A script may save a record by renaming a temporary file over it. That would give the record the temporary file's
 * mode, and replace a symlink with a plain file. So the content is written to the record, and the temporary file is
 * removed.
 */
const moveSync: Handler = (journal, original, source, destination) => {
  const file = pathOf(destination);
  if (!isRouted(file) || !isFile(file) || !isFile(source) || statOf(file)?.ino === statOf(source)?.ino)
    return move(journal, original, source, destination);
  journal.write(file, fs.readFileSync(source));
  if (isRouted(source)) journal.willRemove(source);
  return fs.unlinkSync(source);
};

/** These handlers only note a path before it changes, so they also suit a function's callback and promise forms. */
const NOTING_HANDLERS: Record<string, Handler> = {
  open: noteThenWrite,
  writeFile: noteThenWrite,
  appendFile: noteThenWrite,
  truncate: noteThenWrite,
  copyFile: copy,
  rename: move,
  mkdir: makeFolder,
  unlink: remove,
  rm: remove,
  rmdir: remove,
};
const SYNC_HANDLERS: Record<string, Handler> = {
  ...NOTING_HANDLERS,
  writeFile,
  appendFile: appendWhole,
  rename: moveSync,
};

/**
 * Returns the function to call when the write has ended. Once no write is under way, the journal notes the files' new
 * stamps, so that any later change can be told to be another program's.
 */
function beginWrite(journal: Journal): () => void {
  journal.writesUnderWay += 1;
  return () =>
    withoutIntercepting(() => {
      journal.writesUnderWay -= 1;
      if (journal.writesUnderWay > 0 || !journal.isOpen) return;
      journal.noteResultsOfWrites();
      route?.onIdle?.();
    });
}

/**
 * Calls a function of node:fs, and then `end` once its work is done: when it returns, calls back, or settles its
 * promise. The work of an `open` is done only when the file is closed.
 */
function callThenEnd(
  call: (args: unknown[]) => unknown,
  args: unknown[],
  { isOpening, end }: { isOpening: boolean; end: () => void },
): unknown {
  const finish = (opened?: unknown): unknown => {
    if (!isOpening || opened === undefined) end();
    else if (typeof opened === "number") openWrites.set(opened, end);
    else (opened as NodeJS.EventEmitter).once("close", end);
    return opened;
  };
  const fail = (error: unknown): never => {
    end();
    throw error;
  };
  const callback = args.at(-1);
  let result: unknown;
  try {
    if (typeof callback === "function")
      return call(args.with(-1, (error: unknown, value: unknown) => callback(error, finish(value))));
    result = call(args);
  } catch (error) {
    fail(error);
  }
  return result instanceof Promise ? result.then(finish, fail) : finish(result);
}

/** The project whose store a call of the function `name` changes, if any. `file` is the call's first argument. */
function projectChangedBy(name: string, file: string, secondArgument: unknown): Project | undefined {
  const hasDestination = name === "rename" || name === "copyFile";
  const project = projectOf(file) ?? (hasDestination ? projectOf(pathOf(secondArgument)) : undefined);
  const isFolderThereAlready = project !== undefined && name === "mkdir" && fs.existsSync(file);
  return isFolderThereAlready ? undefined : project;
}

/** `owner` is fs or fs.promises. With the suffix "Sync", the handler for "rename" replaces renameSync. */
function replaceFunctions(owner: object, handlers: Record<string, Handler>, suffix: string): void {
  const functions = owner as Record<string, FileFunction>;
  for (const [name, handle] of Object.entries(handlers)) {
    const original = functions[name + suffix] as FileFunction;
    functions[name + suffix] = (...args: unknown[]): unknown => {
      const isReading = name === "open" && !opensForWriting(args[1]);
      if (!route || isOwnWork || isReading) return original(...args);
      const file = pathOf(args[0]);
      const project = file && projectChangedBy(name, file, args[1]);
      if (!file || !project) return original(...args);
      return withoutIntercepting(() => {
        const journal = route?.journal(project);
        if (!journal) return original(...args);
        const call = (given: unknown[]): unknown => handle(journal, () => original(...given), file, ...args.slice(1));
        return callThenEnd(call, args, { isOpening: name === "open", end: beginWrite(journal) });
      });
    };
  }
}

function replaceClose(name: "close" | "closeSync"): void {
  const original = fs[name] as FileFunction;
  (fs as Record<typeof name, unknown>)[name] = (descriptor: number, ...rest: unknown[]): void => {
    const end = openWrites.get(descriptor);
    openWrites.delete(descriptor);
    original(descriptor, ...rest);
    end?.();
  };
}

/**
 * Sends the synchronous writes along the chosen route. The functions are replaced once and never put back, since a
 * script may hold references to them. Without a route they only call the originals.
 */
export function interceptWrites(chosen: WriteRoute): void {
  if (!isInstalled) {
    replaceFunctions(fs, SYNC_HANDLERS, "Sync");
    replaceClose("closeSync");
  }
  isInstalled = true;
  route = chosen;
}

/** Keeps what this process reads of the store's records. The journal needs that to see another writer's changes. */
export function rememberReads({ contents }: Reads): void {
  const original = fs.readFileSync as FileFunction;
  (fs as { readFileSync: unknown }).readFileSync = (...args: unknown[]): unknown => {
    const content = original(...args);
    const file = isOwnWork ? undefined : pathOf(args[0]);
    if (isRouted(file) && file.endsWith(".json")) contents.set(file, Buffer.from(content as string));
    return content;
  };
}

/**
 * Also replaces the callback and promise forms, which an arbitrary script may use. A call of store-cli goes without
 * them: its files are noted beforehand, and loading fs.promises would slow it.
 */
export function interceptAsyncWritesToo(): void {
  replaceFunctions(fs, NOTING_HANDLERS, "");
  replaceFunctions(fs.promises, NOTING_HANDLERS, "");
  replaceClose("close");
}

/** Runs the guard's own file work, which must not be journalled. */
export function withoutIntercepting<Result>(work: () => Result): Result {
  const before = isOwnWork;
  isOwnWork = true;
  try {
    return work();
  } finally {
    isOwnWork = before;
  }
}

export function stopIntercepting(): void {
  route = undefined;
}
