// Collects the changes that a tool use will make to the store's files, and leaves a note of them if it is allowed.
// The hook runs before the tool does, and the user may still decline it. So the note becomes an entry of the agent's
// session only when a later process finds that the changes have happened.

import fs from "node:fs";
import path from "node:path";
import { debugFault, printWarnings } from "../../base/output.ts";
import {
  filesMatching,
  firstUnwritable,
  isFolder,
  isInside,
  linkStatOf,
  readBytesIfFile,
  realPathOf,
  withContents,
} from "../../base/paths.ts";
import { commandText, messageOf } from "../../base/text/message.ts";
import { placeOf } from "../../forge/entities.ts";
import type { Located, Project } from "../../forge/project.ts";
import { authorInHook } from "../../history/author.ts";
import { type FileChange, isSameContent } from "../../store/file-change.ts";
import { type ForeseenCall, forgetWaitingRemovals, noteEdit } from "../../transaction/edit-notes.ts";
import type { Sender, ToolUse } from "../payload.ts";
import type { PlannedContent } from "./planned-files.ts";

interface StoreChanges {
  changes: FileChange[];
  /** The tool use removes whole folders of the store, and not only files. */
  removesFolders?: boolean;
}

/** What an undo needs, beyond the content, to bring a removed file back as it was. */
function factsOfRemoved(place: string): Pick<FileChange, "mode" | "link"> {
  const stats = linkStatOf(place);
  if (stats?.isSymbolicLink()) return { link: fs.readlinkSync(place) };
  return { mode: stats && stats.mode & 0o7777 };
}

export class ForeseenChanges {
  /** The stores from which a wipe, such as `git clean`, may remove files that are not listed here. */
  readonly storesAtRisk = new Set<string>();
  /** For each store, the net change to each of its files. */
  readonly #stores = new Map<string, { changes: Map<string, FileChange>; removesFolders?: boolean }>();

  /** `old` is what the file holds when the step is reached, and `result` what the step makes of it. */
  add({ project: { store }, file }: Located, old: PlannedContent, result: PlannedContent): void {
    if (result === "computed" || result === "unsure") return;
    const place = `${store}/${file}`;
    const foreseen = this.#stores.get(store) ?? { changes: new Map<string, FileChange>() };
    const earlier = foreseen.changes.get(file);
    const before = earlier ? earlier.before : readBytesIfFile(place);
    // If an earlier program may change the file first, the disk does not show what this step overwrites. No change is
    // noted then, since an undo of the session would take back that program's change as well.
    if (old === "unsure" && result !== "removed" && before) return;
    const change = result === "removed" ? { after: undefined, ...factsOfRemoved(place) } : { after: result };
    foreseen.changes.set(file, { file, before, ...change });
    this.#stores.set(store, foreseen);
  }

  /**
   * Adds the files that `rm -r` of a path or pattern removes from inside the store. Removing the whole store, or a
   * whole folder such as `tasks`, does not count as the session's change. It is a wipe, and `recover` brings the files back.
   */
  addRemoval(project: Project, target: string): void {
    const store = realPathOf(project.store);
    const pattern = path.join(realPathOf(path.dirname(target)), path.basename(target));
    if (!isInside(pattern, store)) return;
    const removed = filesMatching(pattern);
    if (removed.some((place) => place === store || (path.dirname(place) === store && isFolder(place)))) return;
    for (const place of removed.flatMap(withContents)) {
      const file = path.relative(store, place);
      if (placeOf(file)) this.add({ project, file }, "unsure", "removed");
    }
    const foreseen = this.#stores.get(project.store);
    if (foreseen && removed.some(isFolder)) foreseen.removesFolders = true;
  }

  /** The stores that will change. */
  *byStore(): Generator<[store: string, StoreChanges]> {
    for (const [store, { changes: all, removesFolders }] of this.#stores) {
      const changes = [...all.values()].filter(({ before, after }) => !isSameContent(before, after));
      // A call that may yet be declined must not create a store.
      if (changes.length > 0 && isFolder(store)) yield [store, { changes, removesFolders }];
    }
  }
}

/** The history shows the tool and the files that it changes. It has none of a shell command's text, which may hold secrets. */
function describe(
  { tool }: Sender,
  { cwd = "/" }: ToolUse,
  store: string,
  { changes }: Pick<ForeseenCall, "changes">,
): string {
  return commandText([tool, ...changes.map(({ file }) => path.relative(cwd, `${store}/${file}`))]);
}

/** A note that cannot be written never stops the tool call. */
export function noteAllowed(use: ToolUse, sender: Sender, foreseen: ForeseenChanges): void {
  try {
    // If a wipe removes a file that an earlier note expects to go, that must not be recorded as the earlier command's
    // work.
    for (const store of foreseen.storesAtRisk) forgetWaitingRemovals(store);
  } catch (error) {
    debugFault(error);
  }
  for (const [store, changes] of foreseen.byStore()) {
    try {
      noteEdit(store, authorInHook(sender, process.env), {
        ...changes,
        command: describe(sender, use, store, changes),
      });
    } catch (error) {
      // In a read-only store the edit itself will fail, and its tool will say so.
      if (firstUnwritable(changes.changes.map(({ file }) => `${store}/${file}`))) debugFault(error);
      else
        printWarnings([
          `this edit could not be recorded (${messageOf(error)}), so the history will show it as made outside the guard, with no author.`,
        ]);
    }
  }
}
