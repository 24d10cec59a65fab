// Every command that makes an entry in the history ends by saying how to undo it.

/** Names the new entry and the command that undoes it. There is no line where no entry was made, as in a dry run. */
export function takeBackLines(entry: number | undefined): string[] {
  return entry === undefined ? [] : [`This is entry ${entry}. To take it back, run: store-guard undo ${entry}`];
}
