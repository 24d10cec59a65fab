// Compares each arrangement of hooks and repository with and without the guard. The user's hooks must behave
// as they did before setup, and doctor --git may pass only where a bad commit and a bad push are really refused.

import { expect, test } from "vitest";
import { gitProject } from "../support/git.ts";
import { canRun, HAS_CONFIG_HOOKS, PATH, REMOTE, refusals } from "../support/hooks.ts";
import { newHome } from "../support/processes.ts";

/** The user's hook notes how it was called, and fails on request. Object names differ from run to run. */
const SPY = `echo "\${0##*/} in $(pwd -P) with [$*] reads [$(sed 's/[0-9a-f]\\{40\\}/id/g')]" >>~/calls\ntest ! -e ~/fail || exit 7\n`;

const FILES = {
  spy: `#!/bin/sh\n${SPY}`,
  "node-spy": '#!/usr/bin/env node\nrequire("./beside.cjs");\n',
  "beside.cjs": `const { status } = require("child_process").spawnSync("sh", ["spy", ...process.argv.slice(2)], { stdio: "inherit" });\nprocess.exit(status);\n`,
  polyglot: '#!/bin/sh\n":" //; exec node "$0" "$@"\nrequire("./beside.cjs");\n',
};

const spies = (folder, source = "spy") =>
  `mkdir -p ${folder}; cp beside.cjs ${folder}; for name in pre-commit pre-push; do install ${source} ${folder}/$name; done`;

const lefthookWith = (settings = "") => ({
  "lefthook.yml": `pre-commit:\n${settings}  commands:\n    spy: {run: sh spy}\npre-push:\n${settings}  commands:\n    spy: {run: 'sh spy {0}', use_stdin: true}\n`,
});

const LEFTHOOK_TOML = '[pre-commit.commands.spy]\nrun = "sh spy"\n';
const PRE_COMMIT_CONFIG = `repos:\n- repo: local\n  hooks:\n  - {id: spy, name: spy, entry: sh spy, language: system, always_run: true, pass_filenames: false}\n`;
const BARE_WORKTREE = `git clone -q --bare . ~/bare; git -C ~/bare worktree add -q ~/tree main; cd ~/tree
  git remote set-url origin ~/remote; git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'; git push -qu origin main`;
const afterFirstLine = (line, file) =>
  `{ head -n 1 ${file}; echo '${line}'; tail -n +2 ${file}; } >~/new; cat ~/new >${file}`;

/**
 * `before` runs before setup and `after` after it. `enter` starts every line that follows `before`.
 * `gap` is what doctor must name where hook files cannot carry the checks, and `alwaysGap` where git's config cannot either.
 */
