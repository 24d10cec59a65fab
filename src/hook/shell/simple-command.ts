// Follows one simple command: its assignments, its redirections and the program that it starts.
import path from "node:path";
import type { Assignment, Command, Redirection } from "unbash";
import type { Content, FileEdit } from "../../agents/file-edit.ts";
import { UNKNOWN } from "../../check/change.ts";
import { hasConsent } from "../../forge/force.ts";
import { isToolName } from "../../forge/real-tool.ts";
import { readDiscardCommand } from "../discard/command.ts";
import { mayChangeShell, type Outcome, runHarmless } from "./builtins.ts";
import { editsOf, inputContent, outputOf, valueOrPattern } from "./file-commands.ts";
import type { Scope } from "./scope.ts";
import { type CallStep, type ShellStep, unknownEffect } from "./steps.ts";
import { type Field, fieldsOf, inputOf, SOME_TEMPORARY_FILE, SOME_TOOL_PATH, temporaryPath, textOf } from "./words.ts";
import { programName, shellStart, unwrap } from "./wrappers.ts";

export interface ShellContext {
  steps: ShellStep[];
  /** The text that positions refer to. */
  source: string;
  /** What the last simple command prints. */
  output: Content;
  follow(script: string, scope: Scope): Outcome;
}

function standInFor(unknown: string): string | undefined {
  if (isToolName(unknown)) return SOME_TOOL_PATH;
  return /^\$\(mktemp\b[^()]*\)$/.test(unknown) ? SOME_TEMPORARY_FILE : undefined;
}

function assign({ name, value, append, index }: Assignment, scope: Scope): void {
  const word = value.type === "Word" && !append && !index ? value : undefined;
  const text = word && (textOf(word, scope) ?? standInFor(word.value));
  // Their being set at all changes how words and folders are found.
  scope.set(name, name === "IFS" || name === "CDPATH" ? "" : text);
}

function declare(command: Command, scope: Scope): Outcome {
  const hasOptions = command.args.some((arg) => arg.type === "Word" && arg.value.startsWith("-"));
  for (const arg of command.args) {
    if (arg.type === "Assignment") assign(arg, scope);
    else if (hasOptions || !/^\w+$/.test(arg.value)) scope.variables.clear();
    if (command.name?.value === "export") scope.exported.add(arg.type === "Word" ? arg.value : arg.name);
  }
  if (hasOptions) scope.variables.clear();
  return "succeeds";
}

function noteEdits(edits: readonly FileEdit[], scope: Scope, { steps }: ShellContext): void {
  for (const edit of edits) steps.push({ type: "edit", edit, ...scope.circumstances });
}

/** `output` is what the command prints. */
export function noteRedirections(
  redirections: readonly Redirection[],
  output: Content,
  scope: Scope,
  context: ShellContext,
): void {
  for (const redirection of redirections) {
    if (redirection.type !== "Redirect" || !redirection.operator.includes(">") || !redirection.target) continue;
    const { operator, target } = redirection;
    const name = textOf(target, scope) ?? temporaryPath(target.value, scope);
    if (name && (/^\/dev\/(null|stdout|stderr|tty)$/.test(name) || (operator === ">&" && /^(\d+|-)$/.test(name))))
      continue;
    const from = name?.startsWith("/") ? "/" : scope.cwd;
    const isOutput = /^[1&]?>[>|]?(?![&>|])/.test(context.source.slice(redirection.pos, redirection.end));
    if (!name || !from) context.steps.push(unknownEffect(target.text));
    else {
      const file = path.resolve(from, name);
      // The shell empties the file before the command reads it.
      const content = typeof output === "object" && "copyOf" in output && output.copyOf === file ? "computed" : output;
      noteEdits(
        [{ file, type: "write", content: isOutput ? content : "unsure", appends: operator.endsWith(">>") }],
        scope,
        context,
      );
    }
  }
}

