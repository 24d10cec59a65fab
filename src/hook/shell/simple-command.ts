// Follows one simple command, such as `A=1 timeout 5 store-cli list task > out`. It finds the program that really runs,
// decides which kind of program that is, and adds the steps that it stands for.

import path from "node:path";
import type { Assignment, Command, Word } from "unbash";
import type { WrittenContent } from "../../agents/file-edit.ts";
import { UNKNOWN } from "../../check/change.ts";
import { hasConsent } from "../../check/consent.ts";
import { isToolName } from "../../forge/project.ts";
import { reachOf, readDiscardCommand } from "../discard/command.ts";
import {
  editsOf,
  followHarmless,
  inputContent,
  mayChangeShell,
  outputOf,
  redirectionSteps,
  valueOrPattern,
} from "./programs.ts";
import {
  argumentField,
  assign,
  DECLARING_COMMANDS,
  type ExitStatus,
  type Field,
  followDeclaration,
  inputOf,
  nameFields,
  programName,
  type Scope,
} from "./scope.ts";
import { risksInUnread, type ShellStep, unknownEffect } from "./steps.ts";

/**
 * A wrapper is a program that only starts another, as in `timeout 5 store-cli …`. This says how to skip its own
 * arguments. After an option that neither pattern matches, the command cannot be found.
 */
interface Wrapper {
  /** The options that are one word. */
  plain?: RegExp;
  /** The options whose value is the next word. */
  valued?: RegExp;
  /** How many words come between the options and the command, such as the duration of `timeout`. */
  operands?: number;
}

const WRAPPERS = new Map<string, Wrapper>([
  ["env", { plain: /^(-i?|--ignore-environment|--(unset|chdir)=.*)$/, valued: /^(-[uC]|--unset|--chdir)$/ }],
  [
    "timeout",
    {
      plain: /^(-v|-[sk].+|--[a-z-]+=.*|--(foreground|preserve-status|verbose))$/,
      valued: /^(-[sk]|--signal|--kill-after)$/,
      operands: 1,
    },
  ],
  ["nohup", {}],
  ["command", { plain: /^-p$/ }],
  ["exec", {}],
  ["time", { plain: /^-[pv]$/ }],
  ["nice", { plain: /^-n?-?\d+$/, valued: /^-n$/ }],
  ["stdbuf", { plain: /^-[ioe].+$/, valued: /^-[ioe]$/ }],
  ["setsid", { plain: /^-w$/ }],
  ["sudo", { plain: /^-[En]$/, valued: /^-u$/ }],
  ["store-guard run", { plain: /^--audit$/ }],
  ["node", { plain: /^--(no-[\w-]+|enable-[\w-]+|trace-[\w-]+|(?!eval|print)[\w-]+=.*)$/, valued: /^(-r|--require)$/ }],
]);

const MOST_NESTED_WRAPPERS = 16;

/** Applies a wrapper's option to the folder and variables of the command that it starts. */
function noteOption(wrapper: string, option: string, value: string | undefined, scope: Scope): void {
  if (option === "--audit") {
    scope.set("STORE_GUARD_AUDIT", "1");
    scope.exported.add("STORE_GUARD_AUDIT");
  } else if (wrapper === "env" && /^(-C|--chdir)/.test(option)) {
    const folder = value ?? /=(.*)/s.exec(option)?.[1];
    scope.cwd = folder === undefined || scope.cwd === undefined ? undefined : path.resolve(scope.cwd, folder);
  } else if (wrapper === "env") {
    // The other options of env remove some variables, or all.
    scope.variables.clear();
  }
}

/** Applies the `NAME=value` words that env and sudo take before the command, and returns how many there are. */
function noteVariables(fields: readonly Field[], scope: Scope): number {
  let count = 0;
  for (const { spelling, value } of fields) {
    const variable = /^(\w+)=/.exec(spelling)?.[1];
    if (variable === undefined) break;
    scope.set(variable, value?.slice(variable.length + 1));
    scope.exported.add(variable);
    count += 1;
  }
  return count;
}

/**
 * How many fields belong to the wrapper at the start. It is 0 if there is no wrapper, or its command cannot be found.
 */
