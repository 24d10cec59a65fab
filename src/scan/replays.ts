// Asks git for the changes that a commit may have replayed. A rebase, a cherry-pick, a squash and a stash pop merge
// such a change into the record, but their commit has one parent, and so does not show the other side of a conflict.

import { gitOutput, splitAtNuls } from "../git/run.ts";
import { readObjectsIfThere } from "../git/tree.ts";
import type { Content } from "./steps.ts";

/** A change to one file on another line of work. */
export interface Replay {
  before: Content;
  after: Content;
  /** When its commit was first written, in milliseconds since 1970. It is absent for a conflict in the index. */
  authoredAt?: number;
  /** For a conflict in the index, the content that the change was merged into. */
  onto?: Content;
}

export type ReplaysByFile = ReadonlyMap<string, readonly Replay[]>;

interface ReplayByIds {
  file: string;
  before?: string;
  after?: string;
  onto?: string;
  authoredAt?: number;
}

function withContents(top: string, replays: readonly ReplayByIds[]): ReplaysByFile {
  const ids = replays.flatMap(({ before, after, onto }) => [before, after, onto]).filter((id) => id !== undefined);
  const objects = readObjectsIfThere(top, [...new Set(ids)]);
  const byFile = new Map<string, Replay[]>(replays.map(({ file }) => [file, []]));
  for (const { file, before = "", after = "", onto = "", authoredAt } of replays) {
    const replay = { before: objects.get(before), after: objects.get(after), onto: objects.get(onto), authoredAt };
    byFile.get(file)?.push(replay);
  }
  return byFile;
}

/** The index remembers the three versions of each file whose conflict was resolved. `files` are relative to `folder`. */
export function resolvedConflicts(top: string, folder: string, files: ReadonlySet<string>): ReplaysByFile {
  const listing = gitOutput(top, ["ls-files", "--resolve-undo", "-z", "--", `:(literal)${folder}/`]);
  const conflicts = new Map<string, ReplayByIds>();
  for (const item of splitAtNuls(listing)) {
    const [, id, stage, name = ""] = /^\d+ (\w+) (\d)\t(.*)$/s.exec(item) ?? [];
    const file = name.slice(folder.length + 1);
    if (!files.has(file)) continue;
    const side = stage === "1" ? "before" : stage === "2" ? "onto" : "after";
    conflicts.set(file, { ...conflicts.get(file), file, [side]: id });
  }
  return withContents(top, [...conflicts.values()]);
}

/** The changes in the commits that `tip` lacks, and that a ref, a stash or a reflog still reaches. */
export function changesElsewhere(top: string, tip: string, folder: string, files: ReadonlySet<string>): ReplaysByFile {
  const format = ["-z", "--format=%at", "--raw", "-m", "--no-abbrev", "--no-renames", "--full-history"];
  const log = gitOutput(top, ["log", ...format, "--all", "--reflog", `^${tip}`, "--", `:(literal)${folder}/`]);
  const replays: ReplayByIds[] = [];
  let authoredAt = 0;
  // Each commit gives its time, and then for each file a line with the two ids, followed by the file's name.
  const items = splitAtNuls(log).values();
  for (const item of items) {
    const [, before, after] = /^\n?:\d+ \d+ (\w+) (\w+) /.exec(item) ?? [];
    if (after === undefined) {
      authoredAt = Number(item) * 1000;
      continue;
    }
    const file = (items.next().value ?? "").slice(folder.length + 1);
    if (files.has(file)) replays.push({ file, before, after, authoredAt });
  }
  return withContents(top, replays);
}
