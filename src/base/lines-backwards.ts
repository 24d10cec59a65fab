import fs from "node:fs";

const CHUNK = 1024 * 1024;
const NEWLINE = 10;

/** A file's lines that are not empty, last one first. Each is valid only until the next is asked for. */
export function* linesBackwards(descriptor: number): Generator<Buffer> {
  const chunk = Buffer.allocUnsafeSlow(CHUNK);
  let rest: Buffer[] = [];
  for (let position = fs.fstatSync(descriptor).size; position > 0; ) {
    let end = Math.min(CHUNK, position);
    position -= end;
    fs.readSync(descriptor, chunk, 0, end, position);
    while (end > 0 || position === 0) {
      const at = end > 0 ? chunk.lastIndexOf(NEWLINE, end - 1) : -1;
      if (at < 0 && position > 0) break;
      const line =
        rest.length > 0 ? Buffer.concat([chunk.subarray(at + 1, end), ...rest]) : chunk.subarray(at + 1, end);
      if (line.length > 0) yield line;
      if (at < 0) return;
      [rest, end] = [[], at];
    }
    rest.unshift(Buffer.from(chunk.subarray(0, end)));
  }
}