function wrapperLength(fields: readonly Field[], scope: Scope): number {
  const hasSubcommand = programName(fields[0]) === "store-guard";
  const name = hasSubcommand ? `store-guard ${fields[1]?.value}` : programName(fields[0]);
  const wrapper = WRAPPERS.get(name);
  if (!wrapper) return 0;
  let at = hasSubcommand ? 2 : 1;
  for (let option = fields[at]?.value; option?.startsWith("-"); option = fields[at]?.value) {
    at += 1;
    if (option === "--") break;
    const isValued = wrapper.valued?.test(option);
    if (!isValued && !wrapper.plain?.test(option)) return 0;
    noteOption(name, option, isValued ? fields[at]?.value : undefined, scope);
    if (isValued) at += 1;
  }
  if (name === "env" || name === "sudo") at += noteVariables(fields.slice(at), scope);
  at += wrapper.operands ?? 0;
  // Node counts as a wrapper only around Forge's store-cli script.
  if (name === "node" && !isToolName(fields[at]?.spelling ?? "")) return 0;
  return at < fields.length ? at : 0;
}

/** The command that would really run. `scope` gets the folder and variables that the wrappers give it. */
function unwrap(fields: readonly Field[], scope: Scope): readonly Field[] {
  let rest = fields;
  for (let depth = 0; depth < MOST_NESTED_WRAPPERS; depth += 1) {
    const length = wrapperLength(rest, scope);
    if (length === 0) break;
    rest = rest.slice(length);
  }
  return rest;
}

interface ShellStart {
  /** The argument of `-c`, or "input" where the shell reads its script from standard input. */
  script: Field | "input";
  stopsOnError: boolean;
}

/** Reads a command that starts a shell. Returns undefined for another program, and for a shell that runs a file. */
function shellStart([program, ...args]: readonly Field[]): ShellStart | undefined {
  if (!["sh", "bash", "dash", "zsh"].includes(programName(program))) return undefined;
  let letters = "";
  let at = 0;
  for (let option = args[at]?.value; option?.startsWith("-"); option = args[at]?.value) {
    // -o takes the next word, as in `-euo pipefail`.
    at += /^-[a-z]*o$/.test(option) ? 2 : 1;
    if (!option.startsWith("--")) letters += option;
  }
  // With -n, the shell only checks the script's syntax.
  if (letters.includes("n")) return undefined;
  const stopsOnError = letters.includes("e");
  const operand = args[at];
  if (letters.includes("c")) return operand && { script: operand, stopsOnError };
  return !operand || letters.includes("s") ? { script: "input", stopsOnError } : undefined;
}

/** What a simple command needs from the code that follows the script around it. */
export interface ShellContext {
  /** The steps found so far. */
  steps: ShellStep[];
  /** The shell text that the positions in the syntax tree refer to. */
  source: string;
  /** What the last simple command prints, which the next part of a pipeline reads. */
  output: WrittenContent;
  /** Follows a script that the command hands to another shell. */
  follow(script: string, scope: Scope): ExitStatus;
}

/** A simple command that starts a program, with its words expanded. */
interface ProgramStart {
  command: Command;
  /** Where the command starts in the source, counting its assignments but not a redirection before them. */
  start: number;
  /** The words as they were given, with any wrappers such as `env` and `timeout`. */
  given: readonly Field[];
  /** The program that really runs, and its arguments. */
  fields: readonly Field[];
  /** What the program reads on its standard input. */
  input: WrittenContent;
  /** The state of the shell that runs the command. */
  shell: Scope;
  /** The folder and variables that the program gets, after the command's own assignments and wrappers. */
  environment: Scope;
}

/** With one of these variables set, git works on another repository or reads its paths in another way. */
const REDIRECTS_GIT = /^GIT_(DIR|WORK_TREE|INDEX|\w+_PATHSPECS)/;
const MAKES_BRANCH = / ((branch|tag) (-[af] )*[^-]|(checkout|switch) (-q )?-[bBcC] )/;
/** A long payload is cut to this length, so that it does not hide the words after it from `unknownEffect`. */
const LONGEST_WORD_SEARCHED = 200;

/** Follows a command with no program, such as `id=T1`. It has the exit status of a `$(…)` in it, which is not known. */
function followAssignments(
  command: Command,
  assignments: readonly Assignment[],
  shell: Scope,
  context: ShellContext,
): ExitStatus {
  context.steps.push(...redirectionSteps(command.redirects, { text: "" }, shell, context.source));
  for (const assignment of assignments) assign(assignment, shell);
  return assignments.every(({ name }) => shell.variables.has(name)) ? "succeeds" : "likely-succeeds";
}

