// Runs each wipe for real in a copy of a repository, and compares what it lost with the hook's answer.

import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { answer } from "../../src/hook/answer.ts";
import { readToolUse } from "../../src/hook/payload.ts";
import { gitProject } from "../support/git.ts";
import { askHook, PAYLOADS } from "../support/hook.ts";
import { OK, run, scratchFolder } from "../support/processes.ts";
import { event, inStore, task } from "../support/records.ts";

const TASKS = ".forge/store/tasks";
/** Every file that holds uncommitted work has this word in it, and no other file does. */
const WORK = "unsaved";
const workIn = (taskId) => task({ taskId, title: WORK });
const retitle = (id, title) =>
  `sed -i.old 's/"title": .*"/"title": "${title}"/' ${TASKS}/${id}.json; rm ${TASKS}/*.old`;

/** The branch `other` changes T3 and a source file, and adds T9 and another source file. */
const BRANCHES = `git checkout -qb other; ${retitle("T3", "theirs")}; sed s/T3/T9/ ${TASKS}/T3.json > ${TASKS}/T9.json
  echo theirs > src/a.txt; echo theirs > src/b.txt; git add .; git commit -qm other; git checkout -q main`;
const DIVERGE = "echo ours > src/a.txt; git commit -qam ours";
const CONFLICTING_STASH = `${retitle("T3", "stashed")}; echo stashed > src/a.txt; git stash -q; ${DIVERGE}; ! git stash pop`;

function repository(script, files) {
  const project = gitProject({
    "src/a.txt": "a\n",
    "package-lock.json": "{}\n",
    ".gitignore": "build\nevents\n",
    ...inStore({ "tasks/T3": task({ taskId: "T3" }) }),
    ".forge/tools": null,
  });
  expect(project.run(["sh", "-ec", `${BRANCHES}\n${script}`])).toMatchObject({ code: 0 });
  project.put(files);
  return project;
}

const OUTSIDE_WORK = { "package-lock.json": "[]\n", "src/b.txt": "mine\n", "build/out": "" };
const STORE_WORK = inStore({
  "tasks/T1": workIn("T1"),
  "tasks/T2": workIn("T2"),
  "events/S1/e1": event({ notes: WORK }),
});
const ALL_WORK = { ...OUTSIDE_WORK, ...STORE_WORK };

function monorepo() {
  const work = Object.entries(STORE_WORK).flatMap(([name, record]) => [
    [`apps/web/${name}`, record],
    [`apps/my api/${name}`, record],
  ]);
  const script = `mkdir -p apps/web; cp -R .forge apps/web; cp -R apps/web 'apps/my api'; git rm -qr .forge
    git add .; git commit -qm split`;
  return repository(script, { ...OUTSIDE_WORK, ...Object.fromEntries(work) });
}

