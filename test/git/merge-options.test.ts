// -X ours and -X theirs end as they do without the merge driver.

import { describe, expect, test } from "vitest";
import { gitCommandIn, strategyOptionsIn } from "../../src/merge/text-merge.ts";
import { diverged } from "../support/branches.ts";
import { inStore, task, words } from "../support/records.ts";

test.each([
  ["git merge -X theirs work", ["theirs"]],
  ["/usr/bin/git -C merge -c a=b --no-pager merge -qXours work", ["ours"]],
  ["git-merge --strategy-option=ours --strategy-opt theirs", ["ours", "theirs"]],
  ["git merge -m -Xours --message -Xours -m-Xours -sXours -SXours work -- -Xours", []],
  ["git cherry-pick -S -xsX theirs -m 1 work", ["theirs"]],
])("%s has the strategy options %j", (line, options) => {
  expect(strategyOptionsIn(gitCommandIn(words(line)))).toEqual(options);
});

describe.runIf(process.platform === "linux")("through git", () => {
  const T1 = ".forge/store/tasks/T1.json";
  const withoutHooks = "git config core.hooksPath /dev/null";

  /** The branch work has two commits. The first conflicts in a way that -X does not settle, and the second in T1. */
  function conflictingProject() {
    const project = diverged(
      { ...inStore({ "tasks/T1": task({ title: "Ours", status: "planned" }) }), ".forge/store/note": "ours" },
      { ".forge/store/note": null },
      { ".forge/store/note": "base" },
    );
    project.sh(`${withoutHooks}; git switch -q work`);
    project.put(inStore({ "tasks/T1": task({ title: "Theirs", estimate: "L" }) }));
    project.sh("git commit -qam second; git switch -q main; git tag start; git tag tip work");
    return project;
  }

  const project = conflictingProject();
  const driverAttributes = project.text(".git/info/attributes");
  const config = project.text(".git/config");
  const resolve = "echo kept > .forge/store/note; git add .forge/store/note";
  const commit = `{ ${resolve}; git commit -qm merged --no-verify; }`;
  test.each([
    `git merge -X theirs work || ${commit}`,
    `git pull --no-rebase -X ours . work || ${commit}`,
    `git config branch.main.mergeOptions '--no-ff -X theirs'; git merge work || ${commit}`,
    `git rebase -X theirs main work || { ${resolve}; git rebase --continue; }`,
    "git cherry-pick --keep-redundant-commits -X ours work",
    `git cherry-pick -X theirs work^ work || { ${resolve}; git cherry-pick --continue; }`,
  ])("%s", (line) => {
    const outcomeWith = (attributes) => {
      project.put({ ".git/info/attributes": attributes, ".git/config": config });
      project.sh("git checkout -qfB work tip; git checkout -qfB main start");
      return [project.sh(line).code, project.text(T1)];
    };
    const withDriver = outcomeWith(driverAttributes);
    expect(withDriver).toEqual(outcomeWith(""));
    expect(withDriver[0]).toBe(0);
  });

  test("-X theirs does not mix two records that git takes for a rename", () => {
    const project = diverged(
      inStore({ "tasks/T1": task({ status: "planned" }) }),
      inStore({ "tasks/T1": null, "tasks/T3": task({ taskId: "T3" }) }),
    );
    expect(project.sh("git merge -X theirs work")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("may be different records"),
    });
  });
});
