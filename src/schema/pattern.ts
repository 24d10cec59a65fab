// A schema's pattern can backtrack for hours on a short text, in the guard and then in the real tool, with the lock held.
import vm from "node:vm";

const FIRST_TIMEOUT_MS = 1000;
const LATER_TIMEOUT_MS = 20;
const LONGEST_SAFE_TEXT = 64;

/** A text on which the pattern runs out of time counts as not matching: a match is found early, if at all. */
export function boundedPattern(source: string): { test(text: string): boolean } {
  const pattern = new RegExp(source);
  const repeatsGroup = /\)[*+{]/.test(source);
  let timeout = FIRST_TIMEOUT_MS;
  return {
    test(text: string): boolean {
      // The timer costs a millisecond, so it is spared where the work is surely small.
      if (!repeatsGroup && text.length <= LONGEST_SAFE_TEXT && source.split(/[*+{?]/).length < 6)
        return pattern.test(text);
      try {
        return vm.runInNewContext("pattern.test(text)", { pattern, text }, { timeout });
      } catch {
        timeout = LATER_TIMEOUT_MS;
        return false;
      }
    },
  };
}
