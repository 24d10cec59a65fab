// The text of a block. Its first two lines are a contract with agents' prompts.

import { objectFrom } from "../base/json/value.ts";
import { clip, escapeControls, hasControls } from "../base/text/escape.ts";
import { counted, withFullStop } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import type { Call } from "../check/call/call.ts";
import type { RuleName } from "../check/config.ts";
import type { Correction } from "../check/correct.ts";
import type { Verdict } from "../check/decide.ts";
import { FORCEABLE_RULES, isBlocked, type Problem } from "../check/judge.ts";
import { type Finding, MOST_REASONS } from "../check/rules/rule.ts";
import { CONSENT, needsConsentToForce } from "../forge/force.ts";
import type { Colour } from "./colour.ts";
import type { Paint } from "./paint.ts";
import { linesWithRecovery } from "./recover-first.ts";

export type Line = readonly [label: string, text: string];

/** Writes a call the way its caller would send it. Undefined where it cannot be shown safely. */
export type Speller = (argv: readonly string[]) => string | undefined;

// In characters, less `fix:` and `example:`. The problems leave room for a warning, or for the hook's last line.
const LONGEST_MESSAGE = 977;
const ROOM_FOR_PROBLEMS = 850;
const ROOM_FOR_HINTS = 280;
const LONGEST_LINE = 380;

const COLOURS: Record<string, Colour> = {
  block: "red",
  reason: "red",
  route: "cyan",
  fix: "green",
  example: "green",
  warning: "yellow",
};

/** `opening` is shell text, such as `node tools/store-cli.cjs`. */
export function shellSpeller(opening: () => string): Speller {
  return (argv) => {
    const words = argv.map((word) => {
      const record = hasControls(word) ? objectFrom(word) : undefined;
      return record ? escapeControls(JSON.stringify(record)) : word;
    });
    const line = `${opening()} ${shellLine(words)}`;
    return hasControls(line) ? undefined : line;
  };
}

/** As the input of Forge's MCP store tool. */
export const asStoreToolInput: Speller = ([command, ...args]) => JSON.stringify({ command, args });

function labelled(label: string, texts: readonly (string | undefined)[]): Line[] {
  return [...new Set(texts)].flatMap((text): Line[] => (text ? [[label, text]] : []));
}

function lengthOf(lines: readonly Line[]): number {
  return lines.reduce((sum, [label, text]) => sum + label.length + escapeControls(text).length + 3, 0);
}

/** The lines that fit, in their order. The first that is picked always does, and those in `favoured` are picked first. */
function fitting(lines: readonly Line[], room: number, favoured: readonly boolean[] = []): Line[] {
  const short = lines.slice(0, MOST_REASONS).map(([label, text]): Line => [label, clip(text, LONGEST_LINE)]);
  const picked = new Set<Line>();
  let left = room;
  for (const line of new Set([...short.filter((_, at) => favoured[at]), ...short])) {
    if (picked.size > 0 && lengthOf([line]) > left) continue;
    picked.add(line);
    left -= lengthOf([line]);
  }
  return short.filter((line) => picked.has(line));
}

function countOfRest(count: number, restAt: string | null = "store-guard check --json"): string {
  return `${counted(count, "more problem")}${restAt ? `; see ${restAt}` : ""}`;
}

function reasonLines(
  label: "reason" | "warning",
  problems: readonly Finding[],
  room: number,
  restAt?: string | null,
): Line[] {
  const first = problems.slice(0, MOST_REASONS);
  const lines = first.map(({ reason }): Line => [label, reason]);
  const more = (rest: number): Line => [label === "reason" ? "more" : label, `and ${countOfRest(rest, restAt)}`];
  const fitsWhole = lines.length === problems.length && lengthOf(lines) <= room;
  const isMissingField = first.map(({ code }) => code === "missing-field");
  const shown = fitting(lines, fitsWhole ? room : room - lengthOf([more(problems.length)]), isMissingField);
  return shown.length < problems.length ? [...shown, more(problems.length - shown.length)] : shown;
}

