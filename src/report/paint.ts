import { loadBundle } from "../base/bundles.ts";
import { isTerminal } from "../base/output.ts";

export type Colour = "red" | "green" | "yellow" | "cyan" | "bold" | "dim";
export type Paint = (colour: Colour, text: string) => string;

export const PLAIN: Paint = (_, text) => text;

export function paintFor(descriptor: number): Paint {
  if (process.env.NO_COLOR || process.env.TERM === "dumb" || !isTerminal(descriptor)) return PLAIN;
  const { colours } = loadBundle<typeof import("./colour.ts")>("colour");
  return (colour, text) => colours[colour](text);
}
