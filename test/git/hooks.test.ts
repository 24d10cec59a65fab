// How setup --git installs, upgrades and removes the checks, beside other hooks and hook managers.

import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { lefthookEdit } from "../../src/setup/git/hook-places.ts";
import { CHECK_HOOKS } from "../../src/setup/git/hook-scripts.ts";
import { gitProject, projectWithHome, SETUP, teamProject } from "../support/git.ts";
import { BREAK, canRun, expectGuarded, HAS_CONFIG_HOOKS, has, PATH, REMOTE } from "../support/hooks.ts";
import { OK, ROOT, scratchFolder, script } from "../support/processes.ts";
import { words } from "../support/records.ts";

/** A project in which setup has really run, with its result as `setUp`. */
function projectAfterSetup(files = {}, options = {}) {
  const project = projectWithHome(files, { PATH, ...options });
  return { ...project, setUp: project.sh(SETUP) };
}

const sample = (name) => fs.readFileSync(`${ROOT}/test/fixtures/version-3/${name}`, "utf8");

/** A git that takes hooks from its config needs none of what these tests are about. */
const withHookFiles = test.skipIf(HAS_CONFIG_HOOKS);

test("setup is repeatable, guards a new worktree and a renamed project, is silent on other commits, and leaves nothing", () => {
  const project = projectAfterSetup({}, { before: `${REMOTE}; cp -r .git/config .git/info .git/hooks ~` });
  expect([project.setUp.code, project.sh("store-guard setup pi --git").stdout]).toEqual([
    0,
    expect.stringMatching(/^Nothing to change/),
  ]);
  expect(project.sh("git commit -q --allow-empty -m nothing")).toEqual(OK);
  project.sh("git worktree add -q ../tree; cd ../tree; mkdir moved; git mv .forge moved; git commit -qm moved");
  expectGuarded(project, "../tree/moved");
  project.sh("git config --remove-section branch.tree");
  expect(
    project.sh("store-guard setup --remove >&2; for part in config info hooks; do diff -r ~/$part .git/$part; done"),
  ).toMatchObject({ code: 0 });
});

test("version 1.1's line is taken out of a hook that it broke", () => {
  const [, line] = fs.readFileSync(`${ROOT}/test/fixtures/version-2/pre-commit.txt`, "utf8").split("\n");
  const interpreter = `${scratchFolder("dash-app/venv/bin")}/python`;
  fs.symlinkSync(process.execPath, interpreter);
  const project = projectAfterSetup(
    { old: `#!${interpreter}\n${line}\nconsole.error("theirs")\n` },
    { before: `${REMOTE}; install old .git/hooks/pre-commit` },
  );
  expect(project.sh("git commit -q --allow-empty -m nothing")).toEqual({ ...OK, stderr: "theirs\n" });
});

