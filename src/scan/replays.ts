// Asks git for the changes that a commit may have replayed. A rebase, a cherry-pick, a squash and a stash pop each
// merge a change from elsewhere into a record, and may meet a conflict. Unlike a merge commit, their commit has one
// parent, so the other side of that conflict has to be looked for.

import { parseRawDiff, RAW_DIFF } from "../git/raw-diff.ts";
import { gitOutput, splitAtNuls } from "../git/run.ts";
import { readObjectsIfThere } from "../git/tree.ts";
import type { Content } from "./commit-diff.ts";
import { STAMP_FORMAT } from "./git-versions.ts";

/** A change to one file on another line of work. */
export interface Replay {
  before: Content;
  after: Content;
  /** The stamp of its commit, which starts with the author time. It is absent for a conflict in the index. */
  stamp?: string;
  /** For a conflict in the index, the content that the change was merged into. */
  onto?: Content;
}

export type ReplaysByFile = ReadonlyMap<string, readonly Replay[]>;

/** A replay that has git's object ids in place of the contents. */
interface ReplayByIds {
  file: string;
  before?: string;
  after?: string;
  onto?: string;
  stamp?: string;
}

/** The index numbers the versions of a conflict: 1 is the base, 2 is ours and 3 is theirs. */
const FIELD_OF_STAGE = { 1: "before", 2: "onto", 3: "after" } as const;
/** An item of `git ls-files --resolve-undo`: the mode, the id, the stage, a tab and the path. */
const STAGE_ITEM = /^\d+ (\w+) ([123])\t(.*)$/s;

function withContents(top: string, replays: readonly ReplayByIds[]): ReplaysByFile {
  const ids = replays.flatMap(({ before, after, onto }) => [before, after, onto]).filter((id) => id !== undefined);
  const objects = readObjectsIfThere(top, [...new Set(ids)]);
  const byFile = new Map<string, Replay[]>(replays.map(({ file }) => [file, []]));
  for (const { file, before = "", after = "", onto = "", stamp } of replays) {
    const replay = { before: objects.get(before), after: objects.get(after), onto: objects.get(onto), stamp };
    byFile.get(file)?.push(replay);
  }
  return byFile;
}

/** The index remembers the three versions of each file whose conflict was resolved. `files` are relative to `folder`. */
export function resolvedConflicts(top: string, folder: string, files: ReadonlySet<string>): ReplaysByFile {
  const listing = gitOutput(top, ["ls-files", "--resolve-undo", "-z", "--", `:(literal)${folder}/`]);
  const conflicts = new Map<string, ReplayByIds>();
  for (const item of splitAtNuls(listing)) {
    const [, id, stage, name = ""] = STAGE_ITEM.exec(item) ?? [];
    const file = name.slice(folder.length + 1);
    if (!files.has(file)) continue;
    const side = FIELD_OF_STAGE[stage as "1" | "2" | "3"];
    conflicts.set(file, { ...conflicts.get(file), file, [side]: id });
  }
  return withContents(top, [...conflicts.values()]);
}

/** The changes in the commits that `tip` lacks, and that a ref, a stash or a reflog still reaches. */
export function changesElsewhere(top: string, tip: string, folder: string, files: ReadonlySet<string>): ReplaysByFile {
  const format = [...RAW_DIFF, `--format=${STAMP_FORMAT}`, "-m", "--full-history"];
  const log = gitOutput(top, ["log", ...format, "--all", "--reflog", `^${tip}`, "--", `:(literal)${folder}/`]);
  const replays = parseRawDiff(log).flatMap(({ heading, name, oldBlobs, newBlob }) => {
    const file = name.slice(folder.length + 1);
    return files.has(file) ? { file, before: oldBlobs[0], after: newBlob, stamp: heading } : [];
  });
  return withContents(top, replays);
}
