// An allowed batch runs through the real tool.
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { asText, batch } from "../support/batch.ts";
import { MIXED, mixedProject } from "../support/mixed-batch.ts";
import { makePausable } from "../support/pause.ts";
import { SHIMS, script } from "../support/processes.ts";
import { comparable, makeProject, TOOL } from "../support/project.ts";
import { manyTasks, move, task, words } from "../support/records.ts";
import { HAS_TMUX, openTerminal } from "../support/terminal.ts";

const TOOLS = [
  ["Forge's script", () => ({})],
  [
    "a wrapper",
    (project) => ({
      STORE_CLI_REAL: script(project.at(".forge/tools/wrapper"), `cat >/dev/null; exec node ${TOOL} "$@"`),
    }),
  ],
];

describe.each(TOOLS)("applying through %s", (_, envFor) => {
  test("gives what the calls give one by one", () => {
    const project = mixedProject();
    const oneByOne = mixedProject();
    expect(batch(project, MIXED, [], envFor(project))).toEqual({
      code: 0,
      stdout:
        "Applied 13 calls, with 13 changes to the store.\nThis is entry 1. To take it back, run: store-guard undo 1\n",
      stderr: "",
    });
    for (const argv of MIXED) oneByOne.shim(argv, { env: envFor(oneByOne), input: "" });
    expect(comparable(project, project.snapshot())).toEqual(comparable(oneByOne, oneByOne.snapshot()));
    expect(fs.readdirSync(project.at(".forge/store/.guard"))).toEqual([".gitignore", "history.jsonl"]);
  });

  test("puts the store back byte for byte when the tool fails", () => {
    const project = mixedProject();
    const before = project.snapshot();
    const { code, stderr } = batch(project, [...MIXED, move("T9", "planned")], [], envFor(project));
    expect(code).toBe(1);
    expect(stderr).toMatch(/line 14: store-cli failed \(exit 1\):\n {2}Entity not found[^\n]*\nThe batch was undone/);
    expect(project.snapshot()).toEqual(before);
  });
});

test("passes on what reading calls print", () => {
  const { stdout } = batch(makeProject(), [move("T1", "planned"), words("read task T1 --json")]);
  expect(JSON.parse(stdout.split("\n")[0])).toEqual(task({ status: "planned" }));
});

test.skipIf(!HAS_TMUX)("shows a progress bar on a terminal, and then only the summary", async () => {
  const project = makeProject({ ...manyTasks(3), calls: asText([0, 1, 2].map((n) => move(`N${n}`, "planned"))) });
  const { resume } = makePausable(project);
  const terminal = openTerminal([`${SHIMS}/store-guard`, "batch", "calls"], {
    cwd: project.root,
    env: { PAUSE_AT: "2" },
  });
  await terminal.waitFor(/░ \d\/3 calls/);
  resume();
  await terminal.waitFor(/^Applied 3 calls.*\nThis is entry 1\..*\n\[ended 0\]/);
});
