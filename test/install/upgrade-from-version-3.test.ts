// What version 1.2 stored must go on working. The samples were written by that version; never regenerate them.

import fs from "node:fs";
import { expect, test } from "vitest";
import { GIT_ENV, git, teamProject } from "../support/git.ts";
import { entriesOf, HISTORY, undo } from "../support/history.ts";
import { PAYLOADS } from "../support/hook.ts";
import { ROOT } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { words } from "../support/records.ts";

const sample = (name) => fs.readFileSync(`${ROOT}/test/fixtures/version-3/${name}`, "utf8");
const T1 = ".forge/store/tasks/T1.json";
const S1 = ".forge/store/sprints/S1.json";
const LINKS = ".git/store-guard/%2F.forge%2Fstore";

/** The store and the date of the commit that the sample entries name. Together they give that commit's id again. */
const COMMIT_DATE = "2026-03-02T12:00:00Z";
const COMMITTED_STORE = {
  [T1]: '{"taskId":"T1","sprintId":"S1","title":"t","status":"planned","path":"p"}\n',
  [S1]: '{"sprintId":"S1","title":"s","status":"planning","taskIds":["T1"],"createdAt":"2026-03-02T12:00:00Z"}\n',
  ".forge/store/bugs/B1.json": '{"bugId":"B1"}\n',
  ".forge/store/features": null,
};

/** A project as version 1.2 left it, after seven entries here and one in a worktree that was then removed. */
function releasedProject() {
  const project = makeProject(COMMITTED_STORE);
  git(project, "init -qb main", "add .forge/store");
  const env = { ...GIT_ENV, GIT_AUTHOR_DATE: COMMIT_DATE, GIT_COMMITTER_DATE: COMMIT_DATE };
  project.run(words("git commit -qm first"), { env });
  project.put({
    [T1]: sample("T1.txt"),
    [S1]: sample("S1.txt"),
    ".forge/store/events/S1/progress.log": sample("progress.log"),
    ".forge/logs/hooks.log": sample("hooks.log"),
    ".forge/store/.guard/.gitignore": "*\n",
    [HISTORY]: sample("history.jsonl"),
    [`${LINKS}/main/worktree`]: project.root,
    [`${LINKS}/5ylj3g89urc/history.jsonl`]: sample("removed-worktree-history.jsonl"),
    [`${LINKS}/5ylj3g89urc/worktree`]: "/REMOVED",
  });
  fs.linkSync(project.at(HISTORY), project.at(`${LINKS}/main/history.jsonl`));
  return project;
}

const storeChanges = (project) => git(project, "status --porcelain -- .forge/store");

test("the histories of all worktrees and the log read as they did", () => {
  const project = releasedProject();
  expect(sample("history.jsonl")).toContain(git(project, "rev-parse HEAD").trim());
  const released = JSON.parse(sample("history-json.txt").replaceAll("/PROJECT", project.root));
  // The name that is shown for a stored user id depends on who runs the test.
  const entries = released.entries.map((entry) => ({ ...entry, user: expect.any(String) }));
  expect(entriesOf(project, "--all")).toMatchObject(entries);
  expect(JSON.parse(project.guard(words("log --json")).stdout)).toMatchObject({ calls: 1, rules: { transition: 1 } });
});

test.each([
  ["from the store", {}],
  ["from the links in .git alone", { ".forge/store/.guard": null }],
])("the history is undone to its start %s", (_, removed) => {
  const project = releasedProject();
  project.put(removed);
  expect(undo(project, "--session", "second")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already been undone"),
  });
  const report = JSON.parse(undo(project, "--session", "first", "--json").stdout);
  expect(report).toMatchObject({ entry: 8, undoes: 2, alsoUndoes: [1], warnings: [], changedOutside: [] });
  expect(project.record("tasks/T1")).toMatchObject({ status: "planned", estimate: "M" });
  expect([undo(project).code, undo(project).code, undo(project).code]).toEqual([0, 0, 1]);
  expect(storeChanges(project)).toBe("");
});

test("a killed batch is taken back", () => {
  const project = releasedProject();
  project.put({
    ".forge/store/bugs/B1.json": null,
    ".forge/store/.guard/batch-undo.jsonl": sample("batch-undo.jsonl"),
  });
  expect(undo(project).code).toBe(0);
  expect(project.record("bugs/B1")).toEqual({ bugId: "B1" });
  expect(project.text(S1)).toBe(sample("S1.txt"));
});

test("the installed hooks and merge driver go on working", () => {
  const project = teamProject({}, { before: "git init -q --bare ../remote; git push -q ../remote main" });
  project.put({
    ".git/hooks/pre-commit": sample("pre-commit.txt"),
    ".git/hooks/pre-push": sample("pre-push.txt"),
    ".git/config": sample("git-config.txt"),
    ".git/info/attributes": sample("git-attributes.txt"),
  });
  const sh = (line) => project.sh(line, { env: GIT_ENV });
  sh("chmod +x .git/hooks/pre-commit .git/hooks/pre-push");

  // The two fields are on neighbouring lines, which git alone cannot merge.
  sh("git switch -qc side; store-guard set task T1 title=Side; git commit -qam side; git switch -q main");
  expect(sh("store-guard set task T1 status=planned; git commit -qam main; git merge --no-edit side").code).toBe(0);
  expect(project.record("tasks/T1")).toMatchObject({ title: "Side", status: "planned" });

  const [{ hooks }] = JSON.parse(sample("claude-settings.txt")).hooks.PreToolUse;
  const input = JSON.stringify(PAYLOADS.claude("store-cli update-status task T1 status committed", project.root));
  const answer = JSON.parse(project.sh(hooks[0].command, { input }).stdout);
  expect(answer.hookSpecificOutput.permissionDecision).toBe("deny");

  project.put({ [T1]: "{" });
  const refused = { code: 1, stderr: expect.stringContaining("is not valid JSON") };
  expect(sh("git commit -qam broken")).toMatchObject(refused);
  expect(sh("git commit -qnam broken; git push ../remote main")).toMatchObject(refused);
});
