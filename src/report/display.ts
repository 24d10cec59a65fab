// Where a report is shown: a terminal, which has colours and a width, or a pipe, which has neither.

import { isTerminal, STDERR } from "../base/output.ts";
import { clipToWidth, escapeControls, widthOf } from "../base/text.ts";
import { type Colour, inColour } from "./colour.ts";

export type Paint = (colour: Colour, text: string) => string;

export const PLAIN: Paint = (_, text) => text;

export function paintFor(descriptor: number): Paint {
  const hasColours = !process.env.NO_COLOR && process.env.TERM !== "dumb" && isTerminal(descriptor);
  return hasColours ? inColour : PLAIN;
}

/** The width of a terminal that does not report its own. */
const USUAL_WIDTH = 80;
/** No text is cut shorter than this, since too little of it would be left. Its line overflows instead. */
const NARROWEST_CUT = 12;

export interface Display {
  paint: Paint;
  /** It is Infinity for a pipe, whose lines are never fitted. */
  width: number;
}

export const PIPE: Display = { paint: PLAIN, width: Infinity };

export function displayFor(descriptor: number): Display {
  if (!isTerminal(descriptor)) return PIPE;
  const { columns } = descriptor === STDERR ? process.stderr : process.stdout;
  return { paint: paintFor(descriptor), width: columns || USUAL_WIDTH };
}

/** A part of a line. Its text may come from a user, since fitLine escapes it. */
export interface Piece {
  text: string;
  colour?: Colour;
  /** Whether fitLine may shorten it. Never set this for a suggested command, an id or a verdict. */
  mayBeCut?: boolean;
}

/**
 * The width to which several texts must be cut in order to share the room, or Infinity if all fit. What a narrow text
 * does not use goes to the others: in 60 columns, texts of widths 10, 50 and 80 get a limit of 25.
 */
export function fairWidth(texts: readonly string[], room: number): number {
  const widths = texts.map(widthOf).sort((one, other) => one - other);
  let left = room;
  for (const [index, width] of widths.entries()) {
    const share = Math.floor(left / (widths.length - index));
    if (width > share) return Math.max(share, NARROWEST_CUT);
    left -= width;
  }
  return Infinity;
}

/** Joins the pieces, and shortens the widest of those that may be cut until the line fits. It adds no newline. */
export function fitLine(pieces: readonly Piece[], { paint, width }: Display): string {
  const escaped = pieces.map((piece) => ({ ...piece, text: escapeControls(piece.text) }));
  const cuttable = escaped.filter(({ mayBeCut }) => mayBeCut).map(({ text }) => text);
  const fixed = escaped.filter(({ mayBeCut }) => !mayBeCut).map(({ text }) => text);
  const widest = width === Infinity ? Infinity : fairWidth(cuttable, width - widthOf(fixed.join("")));
  return escaped
    .map(({ text, colour, mayBeCut }) => {
      const shown = mayBeCut && widest < Infinity ? clipToWidth(text, widest) : text;
      return colour ? paint(colour, shown) : shown;
    })
    .join("");
}
