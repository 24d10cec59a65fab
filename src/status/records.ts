// Works out each record's net change: from what its first recent change found to what its last one left.

import type { Author } from "../history/author.ts";
import type { FileChange } from "../store/file-change.ts";
import { isSameVersion } from "../store/source.ts";
import { readPresent } from "../timeline/gaps.ts";
import {
  type Activity,
  isOriginalWork,
  type RecordChange,
  type RecordName,
  recordNameOf,
  statusIn,
} from "./activity.ts";
import type { PlacedEdit } from "./needs.ts";
import type { LiveWorktree, Worktree } from "./worktrees.ts";

export interface NetChange extends FileChange, RecordName {
  /** When and where it was last changed. */
  time: number;
  worktree: Worktree;
  /** How often a review sent it back. */
  revisions: number;
  authors: Author[];
  isEditedOutside: boolean;
  /** Its status in the user's own worktree, which may lack the change. */
  statusHere: string | undefined;
}

function isRevision({ before, after }: RecordChange): boolean {
  const status = statusIn(after);
  return status?.endsWith("-revision-required") === true && status !== statusIn(before);
}

function authorsOf(changes: readonly RecordChange[]): Author[] {
  const authors = changes.map(({ entry: { agent, session } }) => ({ agent, session }));
  return [...new Map(authors.map((author) => [JSON.stringify(author), author])).values()];
}

/** The version of a record before and after a change or an outside edit. */
type DatedVersions = Pick<NetChange, "before" | "after" | "time" | "worktree">;

/**
 * An outside edit has no entry, but its undo has one. Where that undo is a record's first change, it starts from the
 * edited version, and would show as a change to a record that is only back where it was.
 */
function withoutOpeningRepair(changes: readonly RecordChange[]): readonly RecordChange[] {
  const [first, ...rest] = changes;
  const isRepair = first?.entry.undoes.some(({ file, outside }) => outside && file === first.file);
  return isRepair ? rest : changes;
}

function netChangeOf(
  own: LiveWorktree,
  file: string,
  changes: readonly RecordChange[],
  edit: PlacedEdit | undefined,
): NetChange | undefined {
  const versions: DatedVersions[] = changes.map(({ before, after, entry }) => ({
    before,
    after,
    time: entry.time,
    worktree: entry.madeIn,
  }));
  if (edit) versions.push(edit);
  const [first] = versions;
  const last = versions.at(-1);
  const name = recordNameOf(file);
  if (!name || !first || !last || isSameVersion(first.before, last.after)) return undefined;
  const work = changes.filter(isOriginalWork);
  return {
    ...name,
    file,
    before: first.before,
    after: last.after,
    time: last.time,
    worktree: last.worktree,
    revisions: work.filter(isRevision).length,
    authors: authorsOf(work.length > 0 ? work : changes),
    isEditedOutside: edit !== undefined,
    statusHere: statusIn(readPresent(own.view.project.store, file)),
  };
}

/** The most recently changed come first. A record that ends as it began is left out. */
export function netChanges(own: LiveWorktree, { changesByFile }: Activity, edits: readonly PlacedEdit[]): NetChange[] {
  const editsByFile = new Map(edits.map((edit) => [edit.file, edit]));
  const files = new Set([...changesByFile.keys(), ...editsByFile.keys()]);
  const records = [...files].flatMap((file) => {
    const changes = withoutOpeningRepair(changesByFile.get(file) ?? []);
    return netChangeOf(own, file, changes, editsByFile.get(file)) ?? [];
  });
  return records.sort((one, other) => other.time - one.time);
}
