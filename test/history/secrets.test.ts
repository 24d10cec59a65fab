// What the guard keeps of an agent's commands, and how to remove what it has kept.

import fs from "node:fs";
import { expect, test } from "vitest";
import { readPage } from "../docs/markdown.ts";
import { git, gitProject, projectWithHome } from "../support/git.ts";
import { entriesOf } from "../support/history.ts";
import { askHook } from "../support/hook.ts";
import { inStore, task } from "../support/records.ts";

const T1 = ".forge/store/tasks/T1.json";

test.each([
  ["TOKEN=hunter2 ./deploy; git pull --rebase https://user:hunter2@host/r", "before git pull"],
  ['./deploy hunter2; git -c a.b=hunter2 checkout hunter2 -f; rm -r "$hunter2"', "before git checkout, a removal"],
  ["TOKEN=hunter2 rm .forge/store/bugs/B1.json # hunter2", "Bash .forge/store/bugs/B1.json"],
  ["TOKEN=hunter2 git reset --hard; ./deploy hunter2", undefined],
  [`TOKEN=hunter2 sed -i s/a/hunter2/ ${T1}`, undefined],
])("of %s, only the action is kept", (command, kept) => {
  const project = gitProject();
  project.put(inStore({ "tasks/T1": task({ title: "By hand" }) }));
  expect(askHook(project, command).code).toBe(kept ? 0 : 2);
  expect(project.run(["grep", "-rl", "hunter2", "."]).stdout).toBe("");
  project.put({ ".forge/store/bugs/B1.json": null });
  expect(entriesOf(project).find(({ door }) => door !== "outside")?.command).toBe(kept);
});

/** A refused batch whose report is too long to print, so that it is saved. */
const LONG_REPORT =
  "for n in $(seq 99); do echo update-status task T1 status hunter2-$n; done | store-guard batch - || :";

test("the manual's commands remove a secret from everywhere, and the guard then works as before", () => {
  const project = projectWithHome();
  project.env.XDG_CACHE_HOME = `${project.env.HOME}/.cache`;
  git(project, "worktree add -q -b kept kept", "worktree add -q -b gone gone");
  const leak =
    "store-guard set task T1 title=hunter2; store-guard undo; store-cli update-status task T1 status hunter2 || :";
  project.sh(`for top in . kept gone; do (cd $top; ${leak}); done; git worktree remove --force gone; ${LONG_REPORT}`);
  const holders = () => project.sh('grep -rl hunter2 . "$HOME" || :').stdout;
  expect(holders()).toMatch(/(?=.*\.git\/)(?=.*kept\/)(?=.*hooks\.log)(?=.*report-)/s);
  const [, commands] = /## Removing a secret.*?```sh\n(.*?)```/s.exec(readPage("docs/history.md"));
  expect(project.sh(commands, { env: { TMPDIR: project.at("sub") } }).code).toBe(0);
  expect(project.sh("store-guard set task T1 title=Clean; store-guard undo").code).toBe(0);
  expect(holders()).toBe("");
});

test("a saved report is private, and is removed once it is a day old", () => {
  const project = projectWithHome();
  const save = () => /whole report, run: cat '?([^'\n]*)/.exec(project.sh(LONG_REPORT).stderr)[1];
  const [old, recent] = [save(), save()];
  expect(fs.statSync(old).mode & 0o077).toBe(0);
  fs.utimesSync(old, 0, new Date(Date.now() - 25 * 3_600_000));
  save();
  expect([old, recent].map(fs.existsSync)).toEqual([false, true]);
});
