// Reads a file from its end, so that the newest lines of a long log can be had without reading the rest.

import fs from "node:fs";

const CHUNK_BYTES = 256 * 1024;

/**
 * Yields a file's lines, last one first, and skips empty ones. The lines are decoded as latin1, with one character for
 * each byte, because a chunk may end inside a UTF-8 character. They are not Buffers, since strings are far quicker to
 * cut and compare.
 */
export function* linesBackwards(descriptor: number): Generator<string> {
  const chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES);
  let endOfLine = "";
  for (let position = fs.fstatSync(descriptor).size; position > 0; ) {
    const length = Math.min(CHUNK_BYTES, position);
    position -= length;
    fs.readSync(descriptor, chunk, 0, length, position);
    const lines = chunk.toString("latin1", 0, length).split("\n");
    lines[lines.length - 1] += endOfLine;
    // The chunk's first line may have begun in the chunk before it.
    endOfLine = lines.shift() ?? "";
    for (const line of lines.reverse()) if (line) yield line;
  }
  if (endOfLine) yield endOfLine;
}
