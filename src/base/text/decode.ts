import fs from "node:fs";

/** Reads UTF-8 text, less its byte-order mark. TextDecoder would do the same, and add 0.5 ms to each call. */
export function readText(file: string): string {
  const text = fs.readFileSync(file, "utf8");
  return text.startsWith("\ufeff") ? text.slice(1) : text;
}

/** Undefined where there is no regular file: reading a pipe would hang, or take the real tool's input. */
export function readTextIfFile(file: string): string | undefined {
  try {
    return fs.statSync(file, { throwIfNoEntry: false })?.isFile() ? readText(file) : undefined;
  } catch {
    return undefined;
  }
}