function programStartOf(command: Command, name: Word, assignments: readonly Assignment[], shell: Scope): ProgramStart {
  const args = command.args.filter((arg) => arg.type === "Word");
  const given = [...nameFields(name, shell), ...args.map((word) => argumentField(word, shell))];
  const environment = shell.fork();
  for (const assignment of assignments) {
    assign(assignment, environment);
    environment.exported.add(assignment.name);
  }
  const fields = unwrap(given, environment);
  const start = assignments[0]?.pos ?? name.pos;
  return { command, start, given, fields, input: inputContent(command, shell), shell, environment };
}

function followStoreCall({ fields, start, environment }: ProgramStart, context: ShellContext): ExitStatus | undefined {
  const [tool, ...args] = fields;
  if (!tool || !isToolName(tool.spelling)) return undefined;
  const firstOfUnknownCount = args.findIndex(({ hasUnknownCount }) => hasUnknownCount);
  // After `CLI="store-cli write"`, the word `$CLI` holds the verb too. A fix that began with it would have two verbs.
  const sharesWordWithVerb = args[0]?.end === tool.end;
  context.steps.push({
    type: "call",
    argv: args.map(({ value }) => value ?? UNKNOWN),
    unknownCountFrom: firstOfUnknownCount < 0 ? undefined : firstOfUnknownCount,
    opening: sharesWordWithVerb ? tool.spelling : context.source.slice(start, tool.end),
    hasConsent: hasConsent({ FORGE_ALLOW_FORCE: environment.exportedValue("FORGE_ALLOW_FORCE") }),
    ...environment.circumstances,
  });
  return "likely-succeeds";
}

/** The text of the here-document or here-string that the command reads, if it has one and the text is known. */
function hereText({ redirects }: Command, shell: Scope): string | undefined {
  const input = redirects.findLast(({ operator }) => operator.startsWith("<"));
  return input && input.type !== "Redirect" ? inputOf(input, shell) : undefined;
}

/** Follows the script of `bash -c '…'` or `bash <<EOF`. */
function followInnerShell(started: ProgramStart, context: ShellContext): ExitStatus | undefined {
  const { command, fields, shell, environment } = started;
  const start = shellStart(fields);
  if (!start) return undefined;
  const script = start.script === "input" ? hereText(command, shell) : start.script.value;
  if (script === undefined) return undefined;
  return context.follow(script, environment.inherited().fork({ stopsOnError: start.stopsOnError }));
}

/** Follows a command that changes no record, such as `cd`, `ls` or `git status`. */
function followHarmlessCommand(started: ProgramStart, { steps }: ShellContext): ExitStatus | undefined {
  const { given, fields, shell, environment } = started;
  // `cd x` and `command cd x` move this shell. Under any other wrapper the command runs in a process of its own.
  const isInThisShell = fields === given || given[0]?.value === "command";
  // Once there is a step, it may have changed files, and the disk no longer shows what this command would find.
  const isDiskCurrent = steps.length === 0;
  const status = followHarmless(fields, isInThisShell ? shell : environment, isDiskCurrent);
  if (programName(fields[0]) !== "git") return status;
  if (status && fields.some(({ value }) => value === "add")) steps.push({ type: "staging" });
  if (MAKES_BRANCH.test(spellingOf(fields))) steps.push({ type: "branching" });
  return status;
}

/**
 * Adds the edits of a command such as `cp`, `rm` or `sed -i`. It returns undefined also where those may not be all that
 * the command does: a word that is unknown may name a further file, and a perl script can do anything.
 */
function followFileCommand(
  { fields, input, environment }: ProgramStart,
  { steps }: ShellContext,
): ExitStatus | undefined {
  const edits = editsOf(fields, input, environment);
  if (!edits) return undefined;
  for (const edit of edits) steps.push({ type: "edit", edit, ...environment.circumstances });
  const doesNothingElse = fields.every(({ value }) => value !== undefined) && programName(fields[0]) !== "perl";
  return doesNothingElse ? "likely-succeeds" : undefined;
}

function spellingOf(fields: readonly Field[]): string {
  return fields.map(({ spelling }) => spelling.slice(0, LONGEST_WORD_SEARCHED)).join(" ");
}

function isGitRedirected({ exported }: Scope): boolean {
  return [...exported].some((name) => REDIRECTS_GIT.test(name));
}

