// Who made an entry, and taking back one author's work.

import { expect, test } from "vitest";
import { currentAuthor, supplyAuthor } from "../../src/history/author.ts";
import { git, gitProject } from "../support/git.ts";
import { entriesOf, HISTORY, inSession, undo } from "../support/history.ts";
import { script } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { bug, move, sprint, task, words, write } from "../support/records.ts";
import { HAS_TMUX, openTerminal } from "../support/terminal.ts";

test.each([
  [{}, {}],
  [
    { CLAUDECODE: "1", CLAUDE_CODE_SESSION_ID: "c" },
    { agent: "claude", session: "c" },
  ],
  [{ CODEX_THREAD_ID: "x" }, { agent: "codex", session: "x" }],
  [{ AGENT_SESSION_ID: "g" }, { agent: "goose", session: "g" }],
  [{ COPILOT_AGENT_SESSION_ID: "p" }, { agent: "copilot", session: "p" }],
  [
    { GEMINI_CLI: "1", ...supplyAuthor({ session: "r" }, {}) },
    { agent: "gemini", session: "r" },
  ],
  [
    { CODEX_THREAD_ID: "x", ...supplyAuthor({ agent: "codex", session: "r" }, {}) },
    { agent: "codex", session: "x" },
  ],
  [
    { CODEX_THREAD_ID: "x", ...supplyAuthor({ agent: "pi", session: "r" }, { STORE_GUARD_SESSION: "mine" }) },
    { agent: "codex", session: "mine" },
  ],
  [{ OPENCODE: "1", STORE_GUARD_AGENT: "bot" }, { agent: "bot" }],
])("%j is %j", (env, author) => expect(currentAuthor(env)).toEqual(author));

test.skipIf(process.platform !== "linux")("of an agent that another started, the inner one is named", () => {
  const project = makeProject();
  project.run(["sh", "-c", "CLAUDECODE=1 CLAUDE_CODE_SESSION_ID=inner store-cli delete bug B1; :"], {
    env: { CODEX_THREAD_ID: "outer" },
  });
  expect(entriesOf(project)).toMatchObject([{ agent: "claude", session: "inner", branch: null }]);
});

test("run gives its command one session, and an agent its name", () => {
  const project = makeProject();
  const gemini = script(project.at("gemini"), "store-cli delete bug B1; store-cli delete feature F1");
  project.guard(["run", gemini]);
  const [second, first] = entriesOf(project);
  expect([first.agent, first.session]).toEqual(["gemini", expect.stringMatching(/^[\w-]{36}$/)]);
  expect(second.session).toBe(first.session);
});

function twoSessions() {
  const project = gitProject();
  for (const [session, line] of [
    ["bad-1", "store-cli update-status task T1 status planned"],
    ["bad-1", "store-guard set sprint S1 taskIds+=T2"],
    ["bad-1", "store-cli progress S1 bad b start"],
    ["good", "store-cli progress S1 good b start"],
    ["bad-1", "store-cli progress S1 bad b done"],
    ["good", "store-guard set sprint S1 taskIds+=T3"],
    ["good", "store-guard set task T1 estimate=L"],
    ["bad-1", "store-cli update-status task T1 status abandoned"],
    ["bad-1", "store-cli delete bug B1"],
  ])
    expect(project.run(words(line), inSession(session)).code).toBe(0);
  return project;
}

test("undo --session takes back all of one session as one entry, and keeps the other's work", () => {
  const project = twoSessions();
  expect(entriesOf(project, ...words("--session ba --agent claude --branch main")).map(({ id }) => id)).toEqual([
    9, 8, 5, 3, 2, 1,
  ]);
  expect(JSON.parse(undo(project, "--session", "ba", "--json").stdout)).toMatchObject({
    entry: 10,
    undoes: 9,
    alsoUndoes: [8, 5, 3, 2, 1],
  });
  expect(["tasks/T1", "sprints/S1", "bugs/B1"].map(project.record)).toEqual([
    task({ estimate: "L" }),
    sprint({ taskIds: ["T1", "T3"] }),
    bug(),
  ]);
  expect(project.text(".forge/store/events/S1/progress.log")).toMatch(/^[^\n]*good[^\n]*\n$/);
  expect(undo(project, "--session", "bad-1").code).toBe(1);
  expect([undo(project, 10).code, project.record("tasks/T1").status]).toEqual([0, "abandoned"]);
});

test("a conflict stops all of it, and so does an id that is ambiguous or empty", () => {
  const project = twoSessions();
  project.shim(write("bug", bug({ title: "Again" })), inSession("bad-2"));
  const before = project.snapshot();
  expect(undo(project, "--session", "bad-1")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("by entry 10"),
  });
  expect(undo(project, "--session", "bad")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("several sessions"),
  });
  expect(undo(project, "--session", "").code).toBe(1);
  expect(project.snapshot()).toEqual(before);
});

test("--since takes a date as local, and looks past an entry from a clock set back", () => {
  const project = makeProject();
  for (const entity of ["bug B1", "feature F1"]) project.shim(words(`delete ${entity}`));
  const times = [Date.parse("2026-03-01T20:00Z"), 0];
  project.put({ [HISTORY]: project.text(HISTORY).replace(/"time":\d+/g, () => `"time":${times.shift()}`) });
  const found = (TZ) =>
    JSON.parse(project.guard(words("history --json --since 2026-03-02"), { env: { TZ } }).stdout).entries.length;
  expect([found("Asia/Tokyo"), found("UTC")]).toEqual([1, 0]);
});

test("names of agents, sessions and branches stay text", () => {
  const project = gitProject();
  git(project, "switch -c $(x)\u202e");
  project.shim(move("T1", "planned"), { env: { STORE_GUARD_AGENT: "a\n9 forged", STORE_GUARD_SESSION: "\u001b[2J" } });
  git(project, "commit -am work", "switch main");
  const said = [project.guard(["history"]).stdout, undo(project).stderr, undo(project, "--outside").stderr].join("");
  expect(said).toContain("git switch '$(x)");
  expect(said).not.toMatch(/^9|[^\P{Cc}\n]|\u202e/mu);
});

test.skipIf(!HAS_TMUX)("a terminal folds events, and asks before it takes back another's work", async () => {
  const project = twoSessions();
  const line = "store-guard history; store-guard undo; store-guard undo; store-guard undo --yes";
  const terminal = openTerminal(["sh", "-c", line], { cwd: project.root });
  await terminal.waitFor(/3-5 3 entries of events.*Would undo 9.*\[y\/N\]/s);
  terminal.press("Enter");
  await terminal.waitFor(/nothing was changed.*\[y\/N\]/s);
  expect(entriesOf(project)).toHaveLength(9);
  terminal.press("y", "Enter");
  await terminal.waitFor(/Undid 9.*Undid 8.*ended 0/s);
});
