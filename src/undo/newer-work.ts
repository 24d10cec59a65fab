// Keeps what commits, or another branch's work, have added to a record since its last entry.

import { findCheckout } from "../git/checkout.ts";
import { FolderVersions } from "../git/folder-versions.ts";
import { askGit } from "../git/run.ts";
import { committedIn, type GitFolder } from "../git/tree.ts";
import { mergeFiles } from "../store/merge.ts";
import { isSameRecord, soundRecord } from "../store/source.ts";

type Content = Buffer | undefined;

/** The commit that was HEAD when an entry was made, as seen from today's HEAD. */
interface Start {
  /** The store then, and at the last commit that both share. Without these, git does not know the commit. */
  versions?: { own: GitFolder; shared: GitFolder };
  isCommittedSince(content: Buffer): boolean;
}

/** `newer` wins where both sides changed one field. */
function withChange(newer: Content, before: Content, after: Content): Content {
  return isSameRecord(newer, before) ? after : (mergeFiles(before, newer, after)?.content ?? newer);
}

export class StoreCommits extends FolderVersions {
  readonly isOnSomeBranch: (content: Buffer) => boolean = committedIn(this.checkout.top, this.place, "--all");
  readonly #starts = new Map<string | undefined, Start>();

  /** What an entry made at `commit` left in a file, with the changes that only `newer` has. */
  withNewerWork(
    file: string,
    left: Content,
    commit: string | undefined,
    newer: Content = this.version("HEAD").read(file),
  ): Content {
    if (!soundRecord(newer) || isSameRecord(left, newer)) return left;
    const { versions, isCommittedSince } = this.#startAt(commit);
    if (left && isCommittedSince(left)) return newer;
    if (!versions) return left;
    // A reset may have dropped commits as well as the changes on top of them.
    const own = versions.own.read(file);
    return withChange(withChange(newer, versions.shared.read(file), own), own, left);
  }

  #startAt(commit: string | undefined): Start {
    const known = this.#starts.get(commit);
    if (known) return known;
    const shared = commit && askGit(this.checkout.top, "merge-base", "--end-of-options", commit, "HEAD");
    const start = {
      versions: shared ? { own: this.version(commit), shared: this.version(shared) } : undefined,
      isCommittedSince: committedIn(this.checkout.top, this.place, shared ? `${shared}..HEAD` : "HEAD"),
    };
    this.#starts.set(commit, start);
    return start;
  }
}

export function openCommits(store: string): StoreCommits | undefined {
  const checkout = findCheckout(store);
  return checkout && new StoreCommits(store, checkout);
}