export interface Block extends Correction {
  blocks: readonly (Finding & { rule?: RuleName })[];
  call?: Call;
  /** The command that lists the problems that do not fit, if not `check`. Null where there is none. */
  restAt?: string | null;
}

function hintsOf(
  { blocks, call, laterReasons = [] }: Block,
  hasFix: boolean,
  hasCall: boolean,
  offersForce: boolean,
): string[] {
  const shown = blocks.slice(0, MOST_REASONS);
  const hints = [
    ...shown.flatMap(({ hint, caution }) => caution ?? (hasFix ? undefined : hint) ?? []),
    ...laterReasons.slice(0, MOST_REASONS).map((reason) => `Once that is corrected: ${withFullStop(reason)}`),
  ];
  if (offersForce && blocks.every(({ rule }) => rule && FORCEABLE_RULES.includes(rule))) {
    hints.unshift(
      `To do this on purpose, add --force${needsConsentToForce(call?.name ?? "") ? ` and set ${CONSENT}` : ""}.`,
    );
  }
  return hints.length > 0 || hasCall ? hints : ["Nothing was changed. Correct what the reason names, and try again."];
}

/** From the reasons to the rules' names. */
export function problemLines(block: Block, spell?: Speller, offersForce: boolean = false): Line[] {
  const { blocks } = block;
  const [fix, example] = [block.fix, block.example].map((argv) => argv && spell?.(argv));
  const route = fitting(
    labelled(
      "route",
      blocks.slice(0, MOST_REASONS).map(({ route }) => route?.join(" → ")),
    ),
    0,
  );
  const hints = fitting(labelled("hint", hintsOf(block, !!fix, !!(fix ?? example), offersForce)), ROOM_FOR_HINTS);
  const rules = labelled(
    "rule",
    blocks.map(({ rule }) => rule),
  );
  const reasons = reasonLines(
    "reason",
    blocks,
    ROOM_FOR_PROBLEMS - lengthOf([...route, ...hints, ...rules]),
    block.restAt,
  );
  return [...reasons, ...route, ...hints, ...labelled("fix", [fix]), ...labelled("example", [example]), ...rules];
}

export function warningLines(
  warnings: readonly Problem[],
  notices: Iterable<string> = [],
  room: number = LONGEST_MESSAGE,
): Line[] {
  const lines = reasonLines("warning", warnings, room);
  const counts: Line[] = [["warning", countOfRest(warnings.length)]];
  return [...(lengthOf(lines) > room ? counts : lines), ...labelled("warning", [...notices])];
}

/** Every block starts with the line that this adds. `lines` come from problemLines. */
export function blockMessage(lines: readonly Line[], paint: Paint): string {
  return renderLines([["block", "true"], ...lines], paint);
}

/** The block, if it is one, and then the warnings. `recovery` comes from recoveryHint. */
export function verdictMessage(
  verdict: Verdict | undefined,
  spell: Speller,
  notices: Iterable<string>,
  paint: Paint,
  { offersForce, recovery }: { offersForce?: boolean; recovery?: string } = {},
): string {
  const block =
    verdict && isBlocked(verdict) ? linesWithRecovery(problemLines(verdict, spell, offersForce), recovery) : [];
  const used = lengthOf(block.filter(([label]) => label !== "fix" && label !== "example"));
  const warnings = warningLines(verdict?.warnings ?? [], notices, LONGEST_MESSAGE - used);
  return (block.length > 0 ? blockMessage : renderLines)([...block, ...warnings], paint);
}

export function renderLines(lines: readonly Line[], paint: Paint): string {
  return lines
    .map(([label, text]) => `${paint(COLOURS[label] ?? "dim", `${label}:`)} ${escapeControls(text)}\n`)
    .join("");
}