const ARRANGEMENTS = {
  "shell hooks": { before: spies(".git/hooks") },
  "hooks in a committed folder": { before: `${spies("hooks")}; git config core.hooksPath hooks` },
  "a link to a script of the project": { before: "chmod +x spy; ln -s ../../spy .git/hooks/pre-commit" },
  "links from two hooks to one script": {
    before: "chmod +x spy; ln -s ../../spy .git/hooks/pre-commit; ln -s ../../spy .git/hooks/pre-push",
    gap: "the same script",
  },
  "Node hooks that require a file beside them": {
    before: spies(".git/hooks", "node-spy"),
    gap: "not a plain shell script",
  },
  "hooks that start in a shell and go on in Node": {
    before: spies(".git/hooks", "polyglot"),
    gap: "not a plain shell script",
  },
  "a compiled hook": {
    before: `${spies(".git/hooks")}; cp /bin/true .git/hooks/pre-commit`,
    gap: "not a plain shell script",
  },
  "a hook that is not executable": {
    before: `${spies(".git/hooks")}; chmod -x .git/hooks/pre-commit`,
    gap: "not executable",
  },
  "a hook that ends in exit": { before: `${spies(".git/hooks")}; echo 'exit 0' >>.git/hooks/pre-commit` },
  "an exit put before the check": {
    before: spies(".git/hooks"),
    after: afterFirstLine("if true; then . ./spy; exit; fi", ".git/hooks/pre-commit"),
    gap: "does not start with the check",
  },
  "husky, then installed again": { before: `${spies(".husky")}; husky`, after: "husky" },
  "husky in another folder, then installed again": {
    before: `${spies("tools/hooks")}; husky tools/hooks`,
    after: "husky tools/hooks",
  },
  "husky turned off in its init.sh": {
    before: `${spies(".husky")}; husky; mkdir -p ~/.config/husky; echo HUSKY=0 >~/.config/husky/init.sh`,
    gap: "HUSKY=0",
    runsNoHook: true,
  },
  "husky in a bare repository's worktree": {
    before: `${BARE_WORKTREE}; ${spies(".husky")}; husky`,
    enter: "cd ~/tree",
  },
  "GIT_DIR and GIT_WORK_TREE": {
    before: `${spies(".git/hooks")}; mv .git ../elsewhere`,
    enter: "export GIT_DIR=../elsewhere GIT_WORK_TREE=.",
  },
  lefthook: { files: lefthookWith(), before: "lefthook install", after: "lefthook install" },
  "lefthook beside a pre-push hook of the user's": {
    files: { "lefthook.json": '{ "pre-commit": { "commands": { "spy": { "run": "sh spy" } } } }' },
    before: "install spy .git/hooks/pre-push; lefthook install",
    after: "lefthook install",
  },
  "lefthook with a local config in TOML": {
    files: { "lefthook.toml": '[pre-push.commands.none]\nrun = "true"\n', "lefthook-local.toml": LEFTHOOK_TOML },
    before: "lefthook install",
  },
  "lefthook excluding the store's files": {
    files: lefthookWith("  exclude: ['.forge/**']\n"),
    before: "lefthook install",
    runsNoHook: true,
  },
  "lefthook's skip": {
    files: lefthookWith("  skip: [{ref: main}]\n"),
    before: "lefthook install",
    gap: "pre-commit.skip",
    runsNoHook: true,
  },
  "lefthook's only": {
    files: lefthookWith("  only: [{ref: other}]\n"),
    before: "lefthook install",
    gap: "pre-push.only",
    runsNoHook: true,
  },
  "lefthook's exclude_tags in a local config": {
    files: { ...lefthookWith(), "lefthook-local.yml": "pre-push:\n  exclude_tags: [store-guard]\n" },
    before: "lefthook install",
    gap: "exclude_tags",
  },
  "lefthook with use_stdin turned off": {
    files: lefthookWith(),
    before: "lefthook install",
    after: "sed -i.bak '/^      use_stdin/d' lefthook.yml",
    gap: "lacks the guard's check, or has an outdated one",
  },
  "the pre-commit framework": {
    needs: "pre-commit",
    files: { ".pre-commit-config.yaml": PRE_COMMIT_CONFIG },
    before: "install spy .git/hooks/pre-push; pre-commit install -t pre-commit -t pre-push",
    after: "pre-commit install -t pre-commit -t pre-push",
  },
  "a store in a submodule": {
    before: `${spies(".git/hooks")}; git rm -rq --cached .forge/store
      (cd .forge/store; git init -q; git add .; git commit -qm store); git submodule -q add ./.forge/store .forge/store`,
    alwaysGap: "submodule",
  },
  jj: { needs: "jj", before: `${spies(".git/hooks")}; jj git init --colocate; git checkout -q main`, alwaysGap: "jj" },
};

/** A commit and a push that the user's hooks allow, then one of each that they refuse. */
const WORK = `exec 2>/dev/null; : >~/calls
  try() { code=0; "$@" >&2 || code=$?; echo "git $2 exits $code" >>~/calls; }
  echo $$ >>note; git add note; try git commit -m allowed; try git push origin main
  touch ~/fail; echo $$ >>note; git add note; try git commit -m refused
  git commit -qn --allow-empty -m unchecked; try git push origin main; rm ~/fail
  cat ~/calls`;

for (const [title, arrangement] of Object.entries(ARRANGEMENTS)) {
  const { files, before, after = ":", enter = ":", runsNoHook } = arrangement;
  const needs = arrangement.needs ?? (before.includes("lefthook") ? "lefthook" : "git");
  const gap = arrangement.alwaysGap ?? (HAS_CONFIG_HOOKS ? undefined : arrangement.gap);

  test.skipIf(!canRun(needs))(title, () => {
    const project = gitProject({ ...FILES, ...files });
    const env = { ...newHome(), PATH };
    const start = (line) => project.run(["sh", "-ec", line], { env });
    const sh = (line) => start(`${enter}; ${line}`);
    const commitAll = "git add .; git commit -qn --allow-empty -m all";
    const identity = "git config --global user.name test; git config --global user.email test@example.com";
    expect(start(`${identity}; ${REMOTE}; ${before}`)).toMatchObject({ code: 0 });

    const without = sh(`${commitAll}; ${WORK}`);
    expect(without).toMatchObject({ code: 0, stdout: expect.stringContaining(runsNoHook ? "exits 0" : " reads [") });
    const setUp = sh("store-guard setup pi --git");
    expect(setUp.stderr).not.toMatch(/TypeError|Cannot destructure/);
    if (after === ":") expect(setUp).toMatchObject({ code: gap ? 1 : 0 });
    expect(sh(`{ ${after}; } >&2; ${commitAll}; ${WORK}`).stdout).toBe(without.stdout);

    const doctor = sh(": >~/calls; store-guard doctor --git");
    expect(sh("cat ~/calls; git status --porcelain").stdout).toBe("");
    expect(doctor).toMatchObject({ code: gap ? 1 : 0 });
    if (gap) expect(doctor.stdout.replace(/\s+/g, " ")).toContain(gap);
    // jj's own commands, and git's inside a submodule, are not those that the hooks see.
    if (arrangement.alwaysGap) return;
    const { commit, push } = refusals(sh);
    expect(commit && push).toBe(!gap);
  });
}
