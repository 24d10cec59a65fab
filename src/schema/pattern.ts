// Runs a schema's `pattern` with a time limit. A badly written pattern can backtrack for hours on a short text.
// It would do so in the guard or in the real tool while the store's lock is held.

import vm from "node:vm";

const FIRST_TIMEOUT_MS = 1000;
/** Once a pattern has run out of time, it gets less, so that a list of such texts does not take a second for each. */
const LATER_TIMEOUT_MS = 20;
const LONGEST_SAFE_TEXT = 64;
const MOST_SAFE_QUANTIFIERS = 4;

/** Whether the pattern is sure to be quick on a short text. A repeated group, as in `(a+)+`, is what can take hours. */
function isSimple(source: string): boolean {
  const repeatsGroup = /\)[*+{]/.test(source);
  const quantifiers = source.split(/[*+{?]/).length - 1;
  return !repeatsGroup && quantifiers <= MOST_SAFE_QUANTIFIERS;
}

/**
 * A text on which the pattern runs out of time counts as not matching, since long backtracking is
 * typical of a miss.
 */
export function boundedPattern(source: string): { test(text: string): boolean } {
  const pattern = new RegExp(source);
  const isSimplePattern = isSimple(source);
  let timeout = FIRST_TIMEOUT_MS;
  return {
    test(text: string): boolean {
      // Setting up the time limit costs a millisecond, so it is skipped where the test cannot be slow.
      if (isSimplePattern && text.length <= LONGEST_SAFE_TEXT) return pattern.test(text);
      try {
        return vm.runInNewContext("pattern.test(text)", { pattern, text }, { timeout });
      } catch {
        timeout = LATER_TIMEOUT_MS;
        return false;
      }
    },
  };
}
