/** A side is undefined where there is no file. */
export interface FileChange {
  /** Relative to the store. */
  file: string;
  before: Buffer | undefined;
  after: Buffer | undefined;
  /** `after` holds only the bytes that were added to the end, and `before` is empty. */
  isAppend?: boolean;
  /** Of a deleted file: its mode, or where it was a symlink, its target. */
  mode?: number;
  link?: string;
  /** An operator overrode a rule for it. */
  isForced?: boolean;
}

export function isSameContent(one: Buffer | undefined, other: Buffer | undefined): boolean {
  return one && other ? one.equals(other) : one === other;
}
