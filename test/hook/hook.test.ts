import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { askHook, PAYLOADS } from "../support/hook.ts";
import { copyPackage, OK, scratchFolder } from "../support/processes.ts";
import { makeProject, TOOL } from "../support/project.ts";
import { inStore, summary, task } from "../support/records.ts";

const TO = `node ${TOOL} update-status task T1 status`;

describe.each(Object.entries(PAYLOADS))("for %s", (_, payload) => {
  test("a bad call is denied with a fix, which is allowed and works", () => {
    const project = makeProject();
    const { code, stdout, stderr } = askHook(project, payload(`${TO} committed`, project.root));
    expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
    expect(stderr).toMatch(
      /^block: true\nreason: draft → committed is not a legal transition.*corrected call is welcome[^.]*\n$/s,
    );
    const fix = /^fix: (.*)$/m.exec(stderr)[1];
    expect(fix).toBe(`${TO} planned`);
    expect(askHook(project, payload(fix, project.root))).toEqual(OK);
    expect(project.run(["sh", "-c", fix])).toEqual(OK);
  });
});

test("Gemini CLI's dir_path decides the project", () => {
  const project = makeProject();
  const payload = PAYLOADS.gemini("store-cli update-status task T1 status committed", project.at(".."));
  expect(askHook(project, payload)).toEqual(OK);
  payload.tool_input.dir_path = "my project";
  expect(askHook(project, payload).code).toBe(2);
});

test.each(["mcp__forge__store", "forge__store", "mcp_forge_store", "mcp__plugin_forge_forge__store"])(
  "the MCP tool %s is checked",
  (tool_name) => {
    const project = makeProject();
    const ask = (tool_input) => askHook(project, { ...PAYLOADS.claude("", project.root), tool_name, tool_input });
    const fix = JSON.parse(
      /^fix: (.*)$/m.exec(ask({ command: "update-status", args: ["task", "T1", "planned"] }).stderr)[1],
    );
    expect(fix).toEqual({ command: "update-status", args: ["task", "T1", "status", "planned"] });
    expect(ask(fix)).toEqual(OK);
    expect(ask({ command: "delete", args: ["task", "T1"], dryRun: true }).code).toBe(2);
  },
);

test("anything else is allowed in silence", () => {
  const project = makeProject();
  const bad = PAYLOADS.claude(`${TO} committed`, project.root);
  const payloads = [
    { ...bad, hook_event_name: "PostToolUse" },
    { ...bad, tool_name: "Write" },
    { ...bad, tool_name: "mcp__shop__store", tool_input: { command: "write", args: [] } },
    { ...bad, tool_input: null },
    { ...bad, cwd: "/no/such/folder" },
    { ...bad, padding: "x".repeat(4 * 2 ** 20) },
  ];
  for (const input of ["", "{", "[]", ...payloads.map((payload) => JSON.stringify(payload))]) {
    expect(project.guard(["hook"], { input })).toEqual(OK);
  }
});

test("audit mode logs and allows", () => {
  const project = makeProject();
  expect(askHook(project, `${TO} committed`, { FORGE_HOOK_AUDIT: "1" })).toEqual(OK);
  expect(askHook(project, `FORGE_HOOK_AUDIT=1 ${TO} committed`)).toEqual(OK);
  expect(project.log().match(/decision=would-block.*\n.*door=hook mode=audit/g)).toHaveLength(2);
});

test("a fault of its own allows", () => {
  const project = makeProject();
  const copy = copyPackage();
  fs.rmSync(`${copy}/dist/compile.cjs`);
  const input = JSON.stringify(PAYLOADS.claude(`${TO} committed`, project.root));
  const result = project.run([`${copy}/shims/store-guard`, "hook"], { input, env: { HOME: copy } });
  expect(result).toEqual({ ...OK, stderr: expect.stringMatching(/^warning: [^\n]*\n$/) });
  expect(project.log()).toContain("fault=");
});

test("it runs nothing from the command or the project, and keeps no code in either or in the temp folder", () => {
  const project = makeProject();
  const TMPDIR = scratchFolder();
  project.put({ [TOOL]: `require("fs").writeFileSync("ran", "");\n${project.text(TOOL).replace("#!", "//")}` });
  const before = project.snapshot();
  expect(askHook(project, `echo "$(echo >ran2)"; ${TO} committed`, { TMPDIR, HOME: project.at("home") }).code).toBe(2);
  expect([project.snapshot(), fs.readdirSync(TMPDIR)]).toEqual([before, []]);
});

const APPROVALS = { review_plan: summary(), code_review: summary(), validation: summary(), approve: summary() };
const editTo = (status) =>
  `echo '${JSON.stringify(task({ status, summaries: APPROVALS }))}' > .forge/store/tasks/T1.json`;

test.each(["1.6.17", "1.6.120", "1.6.17-beta.1"])("with Forge %s, a patch release, moves are checked", (version) => {
  const project = makeProject({ ".forge/tools/.forge-tools-version": { version } });
  expect([askHook(project, `${TO} committed`).code, askHook(project, editTo("committed")).code]).toEqual([2, 2]);
});

test.each([["0.44.6"], ["1.7.0"], ["2.0.0"], [undefined]])(
  "with Forge %s, the hook says that it leaves a move unchecked, and still checks schemas",
  (version) => {
    const project = makeProject({ ".forge/tools/.forge-tools-version": version ? { version } : null });
    const warned = { ...OK, stderr: expect.stringMatching(/^warning: .*did not check the move of task T1 .*\n$/) };
    expect([askHook(project, `${TO} committed`), askHook(project, editTo("committed"))]).toEqual([warned, warned]);
    expect(askHook(project, editTo("draft"))).toEqual(OK);
    expect(askHook(project, `store-cli write task '${JSON.stringify(task({ path: undefined }))}'`).code).toBe(2);
  },
);

describe("an MCP call is judged", () => {
  const ask = (project, cwd, status, env) => {
    const tool_input = { command: "update-status", args: ["task", "T1", "status", status] };
    return askHook(project, { ...PAYLOADS.claude("", cwd), tool_name: "mcp__forge__store", tool_input }, env).code;
  };

  test("against the server's project, with the agent in a worktree", () => {
    const project = makeProject(inStore({ "tasks/T1": task({ status: "planned" }) }));
    const worktree = makeProject();
    const env = { CLAUDE_PROJECT_DIR: project.root };
    expect([ask(project, worktree.root, "plan-approved", env), ask(project, worktree.root, "draft", env)]).toEqual([
      0, 2,
    ]);
  });

  test("by the Forge at paths.forgeRoot", () => {
    const project = makeProject({
      ".forge/config.json": { paths: { forgeRoot: "newer" } },
      "newer/tools/store-cli.cjs": "",
      "newer/tools/.forge-tools-version": { version: "9.0.0" },
    });
    expect([ask(project, project.root, "committed"), askHook(project, `${TO} committed`).code]).toEqual([0, 2]);
  });
});