function callStep([tool, ...args]: readonly Field[], opening: string, scope: Scope): CallStep {
  const openFrom = args.findIndex(({ isOpen }) => isOpen);
  return {
    type: "call",
    argv: args.map(({ value }) => value ?? UNKNOWN),
    openFrom: openFrom < 0 ? undefined : openFrom,
    // One variable may hold the verb too, and then its name cannot start the corrected call.
    opening: args[0]?.end === tool?.end ? (tool?.spelling ?? "") : opening,
    hasConsent: hasConsent({ FORGE_ALLOW_FORCE: scope.exportedValue("FORGE_ALLOW_FORCE") }),
    ...scope.circumstances,
  };
}

/** The script that a command hands to a new shell. */
function innerScript(fields: readonly Field[], command: Command, scope: Scope): [string, boolean] | undefined {
  const start = shellStart(fields);
  const input = command.redirects.findLast(({ operator }) => operator.startsWith("<"));
  const fed = input && input.type !== "Redirect" ? inputOf(input, scope) : undefined;
  const script = start?.script === "input" ? fed : start?.script.value;
  return start && script !== undefined ? [script, start.stopsOnError] : undefined;
}

/** Substitutions inside its words have been followed already. */
export function followCommand(command: Command, scope: Scope, context: ShellContext): Outcome {
  const assignments = command.prefix.filter((item) => item.type === "Assignment");
  if (!command.name) {
    noteRedirections(command.redirects, { text: "" }, scope, context);
    for (const assignment of assignments) assign(assignment, scope);
    return assignments.every(({ name }) => scope.variables.has(name)) ? "succeeds" : "works";
  }
  if (["export", "declare", "typeset", "local", "readonly"].includes(command.name.value))
    return declare(command, scope);

  const words = [command.name, ...command.args.filter((arg) => arg.type === "Word")];
  const given = words.flatMap((word, index) => fieldsOf(word, scope, index === 0));
  const own = scope.fork();
  for (const assignment of assignments) {
    assign(assignment, own);
    own.exported.add(assignment.name);
  }
  scope.mayHaveEnded ||= given[0]?.value === "exec" && given.length > 1;
  const fields = unwrap(given, own);
  const [program] = fields;
  const input = inputContent(command, scope);
  const output = outputOf(fields, input, own);
  noteRedirections(command.redirects, output, scope, context);
  context.output = output;
  if (!program) return "succeeds";
  const isFunction = scope.functions.has(given[0]?.value ?? "");

  if (!isFunction && isToolName(program.spelling)) {
    context.steps.push(
      callStep(fields, context.source.slice(assignments[0]?.pos ?? command.name.pos, program.end), own),
    );
    return "works";
  }
  const inner = isFunction ? undefined : innerScript(fields, command, scope);
  if (inner) return context.follow(inner[0], own.inherited().fork({ stopsOnError: inner[1] }));
  const isInThisShell = fields === given || given[0]?.value === "command";
  const outcome = isFunction ? undefined : runHarmless(fields, isInThisShell ? scope : own, context.steps.length === 0);
  // git add changes no record, but it changes what a later clean or restore would lose.
  if (outcome && programName(program) === "git" && fields.some(({ value }) => value === "add"))
    context.steps.push({ type: "staging" });
  if (outcome) return outcome;
  const edits = isFunction ? undefined : editsOf(fields, input, own);
  noteEdits(edits ?? [], own, context);
  // sed and perl may have files that cannot be known among their operands.
  if (edits && fields.every(({ value }) => value !== undefined) && programName(program) !== "perl") return "works";
  const values = fields.flatMap(
    (field) => (programName(program) === "rm" ? valueOrPattern(field, own) : field.value) ?? [],
  );
  const isSure =
    !isFunction &&
    values.length === fields.length &&
    ![...own.exported].some((name) => /^GIT_(DIR|WORK_TREE|INDEX|\w+_PATHSPECS)/.test(name));
  const discard = isSure ? readDiscardCommand(values) : undefined;
  if (discard?.discarding) context.steps.push({ type: "discard", command: discard, ...own.circumstances });
  context.steps.push({
    ...unknownEffect(fields.map(({ spelling }) => spelling.slice(0, 200)).join(" ")),
    savesNothing: !!discard,
  });
  if (discard) return "works";
  if (isFunction || mayChangeShell(program, scope)) scope.forget();
  return "asks";
}
