// Random sequences of calls, through every door and through the tool alone.

import fc from "fast-check";
import { expect, test } from "vitest";
import { shellLine } from "../../src/base/text.ts";
import { CALL_FILES, call, runs } from "../support/arbitraries.ts";
import { askHook } from "../support/hook.ts";
import { OK } from "../support/processes.ts";
import { comparable, makeProject, TOOL } from "../support/project.ts";

const env = { FORGE_ALLOW_FORCE: "1" };
const typed = (argv) => shellLine(["store-cli", ...argv]);
const batchOf = (project, calls) =>
  project.guard(["batch", "-"], { env, input: calls.map((argv) => JSON.stringify(argv)).join("\n") });
const filesOf = (project) => comparable(project, project.snapshot());
const outputOf = (project, result) =>
  comparable(project, { ...result, stderr: result.stderr.replace(/^warning: .*\n/gm, "") });

function playSequence(calls, tally) {
  const [alone, shimmed, preloaded, batched, atOnce] = Array.from({ length: 5 }, () => makeProject(CALL_FILES));
  const { NODE_OPTIONS } = JSON.parse(preloaded.guard(["env", "--json"]).stdout);
  const landed = [];
  for (const argv of calls) {
    const checked = shimmed.guard(["check", "--", ...argv], { env });
    expect(askHook(shimmed, typed(argv), env).code).toBe(checked.code);
    const byShim = outputOf(shimmed, shimmed.shim(argv, { env }));
    const byPreload = outputOf(preloaded, preloaded.run(["node", TOOL, ...argv], { env: { ...env, NODE_OPTIONS } }));
    expect({
      ...byPreload,
      stderr: byPreload.stderr.replace(/^(fix|example): node .*?store-cli\.cjs'?/m, "$1: store-cli"),
    }).toEqual(byShim);
    expect(batchOf(batched, [argv]).code).toBe(byShim.code);

    if (checked.code === 2) {
      expect(byShim).toEqual(outputOf(shimmed, checked));
      const fix = /^fix: store-cli (.*)$/m.exec(byShim.stderr)?.[1];
      if (fix) expect(shimmed.run(["sh", "-c", `store-guard check -- ${fix}`]).code).toBe(0);
      tally[fix ? "blocked with a fix" : "blocked"] += 1;
    } else {
      expect(byShim).toEqual(outputOf(alone, alone.bare(argv, { env })));
      if (byShim.code === 0) landed.push(argv);
      tally[byShim.code === 0 ? "landed" : "refused by the tool"] += 1;
    }
    // The tool alone never saw the blocked calls, so this also shows that they changed nothing.
    for (const project of [shimmed, preloaded, batched]) expect(filesOf(project)).toEqual(filesOf(alone));
  }
  expect(shimmed.guard(["scan"])).toMatchObject({ code: 0 });
  expect(askHook(atOnce, landed.map(typed).join(" && "))).toEqual(OK);
  expect(batchOf(atOnce, landed)).toMatchObject({ code: 0 });
  expect(filesOf(atOnce)).toEqual(filesOf(alone));
}

test("every door gives one verdict, and an allowed call is the tool's own", { timeout: 0 }, () => {
  const tally = { landed: 0, "refused by the tool": 0, blocked: 0, "blocked with a fix": 0 };
  const sequences = fc.array(call, { minLength: 10, maxLength: 10 });
  fc.assert(
    fc.property(sequences, (calls) => playSequence(calls, tally)),
    { ...runs(3), endOnFailure: true },
  );
  console.log(tally);
  expect(Math.min(tally.landed, tally.blocked, tally["blocked with a fix"])).toBeGreaterThan(0);
});