test("doctor does not take version 1.1's line for all of the checks", () => {
  const project = gitProject({ old: fs.readFileSync(`${ROOT}/test/fixtures/version-2/pre-commit.txt`, "utf8") });
  project.run(["install", "old", ".git/hooks/pre-commit"]);
  expect(project.guard(["doctor", "--git"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("pre-merge-commit"),
  });
});

withHookFiles("a hooks folder of the user's changes only with --user", () => {
  const project = projectAfterSetup(
    {},
    { before: `${REMOTE}; mkdir ~/hooks; git config --global core.hooksPath '~/hooks'` },
  );
  expect([project.setUp.code, project.sh("ls ~/hooks").stdout]).toEqual([1, ""]);
  expect(project.setUp.stdout.replace(/\s+/g, " ")).toContain("store-guard setup --git --user");
  project.sh("store-guard setup pi --git --user");
  expect(gitProject().guard(words("setup --remove"), { env: project.env }).code).toBe(0);
  expectGuarded(project);
});

withHookFiles("an empty core.hooksPath is named, and no hook lands in the project", () => {
  const project = projectAfterSetup({}, { before: "git config core.hooksPath ''" });
  expect([project.setUp, project.has("pre-commit")]).toMatchObject([
    { code: 1, stdout: expect.stringContaining("core.hooksPath") },
    false,
  ]);
});

test("of two projects in one repository, removing one leaves the other guarded", () => {
  const project = projectAfterSetup({}, { before: `${REMOTE}; cp -r .forge sub; git add sub; git commit -qm second` });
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
  const whereInstalled = test.skipIf(!canRun(program));

  whereInstalled.each([
    ["before", install],
    ["after", ":"],
  ])("installed %s setup, and again, keeps the checks on, also in a new worktree", (_, first) => {
    const project = projectAfterSetup(files, { before: `${REMOTE}; ${first}` });
    expect(project.text(config)).toMatch(/# Ours/);
    expect(
      project.sh(
        `git add .; git commit -q --allow-empty -m setup; ${install}; ${install}; git worktree add -q ../tree`,
      ),
    ).toMatchObject({ code: 0 });
    for (const cwd of [".", "../tree"]) expectGuarded(project, cwd);
    project.sh("store-guard setup --remove");
    expect([
      project.text(config),
      project.sh("grep -rls -e 'store-guard setup' -e git-hook .git/hooks .git/config .husky ../tree/.husky/_").stdout,
    ]).toEqual([text, ""]);
  });

  whereInstalled("adopted later is either still guarded, or reported until setup runs again", () => {
    const project = teamProject({}, { before: REMOTE, PATH });
    project.put(files);
    project.sh(`git add .; git commit -qm adopt; ${install}`);
    expect(project.sh("store-guard doctor --git").code).toBe(program === "pre-commit" || HAS_CONFIG_HOOKS ? 0 : 1);
    project.sh("store-guard setup pi --git; git add .; git commit -q --allow-empty -m setup");
    expectGuarded(project);
  });
});

withHookFiles("husky in another folder keeps the checks on in a new worktree", () => {
  const project = projectAfterSetup(
    { "web app/hooks/pre-commit": "true\n" },
    { before: `${REMOTE}; husky 'web app/hooks'` },
  );
  project.sh("git add .; git commit -qm setup; git worktree add -q ../tree");
  expectGuarded(project, "../tree");
});

describe("a hook that setup leaves alone", () => {
  const toAdd = (project) => JSON.parse(project.sh("store-guard doctor --git --json").stdout).checks[0].toAdd;

  for (const [program, rest] of Object.entries({
    node: 'console.error("theirs")',
    python3: 'import sys; print("theirs", file=sys.stderr)',
    perl: 'print STDERR "theirs\\n";',
    ruby: 'warn "theirs"',
  })) {
    test.skipIf(HAS_CONFIG_HOOKS || !has(program))(`in ${program} is guarded by the line that setup prints`, () => {
      const start = `#!/usr/bin/env ${program}\n`;
      const project = projectAfterSetup(
        { hook: `${start}${rest}\n` },
        { before: `${REMOTE}; install hook .git/hooks/pre-commit` },
      );
      const line = toAdd(project);
      expect(project.setUp).toMatchObject({ code: 1, stdout: expect.stringContaining(`\n${line}\n`) });
      fs.writeFileSync(project.at(".git/hooks/pre-commit"), `${start}${line}\n${rest}\n`);
      expectGuarded(project);
      expect(project.sh("git commit -q --allow-empty -m nothing")).toEqual({ ...OK, stderr: "theirs\n" });
    });
  }

  withHookFiles("before a push is guarded by the script that setup prints, and still gets git's lines", () => {
    const hook = '#!/usr/bin/env node\nconst fs = require("fs");\nfs.writeFileSync("lines", fs.readFileSync(0));\n';
    const project = projectAfterSetup({ hook }, { before: `${REMOTE}; install hook .git/hooks/pre-push` });
    project.put({ wrapper: toAdd(project) });
    project.sh("mv .git/hooks/pre-push .git/hooks/pre-push.own; install wrapper .git/hooks/pre-push");
    expectGuarded(project);
    expect(project.text("lines")).toMatch(/^HEAD \w+ refs\/heads\/main \w+\n$/);
  });

  withHookFiles("behind a link to a shared script is guarded by the line that setup prints", () => {
    const before = `${REMOTE}; install hook ~/hook; ln -s ~/hook .git/hooks/pre-commit`;
    const project = projectAfterSetup({ hook: "#!/bin/sh\n" }, { before });
    fs.appendFileSync(`${project.env.HOME}/hook`, `${toAdd(project)}\n`);
    expectGuarded(project);
  });
});

describe.skipIf(!has("git-lfs"))("Git LFS uploads its files", () => {
  const ADOPT = "git lfs install || :; git lfs track '*.bin'; echo large >a.bin; git add .; git commit -qm large";
  const uploads = (project) => project.sh("git push -q origin main >&2; find ~/remote/lfs/objects -type f").stdout;
  const ONE_FILE = /^.+\n$/;

  test.each([
    ["before", ADOPT, ":"],
    ["after", ":", ADOPT],
  ])("when adopted %s setup", (_, first, then) => {
    const project = projectAfterSetup({}, { before: `${REMOTE}; ${first}` });
    project.sh(then);
    expect(uploads(project)).toMatch(ONE_FILE);
    expectGuarded(project);
  });

  test("once setup has upgraded an earlier version's hook", () => {
    const project = teamProject({}, { before: REMOTE, PATH });
    project.put({ ".git/hooks/pre-push": sample("pre-push.txt") });
    project.sh(`chmod +x .git/hooks/pre-push; ${ADOPT}; store-guard setup pi --git`);
    expect(uploads(project)).toMatch(ONE_FILE);
  });

  test("after the guard is removed", () => {
    const project = teamProject({}, { before: REMOTE, PATH });
    project.sh(`${ADOPT}; store-guard setup --remove`);
    expect(uploads(project)).toMatch(ONE_FILE);
    expect(project.sh("git lfs install").code).toBe(0);
  });
});

test("a git that is too old is named, and setup changes nothing", () => {
  const folder = scratchFolder();
  script(`${folder}/git`, `case $* in *" version") echo git version 2.9.5 ;; *) PATH='${PATH}' exec git "$@" ;; esac`);
  const project = projectAfterSetup({}, { PATH: `${folder}:${PATH}` });
  expect(project.setUp).toMatchObject({ code: 1, stderr: expect.stringContaining("need 2.25") });
  expect(project.sh("grep -rl store-guard .git").stdout).toBe("");
  expect(project.sh("store-guard doctor --git")).toMatchObject({ code: 1, stdout: expect.stringContaining("2.25") });
});

test("doctor fails where GIT_DIR names another repository", () => {
  const project = teamProject({}, { before: "git init -q ~/other" });
  expect(project.sh("GIT_DIR=.git store-guard doctor --git").code).toBe(0);
  expect(project.sh("GIT_DIR=~/other/.git store-guard doctor --git")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("GIT_DIR"),
  });
});

test("doctor runs none of a hook's own commands where the guard is missing", () => {
  const project = projectAfterSetup(
    { hook: "#!/bin/sh\ntouch ran\n" },
    { before: "install hook .git/hooks/pre-commit" },
  );
  expect(project.sh("rm ~/.local/share/store-guard/store-guard; store-guard doctor --git").code).toBe(1);
  expect(project.has("ran")).toBe(false);
});

test.each([
  ["lefthook.yml", ""],
  ["lefthook.yml", "# Only comments\n"],
  ["lefthook.yml", "pre-commit:\r\n    parallel: true # fast\r\n    commands:\r\n"],
  ["lefthook.toml", "[pre-commit]\r\nparallel = true # fast\r\n"],
  ["lefthook.jsonc", '{\n\t// fast\n\t"pre-commit": {\n\t\t"parallel": true\n\t}\n}\n'],
])("%s gets the checks once, and keeps its comments and line ends (%#)", (name, text) => {
  const { add, remove } = lefthookEdit(`/top/${name}`, "/top", CHECK_HOOKS);
  const added = add(text);
  expect([added.match(/git-hook/g).length, add(added), added.includes("\r")]).toEqual([3, added, text.includes("\r")]);
  const comments = (config) => config.match(/fast|Only comments/g);
  for (const result of [added, remove(added)]) expect(comments(result)).toEqual(comments(text));
  expect(remove(added)).not.toContain("store-guard");
});
