// Only the commits that are new are judged, whatever way git made them, and the advice of a refusal clears it.

import { expect, test } from "vitest";
import { teamProject } from "../support/git.ts";
import { inStore, summary, task } from "../support/records.ts";

const T1 = ".forge/store/tasks/T1.json";
const REMOTE = "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main; git tag first";
const FINAL = inStore({ "tasks/T1": task({ status: "abandoned" }) });
const RESET = `sed -i.old s/abandoned/draft/ ${T1}; rm ${T1}.old`;
const FORCE = "FORGE_ALLOW_FORCE=1 store-cli update-status task T1 status draft --force";
const PASSED = { code: 0 };
const REFUSED = { code: 1, stderr: expect.stringContaining("fault: abandoned → draft") };

const pushed = (files = FINAL) => teamProject(files, { before: REMOTE });
const moving = (status) => `store-cli update-status task T1 status ${status}`;
const retitling = (title) => `store-guard set bug B1 title=${title}; git commit -qam ${title}`;
const inCi = (project) => project.sh("rm -rf ../ci; git clone -q . ../ci; cd ../ci; store-guard scan --since first");
const keeping = (project, side) =>
  project.put({ [T1]: project.text(T1).replace(/<{7}.*\n(.*\n)={7}\n(.*\n)>{7}.*\n/, side) });

test.each([
  ["a reset", RESET],
  ["a broken file", `echo '{' > ${T1}`],
])("merging %s that main has already stops neither the merge nor the push", (_, damage) => {
  const project = pushed();
  project.sh(`git branch work; ${damage}; git commit -qnam damage; git push -q --no-verify origin main`);
  // git lists the newer of two bases first, so each of them takes a turn at being the newer.
  for (const year of [2001, 2091]) {
    const env = { GIT_COMMITTER_DATE: `${year}-01-01T00:00:00Z` };
    project.sh(`git checkout -qb w${year} work; ${retitling("one")}; git push -q origin HEAD`, { env });
    const result = project.sh(`${retitling("two")}; git merge origin/main; git push origin HEAD`);
    expect(result).toMatchObject({ code: 0, stderr: expect.not.stringContaining("T1.json") });
  }
});

test("after such a merge, a reset to the branch's own earlier version is refused", () => {
  const project = pushed({});
  project.sh(`git branch work; ${moving("abandoned")}; git commit -qam end; git push -q origin main`);
  project.sh(`git checkout -q work; ${retitling("one")}; git push -q origin work; git merge main`);
  expect(project.sh(`${RESET}; git commit -qnam reset; git push origin work`)).toMatchObject(REFUSED);
});

test("a reset below the newest commit gets a command that clears the push and CI, and commits nothing staged", () => {
  const project = pushed();
  const refusal = project.sh(`${RESET}; git commit -qnam reset; ${retitling("later")}; git push origin main`);
  expect(refusal).toMatchObject(REFUSED);
  const command = /run: (.*) \[transition]/.exec(refusal.stderr)[1].replace("<reason>", "a slip");
  expect(project.sh(`touch staged; git add staged; ${command}; git push origin main`)).toMatchObject(PASSED);
  expect([inCi(project).code, project.sh("git diff --cached --name-only").stdout]).toEqual([0, "staged\n"]);
});

test("a reset that a later commit took back does not count against one that is meant", () => {
  const project = pushed();
  project.sh(`${RESET}; git commit -qnam slip; ${moving("abandoned")}; git commit -qam back`);
  project.sh(`${RESET}; git commit -qnam meant -m 'Store-Guard-Allow: reopened'`);
  expect(inCi(project)).toMatchObject(PASSED);
});

test("a reset by way of a broken file is refused", () => {
  const project = pushed();
  project.sh(`${RESET}; mv ${T1} ../reset; echo '{' > ${T1}; git commit -qnam broken`);
  expect(project.sh(`mv ../reset ${T1}; git commit -qnam mended; git push origin main`)).toMatchObject(REFUSED);
});

test.each(["literal", "glob", "noglob", "icase"])("--%s-pathspecs changes no verdict", (kind) => {
  const project = pushed();
  project.sh(`${RESET}; git commit -qnam reset -m 'Store-Guard-Allow: reopened'`);
  expect(project.sh(`git --${kind}-pathspecs push origin main`)).toMatchObject(PASSED);
});

