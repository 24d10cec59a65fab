// string-width builds Unicode tables as it loads. This file is a bundle of its own, so plain ASCII never pays for that.

import stringWidth from "string-width";

export function unicodeWidth(text: string): number {
  return stringWidth(text);
}
