// Fits reports into 80 columns.

const WIDTH = 80;

/** Breaks between words only, so a long path stays whole. Later lines are indented as far as `opening` reaches. */
export function wrap(text: string, opening: string = ""): string[] {
  const lines: string[] = [];
  let line = "";
  for (const word of text.trim().split(" ")) {
    if (line && opening.length + line.length + 1 + word.length > WIDTH) {
      lines.push(line);
      line = "";
    }
    line += line ? ` ${word}` : word;
  }
  return [...lines, line].map((part, index) => ((index === 0 ? opening : " ".repeat(opening.length)) + part).trimEnd());
}

/** Aligns rows of cells. The last cell of each row wraps. */
export function columns(rows: readonly (readonly string[])[], indent: string = ""): string[] {
  const width = (column: number): number => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0) + 2;
  const widths = (rows[0] ?? []).map((_, column) => width(column));
  return rows.flatMap((row) => {
    const opening = row.slice(0, -1).map((cell, column) => cell.padEnd(widths[column] ?? 0));
    return wrap(row.at(-1) ?? "", indent + opening.join(""));
  });
}
