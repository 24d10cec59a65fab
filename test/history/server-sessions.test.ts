// A call through Forge's MCP server belongs to the session that the hook saw, whatever the server's variables say.

import fs from "node:fs";
import { expect, test } from "vitest";
import { entriesOf, undo } from "../support/history.ts";
import { PAYLOADS } from "../support/hook.ts";
import { OK, SHIMS } from "../support/processes.ts";
import { makeProject, TOOL } from "../support/project.ts";
import { move, words } from "../support/records.ts";

const SERVER = ".forge/mcp/server.cjs";
const START_CHILD = `require("child_process").execFileSync(process.execPath, process.argv.slice(2));`;
const STALE = { CLAUDECODE: "1", CLAUDE_CODE_SESSION_ID: "first" };
const PLAN = move("T1", "planned");

function withServer(files = {}) {
  const project = makeProject({ [SERVER]: START_CHILD, ...files });
  const { NODE_OPTIONS } = JSON.parse(project.guard(words("env --json")).stdout);
  const payload = (agent, session_id, [command, ...args], tool_name = "mcp__forge__store") =>
    JSON.stringify({ ...PAYLOADS[agent]("", project.root), session_id, tool_name, tool_input: { command, args } });
  return {
    project,
    payload,
    NODE_OPTIONS,
    announce: (agent, ...rest) =>
      expect(project.guard(["hook", "--agent", agent], { input: payload(agent, ...rest) })).toEqual(OK),
    serve: (argv, env = {}) =>
      expect(project.run(["node", SERVER, ...argv], { env: { ...env, NODE_OPTIONS } })).toEqual(OK),
    announced: () => fs.readdirSync(project.at(".forge/store/.guard")).filter((name) => name.startsWith("caller.")),
  };
}

test.each([
  ["claude", STALE],
  ["codex", { STORE_GUARD_AGENT: "codex" }],
  ["opencode", { OPENCODE: "1" }],
  ["pi", { PI_CODING_AGENT: "true" }],
])("under %s, the undo of one job leaves the next job's call", (agent, env) => {
  const { project, announce, serve, announced } = withServer();
  announce(agent, "first", words("delete bug B1"));
  announce(agent, "second", PLAN);
  announce(agent, "second", words("list task"));
  serve([TOOL, ...words("delete bug B1")], env);
  serve([TOOL, ...PLAN], env);
  expect(entriesOf(project)).toMatchObject([
    { agent, session: "second" },
    { agent, session: "first" },
  ]);
  expect(announced()).toEqual([]);
  expect(undo(project, "--session", "first").code).toBe(0);
  expect([project.record("bugs/B1").bugId, project.record("tasks/T1").status]).toEqual(["B1", "planned"]);
});

test("a declined call lends its session neither to the same call in the next job, nor to one in a shell", () => {
  const { project, announce, serve } = withServer();
  announce("claude", "first", PLAN);
  announce("claude", "second", PLAN);
  serve([TOOL, ...PLAN], STALE);
  undo(project);
  project.shim(PLAN);
  expect(entriesOf(project).map(({ session }) => session)).toEqual([null, null, "second"]);
});

test("the server's commit tool passes the session on to the store-cli that it starts", () => {
  const tool = ".forge/tools/commit-task.cjs";
  const { project, announce, serve } = withServer({ [tool]: START_CHILD });
  announce("claude", "second", [], "mcp__forge__commit");
  serve([tool, TOOL, ...PLAN], STALE);
  expect(entriesOf(project)).toMatchObject([{ agent: "claude", session: "second" }]);
});

test.skipIf(process.platform !== "linux")(
  "of two agents that announce the same call, the one that makes it is named",
  () => {
    const { project, payload, NODE_OPTIONS } = withServer();
    const hook = `${SHIMS}/store-guard hook --agent codex`;
    project.put({ "mine.json": payload("codex", "mine", PLAN), "other.json": payload("codex", "other", PLAN) });
    // The inner shell stands for this agent, and the outer one for the other agent, which announces its call later.
    const agent = `${hook} <mine.json; echo; read line <go; node ${SERVER} ${TOOL} ${PLAN.join(" ")}; :`;
    const both = `mkfifo go; sh -c "$0" | { read line; ${hook} <other.json; echo >go; cat; }`;
    expect(project.run(["sh", "-c", both, agent], { env: { NODE_OPTIONS } })).toEqual(OK);
    expect(entriesOf(project)).toMatchObject([{ session: "mine" }]);
  },
);
