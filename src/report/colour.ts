// A bundle of its own, since loading picocolors starts Node's stdout stream, which takes milliseconds.
import picocolors from "picocolors";

// Colour is forced on, since picocolors' own detection looks only at stdout and turns on under CI.
const colours = picocolors.createColors(true);

export type Colour = "red" | "green" | "yellow" | "cyan" | "bold" | "dim";

export function inColour(colour: Colour, text: string): string {
  return colours[colour](text);
}
