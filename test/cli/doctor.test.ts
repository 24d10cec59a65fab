import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { gitProject } from "../support/git.ts";
import { SHIMS, SYSTEM_PATH, scratchFolder, script } from "../support/processes.ts";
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
  expect({ code, PATH }).toEqual({
    code: 1,
    PATH: `problem: PATH has another store-cli ahead of the guard's: ${other}`,
  });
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

/** Doctor's text before the details, with each run of white space as one space. */
const said = (project, args = ["doctor"], env = {}) =>
  project.guard(args, { env }).stdout.split("Details:")[0].replace(/\s+/g, " ");

test("with no agent set up, it says what this shell covers", () => {
  const project = makeProject();
  expect(said(project, ["doctor"], { PATH: `${SHIMS}:${SYSTEM_PATH}` })).toMatch(
    /^You are not done: no agent is set up.* by name is guarded\..*calls by name covered.*calls by path not covered/,
  );
  expect(said(project, ["run", "--", "store-guard", "doctor"])).toMatch(/^You are done: .*ok calls by path covered/);
  expect(said(project, ["doctor"], { STORE_GUARD_AUDIT: "1" })).toMatch(/^You are not done: [^.]*\. problem mode/);
});

test("it says that you are done only after setup, and then marks what is left as optional", () => {
  const project = gitProject({ ".claude/.keep": "" });
  const env = { HOME: scratchFolder() };
  expect(said(project, ["doctor"], env)).toMatch(/^You are not done: claude .*not covered: shell, store tool, edits/);
  expect(said(project, ["doctor", "--git"], env)).toMatch(/^You are not done: commits and merges are not guarded/);

  project.guard(["setup", "claude", "--git"], { env });
  const [needed, optional] = said(project, ["doctor"], env).split("Optional");
  expect(needed).toMatch(/^You are done: claude is guarded/);
  expect(needed).not.toMatch(/note|problem|not covered/);
  expect(optional).toContain("calls by path not covered");
  expect(said(project, ["doctor", "claude"], env)).toMatch(/^You are done/);

  // From git 2.54 on, setup puts the check in git's config and not in a hook's file.
  project.run(["sh", "-c", "rm -f .git/hooks/pre-commit; git config hook.store-guard-pre-commit.command true"]);
  expect(said(project, ["doctor"], env)).toMatch(/^You are not done: claude is guarded .*, but commits are not\./);
});

test("it notes schemas that are older than the project's Forge, with a command that updates them", () => {
  const project = makeProject();
  const forge = scratchFolder();
  for (const folder of ["tools", "schemas"])
    fs.cpSync(project.at(`.forge/${folder}`), `${forge}/${folder}`, { recursive: true });
  const schema = JSON.parse(project.text(".forge/schemas/task.schema.json"));
  delete schema.properties.summaries;
  project.put({ ".forge/schemas/task.schema.json": schema });
  const env = { STORE_CLI_REAL: `${forge}/tools/store-cli.cjs` };

  const { stdout, code } = project.guard(["doctor"], { env });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/older than its Forge,\s+and\s+lack\s+task\.summaries/)]);
  project.run(["sh", "-c", stdout.match(/cp -R .*/)[0]]);
  expect(examine(project, env).schemas).toMatch(/^ok/);
});

test.each([
  [{ transition: "warn" }, "note"],
  [{ reference: "block" }, "ok"],
])("takes the levels %j for %s", (rules, status) => {
  const { code, rules: line } = examine(makeProject({ ".forge/guard/config.json": { rules } }));
  expect([code, line.split(":")[0]]).toEqual([0, status]);
});
