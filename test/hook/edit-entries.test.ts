// An edit that the hook allowed becomes its session's entry once it has happened, and only then.

import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { authorInHook } from "../../src/history/author.ts";
import { acquireLock } from "../../src/transaction/lock.ts";
import { git, gitProject } from "../support/git.ts";
import { entriesOf, HISTORY, inSession, undo } from "../support/history.ts";
import { askHook, FILE_TOOLS, toolPayload } from "../support/hook.ts";
import { makeProject } from "../support/project.ts";
import { bug, event, move, task } from "../support/records.ts";
import { as, CAN_SWITCH_USER, OWNER } from "../support/users.ts";

const T1 = ".forge/store/tasks/T1.json";
const B1 = ".forge/store/bugs/B1.json";
const LOG = ".forge/store/events/S1/progress.log";
const NOTES = ".forge/store/.guard/edits";

/** Asks the hook as Claude Code does, and returns a function that carries the tool call out. */
function announce(project, session, tool, carryOut) {
  const input = JSON.stringify({ ...toolPayload("claude", tool, project.root), session_id: session });
  expect(project.guard(["hook", "--agent", "claude"], { input })).toMatchObject({ code: 0, stdout: "", stderr: "" });
  return carryOut;
}
const edit = (project, session, old, next) =>
  announce(project, session, FILE_TOOLS.claude.edit(project.at(T1), old, next), () =>
    project.put({ [T1]: project.text(T1).replace(old, next) }),
  );
const shell = (project, session, command) =>
  announce(project, session, ["Bash", { command }], () => expect(project.run(["sh", "-ec", command]).code).toBe(0));

/** Oldest first, as door and session. */
const authorsOf = (project) =>
  entriesOf(project)
    .map(({ door, session }) => `${door} ${session}`)
    .reverse();

function ageNotes(project, minutes) {
  for (const name of fs.readdirSync(project.at(NOTES))) {
    const older = project.text(`${NOTES}/${name}`).replace(/(?<="time":)\d+/, (time) => time - minutes * 60_000);
    project.put({ [`${NOTES}/${name}`]: older });
  }
}

