// Reads a batch from a file or from standard input, and refuses one that is too large or is not text.

import buffer from "node:buffer";
import fs from "node:fs";
import { EXIT_BLOCKED, Failure } from "../base/output.ts";
import { Spool } from "../base/spool.ts";
import { messageOf } from "../base/text/message.ts";

const MOST_BYTES = 64 * 1024 * 1024;
const MOST_CALLS = 100_000;

export interface SourceLine {
  line: number;
  text: string;
}

function refusal(problem: string): Failure {
  return new Failure(`the batch ${problem}. Nothing was changed.`, EXIT_BLOCKED);
}

async function readBytes(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === "-" ? process.stdin : fs.createReadStream(file, { highWaterMark: 2 ** 20 })) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MOST_BYTES) break;
    }
  } catch (error) {
    throw new Failure(`cannot read the batch: ${messageOf(error)}`);
  }
  if (size > MOST_BYTES) throw refusal("is larger than the limit of 64 MiB: split it");
  return Buffer.concat(chunks);
}

const IMPORT_RECIPE = `jq -c '.[] | ["write", "task", .], ["set", "sprint", .sprintId, "taskIds+=" + .taskId]' export.json | store-guard batch --create-only -`;

/** Files that are often taken for a batch, each known by how it starts. Every line of them would get an error. */
const OTHER_FORMATS: readonly [start: RegExp, problem: string][] = [
  [
    /^\[\s*\[/,
    "is one JSON array of calls. Put each on its own line with: jq -c '.[]' calls.json | store-guard batch -",
  ],
  [/^\[\s*\{/, `is one JSON array of records. Turn each into a call with: ${IMPORT_RECIPE}`],
  [
    /^"?([\w.-]+|[A-Z][\w .-]*)"?[,;]/,
    `is CSV, where each line must be a call. Export the records as JSON, and run: ${IMPORT_RECIPE}`,
  ],
];

/** The lines that hold a call: not the blank ones, nor the comments. */
export async function readBatchLines(file: string): Promise<Spool<SourceLine>> {
  const bytes = await readBytes(file);
  if (!buffer.isUtf8(bytes) || bytes.includes(0)) throw refusal("is not UTF-8 text: save it as UTF-8");
  const lines = new Spool<SourceLine>();
  const whole = new TextDecoder().decode(bytes);
  let line = 1;
  // The index up to which line ends have been counted. A line ends in LF, CRLF or a lone CR.
  let counted = 0;
  // The text is searched, not split, so that millions of blank lines do not become millions of strings.
  for (const { 0: found, index } of whole.matchAll(/\S[^\r\n]*/g)) {
    for (; counted < index; counted += 1) {
      if (whole[counted] === "\n" || (whole[counted] === "\r" && whole[counted + 1] !== "\n")) line += 1;
    }
    counted += found.length;
    if (found.startsWith("#")) continue;
    const [, problem] =
      (lines.length === 0 && OTHER_FORMATS.find(([start]) => start.test(whole.slice(index, index + 200)))) || [];
    if (problem) throw new Failure(`nothing was changed, because the batch ${problem}`, EXIT_BLOCKED);
    lines.push({ line, text: found.trimEnd() });
    if (lines.length > MOST_CALLS) throw refusal("has more calls than the limit of 100,000: split it");
  }
  return lines;
}
