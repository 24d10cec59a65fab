// What looks like consent but is not, and the honest work that resembles it.

import { describe, expect, test } from "vitest";
import { teamProject } from "../support/git.ts";
import { inStore, sprint, task } from "../support/records.ts";

const T1 = ".forge/store/tasks/T1.json";
const REMOTE = "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main; git tag first";
const FINAL = inStore({ "tasks/T1": task({ status: "abandoned" }) });
const RESET = `sed -i.old s/abandoned/draft/ ${T1}; rm ${T1}.old`;
const TRAILER = "-m 'Store-Guard-Allow: meant'";
const AGENT = { env: { CLAUDECODE: "1" } };
const DELETE = "store-cli delete task T1";

const pushed = (files = FINAL) => teamProject(files, { before: REMOTE });
const moving = (status) => `store-cli update-status task T1 status ${status}`;
const writing = (fields) => `store-cli write task '${JSON.stringify(task(fields))}'; git add .forge/store`;
const inCi = (project) =>
  project.sh("rm -rf ../ci; git clone -q --no-local --single-branch . ../ci; cd ../ci; store-guard scan --since first");

/** The exit codes of the commit, the push and CI. A refused commit is made all the same, for the later checks. */
function verdicts(project, options = "-m change") {
  const commit = project.sh(`git commit -qa ${options}`).code;
  if (commit !== 0) project.sh(`git commit -qna ${options}`);
  return [commit, project.sh("git push -q origin HEAD").code, inCi(project).code];
}
const PASSED = [0, 0, 0];
const REFUSED = [1, 1, 2];

describe("deleting the whole store", () => {
  test.each(["git rm -rq .forge/store", "rm -r .forge/store/*/"])("by `%s` is refused until it has consent", (line) => {
    const project = pushed();
    project.sh(line);
    expect(verdicts(project)).toEqual(REFUSED);
    project.sh("git commit -qn --allow-empty -m later");
    const { stdout } = inCi(project);
    const command = /store: fault: this change deletes the whole store.*run: (.*) \[transition]/.exec(stdout)[1];
    expect([project.sh(`${command}; git push -q origin main`).code, inCi(project).code]).toEqual([0, 0]);
  });

  test("along with Forge itself is refused until it has consent, and leaves later commits alone", () => {
    const project = pushed();
    expect(project.sh("git rm -rq .forge; git commit -qm gone").code).toBe(1);
    expect(project.sh(`git commit -qm gone ${TRAILER}; git push -q origin main`).code).toBe(0);
    const later = project.sh("echo a > sub/.keep; git commit -qam later; git push -q origin main");
    expect([later, project.has(".forge")]).toEqual([{ code: 0, stdout: "", stderr: "" }, false]);
  });

  test("passes with a trailer, and so do later commits and a merge of it", () => {
    const project = pushed();
    project.sh("git checkout -qb work; git rm -rq --cached .forge/store");
    expect(verdicts(project, TRAILER)).toEqual(PASSED);
    project.sh("rm -r .forge/store; git checkout -q main; echo a > sub/.keep; git commit -qam other");
    expect(project.sh("git merge work; echo b > sub/.keep").code).toBe(0);
    expect(verdicts(project)).toEqual(PASSED);
  });

  test("is not what a change of paths.store does, even on a branch that is not checked out", () => {
    const project = pushed();
    project.put({ ".forge/config.json": { paths: { store: "db" } } });
    expect(project.sh("git checkout -qb work; git mv .forge/store db; git commit -qam moved").code).toBe(0);
    expect([inCi(project).code, project.sh("git checkout -q main; git push -q origin work").code]).toEqual([0, 0]);
  });
});

describe("an agent's delete and write", () => {
  test.each([
    ["in one commit", "true"],
    ["in two commits", "git commit -qam gone"],
    ["with a push between", "git commit -qam gone; git push -q origin main; git tag -f first"],
  ])("%s count as one move", (_, between) => {
    const project = pushed();
    expect(project.sh(`${DELETE}; ${between}; ${writing()}`, AGENT).code).toBe(0);
    expect(verdicts(project)).toEqual(REFUSED);
    project.sh(`git commit -q --amend ${TRAILER}`);
    expect([project.sh("git push -q origin main").code, inCi(project).code]).toEqual([0, 0]);
  });

  test.each([
    ["the deletion had consent", TRAILER, {}],
    ["the record is as it was", "", { status: "abandoned" }],
    ["other work reuses the id", "", { title: "Print dates" }],
  ])("pass where %s", (_, options, fields) => {
    const project = pushed();
    const deletion = `${DELETE}; git commit -qam gone ${options}; git push -q origin main; git tag -f first`;
    project.sh(`${deletion}; ${writing(fields)}`, AGENT);
    expect(verdicts(project)).toEqual(PASSED);
  });

  test("differ from a person's, which need the trailer only in CI", () => {
    const project = pushed();
    project.sh(`${DELETE}; git commit -qam gone; ${writing()}`);
    expect(verdicts(project)).toEqual([0, 0, 2]);
  });
});

