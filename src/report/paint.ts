// Decides whether the text for an output stream gets colours.

import { isTerminal } from "../base/output.ts";
import { type Colour, inColour } from "./colour.ts";

export type Paint = (colour: Colour, text: string) => string;

export const PLAIN: Paint = (_, text) => text;

export function paintFor(descriptor: number): Paint {
  const hasColours = !process.env.NO_COLOR && process.env.TERM !== "dumb" && isTerminal(descriptor);
  return hasColours ? inColour : PLAIN;
}
