// Writes the message for a blocked call, and the warnings for an allowed one. Each line is a label and a text.
// A block always starts with `block: true` and a `reason:` line, because agents' prompts rely on those two.
// An agent reads the message, so it is kept short: the lines that do not fit are counted instead of shown.
//
// The end of the file describes a verdict for `check` and for dry runs: what an allowed call would do, and the JSON.

import { isSameValue, objectFrom } from "../base/json.ts";
import {
  clip,
  counted,
  escapeControls,
  hasControls,
  jsonText,
  listed,
  shellLine,
  showName,
  withFullStop,
} from "../base/text.ts";
import { type Change, type Finding, MOST_REASONS, subjectOf, UNKNOWN } from "../check/change.ts";
import type { RuleName } from "../check/config.ts";
import { CONSENT, needsConsentToForce } from "../check/consent.ts";
import type { Correction, Verdict } from "../check/decide.ts";
import { isBlocked, isForceable, type Problem } from "../check/judge.ts";
import type { Call } from "../check/verbs.ts";
import { SOME_TIME } from "../forge/entities.ts";
import { fieldName } from "../schema/explain.ts";
import { type FieldJson, fieldsJson } from "./changes.ts";
import type { Colour } from "./colour.ts";
import type { Paint } from "./display.ts";

export type Line = readonly [label: string, text: string];

/** Writes a suggested call in the form that its caller would send. It gives undefined for one that cannot be printed. */
type Speller = (argv: readonly string[]) => string | undefined;

// These limits are in characters. They do not count the `fix:` and `example:` lines, since a command must stay whole.
// With `block: true` before it, the longest message stays under the 1,000 characters that docs/formats.md promises.
// The problems get less than the whole message, which leaves room for a warning or for the hook's closing line.
const LONGEST_MESSAGE = 977;
const ROOM_FOR_PROBLEMS = 850;
const ROOM_FOR_HINTS = 280;
const LONGEST_LINE = 380;
/** Besides its label and its text, a line has a colon, a space and a newline. */
const LINE_PUNCTUATION = 3;
const FULL_LIST_COMMAND = "store-guard check --json";

const COLOURS: Record<string, Colour> = {
  block: "red",
  reason: "red",
  route: "cyan",
  fix: "green",
  example: "green",
  warning: "yellow",
};

/** Writes calls as shell commands. `opening` gives the shell text before the arguments, such as `node store-cli.cjs`. */
export function shellSpeller(opening: () => string): Speller {
  return (argv) => {
    const words = argv.map((word) => {
      // A record that was sent over several lines is put on one, so that the command can be printed.
      const record = hasControls(word) ? objectFrom(word) : undefined;
      return record ? jsonText(record) : word;
    });
    const line = `${opening()} ${shellLine(words)}`;
    return hasControls(line) ? undefined : line;
  };
}

/** Writes calls as the input of Forge's MCP store tool. */
export const asStoreToolInput: Speller = ([command, ...args]) => JSON.stringify({ command, args });

/** One line for each different text. Empty and undefined texts get none. */
function labelled(label: string, texts: readonly (string | undefined)[]): Line[] {
  return [...new Set(texts)].flatMap((text): Line[] => (text ? [[label, text]] : []));
}

function lengthOf(lines: readonly Line[]): number {
  return lines.reduce((sum, [label, text]) => sum + label.length + escapeControls(text).length + LINE_PUNCTUATION, 0);
}

/**
 * The lines that fit the room, in their order. Those for whose index `isFavoured` is true get their room first.
 * One line is always kept, even if there is no room at all.
 */
function fittingLines(lines: readonly Line[], room: number, isFavoured?: (index: number) => boolean): Line[] {
  const clipped = lines.slice(0, MOST_REASONS).map(([label, text]): Line => [label, clip(text, LONGEST_LINE)]);
  const favoured = clipped.filter((_, index) => isFavoured?.(index));
  const kept = new Set<Line>();
  let roomLeft = room;
  for (const line of new Set([...favoured, ...clipped])) {
    if (kept.size > 0 && lengthOf([line]) > roomLeft) continue;
    kept.add(line);
    roomLeft -= lengthOf([line]);
  }
  return clipped.filter((line) => kept.has(line));
}

function moreProblemsText(count: number, fullListCommand: string = FULL_LIST_COMMAND): string {
  return `${counted(count, "more problem")}; see ${fullListCommand}`;
}

