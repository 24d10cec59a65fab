// A real terminal, in a tmux server of the test's own.

import { onTestFinished } from "vitest";
import { shellLine } from "../../src/base/text.ts";
import { isInstalled, run, scratchFolder, until } from "./processes.ts";

export const HAS_TMUX = isInstalled("tmux");

export function openTerminal(command, { cwd, env = {} } = {}) {
  const socket = `${scratchFolder()}/s`;
  const tmux = (...args) => run(["tmux", "-u", "-f", "/dev/null", "-S", socket, ...args], { cwd, env }).stdout;
  tmux("new-session", "-d", "-x", "80", "-y", "50", `${shellLine(command)}; echo "[ended $?]"; read _`);
  onTestFinished(() => tmux("kill-server"));
  const screen = (...flags) => tmux("capture-pane", "-p", "-J", ...flags);
  return {
    screen,
    type: (text) => tmux("send-keys", "-l", text),
    press: (...keys) => tmux("send-keys", ...keys),
    waitFor: (pattern) =>
      until(
        () => screen().match(pattern),
        () => `${pattern} in:\n${screen().trimEnd()}`,
      ),
  };
}