/** Adds the step that asks for a snapshot, if the command may throw files away. */
function noteRisk({ fields, input, environment }: ProgramStart, { steps, source }: ShellContext): void {
  const { cwd } = environment;
  const reach = reachOf(fields.map((field) => valueOrPattern(field, environment)));
  if (reach) steps.push({ type: "risk", reach, cwd: isGitRedirected(environment) ? undefined : cwd });
  // The script that the command runs is not known, and may be put together from any text around it.
  else if (shellStart(fields) || fields[0]?.value === undefined || fields[0].value === "eval")
    steps.push(...risksInUnread(source, cwd));
  else if (programName(fields[0]) !== "git" && typeof input === "object" && "text" in input)
    steps.push(...risksInUnread(input.text, cwd));
}

/**
 * Follows `git reset`, `git clean`, `rm -r` and the like. What the files hold after one of them is unknown. A command is
 * read only if all of its words are known. Those of rm may also be patterns, such as `build/*`.
 */
function followDiscard(started: ProgramStart, { steps }: ShellContext): ExitStatus | undefined {
  const { fields, environment } = started;
  const isRm = programName(fields[0]) === "rm";
  const words = fields.map((field) => (isRm ? valueOrPattern(field, environment) : field.value));
  if (isGitRedirected(environment) || !words.every((word) => word !== undefined)) return undefined;
  const reading = readDiscardCommand(words);
  if (!reading) return undefined;
  if (reading !== "saves-nothing") steps.push({ type: "discard", command: reading, ...environment.circumstances });
  steps.push({ ...unknownEffect(spellingOf(fields)), savesNothing: true });
  return "likely-succeeds";
}

/** A recovery with any other option, such as --dismiss, is left to count as an unknown program. */
function followRecovery(
  { fields, environment: { cwd } }: ProgramStart,
  { steps }: ShellContext,
): ExitStatus | undefined {
  const [, subcommand, option, worktree] = fields.map(({ value }) => value);
  const isRecovery = programName(fields[0]) === "store-guard" && subcommand === "recover" && option === "--worktree";
  if (!isRecovery || fields.length !== 4 || !worktree || !cwd) return undefined;
  steps.push({ type: "recovery", worktree: path.resolve(cwd, worktree) }, { ...unknownEffect(), savesNothing: true });
  return "likely-succeeds";
}

function followUnknownProgram({ fields, shell }: ProgramStart, { steps }: ShellContext): ExitStatus {
  steps.push(unknownEffect(spellingOf(fields)));
  if (fields[0] && mayChangeShell(fields[0], shell)) shell.forget();
  return "unknown";
}

/** Each function here returns undefined for a command that is not of its kind, and the next one is then tried. */
function followProgram(started: ProgramStart, context: ShellContext): ExitStatus {
  const { given, shell } = started;
  // A function's body is not followed. It may have the name of any program, and may change the shell's state.
  if (shell.functions.has(given[0]?.value ?? "")) {
    noteRisk(started, context);
    shell.forget();
    return followUnknownProgram(started, context);
  }
  const status =
    followStoreCall(started, context) ?? followInnerShell(started, context) ?? followHarmlessCommand(started, context);
  if (status) return status;
  noteRisk(started, context);
  return (
    followFileCommand(started, context) ??
    followDiscard(started, context) ??
    followRecovery(started, context) ??
    followUnknownProgram(started, context)
  );
}

/** The caller has already followed any `$(…)` inside the command's words, since the shell runs those first. */
export function followCommand(command: Command, shell: Scope, context: ShellContext): ExitStatus {
  const assignments = command.prefix.filter((item) => item.type === "Assignment");
  if (!command.name) return followAssignments(command, assignments, shell, context);
  if (DECLARING_COMMANDS.includes(command.name.value)) {
    followDeclaration(command, shell);
    return "succeeds";
  }
  const started = programStartOf(command, command.name, assignments, shell);
  const { given, fields, input, environment } = started;
  // `exec program` replaces the shell, so the commands after it do not run.
  if (given[0]?.value === "exec" && given.length > 1) shell.mayHaveEnded = true;
  context.output = outputOf(fields, input, environment);
  context.steps.push(...redirectionSteps(command.redirects, context.output, shell, context.source));
  return fields.length > 0 ? followProgram(started, context) : "succeeds";
}
