// A change to one file of the store. Transactions make these, and each entry of the history lists them.

/** A file's bytes, or undefined where there is no such file. */
export type Content = Buffer | undefined;

/** `before` is undefined for a file that was created, and `after` for one that was deleted. */
export interface FileChange {
  /** Relative to the store. */
  file: string;
  before: Buffer | undefined;
  after: Buffer | undefined;
  /** If this is true, `after` holds only the bytes that were added to the end of the file, and `before` is empty. */
  isAppend?: boolean;
  /** The permissions of a deleted file. */
  mode?: number;
  /** The target of a deleted symlink. */
  link?: string;
  /** Whether an operator overrode a rule to make this change. */
  isForced?: boolean;
}

export function isSameContent(one: Buffer | undefined, other: Buffer | undefined): boolean {
  return one && other ? one.equals(other) : one === other;
}
