// The guard edits TOML as lines of text, to keep the layout, and then checks that the result still parses.

import { parse as parseToml } from "smol-toml";

export function isValidToml(text: string): boolean {
  try {
    parseToml(text);
    return true;
  } catch {
    return false;
  }
}
