// Colours a text. The build makes this file a bundle that loads at its first use, because loading picocolors starts
// Node's stdout stream, which takes milliseconds.

import picocolors from "picocolors";

// display.ts decides whether to colour. picocolors' own choice is overridden, since it looks only at stdout, and
// turns colour on in CI.
const colours = picocolors.createColors(true);

export type Colour = "red" | "green" | "yellow" | "cyan" | "bold" | "dim";

export function inColour(colour: Colour, text: string): string {
  return colours[colour](text);
}