/** A line for each problem that fits, and one that counts the rest. Missing fields are the last to be left out. */
function reasonLines(
  label: "reason" | "warning",
  problems: readonly Finding[],
  room: number,
  fullListCommand?: string,
): Line[] {
  const lines = problems.slice(0, MOST_REASONS).map(({ reason }): Line => [label, reason]);
  const restLabel = label === "reason" ? "more" : label;
  const restLine = (count: number): Line => [restLabel, `and ${moreProblemsText(count, fullListCommand)}`];
  const fitsWhole = lines.length === problems.length && lengthOf(lines) <= room;
  const roomForLines = fitsWhole ? room : room - lengthOf([restLine(problems.length)]);
  const shown = fittingLines(lines, roomForLines, (index) => problems[index]?.code === "missing-field");
  return shown.length < problems.length ? [...shown, restLine(problems.length - shown.length)] : shown;
}

interface Block extends Correction {
  blocks: readonly (Finding & { rule?: RuleName })[];
  call?: Call;
  /** The command that lists the problems that do not fit. The default is `store-guard check --json`. */
  fullListCommand?: string;
}

/** What else the message offers, which decides the hints that it needs. */
interface Offers {
  hasFix: boolean;
  hasExample: boolean;
  /** Only a person at a terminal is told of --force. */
  offersForce: boolean;
}

function forceHint(call: Call | undefined): string {
  const consent = needsConsentToForce(call?.name ?? "") ? ` and set ${CONSENT}` : "";
  return `To do this on purpose, add --force${consent}.`;
}

function hintsOf({ blocks, call, laterReasons = [] }: Block, { hasFix, hasExample, offersForce }: Offers): string[] {
  const hints: string[] = [];
  if (offersForce && blocks.every(({ rule, code }) => rule && isForceable({ rule, code }))) hints.push(forceHint(call));
  for (const { hint, caution } of blocks.slice(0, MOST_REASONS)) {
    // A fix makes a hint needless, but a caution holds even then.
    if (caution !== undefined) hints.push(caution);
    else if (hint !== undefined && !hasFix) hints.push(hint);
  }
  for (const reason of laterReasons.slice(0, MOST_REASONS))
    hints.push(`Once that is corrected: ${withFullStop(reason)}`);
  if (hints.length > 0 || hasFix || hasExample) return hints;
  return ["Nothing was changed. Correct what the reason names, and try again."];
}

/** A block's lines after `block: true`: its reasons, its advice and its rules. Without `spell`, it suggests no call. */
export function problemLines(block: Block, spell?: Speller, offersForce: boolean = false): Line[] {
  const { blocks, fullListCommand } = block;
  const fix = block.fix && spell?.(block.fix);
  const example = block.example && spell?.(block.example);
  const routes = blocks.slice(0, MOST_REASONS).map(({ route }) => route?.join(" → "));
  const firstRoute = fittingLines(labelled("route", routes), 0);
  const offers = { hasFix: Boolean(fix), hasExample: Boolean(example), offersForce };
  const hints = fittingLines(labelled("hint", hintsOf(block, offers)), ROOM_FOR_HINTS);
  const ruleNames = blocks.map(({ rule }) => rule);
  const rules = labelled("rule", ruleNames);
  const roomForReasons = ROOM_FOR_PROBLEMS - lengthOf([...firstRoute, ...hints, ...rules]);
  const reasons = reasonLines("reason", blocks, roomForReasons, fullListCommand);
  return [...reasons, ...firstRoute, ...hints, ...labelled("fix", [fix]), ...labelled("example", [example]), ...rules];
}

/** Where not even one warning fits, they are only counted. Notices are about the guard itself, and are always shown. */
export function warningLines(
  warnings: readonly Problem[],
  notices: Iterable<string> = [],
  room: number = LONGEST_MESSAGE,
): Line[] {
  const lines = reasonLines("warning", warnings, room);
  const countOnly: Line[] = [["warning", moreProblemsText(warnings.length)]];
  return [...(lengthOf(lines) > room ? countOnly : lines), ...labelled("warning", [...notices])];
}

/** Puts `block: true` before the lines, which come from problemLines. */
export function blockMessage(lines: readonly Line[], paint: Paint): string {
  return renderLines([["block", "true"], ...lines], paint);
}

/** The block, if the verdict is one, and then the warnings. `recovery` comes from recoveryHint. */
export function verdictMessage(
  verdict: Verdict | undefined,
  spell: Speller,
  notices: Iterable<string>,
  paint: Paint,
  { offersForce, recovery }: { offersForce?: boolean; recovery?: string } = {},
): string {
  if (!verdict || !isBlocked(verdict)) return renderLines(warningLines(verdict?.warnings ?? [], notices), paint);
  const block = linesWithRecovery(problemLines(verdict, spell, offersForce), recovery);
  const used = lengthOf(block.filter(([label]) => label !== "fix" && label !== "example"));
  return blockMessage([...block, ...warningLines(verdict.warnings, notices, LONGEST_MESSAGE - used)], paint);
}

