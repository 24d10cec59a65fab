// The text of a block. Its first two lines are a contract with agents' prompts.
import { objectFrom } from "../base/json/value.ts";
import { escapeControls, hasControls } from "../base/text/escape.ts";
import { counted } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import { isBlocked, type Verdict } from "../check/decide.ts";
import { FORCEABLE_RULES, type Problem } from "../check/judge.ts";
import { MOST_REASONS } from "../check/rules/rule.ts";
import { CONSENT, needsConsentToForce } from "../forge/force.ts";
import type { Colour, Paint } from "./paint.ts";

export type Line = readonly [label: string, text: string];

/** Writes a call the way its caller would send it. Undefined where it cannot be shown safely. */
export type Speller = (argv: readonly string[]) => string | undefined;

const COLOURS: Record<string, Colour> = { block: "red", reason: "red", route: "cyan", fix: "green", warning: "yellow" };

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

function labelled(label: string, texts: readonly (string | undefined)[]): Line[] {
  return [...new Set(texts)].flatMap((text): Line[] => (text ? [[label, text]] : []));
}

function reasonLines(label: string, problems: readonly Problem[]): Line[] {
  const shown = problems.slice(0, MOST_REASONS).map(({ reason }): Line => [label, reason]);
  const rest = problems.length - shown.length;
  return rest > 0 ? [...shown, [label === "reason" ? "more" : label, `and ${counted(rest, "more problem")}`]] : shown;
}

/** From the reasons to the rules' names. */
export function problemLines(
  verdict: Pick<Verdict, "blocks"> & Partial<Verdict>,
  spell?: Speller,
  offersForce: boolean = false,
): Line[] {
  const { blocks, fix, laterReasons = [] } = verdict;
  const shown = blocks.slice(0, MOST_REASONS);
  const fixLine = fix && spell?.(fix);
  const hints = [
    ...(fixLine ? [] : shown.map(({ hint }) => hint)),
    ...laterReasons.slice(0, MOST_REASONS).map((reason) => `Once that is corrected: ${reason}`),
  ];
  if (offersForce && blocks.every(({ rule }) => FORCEABLE_RULES.includes(rule))) {
    hints.push(
      `To do this on purpose, add --force${needsConsentToForce(verdict.call?.name ?? "") ? ` and set ${CONSENT}` : ""}.`,
    );
  }
  return [
    ...reasonLines("reason", blocks),
    ...labelled(
      "route",
      shown.map(({ route }) => route?.join(" → ")),
    ),
    ...labelled("hint", hints),
    ...labelled("fix", [fixLine]),
    ...labelled(
      "rule",
      blocks.map(({ rule }) => rule),
    ),
  ];
}

export function warningLines(warnings: readonly Problem[], notices: Iterable<string> = []): Line[] {
  return [...reasonLines("warning", warnings), ...labelled("warning", [...notices])];
}

/** The block, if it is one, and then the warnings. */
export function verdictLines(
  verdict: Verdict,
  spell: Speller,
  notices: Iterable<string>,
  offersForce: boolean = false,
): Line[] {
  const block: Line[] = isBlocked(verdict) ? [["block", "true"], ...problemLines(verdict, spell, offersForce)] : [];
  return [...block, ...warningLines(verdict.warnings, notices)];
}

export function renderLines(lines: readonly Line[], paint: Paint): string {
  return lines
    .map(([label, text]) => `${paint(COLOURS[label] ?? "dim", `${label}:`)} ${escapeControls(text)}\n`)
    .join("");
}