test("what was forced in a worktree can be pushed after the worktree is removed", () => {
  const project = pushed();
  project.sh(`git worktree add -q ../tree; cd ../tree; ${FORCE}; git commit -qam forced`);
  expect(project.sh("git worktree remove --force ../tree; git merge tree; git push origin main")).toMatchObject(PASSED);
});

test("a --force excuses its own commit whatever followed it, and no later reset", () => {
  const project = pushed();
  project.sh(`${FORCE}; git commit -qam forced; ${moving("abandoned")}`);
  expect(project.sh("git push origin main; git commit -qam end; git push origin main")).toMatchObject(PASSED);
  expect(project.sh(`${RESET}; git commit -qnam reset; git push origin main`)).toMatchObject(REFUSED);
});

test("two overrides of one record pass in one commit", () => {
  const project = pushed(inStore({ "tasks/T1": task({ status: "abandoned", summaries: { plan: summary() } }) }));
  project.sh(`${FORCE}; store-cli write task '${JSON.stringify(task())}' --force`);
  expect(project.record("tasks/T1")).toEqual(task());
  expect(project.sh("git commit -qam both; git push origin main")).toMatchObject(PASSED);
});

test("revert -n keeps its consent, also in a reftable repository where git has those", () => {
  const project = teamProject({}, { before: "git refs migrate --ref-format=reftable || true" });
  project.sh(`${moving("abandoned")}; git commit -qam end; git revert -n HEAD`);
  expect(project.sh("git commit -qm back")).toMatchObject(PASSED);
});

test("cherry-pick --continue keeps the consent of the picked commit", () => {
  const project = pushed();
  project.sh(`git checkout -qb work; ${RESET}; echo a > sub/.keep; git commit -qnam reset -m 'Store-Guard-Allow: why'`);
  project.sh("git checkout -q main; echo b > sub/.keep; git commit -qam other; git cherry-pick work || git add sub");
  expect(project.sh("git cherry-pick --continue; git push origin main")).toMatchObject(PASSED);
});

test("a merge without conflicts is judged with the branch that it merges", () => {
  const project = pushed();
  project.sh(`git checkout -qb work; ${RESET}; echo '{' > .forge/store/features/F1.json; git commit -qnam damage`);
  project.sh(`git checkout -q main; ${retitling("one")}`);
  expect(project.sh("git merge work")).toMatchObject({ code: 0, stderr: expect.not.stringContaining("fault:") });
});

test("a merge with two bases passes, unless it loses what a side added", () => {
  const project = pushed({});
  const commit = (fields, flags = "") => {
    project.put({ [T1]: task(fields) });
    project.sh(`git commit -qnam change ${flags}`);
  };
  const allowed = "-m 'Store-Guard-Allow: to be done again'";
  project.sh("git checkout -qb left");
  commit({ summaries: { plan: summary() } });
  project.sh("git checkout -qb right main");
  commit({ summaries: { review_plan: summary() } });
  project.sh("git tag tip; git merge left; git checkout -q left; git merge tip");
  commit({ summaries: { review_plan: summary() } }, allowed);
  project.sh("git checkout -q right");
  commit({ summaries: { plan: summary(), implementation: summary() } }, allowed);
  project.sh("git merge --no-commit left || true");
  project.put({ [T1]: task() });
  expect(project.sh("git commit -qam merged")).toMatchObject({ code: 1, stderr: expect.stringContaining("drops") });
  project.put({ [T1]: task({ summaries: { implementation: summary() } }) });
  expect(project.sh("git commit -qam merged; git push origin right")).toMatchObject(PASSED);
  expect(inCi(project)).toMatchObject(PASSED);
});

test.each([
  ["git checkout -q work; git rebase main", "git rebase --continue"],
  ["git cherry-pick work", "git cherry-pick --continue"],
  ["git merge --squash work", "git commit -qm squashed"],
  ["git checkout -q work; git reset -q HEAD^; git stash -q; git checkout -q main; git stash pop", "git commit -qm pop"],
])("keeping your side of a conflict in `%s` can be committed and pushed", (opening, closing) => {
  const project = pushed({});
  project.sh(`git checkout -qb work; ${moving("planned")}; git commit -qam plan; git checkout -q main`);
  project.sh(`${moving("abandoned")}; git commit -qam end; git push -q origin main`);
  expect(project.sh(opening).code).toBe(1);
  keeping(project, "$2");
  expect(project.record("tasks/T1").status).toBe("planned");
  expect(project.sh(`git add ${T1}; ${closing}; git push origin HEAD`)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("Store-Guard-Allow"),
  });
});

