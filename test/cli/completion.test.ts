import fs from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { STDOUT } from "../../src/base/output.ts";
import { complete } from "../../src/cli/completion/command.ts";
import { CACHE_HOME, isInstalled, SHIMS, SYSTEM_PATH, scratchFolder } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { event, inStore, task } from "../support/records.ts";
import { HAS_TMUX, openTerminal } from "../support/terminal.ts";

const ODD = "odd $(touch pwned)";
const project = makeProject(
  inStore({
    "tasks/T1": task({ status: "approved" }),
    [`tasks/${ODD}`]: task({ taskId: ODD }),
    "events/S1/12:30_review": event(),
  }),
);

// Without this, completion would write to the cache in the developer's real home folder.
process.env.XDG_CACHE_HOME = CACHE_HOME;

/** The lines that completion prints in the project, when the cursor is at the end of this line. */
function candidatesAfter(line) {
  let printed = "";
  vi.spyOn(process, "cwd").mockReturnValue(project.root);
  const writeSync = fs.writeSync;
  vi.spyOn(fs, "writeSync").mockImplementation((descriptor, bytes, ...rest) => {
    if (descriptor !== STDOUT) return writeSync(descriptor, bytes, ...rest);
    printed += bytes;
    return bytes.length;
  });
  complete(line.split(" "));
  vi.restoreAllMocks();
  return printed.split("\n").slice(0, -1);
}

test.each([
  ["store-cli up", ["update-status"]],
  ["store-cli delete ", ["sprint", "task", "bug", "feature"]],
  ["store-cli read task ", ["T1", ODD]],
  ["store-cli set-bug-summary ", ["B1"]],
  ["store-cli update-status bug B1 status ", ["triaged", "abandoned", "escalated"]],
  ["store-cli update-status bug B9 status ", []],
  ["store-cli delete bug B1 --", ["--verbose"]],
  ["store-guard s", ["setup", "set", "status", "states", "scan"]],
  ["store-guard set task T1 est", ["estimate="]],
  ["store-guard set task T1 estimate=X", ["estimate=XL"]],
  ["store-guard set task T1 status=com", ["status=committed"]],
  ["store-guard set task --where status=draft,comm", ["status=draft,committed"]],
  ["store-guard env --shell ", ["bash", "zsh", "fish", "sh"]],
  ["store-guard next feature F1 ", ["draft", "active", "shipped", "retired"]],
  ["store-guard check -- update-status feature F1 status ", ["active"]],
])("after %j come %j", (line, candidates) => {
  expect(candidatesAfter(line)).toEqual(candidates);
});

const SHELLS = {
  bash: [["bash", "--norc"], 'eval "$(store-guard completion bash)"'],
  zsh: [["zsh", "-f"], 'autoload -Uz compinit; compinit -u; eval "$(store-guard completion zsh)"'],
  fish: [["fish", "--no-config"], "store-guard completion fish | source"],
};

/** Matches the pattern on a screen whose long lines the shell has wrapped. */
const unwrapped = (pattern) => ({
  [Symbol.match]: (screen) => screen.replace(/…?\n…?/g, "").match(pattern),
  toString: () => pattern.source,
});

describe.skipIf(!HAS_TMUX)("in a real shell", () => {
  test.each(Object.keys(SHELLS).filter(isInstalled))("%s completes verbs, ids, next states and files", async (name) => {
    const [command, load] = SHELLS[name];
    const terminal = openTerminal(["env", `PATH=${SHIMS}:${SYSTEM_PATH}`, ...command], {
      cwd: project.root,
      env: { HOME: scratchFolder() },
    });
    terminal.type(`${load}; echo loaded$HOME\n`);
    await terminal.waitFor(/loaded\//);
    for (const [typed, completed] of [
      ["store-cli upd\tta\tT\ts\tcom\t", /update-status task T1 status committed/],
      ["store-cli resolve-event S1 12:3\t", /S1 12:30_review/],
      ["store-cli update-status task od\tstatus pl\t", /pwned\\\) status planned/],
      ["store-guard set task T1 esti\tX\t", /T1 estimate=XL/],
      ["store-guard batch su\t", /batch sub/],
    ]) {
      terminal.type(typed);
      await terminal.waitFor(unwrapped(completed));
      terminal.press("C-u");
    }
    expect(project.has("pwned")).toBe(false);
  });

  test.each(Object.keys(SHELLS).filter(isInstalled))("%s does not type abandoned at a dead end", async (name) => {
    const [command, load] = SHELLS[name];
    const terminal = openTerminal(["env", `PATH=${SHIMS}:${SYSTEM_PATH}`, ...command], {
      cwd: makeProject(inStore({ "tasks/T1": task({ status: "escalated" }) })).root,
      env: { HOME: scratchFolder() },
    });
    terminal.type(`${load}; echo loaded$HOME\n`);
    await terminal.waitFor(/loaded\//);
    for (const [typed, completed] of [
      ["store-cli update-status task T1 status \t\tEND", /T1 status END/],
      ["store-guard set task T1 status=\t\tEND", /T1 status=END/],
      ["store-cli update-status task T1 status a\t", /T1 status abandoned/],
      ["store-guard set task T1 --force status=dr\t", /status=draft/],
    ]) {
      terminal.type(typed);
      await terminal.waitFor(unwrapped(completed));
      terminal.press("C-u");
    }
  });
});
