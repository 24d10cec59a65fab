// The bar that shows how many of a batch's calls have run.

import { isTerminal, print, STDERR } from "../base/output.ts";

const WIDTH = 40;

const CLEAR_LINE = "\r\u001b[K";

export interface ProgressBar {
  show(done: number): void;
  clear(): void;
}

/** Draws on stderr, and only on a terminal. */
export function progressBar(total: number): ProgressBar {
  const draw =
    isTerminal(STDERR) && process.env.TERM !== "dumb"
      ? (text: string): void => print(STDERR, CLEAR_LINE + text)
      : undefined;
  return {
    show: (done) => draw?.(`${"█".repeat((WIDTH * done) / total).padEnd(WIDTH, "░")} ${done}/${total} calls`),
    clear: () => draw?.(""),
  };
}
