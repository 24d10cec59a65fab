// The guard's lines in a file that is someone else's, such as a shell's start-up file. Each ends in a comment that marks it.

function markOf(name: string): string {
  return ` # store-guard setup: ${name}`;
}

export function withoutMarkedLines(text: string, name: string): string {
  return text
    .split(/(?<=\n)/)
    .filter((line) => !line.trimEnd().endsWith(markOf(name)))
    .join("");
}

/** `place` gives the offset at which they go. Without it, they go last. */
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
  if (text.includes(block) && text.length === bare.length + block.length) return text;
  const at = place?.(bare) ?? bare.length;
  const before = bare.slice(0, at);
  return before + (before === "" || before.endsWith("\n") ? "" : newline) + block + bare.slice(at);
}
