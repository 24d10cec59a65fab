// Replaces functions of node:fs, so that this process's writes into the store go through a journal, in whole files.

import fs from "node:fs";
import path from "node:path";
import { isFile, isInside, statOf, withContents } from "../base/paths.ts";
import { isRoot, shareLikeParent } from "../base/sharing.ts";
import { isInStore, type Project } from "../forge/project.ts";
import { workFolder } from "../store/work-folder.ts";
import type { Journal } from "./journal.ts";
import type { Reads } from "./stale-write.ts";

type FileFunction = (...args: unknown[]) => unknown;
type Handler = (journal: Journal, original: () => unknown, file: string, ...rest: unknown[]) => unknown;

export interface WriteRoute {
  projects: readonly Project[];
  /** Asked at each write. */
  journal(project: Project): Journal | undefined;
  /** Called whenever no write is under way any more. */
  onIdle?(): void;
}

let route: WriteRoute | undefined;
/** For each open descriptor, the function that ends its write. */
const openWrites = new Map<unknown, () => void>();
let isOwnWork = false;
let isInstalled = false;

function pathOf(argument: unknown): string | undefined {
  if (argument instanceof URL) return decodeURIComponent(argument.pathname);
  return typeof argument === "string" || Buffer.isBuffer(argument) ? path.resolve(".", String(argument)) : undefined;
}

function projectOf(file: string | undefined): Project | undefined {
  return route?.projects.find(
    (project) => file && isInStore(project, file) && !isInside(file, workFolder(project.store)),
  );
}

function isRouted(file: string | undefined): file is string {
  return projectOf(file) !== undefined;
}

/** What root makes would shut the store's owner out. */
function giveAwayIfRoot(file: string): void {
  if (isRoot()) shareLikeParent(file, () => fs.statSync(file).mode);
}

function appendWhole(journal: Journal, original: () => unknown, file: string): void {
  const old = statOf(file);
  const size = old?.size ?? 0;
  journal.willWriteUnwatched(file, true);
  try {
    original();
    if (!old) giveAwayIfRoot(file);
  } catch (error) {
    if ((statOf(file)?.size ?? 0) > size) fs.truncateSync(file, size);
    throw error;
  }
}

const unwatched: Handler = (journal, original, file) => {
  journal.willWriteUnwatched(file);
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

const writeFile: Handler = (journal, original, file, content, options) => {
  const {
    encoding,
    flag = "w",
    mode,
  } = (typeof options === "string" ? { encoding: options } : (options ?? {})) as fs.ObjectEncodingOptions & {
    flag?: unknown;
    mode?: unknown;
  };
  if (flag === "a") return appendWhole(journal, original, file);
  const bytes = typeof content === "string" ? Buffer.from(content, encoding ?? "utf8") : content;
  const isPlain = flag === "w" && (mode === undefined || isFile(file));
  return isPlain && bytes instanceof Uint8Array
    ? journal.write(file, Buffer.from(bytes))
    : unwatched(journal, original, file);
};

const copy: Handler = (journal, original, _source, destination) => {
  const file = pathOf(destination);
  return isRouted(file) ? unwatched(journal, original, file) : original();
};

const move: Handler = (journal, original, source, destination) => {
  const file = pathOf(destination);
  if (isRouted(file))
    for (const inner of withContents(source).reverse()) journal.willWriteUnwatched(file + inner.slice(source.length));
  return isRouted(source) ? remove(journal, original, source) : original();
};

/** A draft that is renamed over a record would take the record's mode with it, and break a symlink. */
const moveNow: Handler = (journal, original, source, destination) => {
  const file = pathOf(destination);
  if (!isRouted(file) || !isFile(file) || !isFile(source) || statOf(file)?.ino === statOf(source)?.ino)
    return move(journal, original, source, destination);
  journal.write(file, fs.readFileSync(source));
  if (isRouted(source)) journal.willRemove(source);
  return fs.unlinkSync(source);
};

/** These only note a file before it changes, so they suit a function's callback and promise forms too. */
const NOTING: Record<string, Handler> = {
  open: unwatched,
  writeFile: unwatched,
  appendFile: unwatched,
  truncate: unwatched,
  copyFile: copy,
  rename: move,
  mkdir: makeFolder,
  unlink: remove,
  rm: remove,
  rmdir: remove,
};
const SYNCHRONOUS: Record<string, Handler> = { ...NOTING, writeFile, appendFile: appendWhole, rename: moveNow };

/** Returns the function that ends the write. Files are stamped then, so that a later change is known as another's. */
function beginWrite(journal: Journal): () => void {
  journal.writesUnderWay += 1;
  return () =>
    withoutIntercepting(() => {
      if (--journal.writesUnderWay > 0 || !journal.isOpen) return;
      journal.noteResults(false);
      route?.onIdle?.();
    });
}

/** Calls a function of any of the three forms, and `end` once its work is done. An `open` is done when it is closed. */
function callThenEnd(
  call: (args: unknown[]) => unknown,
  args: unknown[],
  isOpening: boolean,
  end: () => void,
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

function replaceFunctions(owner: object, handlers: Record<string, Handler>, suffix: string): void {
  const functions = owner as Record<string, FileFunction>;
  for (const [name, handle] of Object.entries(handlers)) {
    const original = functions[name + suffix] as FileFunction;
    const hasTwoPaths = name === "rename" || name === "copyFile";
    functions[name + suffix] = (...args: unknown[]): unknown => {
      const isReading = name === "open" && !opensForWriting(args[1]);
      const file = route && !isOwnWork && !isReading ? pathOf(args[0]) : undefined;
      const project = file && (projectOf(file) ?? (hasTwoPaths ? projectOf(pathOf(args[1])) : undefined));
      if (!file || !project || (name === "mkdir" && fs.existsSync(file))) return original(...args);
      return withoutIntercepting(() => {
        const journal = route?.journal(project);
        if (!journal) return original(...args);
        const call = (given: unknown[]): unknown => handle(journal, () => original(...given), file, ...args.slice(1));
        return callThenEnd(call, args, name === "open", beginWrite(journal));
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

/** The functions stay replaced for good, since a script may keep its own references. */
export function interceptWrites(chosen: WriteRoute): void {
  if (!isInstalled) {
    replaceFunctions(fs, SYNCHRONOUS, "Sync");
    replaceClose("closeSync");
  }
  isInstalled = true;
  route = chosen;
}

/** Keeps what this process reads of the store, so that a write made from it can be told to be stale. */
export function rememberReads({ contents }: Reads): void {
  const original = fs.readFileSync as FileFunction;
  (fs as { readFileSync: unknown }).readFileSync = (...args: unknown[]): unknown => {
    const content = original(...args);
    const file = isOwnWork ? undefined : pathOf(args[0]);
    if (isRouted(file) && file.endsWith(".json")) contents.set(file, Buffer.from(content as string));
    return content;
  };
}

/** For a script whose files are not known beforehand. Loading fs.promises would slow every call. */
export function interceptAsyncWritesToo(): void {
  replaceFunctions(fs, NOTING, "");
  replaceFunctions(fs.promises, NOTING, "");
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
