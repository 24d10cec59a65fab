// While Forge's script runs in this process, each of its writes into the store happens whole or not at all.
import fs from "node:fs";
import path from "node:path";
import { isInside, statOf } from "../base/paths.ts";
import { DEFAULT_STORE, type Project } from "../forge/project.ts";
import { linkTarget, replaceFile } from "./replace-file.ts";

/** Told of each change before it happens, so that it can be undone. */
export interface Witness {
  willWrite(file: string, content: string | Uint8Array): void;
  /** Covers all that a folder holds. */
  willRemove(file: string): void;
  willMakeFolder(folder: string): void;
}

type Handler = (original: () => unknown, file: string, ...rest: unknown[]) => unknown;

function isPlainWrite(content: unknown, options: unknown): content is string {
  return typeof content === "string" && (options === undefined || options === "utf8" || options === "utf-8");
}

function handlers(draftFolder: string | undefined, witness: Witness | undefined): Record<string, Handler> {
  const writeWhole = (file: string, content: string | Uint8Array): void => {
    witness?.willWrite(linkTarget(file), content);
    replaceFile(file, content, draftFolder);
  };
  const remove: Handler = (original, file) => {
    witness?.willRemove(file);
    return original();
  };
  return {
    writeFileSync: (original, file, content, options) =>
      isPlainWrite(content, options) ? writeWhole(file, content) : original(),

    appendFileSync(original, file, content): unknown {
      const size = statOf(file)?.size;
      witness?.willWrite(
        linkTarget(file),
        Buffer.concat([...(size ? [fs.readFileSync(file)] : []), Buffer.from(String(content))]),
      );
      try {
        return original();
      } catch (error) {
        if ((statOf(file)?.size ?? 0) > (size ?? 0)) fs.truncateSync(file, size ?? 0);
        throw error;
      }
    },

    renameSync(original, file, destination): unknown {
      const to = path.resolve(String(destination));
      // The summary verbs rename a draft over the record, which would lose its mode and break a symlink.
      const isDraft = file === `${to}.tmp`;
      if (isDraft) writeWhole(to, fs.readFileSync(file));
      else witness?.willWrite(to, fs.readFileSync(file));
      return remove(isDraft ? () => fs.unlinkSync(file) : original, file);
    },

    mkdirSync(original, folder): unknown {
      witness?.willMakeFolder(folder);
      return original();
    },

    unlinkSync: remove,
    rmSync: remove,
  };
}

/** Returns the function that puts node:fs back as it was. */
export function makeWritesWhole(project: Project, draftFolder: string | undefined, witness?: Witness): () => void {
  // Progress logs go to the default store whatever the config says.
  const stores = [project.store, path.join(project.base, DEFAULT_STORE)];
  const functions = fs as unknown as Record<string, (...args: unknown[]) => unknown>;
  const originals: typeof functions = {};
  let isOwnWork = false;

  for (const [name, handle] of Object.entries(handlers(draftFolder, witness))) {
    const original = functions[name] as (...args: unknown[]) => unknown;
    originals[name] = original;
    functions[name] = (...args: unknown[]): unknown => {
      const file = typeof args[0] === "string" && !isOwnWork ? path.resolve(args[0]) : undefined;
      if (!file || !stores.some((store) => isInside(file, store))) return original(...args);
      isOwnWork = true;
      try {
        return handle(() => original(...args), file, ...args.slice(1));
      } finally {
        isOwnWork = false;
      }
    };
  }
  return () => void Object.assign(functions, originals);
}