function contentsOf(root) {
  const names = fs.readdirSync(root, { recursive: true }).filter((name) => !/^\.git\/|\.guard|\/logs\//.test(name));
  const files = names.filter((name) => fs.statSync(`${root}/${name}`).isFile());
  return Object.fromEntries(files.map((name) => [name, fs.readFileSync(`${root}/${name}`, "utf8")]));
}

function runInCopy(project, line) {
  const cwd = scratchFolder();
  run(["cp", "-a", `${project.root}/.`, cwd], { cwd });
  const { code } = run(["sh", "-c", line], { cwd });
  const head = run(["git", "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"], { cwd }).stdout;
  return { code, head, files: contentsOf(cwd) };
}

function denialOf(project, line) {
  const use = readToolUse(JSON.stringify(PAYLOADS.claude(line, project.root)));
  return use && answer(use, true);
}

/** A line with a fix is denied, and its fix ends as the line itself would, except that all work is still there. */
function compare(project, line, expected) {
  const work = Object.entries(contentsOf(project.root)).filter(([, text]) => text.includes(WORK));
  const unguarded = runInCopy(project, line);
  const lost = work.filter(([name, text]) => unguarded.files[name] !== text);
  const denial = denialOf(project, line);
  expect(denial !== undefined, denial).toBe(lost.length > 0);
  const fix = /^fix: (.*)$/m.exec(denial ?? "")?.[1];
  expect(denial ? (fix ? "fix" : "no fix") : "allowed", denial).toBe(expected);
  if (!denial) return;
  const counts = [...denial.matchAll(/changes to (\d+) record/g)].map(([, count]) => Number(count));
  expect(counts.reduce((sum, count) => sum + count)).toBe(lost.length);
  if (!fix) return;
  const fixed = line.replace(/\b(git|rm) .*/, () => fix);
  expect(denialOf(project, fixed)).toBeUndefined();
  const files = { ...unguarded.files, ...Object.fromEntries(work) };
  expect(runInCopy(project, fixed), fixed).toEqual({ code: 0, head: unguarded.head, files });
}

const SITUATIONS = {
  "with work in the store": [
    () => repository(":", ALL_WORK),
    {
      fix: [
        "git restore . ':!package-lock.json'",
        "git restore ':!package-lock.json'",
        "git restore '*.json'",
        "git restore package-lock.json ':(glob)**/T?.json'",
        "git checkout src .",
        "git checkout HEAD -- . ':^src'",
        "git checkout other -- src '*/T1.json'",
        "cd src && git restore :/ ':!a.txt'",
        "git clean -fd -e .forge/store/events",
        "git clean -fdxe .forge/store/events",
        "git clean -qfdX",
        "git clean -fd -- . ':!src'",
        "git reset --hard other",
        "git checkout -f other",
        "git switch -f -c next other",
      ],
      "no fix": ["git restore '*/T?.json'"],
      allowed: [
        "git restore . ':!.forge'",
        "git restore .forge ':!*/T1.json'",
        "git restore . no-such-file",
        "git checkout other",
        "git clean -fd -e T2.json",
        "git clean -fdx -e .forge",
        "git checkout -f -b other",
        "git switch -f HEAD",
      ],
    },
  ],
  "with a new record staged": [
    () => repository(`sed 's/T3/T2/; s/"title": "/&${WORK}/' ${TASKS}/T3.json > ${TASKS}/T2.json; git add .`, {}),
    { fix: ["git restore -SW .", "git reset --hard"], allowed: ["git checkout HEAD .", "git restore ."] },
  ],
  "with an untracked record that the target has too": [
    () => repository(":", inStore({ "tasks/T9": workIn("T9") })),
    { fix: ["git reset --hard other"], "no fix": ["git checkout -f other"], allowed: ["git reset --hard"] },
  ],
  "where only a progress log stops a switch": [
    () =>
      repository(
        `git checkout -q other; mkdir -p .forge/store/events/S1; echo a > .forge/store/events/S1/progress.log
        git add -f .forge; git commit -qm log; git checkout -q main`,
        { ...STORE_WORK, ".forge/store/events/S1/progress.log": "b\n" },
      ),
    { "no fix": ["git checkout -f other"] },
  ],
  "where git ignores all of .forge": [
    () =>
      repository(
        "git rm -qr --cached .forge; echo .forge >> .gitignore; git commit -qam ignore; rm -r .forge/store",
        STORE_WORK,
      ),
    { "no fix": ["git clean -fdX"], allowed: ["git clean -fd", "git reset --hard"] },
  ],
  "in a merge with a conflict": [
    () => repository(`${DIVERGE}; ! git merge other`, STORE_WORK),
    { fix: ["git clean -fd"], allowed: ["git restore ."] },
  ],
  "in a monorepo": [
    monorepo,
    {
      fix: [
        "git reset --hard",
        "git restore .",
        "git clean -fdx",
        "cd apps/web && git reset --hard",
        "cd src && git checkout -f",
        "git checkout apps package-lock.json",
        "git restore apps/web",
      ],
      "no fix": ["rm -rf apps"],
      allowed: ["git restore src", "cd src && git clean -fd"],
    },
  ],
};

describe.each(Object.entries(SITUATIONS))("%s", (_, [make, linesByAnswer]) => {
  let project = null;
  const cases = Object.entries(linesByAnswer).flatMap(([expected, lines]) => lines.map((line) => [line, expected]));
  test.each(cases)("%s: %s", (line, expected) => {
    project ??= make();
    compare(project, line, expected);
  });
});

test("in a monorepo the denial names each project, and the snapshot covers each", () => {
  const project = monorepo();
  const { stderr } = askHook(project, "git reset --hard");
  expect(stderr).toMatch(/of the project "?apps\/my api"?: task T1/);
  expect(stderr).toMatch(/of the project "?apps\/web"?: task T1/);
  expect(askHook(project, "./prepare.sh; git reset --hard")).toEqual(OK);
  project.run(["git", "reset", "--hard"]);
  for (const cwd of ["apps/web", "apps/my api"]) {
    project.guard(["recover"], { cwd });
    expect(project.text(`${cwd}/${TASKS}/T1.json`)).toContain(WORK);
  }
});

test.each([
  ["a merge", `${DIVERGE}; ! git merge other`],
  ["a squash merge", "git merge --squash other"],
  ["a squash merge with a conflict", `${DIVERGE}; ! git merge --squash other`],
  ["a cherry-pick", `${DIVERGE}; ! git cherry-pick other`],
  ["a revert", `${retitle("T3", "changed")}; git commit -qam changed; git revert -n HEAD`],
  ["a stash pop", CONFLICTING_STASH],
  ["a stash pop whose conflict is resolved", `${CONFLICTING_STASH}; git add src`],
])("a reset may give up %s, and recover brings back only the work beside it", (_, script) => {
  const project = repository(script, inStore({ "tasks/T1": workIn("T1"), "tasks/T2": workIn("T2") }));
  project.run(["git", "add", `${TASKS}/T2.json`]);
  expect(askHook(project, "git reset --hard")).toEqual(OK);
  project.run(["git", "reset", "--hard"]);
  expect(project.guard(["recover"]).code).toBe(0);
  const status = project.run(["git", "status", "--porcelain", TASKS]).stdout;
  expect(status).toBe(` M ${TASKS}/T1.json\n?? ${TASKS}/T2.json\n`);
  expect([project.record("tasks/T1").title, project.record("tasks/T2").title]).toEqual([WORK, WORK]);
});

test("what a stash still holds may be wiped, and what a dropped one held may not", () => {
  const project = repository(":", STORE_WORK);
  const wipes = ["git reset --hard", "git clean -fd"];
  project.run(["sh", "-ec", "git stash -u; git stash apply"]);
  expect(wipes.map((line) => denialOf(project, line))).toEqual([undefined, undefined]);
  project.run(["git", "stash", "drop"]);
  for (const line of wipes) expect(denialOf(project, line)).toContain("rule: discard");
});
