import path from "node:path";
import { expect, test } from "vitest";
import { SHIMS, SYSTEM_PATH, script } from "../support/processes.ts";
import { makeProject, TOOL } from "../support/project.ts";

function examine(project, env = {}, opening = []) {
  const { code, stdout } = project.guard([...opening, "doctor", "--json"], { env });
  const { checks } = JSON.parse(stdout);
  for (const check of checks) expect(check.remedy === undefined, check.name).toBe(check.status === "ok");
  return { code, ...Object.fromEntries(checks.map(({ name, status, detail }) => [name, `${status}: ${detail}`])) };
}

test("under run, both doors block, and the trials leave no trace", () => {
  const project = makeProject();
  const before = project.snapshot();
  expect(examine(project, {}, ["run", "--", "store-guard"])).toMatchObject({
    code: 0,
    project: `ok: ${project.root}`,
    "real tool": expect.stringMatching(/store-cli\.cjs.*Forge \d+\.\d+/),
    schemas: `ok: ${project.at(".forge/schemas")}`,
    transitions: `ok: ${project.at(TOOL)}`,
    shim: "ok: blocked a bad call",
    preload: "ok: blocked a bad call",
  });
  expect(project.snapshot()).toEqual(before);
  expect(project.log()).toBe("");
});

test("what is optional does not fail it", () => {
  const project = makeProject();
  const SHELL = script(
    project.at("login"),
    `PATH="${path.dirname(script(project.at("other/store-cli"), ""))}" exec /bin/sh -c "$3"`,
  );
  expect(examine(project, { SHELL })).toMatchObject({
    code: 0,
    preload: expect.stringMatching(/^note: not active/),
    "login shell": expect.stringMatching(/^note: .*other\/store-cli ahead/),
  });
});

test("fails, naming the program, when another store-cli is ahead", () => {
  const project = makeProject();
  const other = script(project.at("bin/store-cli"), "exit 0");
  const { code, PATH } = examine(project, { PATH: `${path.dirname(other)}:${SHIMS}:${SYSTEM_PATH}` });
  expect({ code, PATH }).toEqual({ code: 1, PATH: `problem: ahead of the shim: ${other}` });
});

test.each([
  ["PATH", {}, { PATH: SYSTEM_PATH }],
  ["real tool", { ".forge/tools": null }, {}],
  ["mode", {}, { FORGE_HOOK_AUDIT: "1" }],
  ["shim", { ".forge/guard/config.json": { rules: { usage: "off", schema: "off", "record-id": "warn" } } }, {}],
])("fails on a problem with the %s", (name, files, env) => {
  const project = makeProject(files);
  const before = project.snapshot();
  expect(examine(project, env)).toMatchObject({ code: 1, [name]: expect.stringMatching(/^problem/) });
  expect(project.snapshot()).toEqual(before);
});

test("it starts with what is covered and what is not", () => {
  const project = makeProject({ ".pi/.keep": "" });
  const summary = (...opening) => project.guard([...opening, "doctor"]).stdout.split("Details:")[0];
  expect(summary()).toMatch(
    /^ok +calls by name +covered.*calls by path +not covered.*pi +not covered: shell, store tool, edits/s,
  );
  expect(summary("run", "--", "store-guard")).toMatch(/^ok +calls by path +covered/m);
});

test.each([
  [{ transition: "warn" }, "note"],
  [{ reference: "block" }, "ok"],
])("takes the levels %j for %s", (rules, status) => {
  const { code, rules: line } = examine(makeProject({ ".forge/guard/config.json": { rules } }));
  expect([code, line.split(":")[0]]).toEqual([0, status]);
});
