// The commands whose output, or whose effect on files, is sure.

import path from "node:path";
import type { Command } from "unbash";
import type { Content, FileEdit } from "../../agents/file-edit.ts";
import { editsOfPatch, placedEdit } from "../../agents/patch-text.ts";
import { isFolder } from "../../base/paths.ts";
import type { Scope } from "./scope.ts";
import { type Field, inputOf, temporaryPath, textOf } from "./words.ts";
import { programName } from "./wrappers.ts";

function absolute(name: string | undefined, { cwd }: Scope): string | undefined {
  return name && (cwd || name.startsWith("/")) ? path.resolve(cwd ?? "/", name) : undefined;
}

function copyOf(name: string | undefined, scope: Scope): Content {
  const file = absolute(name, scope);
  return file ? { copyOf: file } : "unsure";
}

/** What a command reads on its standard input. */
export function inputContent({ redirects }: Command, scope: Scope): Content {
  const input = redirects.findLast(({ operator }) => operator.startsWith("<"));
  if (!input) return scope.input ?? "unsure";
  if (input.type === "Redirect") return copyOf(input.target && textOf(input.target, scope), scope);
  const text = inputOf(input, scope);
  return text === undefined ? "computed" : { text: input.type === "HereString" ? `${text}\n` : text };
}

function printed(name: string, words: readonly string[]): Content {
  const [format = "", value, ...rest] = words;
  // The shells differ on echo's backslashes and options, so that text is neither sure nor a program's.
  if (name === "echo")
    return /\\/.test(words.join("")) || format.startsWith("-") ? "unsure" : { text: `${words.join(" ")}\n` };
  if (/^%s(\\n)?$/.test(format) && rest.length === 0) return { text: `${value ?? ""}${format === "%s" ? "" : "\n"}` };
  return /[%\\]/.test(format.replace(/\\n$/, "")) ? "computed" : { text: format.replace(/\\n$/, "\n") };
}

/** What a command prints. */
export function outputOf([program, ...args]: readonly Field[], input: Content, scope: Scope): Content {
  const [name, words] = [programName(program), args.map(({ value }) => value)];
  if (!program || name === ":" || name === "true") return { text: "" };
  if (name === "git" || scope.functions.has(name)) return "unsure";
  if (name === "tee" || (name === "cat" && args.length === 0)) return input;
  if (name === "cat" && args.length === 1 && !words[0]?.startsWith("-")) return copyOf(words[0], scope);
  return (name === "echo" || name === "printf") && !words.includes(undefined)
    ? printed(name, words as string[])
    : "computed";
}

export function valueOrPattern({ value, spelling }: Field, scope: Scope): string | undefined {
  return (
    value ??
    temporaryPath(spelling, scope) ??
    (/^[\w./*?-]+$/.test(spelling) && /[*?]/.test(spelling) ? spelling : undefined)
  );
}

function copies(name: string, operands: readonly (string | undefined)[], scope: Scope): FileEdit[] | undefined {
  const destination = absolute(operands.at(-1), scope);
  const sources = operands.slice(0, -1);
  if (!destination || sources.length === 0) return undefined;
  const isIntoFolder = isFolder(destination);
  if (sources.some((source = "") => /[*?]/.test(source) || isFolder(absolute(source, scope) ?? ""))) return undefined;
  return sources.flatMap((source): FileEdit[] => {
    const file = isIntoFolder ? path.join(destination, path.basename(source ?? "")) : destination;
    const moved = name === "mv" ? absolute(source, scope) : undefined;
    return [
      { file, type: "write", content: copyOf(source, scope) },
      ...(moved ? [{ file: moved, type: "remove" } as const] : []),
    ];
  });
}

/** For each command, the options that leave its effect as it is. */
const PLAIN_OPTIONS: Record<string, RegExp> = {
  cp: /^-[afpv]+$/,
  mv: /^-[fv]+$/,
  rm: /^-[fvrR]+$/,
  tee: /^-a$/,
  sponge: /^-a$/,
};

/** The files that a command changes. Undefined where it is not such a command, or may change others too. */
export function editsOf([program, ...args]: readonly Field[], input: Content, scope: Scope): FileEdit[] | undefined {
  const name = programName(program);
  const isOption = ({ value }: Field): boolean => value?.startsWith("-") ?? false;
  const options = args.filter(isOption).map(({ spelling }) => spelling);
  const operands = args.filter((field) => !isOption(field)).map((field) => valueOrPattern(field, scope));
  const files = operands.flatMap((operand) => absolute(operand, scope) ?? []);
  if (name === "apply_patch") {
    const patch = operands[0] ?? (typeof input === "object" && "text" in input ? input.text : undefined);
    return patch === undefined ? undefined : editsOfPatch(patch).flatMap((edit) => placedEdit(edit, scope.cwd) ?? []);
  }
  if (/^(g?sed|perl)$/.test(name) && options.some((option) => /^(-[0EnprsuzlwW]*i|--in-place)/.test(option))) {
    // The script among the operands is taken for a file too, which is no record's.
    return files.map((file) => ({ file, type: "write", content: "computed" }));
  }
  if (
    !Object.hasOwn(PLAIN_OPTIONS, name) ||
    options.some((option) => option !== "--" && !PLAIN_OPTIONS[name]?.test(option))
  )
    return undefined;
  if (name === "cp" || name === "mv") return operands.includes(undefined) ? undefined : copies(name, operands, scope);
  if (files.length < operands.length || files.some(isFolder)) return undefined;
  return files.map((file) =>
    name === "rm" ? { file, type: "remove" } : { file, type: "write", content: input, appends: options.includes("-a") },
  );
}