describe("a revert", () => {
  const ENDED = `${moving("abandoned")}; git commit -qam end`;
  const SHARED = "git push -q origin main; git tag -f first";

  test.each(["echo a > sub/.keep", "store-guard set task T1 title=New"])("of `%s` excuses no reset", (other) => {
    const project = pushed({});
    project.sh(`${other}; git commit -qam other; ${ENDED}; ${SHARED}; git revert -n HEAD^; ${RESET}`);
    expect(verdicts(project, "--no-edit")).toEqual(REFUSED);
  });

  test.each([
    ["after other changes", `${ENDED}; store-guard set task T1 title=New; git commit -qam new`, "HEAD^"],
    ["of two steps", `${moving("planned")}; git commit -qam plan; ${ENDED}`, "HEAD HEAD^"],
    ["of a merge", `git checkout -qb work; ${ENDED}; git checkout -q main; git merge --no-ff work`, "-m 1 HEAD"],
  ])("passes %s", (_, work, reverted) => {
    const project = pushed({});
    expect(project.sh(`${work}; ${SHARED}; git revert -n ${reverted}`).code).toBe(0);
    expect([project.record("tasks/T1").status, verdicts(project, "--no-edit")]).toEqual(["draft", PASSED]);
  });

  test("passes in CI after the reverted commit has got a new id", () => {
    const project = pushed({});
    project.sh(`git checkout -qb work; ${ENDED}; git revert HEAD; git checkout -q main`);
    project.sh(`git cherry-pick -x work^; ${SHARED}; git cherry-pick work`);
    expect([project.record("tasks/T1").status, inCi(project).code]).toEqual(["draft", 0]);
  });
});

test("a commit on another branch is taken for the original of a rebased one by more than its author time", () => {
  const project = pushed({});
  const env = { GIT_AUTHOR_DATE: "2001-01-01T00:00:00Z" };
  project.sh(`git checkout -qb work; ${moving("planned")}; git commit -qam plan; git checkout -q main`, { env });
  project.sh(`${moving("abandoned")}; git commit -qam end; git tag -f first; git checkout work -- ${T1}`);
  const check = "rm -rf ../ci; git clone -q . ../ci; cd ../ci; store-guard scan --since first";
  expect(project.sh(`git commit -qnm reset; ${check}`, { env }).code).toBe(2);
  expect(project.sh(`git commit -qn --amend -C work; ${check}`).code).toBe(0);
});

test("a refusal sends an agent to the operator, and gives it no command", () => {
  const project = pushed();
  for (const line of [`${RESET}; git commit -qam reset`, "git commit -qnam reset; git push origin main"]) {
    const { code, stderr } = project.sh(line, AGENT);
    expect([code, stderr]).toEqual([1, expect.stringContaining("Tell the operator")]);
    expect(stderr).not.toMatch(/FORGE_ALLOW_FORCE|Store-Guard-Allow|trailer/);
  }
});

test.each([
  ["a repair by undo", "store-guard undo task T1 --yes"],
  ["a forced move", `FORGE_ALLOW_FORCE=1 ${moving("draft")} --force`],
])("%s, committed alone with a trailer, passes every check", (_, repair) => {
  const project = pushed({});
  project.sh(`${moving("abandoned")}; git commit -qam end; git push -q origin main; git tag -f first`, AGENT);
  const line = `${repair} && git commit --only -m Repair --trailer 'Store-Guard-Allow: why' -- ${T1}`;
  expect([project.sh(`${line}; git push -q origin main`).code, inCi(project).code]).toEqual([0, 0]);
});

describe("the advice brings back", () => {
  const FILES = inStore({ "tasks/T1": task({ description: "Long" }), "sprints/S1": sprint({ taskIds: ["T1"] }) });
  const adviceIn = ({ stdout, stderr }) =>
    /Mend it with: (store-guard (?:undo|recover) .*) \[/.exec(stdout + stderr)[1];

  test.each([
    ["a call", DELETE],
    ["rm", `rm ${T1}`],
    ["git rm", `git rm -q ${T1}`],
    ["a committed call", `${DELETE}; git commit -qam gone`],
    ["a commit", `${moving("planned")}; git commit -qam plan; git rm -q ${T1}; git commit -qm gone`],
  ])("a linked record that %s deleted", (_, deletion) => {
    const project = pushed(FILES);
    project.sh(deletion, AGENT);
    expect(project.sh(adviceIn(project.sh("store-guard scan"))).code).toBe(0);
    expect(project.sh("store-guard scan").stdout).toContain("0 faults, 0 warnings");
  });

  test("a linked record whose deletion is being committed", () => {
    const project = pushed(FILES);
    const advice = adviceIn(project.sh(`${DELETE}; git commit -qam gone`, AGENT));
    expect([project.sh(advice).code, project.record("tasks/T1")]).toEqual([0, task({ description: "Long" })]);
  });

  test.each([
    ["a write", writing(), "draft"],
    ["a write before a good move", `${writing()}; ${moving("planned")}`, "planned"],
    ["a write of a blank text", writing({ description: "" }), "draft"],
    ["an edit", `echo '${JSON.stringify(task())}' > ${T1}`, "draft"],
  ])("a field that %s dropped", (_, drop, status) => {
    const project = pushed(FILES);
    project.sh(`store-guard set task T1 description=Longer; ${drop}`, AGENT);
    expect(project.sh(adviceIn(project.sh("git commit -qam drop"))).code).toBe(0);
    expect(project.record("tasks/T1")).toEqual(task({ description: "Longer", status }));
  });
});