describe("what happened as foreseen", () => {
  test("is listed in order among the session's calls, and undone with them", () => {
    const project = gitProject();
    const before = project.text(T1);
    edit(project, "one", "Parse dates", "Parse times")();
    project.shim(move("T1", "planned"), inSession("one"));
    edit(project, "one", "Parse times", "Parse zones")();
    shell(project, "one", `rm ${B1}`)();
    expect(authorsOf(project)).toEqual(["edit one", "shim one", "edit one", "edit one"]);
    expect(entriesOf(project).at(-1)).toMatchObject({ agent: "claude", branch: "main", command: `Edit ${T1}` });
    expect(project.text(HISTORY)).toContain(git(project, "rev-parse HEAD").trim());
    expect(project.has(NOTES)).toBe(false);
    expect(undo(project, "--session", "one").code).toBe(0);
    expect(project.text(T1)).toBe(before);
    expect(git(project, "status --porcelain")).toBe("");
  });

  test.each([
    ["a copy by way of another file", `cp new.json tmp.json && mv tmp.json .forge/store/tasks/T2.json`],
    ["a record moved out of the store", `mv ${B1} .forge/store/bugs/B1.old && rm .forge/store/bugs/B1.old`],
    ["a pattern", "rm -f .forge/store/events/S1/*"],
    ["a folder", "rm -r .forge/store/events/S1"],
    ["a removal after another program", `node -e 0; rm ${B1}`],
    ["a progress log that is replaced", `echo other > ${LOG}`],
  ])("%s", (_, command) => {
    const files = { "new.json": task({ taskId: "T2" }), [LOG]: "first\n", ".forge/store/events/S1/E1.json": event() };
    const project = gitProject(files);
    shell(project, "one", command)();
    expect(git(project, "status --porcelain")).not.toBe("");
    expect(undo(project, "--session", "one").code).toBe(0);
    expect(git(project, "status --porcelain")).toBe("");
  });

  test("a line added to a progress log is taken back alone", () => {
    const project = makeProject({ [LOG]: "first\n" });
    shell(project, "one", `echo second >> ${LOG}`)();
    shell(project, "two", `echo third >> ${LOG}`)();
    expect(undo(project, "--session", "one").code).toBe(0);
    expect(project.text(LOG)).toBe("first\nthird\n");
  });

  test("keeps the line ends that the agent's tool kept", () => {
    const project = makeProject();
    const before = project.text(T1).replaceAll("\n", "\r\n");
    project.put({ [T1]: before });
    edit(project, "one", "Parse dates", "Parse times")();
    expect(undo(project, "--session", "one").code).toBe(0);
    expect(project.text(T1)).toBe(before);
  });

  test("is in the history before an unrelated command, which may wipe the store", () => {
    const project = gitProject();
    edit(project, "one", "Parse dates", "Parse times")();
    askHook(project, "make clean");
    project.put({ ".forge/store": null });
    expect(authorsOf(project)).toEqual(["edit one"]);
    expect(project.guard(["recover"]).code).toBe(0);
    expect(project.record("tasks/T1").title).toBe("Parse times");
  });

  test("in another worktree is in its history before that worktree is removed", () => {
    const project = gitProject({ ".forge/guard/config.json": { rules: { discard: "off" } } });
    git(project, "worktree add -q linked");
    shell(project, "one", `rm linked/${B1}`)();
    shell(project, "two", "git worktree remove --force linked")();
    expect(entriesOf(project, "--all")).toMatchObject([{ door: "edit", session: "one" }]);
  });

  test("is in the history of a removed worktree that it had left clean", () => {
    const project = gitProject();
    git(project, "worktree add -q linked");
    project.shim(["write", "bug", JSON.stringify(bug({ bugId: "B2" }))], { cwd: "linked" });
    shell(project, "one", "rm linked/.forge/store/bugs/B2.json")();
    shell(project, "two", "git worktree remove linked")();
    expect(entriesOf(project, "--all").map(({ door }) => door)).toEqual(["edit", "shim"]);
    expect(project.guard(["recover", "--yes"]).stdout).toBe("Nothing is lost.\n");
  });

  test("after it waited for approval while another session wrote the record", () => {
    const project = makeProject();
    const approve = edit(project, "one", "Parse dates", "Parse times");
    project.shim(move("T1", "planned"), inSession("two"));
    ageNotes(project, 60);
    approve();
    expect(authorsOf(project)).toEqual(["shim two", "edit one"]);
    undo(project, "--session", "one");
    expect(project.record("tasks/T1")).toEqual(task({ status: "planned" }));
  });

  test("parallel edits of one file each go to their own session", () => {
    const project = makeProject();
    const calls = [edit(project, "one", "Parse dates", "Parse times"), edit(project, "two", "work/T1", "work/other")];
    for (const call of calls.reverse()) call();
    expect(undo(project, "--session", "one").code).toBe(0);
    expect(project.record("tasks/T1")).toEqual(task({ path: "work/other" }));
    expect(undo(project, "--session", "two").code).toBe(0);
    expect(project.record("tasks/T1")).toEqual(task());
  });

  test("edits in a row under a held lock get their entries afterwards", () => {
    const project = makeProject();
    const lock = acquireLock(project.at(".forge/store"), "batch");
    edit(project, "one", "Parse dates", "Parse times")();
    edit(project, "two", "Parse times", "Parse zones")();
    expect(project.has(HISTORY)).toBe(false);
    lock.release();
    expect(authorsOf(project)).toEqual(["edit one", "edit two"]);
    undo(project, "--session", "two");
    expect(project.record("tasks/T1").title).toBe("Parse times");
  });

  test("and was committed before the guard ran again", () => {
    const project = gitProject();
    edit(project, "one", "Parse dates", "Parse times")();
    git(project, "switch -qc topic");
    git(project, "commit -qam Retitle");
    expect(authorsOf(project)).toEqual(["edit one"]);
  });

  test("after calls of the hook that found it still waiting", () => {
    const project = gitProject();
    const approve = edit(project, "one", "Parse dates", "Parse times");
    project.shim(move("T1", "planned"), inSession("two"));
    askHook(project, "make");
    expect(authorsOf(project)).toEqual(["shim two"]);
    approve();
    project.shim(move("T1", "plan-approved"), inSession("two"));
    expect(authorsOf(project)).toEqual(["shim two", "edit one", "shim two"]);
  });

  test("a call that the hook was asked about twice is one entry", () => {
    const project = makeProject();
    edit(project, "one", "Parse dates", "Parse times");
    edit(project, "one", "Parse dates", "Parse times")();
    expect(authorsOf(project)).toEqual(["edit one"]);
  });
});

