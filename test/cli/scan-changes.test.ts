// scan --staged and scan --since.

import path from "node:path";
import { expect, test } from "vitest";
import { git } from "../support/git.ts";
import { undo } from "../support/history.ts";
import { makeProject } from "../support/project.ts";
import { inStore, move, sprint, summary, task, words } from "../support/records.ts";

const OLD = inStore({
  "tasks/T1": task({ status: "approved", description: "Long", summaries: { plan: summary() } }),
  "tasks/T2": task({ taskId: "T2", estimate: "huge", dependencies: ["gone"] }),
  "tasks/T3": task({ taskId: "T3", dependencies: ["T2"] }),
  "sprints/S1": sprint({ taskIds: ["T1", "T2", "T3"] }),
});
const changed = (id, fields) => inStore({ [`tasks/${id}`]: { ...OLD[`.forge/store/tasks/${id}.json`], ...fields } });
const RESET = changed("T1", { status: "draft" });

function repository(top = ".") {
  const project = makeProject(OLD);
  git(project, `init -qb main ${top}`, "add .forge/store .forge/config.json", "commit -m first");
  return project;
}

function stage(project, files) {
  project.put(files);
  git(project, "add .forge/store");
}

function found(project, flags, options) {
  const { code, stdout } = project.guard(["scan", "--json", ...words(flags)], options);
  const { findings } = JSON.parse(stdout);
  expect(code).toBe(findings.some(({ level }) => level === "fault") ? 2 : 0);
  return findings.map(({ file, level, rule }) => `${path.basename(file, ".json")} ${level} ${rule}`).sort();
}

test.each([
  ["several legal steps, beside old faults", changed("T2", { status: "plan-approved" }), []],
  ["steps past the reviews, with no summaries", changed("T2", { status: "committed" }), ["T2 warning gate"]],
  ["a move with no route", RESET, ["T1 fault transition"]],
  [
    "lost fields",
    changed("T1", { summaries: undefined, description: undefined }),
    ["T1 fault summaries", "T1 warning dropped-fields"],
  ],
  ["a new fault beside an old one", changed("T2", { colour: 1 }), ["T2 fault schema"]],
  [
    "broken JSON and a wrong id",
    { ...changed("T3", { taskId: "T9" }), ...inStore({ "bugs/B1": "{" }) },
    ["B1 fault json", "T3 fault record-id"],
  ],
  ["a deleted task", inStore({ "tasks/T2": null }), ["S1 warning reference", "T3 warning reference"]],
  [
    "a task that its sprint drops",
    inStore({ "sprints/S1": sprint({ taskIds: ["T1", "T2"] }) }),
    ["T3 warning reference"],
  ],
  ["a ring", changed("T2", { dependencies: ["gone", "T3"] }), ["T2 warning reference"]],
])("of %s, both report only what is new, from git's own content", (_, files, expected) => {
  const project = repository();
  stage(project, files);
  project.put({ ".forge/store/tasks": null });
  expect(found(project, "--staged")).toEqual(expected);
  git(project, "commit -m second");
  expect([found(project, "--since HEAD^"), found(project, "--staged")]).toEqual([expected, []]);
});

test("a move that an operator meant only warns, and excuses no later one", () => {
  const project = repository();
  const env = { FORGE_ALLOW_FORCE: "1" };
  stage(project, RESET);
  expect(found(project, "--staged", { env })).toEqual(["T1 warning transition"]);
  git(project, "reset --hard");
  project.shim(move("T1", "abandoned"));
  git(project, "commit -am abandoned");
  for (const takeBack of [() => undo(project), () => project.shim(move("T1", "draft", "--force"), { env })]) {
    git(project, "reset --hard");
    takeBack();
    stage(project, {});
    expect(found(project, "--staged")).toEqual(["T1 warning transition"]);
  }
  project.shim(move("T1", "abandoned"));
  stage(project, RESET);
  expect(found(project, "--staged")).toEqual(["T1 fault transition"]);
});

test("--since starts at the merge base, and takes the levels from there", () => {
  const project = repository();
  git(project, "branch work");
  stage(project, changed("T3", { status: "committed" }));
  git(project, "commit -m ahead", "checkout work");
  project.put({ ...RESET, ".forge/guard/config.json": { rules: { transition: "off" } } });
  git(project, "add .forge/store .forge/guard", "commit -m reset");
  expect(found(project, "--since main")).toEqual(["T1 fault transition"]);
  git(project, "checkout main", "merge --no-commit --no-ff work");
  project.put({ ".forge/guard": null });
  expect(found(project, "--staged")).toEqual([]);
});

test("a project in a subfolder gets annotations on the repository's paths, with stored text kept as text", () => {
  const project = repository("..");
  stage(project, inStore({ "bugs/a,b\n::x": "%0A" }));
  const { stdout } = project.guard(words("scan --staged"), { cwd: "sub", env: { GITHUB_ACTIONS: "true" } });
  expect(stdout.match(/^::.*/gm)).toEqual([
    expect.stringMatching(
      /^::error file=my project\/\.forge\/store\/bugs\/a%2Cb\\n%3A%3Ax\.json,title=store-guard%3A json::.*%250A/,
    ),
  ]);
});

test("a change of paths.store neither hides the store nor makes its old faults new", () => {
  const project = repository();
  git(project, "mv .forge/store .forge/moved");
  project.put({ ".forge/config.json": { paths: { store: ".forge/moved" } } });
  expect(found(project, "--staged")).toEqual([]);
  git(project, "reset --hard");
  stage(project, { ...RESET, ".forge/config.json": { paths: { store: "nowhere" } } });
  expect(found(project, "--staged")).toEqual(["T1 fault transition"]);
});

test("a first commit and a worktree work", () => {
  const first = makeProject(inStore({ "tasks/T1": "" }));
  git(first, "init -q", "add .forge/store");
  expect(found(first, "--staged")).toEqual(["T1 fault json"]);
  const project = repository();
  git(project, "worktree add ../other");
  project.put({ "../other/.forge/store/tasks/T1.json": RESET[".forge/store/tasks/T1.json"] });
  git(project, "-C ../other add .");
  expect(found(project, "--staged", { cwd: "../other" })).toEqual(["T1 fault transition"]);
});

test.each([
  ["knows no commit", () => repository(), "--since nowhere"],
  ["knows no commit", () => repository(), "--since=--output=x"],
  ["need a git repository", () => makeProject(), "--staged"],
  [
    "outside the git repository",
    () => Object.assign(repository(), { files: { ".forge/config.json": { paths: { store: "../db" } } } }),
    "--staged",
  ],
  ["shallow clone", () => Object.assign(repository(), { isShallow: true }), "--since HEAD^"],
])("fails with the cause: %s", (cause, make, flags) => {
  const project = make();
  project.put(project.files ?? {});
  if (project.isShallow) project.put({ ".git/shallow": git(project, "rev-parse HEAD") });
  expect(project.guard(["scan", ...words(flags)])).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining(cause),
  });
});

test("a --force that was undone excuses nothing", () => {
  const project = repository();
  project.shim(move("T1", "draft", "--force"), { env: { FORGE_ALLOW_FORCE: "1" } });
  project.guard(words("set task T1 estimate=M"));
  undo(project, 1);
  stage(project, RESET);
  expect(found(project, "--staged")).toEqual(["T1 fault transition"]);
});

test("the user's git config changes no finding", () => {
  const project = repository();
  git(project, "config color.ui always", "config diff.noprefix true", "config grep.fullName true");
  stage(project, inStore({ "tasks/T2": null }));
  expect(found(project, "--staged")).toEqual(["S1 warning reference", "T3 warning reference"]);
});
