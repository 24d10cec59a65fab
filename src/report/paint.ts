import { isTerminal } from "../base/output.ts";
import { loadBundle } from "../base/package-files.ts";

export type Colour = "red" | "green" | "yellow" | "cyan" | "bold" | "dim";
export type Paint = (colour: Colour, text: string) => string;

export const PLAIN: Paint = (_, text) => text;

export function paintFor(descriptor: number): Paint {
  if (process.env.NO_COLOR || process.env.TERM === "dumb" || !isTerminal(descriptor)) return PLAIN;
  const { colours } = loadBundle("colour");
  return (colour, text) => colours[colour](text);
}