describe("is nobody's:", () => {
  test("a declined edit, beside another session's that happened", () => {
    const project = makeProject();
    edit(project, "one", "Parse dates", "Parse times");
    expect(authorsOf(project)).toEqual([]);
    edit(project, "two", "work/T1", "work/other")();
    expect(authorsOf(project)).toEqual(["edit two"]);
  });

  test("a declined edit whose change store-cli then makes", () => {
    const project = makeProject();
    edit(project, "one", '"draft"', '"planned"');
    project.shim(move("T1", "planned"), inSession("two"));
    expect(authorsOf(project)).toEqual(["shim two"]);
    expect(project.has(NOTES)).toBe(false);
  });

  test.each(["merge -q topic", "switch -q topic", "cherry-pick topic"])(
    "a declined edit and rm whose changes git %s then brings",
    (command) => {
      const project = gitProject({ ".forge/store/bugs/B2.json": bug({ bugId: "B2" }) });
      git(project, "switch -qc topic");
      project.put({ [T1]: project.text(T1).replace('"draft"', '"planned"'), [B1]: null });
      git(project, "commit -qam Plan");
      git(project, "switch -q main");
      edit(project, "one", '"draft"', '"planned"');
      shell(project, "one", `rm ${B1}`);
      git(project, command);
      expect(project.record("tasks/T1").status).toBe("planned");
      expect(authorsOf(project)).toEqual([]);
    },
  );

  test("a denied edit that is made all the same", () => {
    const project = makeProject();
    const tool = FILE_TOOLS.claude.edit(T1, '"draft"', '"committed"');
    expect(askHook(project, toolPayload("claude", tool, project.root)).code).toBe(2);
    project.put({ [T1]: task({ status: "committed" }) });
    expect(authorsOf(project)).toEqual([]);
  });

  test("another result than the foreseen one", () => {
    const project = makeProject();
    edit(project, "one", "Parse dates", "Parse times");
    project.put({ [T1]: task({ title: "By hand" }) });
    expect(authorsOf(project)).toEqual([]);
  });

  test("a change that two sessions were about to make", () => {
    const project = makeProject();
    edit(project, "one", "Parse dates", "Parse times");
    edit(project, "two", "Parse dates", "Parse times")();
    expect(authorsOf(project)).toEqual([]);
  });

  test.each([
    ["much later", (project) => ageNotes(project, 11), B1],
    ["with its folder", () => {}, ".forge/store/bugs"],
    ["by a git command that the hook allowed", (project) => shell(project, "two", "git reset --hard"), B1],
  ])("a declined rm, where the file goes %s", (_, meanwhile, removed) => {
    const project = gitProject();
    shell(project, "one", `rm ${B1}`);
    meanwhile(project);
    project.put({ [removed]: null });
    expect(authorsOf(project)).toEqual([]);
    expect(project.has(NOTES)).toBe(false);
  });

  test.each(["*", "tasks"])("a wipe of the store's %s", (name) => {
    const project = gitProject();
    shell(project, "one", `rm -r .forge/store/${name}`)();
    expect(authorsOf(project)).not.toContain("edit one");
  });
});

test("nothing is noted while the history is off, or in audit mode", () => {
  const project = gitProject({ ".forge/guard/config.json": { history: false } });
  shell(project, "one", `rm ${B1}; rm -r .forge/store/features`);
  project.put({ ".forge/guard": null });
  askHook(project, `rm ${B1}`, { STORE_GUARD_AUDIT: "1" });
  expect(project.has(NOTES)).toBe(false);
});

test("in audit mode the hook adds no entry for an earlier edit", () => {
  const project = makeProject();
  edit(project, "one", "Parse dates", "Parse times")();
  askHook(project, "make", { STORE_GUARD_AUDIT: "1" });
  expect(project.has(HISTORY)).toBe(false);
});

test("files behind a symlink in the place of the notes are left alone", () => {
  const project = makeProject({ "logs/run.jsonl": "{}\n", ".forge/store/.guard/.gitignore": "*\n" });
  fs.symlinkSync(project.at("logs"), project.at(NOTES));
  expect(askHook(project, `rm ${B1}`)).toMatchObject({ code: 0, stderr: expect.stringContaining("is a symlink") });
  expect(fs.readdirSync(project.at("logs"))).toEqual(["run.jsonl"]);
});

test("a damaged note is cleared away", () => {
  const project = makeProject({ [`${NOTES}/torn.jsonl`]: '{"origin":' });
  expect(project.shim(move("T1", "planned"))).toMatchObject({ code: 0, stderr: "" });
  expect(project.has(NOTES)).toBe(false);
});

test.skipIf(!CAN_SWITCH_USER)("in a read-only store the hook allows in silence, and the history can be read", () => {
  const project = makeProject();
  edit(project, "one", "Parse dates", "Parse times")();
  const input = JSON.stringify(toolPayload("claude", ["Bash", { command: `rm ${B1}` }], project.root));
  expect(project.run([...as(OWNER), "store-guard", "hook"], { input })).toMatchObject({ code: 0, stderr: "" });
  expect(project.run([...as(OWNER), "store-guard", "history"]).code).toBe(0);
  expect(authorsOf(project)).toEqual(["edit one"]);
});

const supplied = (agent, session) => ({
  STORE_GUARD_AGENT: agent,
  STORE_GUARD_SESSION: session,
  STORE_GUARD_SUPPLIED: `${agent} ${session}`,
});

test.each([
  ["the payload's, not that of `run`", "goose", supplied("goose", "run"), "goose own"],
  ["the payload's, not an outer agent's", "codex", { CLAUDECODE: "1", CLAUDE_CODE_SESSION_ID: "outer" }, "codex own"],
  ["that of `run` for Gemini CLI", "gemini", supplied("gemini", "run"), "gemini run"],
  ["the extension's for forge-cli", "pi", supplied("forge-cli", "first"), "forge-cli first"],
  ["Copilot's, when it runs Claude Code's hook", "claude", { COPILOT_AGENT_SESSION_ID: "own" }, "copilot own"],
  ["the one that the user chose", "claude", { STORE_GUARD_SESSION: "mine" }, "claude mine"],
])("an edit's session is %s", (_, named, env, expected) => {
  const { agent, session } = authorInHook({ agent: named, session: "own" }, env);
  expect(`${agent} ${session}`).toBe(expected);
});
