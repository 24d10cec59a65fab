import buffer from "node:buffer";
import fs from "node:fs";

/** TextDecoder would do the same, and add 0.5 ms to each call. */
export function withoutByteOrderMark(text: string): string {
  return text.startsWith("\ufeff") ? text.slice(1) : text;
}

/** Undefined where the bytes are not UTF-8. Only a replacement character in the text calls for a closer look. */
export function utf8Text(bytes: Buffer): string | undefined {
  const text = bytes.toString();
  return !text.includes("\ufffd") || buffer.isUtf8(bytes) ? text : undefined;
}

/** Undefined where there is no regular file: reading a pipe would hang, or take the real tool's input. */
export function readTextIfFile(file: string): string | undefined {
  try {
    return fs.statSync(file, { throwIfNoEntry: false })?.isFile()
      ? withoutByteOrderMark(fs.readFileSync(file, "utf8"))
      : undefined;
  } catch {
    return undefined;
  }
}
