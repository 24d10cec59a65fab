// The checks stay on beside other hooks and hook managers. HOOK_MANAGERS_PATH adds the folders that hold the real managers.

import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { lefthookEdit, preCommitEdit } from "../../src/setup/git/yaml-edits.ts";
import { gitProject, teamProject } from "../support/git.ts";
import { ENV, OK, ROOT, run, scratchFolder } from "../support/processes.ts";
import { words } from "../support/records.ts";

const PATH = [ENV.PATH, process.env.HOOK_MANAGERS_PATH].filter(Boolean).join(":");
const has = (program) => run(["sh", "-c", `command -v ${program}`], { env: { PATH } }).code === 0;
const BREAK = "echo '{' > .forge/store/tasks/T1.json";
const REMOTE = "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main";
const REFUSED = { code: 1, stderr: expect.stringContaining("is not valid JSON") };

function expectGuarded({ sh }, cwd = ".") {
  const saying = (line) => sh(`exec >&2; ${line}`, { cwd });
  expect(saying("store-guard doctor --git")).toMatchObject({ code: 0 });
  expect(saying(`${BREAK}; git commit -qam broken`)).toMatchObject(REFUSED);
  expect(saying("git commit -qnam broken; git push origin HEAD")).toMatchObject(REFUSED);
  expect(
    saying(
      "git reset -q --hard HEAD^; store-guard set task T1 title=$$; git commit -qam sound; git push -q origin HEAD",
    ),
  ).toMatchObject({ code: 0 });
}

test("setup is repeatable, guards a new worktree and a renamed project, is silent on other commits, and leaves nothing", () => {
  const project = teamProject({}, { before: `${REMOTE}; cp -r .git/config .git/info .git/hooks ~` });
  expect([project.setUp.code, project.sh("store-guard setup pi --git").stdout]).toEqual([
    0,
    expect.stringMatching(/^Nothing to change/),
  ]);
  expect(project.sh("git commit -q --allow-empty -m nothing")).toEqual(OK);
  project.sh("git worktree add -q ../tree; cd ../tree; mkdir moved; git mv .forge moved; git commit -qm moved");
  expectGuarded(project, "../tree/moved");
  expect(
    project.sh("store-guard setup --remove >&2; for part in config info hooks; do diff -r ~/$part .git/$part; done"),
  ).toMatchObject({ code: 0 });
});

test("a pre-push hook that is there still gets git's lines", () => {
  const project = teamProject(
    {},
    { before: `${REMOTE}; printf '#!/bin/sh\ncat >lines\n' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push` },
  );
  expectGuarded(project);
  expect(project.text("lines")).toMatch(/^HEAD \w+ refs\/heads\/main \w+\n$/);
});

test("version 1.1's line is replaced, also where it broke a hook that is no shell script", () => {
  const [, line] = fs.readFileSync(`${ROOT}/test/fixtures/version-2/pre-commit.txt`, "utf8").split("\n");
  const interpreter = `${scratchFolder("dash-app/venv/bin")}/python`;
  fs.symlinkSync(process.execPath, interpreter);
  const project = teamProject(
    { old: `#!${interpreter}\n${line}\nconsole.error("theirs")\n` },
    { before: `${REMOTE}; install old .git/hooks/pre-commit` },
  );
  expectGuarded(project);
  expect(project.sh("git commit -q --allow-empty -m nothing")).toEqual({ ...OK, stderr: "theirs\n" });
});

