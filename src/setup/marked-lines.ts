// Adds and removes the guard's lines in a file that belongs to someone else, such as a shell's start-up file. Each of
// those lines ends in a comment such as "# store-guard setup: codex", by which a later run finds it again.

function markOf(name: string): string {
  return ` # store-guard setup: ${name}`;
}

/** The text with its last line ended, so that another line can follow. */
export function withLastNewline(text: string, newline: string = "\n"): string {
  return text === "" || text.endsWith("\n") ? text : text + newline;
}

export function withoutMarkedLines(text: string, name: string): string {
  return text
    .split(/(?<=\n)/)
    .filter((line) => !line.trimEnd().endsWith(markOf(name)))
    .join("");
}

/**
 * Replaces the lines that are marked with `name`. If they are already as wanted, they stay where they are. Otherwise
 * they go last, or at the offset that `place` gives in the text without them.
 */
export function withMarkedLines(
  text: string,
  name: string,
  lines: readonly string[],
  place?: (text: string) => number,
): string {
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const block = lines.map((line) => line + markOf(name) + newline).join("");
  const bare = withoutMarkedLines(text, name);
  if (lines.length === 0) return bare;
  const isUpToDate = text.includes(block) && text.length === bare.length + block.length;
  if (isUpToDate) return text;
  const at = place?.(bare) ?? bare.length;
  return withLastNewline(bare.slice(0, at), newline) + block + bare.slice(at);
}
