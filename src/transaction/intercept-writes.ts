// Replaces functions of node:fs, so that this process's writes into the store go through a journal, in whole files.

import fs from "node:fs";
import path from "node:path";
import { isFile, isInside, statOf } from "../base/paths.ts";
import { isRoot, shareLikeParent } from "../base/sharing.ts";
import { isInStore, type Project } from "../forge/project.ts";
import { workFolder } from "../store/work-folder.ts";
import { withContents } from "./file-state.ts";
import type { Journal } from "./journal.ts";

type FileFunction = (...args: unknown[]) => unknown;
type Handler = (journal: Journal, original: () => unknown, file: string, ...rest: unknown[]) => unknown;

let route: { projects: readonly Project[]; journal: (project: Project) => Journal | undefined } | undefined;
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
  return isPlain && bytes instanceof Uint8Array ? journal.write(file, bytes) : unwatched(journal, original, file);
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

function replaceFunctions(owner: object, handlers: Record<string, Handler>, suffix: string): void {
  const functions = owner as Record<string, FileFunction>;
  for (const [name, handle] of Object.entries(handlers)) {
    const original = functions[name + suffix] as FileFunction;
    const hasTwoPaths = name === "rename" || name === "copyFile";
    functions[name + suffix] = (...args: unknown[]): unknown => {
      const isReading = name === "open" && !opensForWriting(args[1]);
      const file = route && !isOwnWork && !isReading ? pathOf(args[0]) : undefined;
      const project = file && (projectOf(file) ?? (hasTwoPaths ? projectOf(pathOf(args[1])) : undefined));
      if (!file || !project) return original(...args);
      return withoutIntercepting(() => {
        const journal = route?.journal(project);
        return journal ? handle(journal, () => original(...args), file, ...args.slice(1)) : original(...args);
      });
    };
  }
}

/** `journal` is asked at each write. The functions stay replaced for good, since a script may keep its own references. */
export function interceptWrites(
  projects: readonly Project[],
  journal: (project: Project) => Journal | undefined,
): void {
  if (!isInstalled) replaceFunctions(fs, SYNCHRONOUS, "Sync");
  isInstalled = true;
  route = { projects, journal };
}

/** For a script whose files are not known beforehand. Loading fs.promises would slow every call. */
export function interceptAsyncWritesToo(): void {
  replaceFunctions(fs, NOTING, "");
  replaceFunctions(fs.promises, NOTING, "");
}

/** Runs the guard's own file work, which must not be journalled. */
function withoutIntercepting<Result>(work: () => Result): Result {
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
