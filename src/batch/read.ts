// Reads a batch from a file or from standard input, and turns each line into a call's arguments. A line is either shell
// words, such as `delete task T1`, or a JSON array, such as `["delete", "task", "T1"]`. Nothing in it is expanded or
// executed. A batch that is too large or is not text is refused whole.

import buffer from "node:buffer";
import fs from "node:fs";
import type { Word, WordPart } from "unbash";
import { isObject } from "../base/json.ts";
import { EXIT_BLOCKED, Failure } from "../base/output.ts";
import { parseShell } from "../base/parse-shell.ts";
import { PAYLOAD_BYTES } from "../base/payload.ts";
import { Spool } from "../base/spool.ts";
import { messageOf, quote } from "../base/text.ts";
import { isToolName } from "../forge/project.ts";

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

/** Room for a payload at its limit with every character escaped twice. */
const LONGEST_LINE = 4 * PAYLOAD_BYTES;

/** A line's arguments, or why it cannot be read. */
export type ReadLine = { argv: string[]; warning?: string; problem?: undefined } | { problem: string };

function fromJson(text: string): ReadLine {
  let words: unknown[];
  try {
    words = JSON.parse(text).map((word: unknown, at: number) =>
      at > 0 && isObject(word) ? JSON.stringify(word) : word,
    );
  } catch {
    return { problem: "it starts with [ but is not a JSON array on one line, of at most 64 levels." };
  }
  const at = words.findIndex((word) => typeof word !== "string");
  return at < 0
    ? { argv: words as string[] }
    : { problem: `item ${at + 1} of the array is not a string, nor a payload's object.` };
}

/** An odd number of backslashes at the end, with which a shell would continue on the next line. */
const CONTINUATION = /(?<!\\)(\\\\)*\\$/;
/** CONTINUATION is tried on only this many final characters, so that it stays quick on a long payload. */
const CONTINUATION_TAIL = 99;

/** The parts of a word that a shell would expand, such as `$id` and `$(date)`. */
function expansionsIn(parts: readonly WordPart[] = []): string[] {
  return parts.flatMap((part) => {
    if (part.type === "DoubleQuoted") return expansionsIn(part.parts);
    return /^(Simple|Parameter|Command|Arithmetic)Expansion$/.test(part.type) ? part.text : [];
  });
}

function fromShellWords(text: string): ReadLine {
  const script = parseShell(text);
  if (!script) return { problem: "it has too many words. Put a payload, within the limit of 1 MiB, in single quotes." };
  const { commands, errors } = script;
  if (errors?.[0] && /\w'\w/.test(text) && text.includes("'{"))
    return { problem: "an apostrophe has cut its payload short. In the JSON, write each as \\u0027." };
  if (errors?.[0])
    return { problem: `${errors[0].message}, at column ${errors[0].pos + 1}. Each call must be whole on one line.` };
  const [statement] = commands;
  const command = statement?.command;
  if (commands.length > 1 || statement?.background || command?.type !== "Command" || command.redirects.length > 0) {
    return {
      problem: "it holds shell syntax, such as ; && | or >. Put one call on each line, and quote those characters.",
    };
  }
  if (command.prefix.length > 0) return { problem: "it sets a variable. Set it for store-guard batch itself instead." };
  const words = [command.name, ...command.args].filter((word): word is Word => word?.type === "Word");
  if (words.length <= command.args.length) return { problem: "it is a shell declaration, not a store-cli call." };
  if (CONTINUATION.test(words.at(-1)?.text.slice(-CONTINUATION_TAIL) ?? ""))
    return { problem: "it ends in a \\. Each call must be whole on one line." };
  const argv = words.map((word) => word.value);
  const [expansion] = words.slice(commandWordCount(argv)).flatMap((word) => expansionsIn(word.parts));
  const comment = text.slice(command.end).trim();
  // A comment such as `#12` is probably the end of the call's text, as in `progress S1 dev build done fixed #12`.
  if (/^#\d/.test(comment)) return { argv, warning: `${quote(comment)} is dropped as a comment. Quote it to keep it.` };
  return { argv, warning: expansion && `${quote(expansion)} is kept as written, since a batch expands nothing.` };
}

/**
 * How many words come before the verb. A line may start with `store-cli`, `node store-cli.cjs` or `store-guard set`.
 */
function commandWordCount([first = "", second = ""]: readonly string[]): number {
  if (isToolName(first) || (first === "store-guard" && second === "set")) return 1;
  return first === "node" && isToolName(second) ? 2 : 0;
}

export function readLine(text: string): ReadLine {
  if (text.length > LONGEST_LINE) return { problem: "it is too long to hold a payload within the limit of 1 MiB." };
  if (text.startsWith("{")) return { problem: "it is a JSON object, not a call. Write it as: write <entity> '<json>'" };
  const read = text.startsWith("[") ? fromJson(text) : fromShellWords(text);
  if (read.problem !== undefined) return read;
  const argv = read.argv.slice(commandWordCount(read.argv));
  const [verb] = argv;
  if (verb === undefined) return { problem: "it has no verb." };
  if (!/^[\w-]+$/.test(verb)) {
    const cause = /[^\S ]/.test(verb) ? " It holds a no-break space or the like, where a plain space belongs." : "";
    return { problem: `${quote(verb)} is not a verb.${cause}` };
  }
  return argv.some((word) => word.includes("\0")) ? { problem: "an argument cannot hold a NUL." } : { ...read, argv };
}