export function renderLines(lines: readonly Line[], paint: Paint): string {
  return lines
    .map(([label, text]) => `${paint(COLOURS[label] ?? "dim", `${label}:`)} ${escapeControls(text)}\n`)
    .join("");
}

const ADVICE_LABELS = ["route", "hint", "fix", "example"];

/** The lines of a block, with the hint from recover-first.ts in place of their advice if there is one. */
export function linesWithRecovery(lines: readonly Line[], hint: string | undefined): Line[] {
  if (hint === undefined) return [...lines];
  const kept = lines.filter(([label]) => !ADVICE_LABELS.includes(label));
  const afterReasons = kept.findLastIndex(([label]) => label === "reason" || label === "more") + 1;
  return kept.toSpliced(afterReasons, 0, ["hint", hint]);
}

function changesNothing({ action, before, after }: Change): boolean {
  if (action === "log") return before.flaw === "empty";
  return after ? isSameValue(before.record, after) : before.state === "missing";
}

/** The fields that a call would change. A value that only the real tool knows is shown as words, such as "(now)". */
export function changedFields({ action, before, after, filled = [] }: Change): FieldJson[] {
  if (action === "log") return [];
  const fields = fieldsJson(before.record, after).map((field) =>
    filled.includes(field.field) ? { ...field, new: "(set by store-cli)" } : field,
  );
  // A placeholder may be nested anywhere in a value, so it is replaced in the JSON text.
  const text = JSON.stringify(fields).replaceAll(SOME_TIME, "(now)").replaceAll(JSON.stringify(UNKNOWN), '"(unknown)"');
  return JSON.parse(text);
}

/** Such as `draft → planned`. Undefined where the change moves no record's status. */
function statusMoveText({ kind, before, after }: Change): string | undefined {
  const from = before.record?.status;
  const to = after?.status;
  if (kind === "progress-entry" || !from || !to || from === to) return undefined;
  return `${showName(String(from))} → ${showName(String(to))}`;
}

/** What a call would do, in a few words. Undefined for one that changes nothing. */
export function describeEffect({ call, change }: Verdict): string | undefined {
  if (!change || call.isDryRun || changesNothing(change)) return undefined;
  const { action, before, after, sets = [], folder } = change;
  const sprint = showName(String(folder?.value));
  if (action === "purge") return `delete the events of ${sprint}`;
  if (action === "log") return `${after ? "add to" : "clear"} the progress log of ${sprint}`;

  const subject = subjectOf(change);
  const move = statusMoveText(change);
  if (action === "remove") return `delete ${subject}`;
  if (action === "replace" && before.state === "missing") return `create ${subject}`;
  if (action === "replace") return move ? `replace ${subject}: ${move}` : `replace ${subject}`;
  if (!before.record) return undefined;
  return move ? `${subject}: ${move}` : `${subject}: set ${listed(sets.map(fieldName))}`;
}

export interface ProblemJson {
  rule: string;
  reason: string;
  route?: readonly string[];
  hint?: string;
}

export interface VerdictJson {
  block: boolean;
  /** The stored record could not be read, so the call was left for store-cli to judge. */
  lookupFailed: boolean;
  reasons: ProblemJson[];
  warnings: ProblemJson[];
  /** The arguments of a call that the guard would allow. */
  fix: readonly string[] | null;
  /** Like `fix`, but with a placeholder such as `<title>` for each value that the caller must fill in. */
  example: readonly string[] | null;
}

export function problemJson({ rule, reason, route, hint, caution }: Problem): ProblemJson {
  return { rule, reason, route, hint: caution ?? hint };
}

function problemsJson(problems: readonly Problem[] = []): ProblemJson[] {
  return problems.slice(0, MOST_REASONS).map(problemJson);
}

/** Without a verdict, the call is one that the guard leaves alone. */
export function verdictJson(verdict: Verdict | undefined): VerdictJson {
  const reasons = problemsJson(verdict?.blocks);
  return {
    block: reasons.length > 0,
    lookupFailed: verdict?.lookupFailed ?? false,
    reasons,
    warnings: problemsJson(verdict?.warnings),
    fix: verdict?.fix ?? null,
    example: verdict?.example ?? null,
  };
}
