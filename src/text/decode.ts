import fs from "node:fs";

/** Reads UTF-8 text, less its byte-order mark. */
export function readText(file: string): string {
  return new TextDecoder().decode(fs.readFileSync(file));
}

/** Undefined where there is no regular file: reading a pipe would hang, or take the real tool's input. */
export function readTextIfFile(file: string): string | undefined {
  try {
    return fs.statSync(file, { throwIfNoEntry: false })?.isFile() ? readText(file) : undefined;
  } catch {
    return undefined;
  }
}
