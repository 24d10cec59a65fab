// Turns bytes and files into text.

import buffer from "node:buffer";
import fs from "node:fs";

/** TextDecoder would do the same, and add 0.5 ms to each call. */
export function withoutByteOrderMark(text: string): string {
  return text.startsWith("\ufeff") ? text.slice(1) : text;
}

/**
 * Returns undefined if the bytes are not UTF-8. Decoding turns a bad byte into U+FFFD, so the exact test is needed only
 * for a text with that character.
 */
export function utf8Text(bytes: Buffer): string | undefined {
  const text = bytes.toString();
  return !text.includes("\ufffd") || buffer.isUtf8(bytes) ? text : undefined;
}

/**
 * Reads a file without its byte-order mark. Returns undefined unless it is a regular file that can be read, because
 * reading a pipe could hang, or use up the input that is meant for the real tool.
 */
export function readTextIfFile(file: string): string | undefined {
  try {
    return fs.statSync(file, { throwIfNoEntry: false })?.isFile()
      ? withoutByteOrderMark(fs.readFileSync(file, "utf8"))
      : undefined;
  } catch {
    return undefined;
  }
}
