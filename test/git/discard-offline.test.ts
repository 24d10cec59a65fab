// The hook and recover never fetch, and a git that does not answer cannot cost a wipe its snapshot.

import fs from "node:fs";
import { expect, test } from "vitest";
import { git, gitProject } from "../support/git.ts";
import { askHook } from "../support/hook.ts";
import { ENV, scratchFolder } from "../support/processes.ts";
import { inStore, move, task } from "../support/records.ts";

/** The environment in which `git` is a script that runs `line` first. */
function withGitAfter(project, line) {
  const folder = scratchFolder();
  const real = project.run(["sh", "-c", "command -v git"]).stdout.trim();
  fs.writeFileSync(`${folder}/git`, `#!/bin/sh\n${line}\nexec ${real} "$@"\n`, { mode: 0o755 });
  return { PATH: `${folder}:${ENV.PATH}` };
}

/** A clone that lacks T1's earlier versions. Each fetch from its remote makes the file `fetched`. */
function partialClone() {
  const project = gitProject();
  for (const title of ["Second", "Third"]) {
    project.put(inStore({ "tasks/T1": task({ title }) }));
    git(project, `commit -qam ${title}`);
  }
  const folder = scratchFolder();
  const script = `git config uploadpack.allowFilter true; mv .git ${folder}/origin
    git clone -q --filter=blob:none file://${folder}/origin ${folder}/clone; mv ${folder}/clone/.git .git
    git config remote.origin.uploadpack 'touch ${folder}/fetched; git-upload-pack'`;
  expect(project.run(["sh", "-ec", script]).code).toBe(0);
  return { project, hasFetched: () => fs.existsSync(`${folder}/fetched`) };
}

test.each([
  ["this git", ":"],
  ["a git that does not know GIT_NO_LAZY_FETCH", "unset GIT_NO_LAZY_FETCH"],
])("in a partial clone, %s fetches nothing for the hook or recover, but does for scan", (_, line) => {
  const { project, hasFetched } = partialClone();
  const env = withGitAfter(project, line);
  project.shim(move("T1", "planned"));
  expect(askHook(project, "git reset --hard HEAD~2", env)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("task T1"),
  });
  git(project, "reset --hard");
  expect(project.guard(["recover"], { env })).toMatchObject({ code: 0 });
  expect([project.record("tasks/T1").status, hasFetched()]).toEqual(["planned", false]);
  expect([project.guard(["scan", "--since", "HEAD~2"], { env }).code, hasFetched()]).toEqual([0, true]);
});

test("where git never answers, the hook warns and takes its snapshot without git", { timeout: 60_000 }, () => {
  const project = gitProject();
  project.put(inStore({ "tasks/T1": task({ title: "By hand" }) }));
  expect(askHook(project, "git reset --hard", withGitAfter(project, "exec sleep 600"))).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^warning: .*took too long/),
  });
  git(project, "reset --hard");
  project.guard(["recover"]);
  expect(project.record("tasks/T1").title).toBe("By hand");
});