test("a conflict excuses no status that neither side had, and a rebase no reset that was not meant", () => {
  const project = pushed({});
  project.sh(`git checkout -qb work; ${moving("planned")}; git commit -qam plan; git checkout -q main`);
  project.sh(`${moving("abandoned")}; git commit -qam end; git push -q origin main; git cherry-pick work || true`);
  project.put({ [T1]: task() });
  expect(project.sh("git commit -qam picked")).toMatchObject(REFUSED);
  project.sh(`git commit -qnam picked; git checkout -qb next origin/main; ${retitling("one")}; git rebase next main`);
  expect(project.sh("git push origin main")).toMatchObject(REFUSED);
});

test("in a monorepo, a refusal names its project, and its remedy works from any folder", () => {
  const before = `${REMOTE}; mkdir "other's app"; cp -r .forge "other's app"; git add .; git commit -qm second`;
  const project = teamProject({}, { before });
  project.sh("store-guard setup pi --git; git push -q origin main", { cwd: "other's app" });
  for (const [cwd, line] of [
    [".", "git commit -qam slip"],
    ["sub", "git commit -qnam slip; git push origin main"],
  ]) {
    project.put({ [`other's app/${T1}`]: task({ title: cwd, status: "Draft" }) });
    const { code, stderr } = project.sh(line, { cwd });
    expect([code, stderr]).toEqual([1, expect.stringContaining(`project at ${project.at("other's app")}:`)]);
    const remedy = /Mend it with: (.*) \[schema]/.exec(stderr)[1];
    expect(project.sh(`${remedy}; git commit -qam mended; git push origin main`, { cwd })).toMatchObject(PASSED);
  }
  expect(project.record("tasks/T1")).toEqual(task());
});

test("the commit, the push and CI each name what a trailer allowed, and do not ask for it", () => {
  const project = pushed();
  project.put({ "sub/message": "reset\n\nStore-Guard-Allow: reopened\n" });
  const commit = project.sh(`${RESET}; cd sub; git commit -qaF message`);
  const push = project.sh("FORGE_ALLOW_FORCE=1 git push origin main");
  for (const { code, stdout, stderr } of [commit, push, inCi(project)]) {
    expect(stdout + stderr).toMatch(
      /T1\.json: warning: abandoned → draft.* Allowed by the .* trailer .*\("reopened"\)/,
    );
    expect([code, stdout + stderr]).toEqual([0, expect.not.stringContaining("--trailer")]);
  }
});

test("a trailer on another commit is not said to allow a forced move", () => {
  const project = pushed();
  project.sh(`${FORCE}; git commit -qam forced; store-guard set task T1 title=New`);
  const { stderr } = project.sh("git commit -qam title -m 'Store-Guard-Allow: other'; git push origin main");
  expect([stderr.includes("--trailer"), stderr.includes("Allowed by")]).toEqual([true, false]);
});

test("outside a merge, the side that was kept needs the trailer in CI, as the merge driver says", () => {
  const project = pushed({});
  // A squash with the same author time as the branch's commit would be taken for a rebase of that commit.
  const env = { GIT_AUTHOR_DATE: "2001-01-01T00:00:00Z" };
  project.sh(`git checkout -qb work; ${moving("planned")}; git commit -qam plan; git checkout -q main`, { env });
  project.sh(`${moving("abandoned")}; git commit -qam end; git tag -f first`);
  const option = /the commit needs: (.*)/.exec(project.sh("git merge --squash work").stderr)[1];
  keeping(project, "$2");
  project.sh("git commit -qam squashed");
  expect(inCi(project).code).toBe(2);
  project.sh(`git commit -q --amend --no-edit ${option.replace("<reason>", "a conflict")}`);
  expect(inCi(project)).toMatchObject(PASSED);
});

test("a push to a URL, which has no remote-tracking branch, is judged against what that remote has", () => {
  const project = teamProject(FINAL, { before: "git init -q --bare ../remote; git push -q ../remote main" });
  expect(project.sh(`${RESET}; git commit -qnam reset; git push ../remote main`)).toMatchObject(REFUSED);
});
