// What a write does between taking the lock and adding its entry to the history.

import { expect, test } from "vitest";
import { readCall } from "../../src/check/call.ts";
import { decide } from "../../src/check/decide.ts";
import { isBlocked } from "../../src/check/judge.ts";
import { beginTransaction } from "../../src/transaction/transaction.ts";
import { asText } from "../support/batch.ts";
import { entriesOf, HISTORY } from "../support/history.ts";
import { askHook, FILE_TOOLS, toolPayload } from "../support/hook.ts";
import { makePausable } from "../support/pause.ts";
import { OK } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { bug, inStore, move, task, words } from "../support/records.ts";
import { viewOf } from "../support/verdicts.ts";

test("a store's first write is judged again under the lock, so it sees what another writer did meanwhile", () => {
  const project = makeProject();
  const work = { door: "shim", name: "update-status", command: "store-cli update-status", kind: "call" };
  const refusals = [];
  const { transaction } = beginTransaction(viewOf(project), work, (view) => {
    const isRefused = isBlocked(decide(readCall(move("T1", "planned")), view));
    refusals.push(isRefused);
    project.put(inStore({ "tasks/T1": task({ status: "abandoned" }) }));
    return { isRefused };
  });
  const wasOpened = transaction.journal !== undefined;
  // An open transaction would go on intercepting this worker's writes in later tests.
  transaction.rollBack();
  expect({ refusals, wasOpened }).toEqual({ refusals: [false, true], wasOpened: false });
});

test("a write first undoes a batch that was killed halfway", async () => {
  const project = makeProject({ calls: asText([words("delete bug B1"), move("T1", "abandoned")]) });
  const { child, done } = await makePausable(project).startPaused(words("store-guard batch calls"), { at: 2 });
  child.kill("SIGKILL");
  await done;
  expect(project.has(".forge/store/bugs/B1.json")).toBe(false);
  expect(project.shim(move("T1", "planned"))).toEqual({
    ...OK,
    stderr: "warning: an unfinished batch was undone: 1 file restored.\n",
  });
  expect([project.record("bugs/B1"), project.record("tasks/T1").status]).toEqual([bug(), "planned"]);
});

test("a write first records the edit that an agent made before it", () => {
  const project = makeProject();
  const file = ".forge/store/tasks/T1.json";
  const edit = FILE_TOOLS.claude.edit(project.at(file), "Parse dates", "Parse times");
  expect(askHook(project, toolPayload("claude", edit, project.root))).toEqual(OK);
  project.put({ [file]: project.text(file).replace("Parse dates", "Parse times") });
  expect(project.shim(move("T1", "planned"))).toEqual(OK);
  expect(entriesOf(project).map(({ door }) => door)).toEqual(["shim", "edit"]);
});

test.each([true, false])("a write adds an entry only if the config keeps a history: %j", (history) => {
  const project = makeProject({ ".forge/guard/config.json": { history } });
  expect(project.shim(move("T1", "planned"))).toEqual(OK);
  expect(project.has(HISTORY)).toBe(history);
});
