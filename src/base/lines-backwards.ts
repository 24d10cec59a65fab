import fs from "node:fs";

const CHUNK = 256 * 1024;

/**
 * A file's lines that are not empty, last one first. Each character of a line stands for one byte, as in latin1,
 * because a chunk may end inside a UTF-8 character. Strings are also far quicker to cut and compare than Buffers.
 */
export function* linesBackwards(descriptor: number): Generator<string> {
  const chunk = Buffer.allocUnsafeSlow(CHUNK);
  let endOfLine = "";
  for (let position = fs.fstatSync(descriptor).size; position > 0; ) {
    const length = Math.min(CHUNK, position);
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
