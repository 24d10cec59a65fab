// The line with which every command that makes a history entry ends.

/** Names the new entry and the command that undoes it. There is no line where no entry was made, as in a dry run. */
export function takeBackLines(entry: number | undefined): string[] {
  return entry === undefined ? [] : [`This is entry ${entry}. To take it back, run: store-guard undo ${entry}`];
}
