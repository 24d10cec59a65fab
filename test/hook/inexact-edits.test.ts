// Edits in the forms that agents really send.

import { expect, test } from "vitest";
import { askHook, FILE_TOOLS, statusLine, toolPayload } from "../support/hook.ts";
import { OK } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { task } from "../support/records.ts";

const T1 = ".forge/store/tasks/T1.json";
const project = makeProject();
const ask = (agent, use) => askHook(project, toolPayload(agent, use, project.root));
const unindented = (status) => `"title": "Parse dates",\n"status": "${status}", `;
const denied = (rule) => ({ code: 2, stdout: "", stderr: expect.stringContaining(`rule: ${rule}\n`) });

test.each(["gemini", "opencode", "pi"])(
  "%s: old text with other white space is judged, and old text that fits nowhere is denied",
  (agent) => {
    const editing = (old, next, file = T1) => ask(agent, FILE_TOOLS[agent].edit(file, old, next));
    expect(editing(unindented("draft"), unindented("committed"))).toEqual(denied("transition"));
    expect(editing(unindented("draft"), unindented("planned"))).toEqual(OK);
    expect(editing("“status”: “draft”", "x")).toEqual(denied("direct-edit"));
    expect(editing("nowhere", "x").stderr).toContain("store-guard set task T1");
    expect(editing("nowhere", "x", ".forge/store/tasks/T9.json")).toEqual(OK);
  },
);

test.each(["claude", "copilot", "goose"])("%s refuses such an edit itself, so it is allowed", (agent) =>
  expect(ask(agent, FILE_TOOLS[agent].edit(T1, unindented("draft"), unindented("committed")))).toEqual(OK),
);

test("Copilot's patch as the whole input, and Gemini's partial path, are judged", () => {
  const change = [statusLine("draft"), statusLine("committed")];
  expect(ask("copilot", ["Edit", FILE_TOOLS.codex.edit(T1, ...change)[1].command])).toEqual(denied("transition"));
  for (const partial of ["tasks/T1.json", "T1.json"])
    expect(ask("gemini", FILE_TOOLS.gemini.edit(partial, ...change))).toEqual(denied("transition"));
  project.put({ "tasks/T1.json": task() });
  expect(ask("gemini", FILE_TOOLS.gemini.edit("tasks/T1.json", ...change))).toEqual(OK);
});

test("an input of unknown shape is logged as a fault only where it names the store", () => {
  expect([ask("claude", ["Edit", { target: "notes.md" }]), project.log()]).toEqual([
    OK,
    expect.not.stringContaining("fault="),
  ]);
  expect(ask("claude", ["Edit", { target: T1 }]).code).toBe(0);
  expect(project.log()).toMatch(/door=hook .*fault=.*the input of Edit names the store/);
});