test("doctor knows version 1.1's line as a check of commits alone", () => {
  const project = gitProject({ old: fs.readFileSync(`${ROOT}/test/fixtures/version-2/pre-commit.txt`, "utf8") });
  project.run(["install", "old", ".git/hooks/pre-commit"]);
  expect(project.guard(["doctor", "--git"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("pre-merge-commit"),
  });
});

test("a hooks folder of the user's changes only with --user", () => {
  const project = teamProject({}, { before: `${REMOTE}; mkdir ~/hooks; git config --global core.hooksPath '~/hooks'` });
  expect([project.setUp.code, project.sh("ls ~/hooks").stdout]).toEqual([1, ""]);
  expect(project.setUp.stdout.replace(/\s+/g, " ")).toContain("store-guard setup --git --user");
  project.sh("store-guard setup pi --git --user");
  expect(gitProject().guard(words("setup --remove"), { env: project.env }).code).toBe(0);
  expectGuarded(project);
});

test("an empty core.hooksPath is named, and no hook lands in the project", () => {
  const project = teamProject({}, { before: "git config core.hooksPath ''" });
  expect([project.setUp, project.has("pre-commit")]).toMatchObject([
    { code: 1, stdout: expect.stringContaining("core.hooksPath") },
    false,
  ]);
});

test("of two projects in one repository, removing one leaves the other guarded", () => {
  const project = teamProject({}, { before: `${REMOTE}; cp -r .forge sub; git add sub; git commit -qm second` });
  project.sh("cd sub; store-guard setup pi --git; store-guard setup --git --remove");
  expectGuarded(project);
  expect(project.sh(`cd sub; ${BREAK}; git commit -qam unchecked`).code).toBe(0);
});

describe.each([
  [
    "lefthook",
    "lefthook install",
    { "lefthook.yml": "# Ours\npre-commit:\n  commands:\n    lint: # why\n      run: 'true'\n" },
  ],
  ["pre-commit", "pre-commit install -t pre-commit -t pre-push", { ".pre-commit-config.yaml": "# Ours\nrepos: []\n" }],
  ["husky", "husky", { ".husky/pre-commit": "# Ours\ntrue\n" }],
])("%s", (program, install, files) => {
  const [[config, text]] = Object.entries(files);

  test.skipIf(!has(program)).each([
    ["before", install],
    ["after", ":"],
  ])("installed %s setup, and again, keeps the checks on, also in a new worktree", (_, first) => {
    const project = teamProject(files, { before: `${REMOTE}; ${first}`, PATH });
    expect(project.text(config)).toMatch(/# Ours/);
    expect(
      project.sh(`git add .; git commit -qm setup; ${install}; ${install}; git worktree add -q ../tree`),
    ).toMatchObject({ code: 0 });
    for (const cwd of [".", "../tree"]) expectGuarded(project, cwd);
    project.sh("store-guard setup --remove");
    expect([
      project.text(config),
      project.sh("grep -rlis store-guard .git/hooks .git/config .husky ../tree/.husky/_").stdout,
    ]).toEqual([text, ""]);
  });

  test.skipIf(!has(program))("adopted later is either still guarded, or reported until setup runs again", () => {
    const project = teamProject({}, { before: REMOTE, PATH });
    project.put(files);
    project.sh(`git add .; git commit -qm adopt; ${install}`);
    expect(project.sh("store-guard doctor --git").code).toBe(program === "pre-commit" ? 0 : 1);
    project.sh("store-guard setup pi --git; git add .; git commit -qm setup");
    expectGuarded(project);
  });
});

test.each([
  [lefthookEdit, ""],
  [lefthookEdit, "# Only comments\n"],
  [lefthookEdit, "pre-commit:\r\n    parallel: true # fast\r\n    commands:\r\n"],
  [preCommitEdit, "repos:\n- repo: local # ours\n  hooks: [{id: a}]\n"],
])("a manager's config gets the checks once, and keeps its comments and line ends (%#)", (editOf, text) => {
  const { add, remove } = editOf("none.yml");
  const added = add(text);
  expect([added.match(/git-hook/g).length, add(added), added.includes("\r")]).toEqual([3, added, text.includes("\r")]);
  for (const result of [added, remove(added)]) expect(result.match(/#.*/g)).toEqual(text.match(/#.*/g));
  expect(remove(added)).not.toContain("store-guard");
});
