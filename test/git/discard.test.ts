// The rule discard, against real git.

import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { shellLine } from "../../src/base/text.ts";
import { answer } from "../../src/hook/answer.ts";
import { projectsAtRisk } from "../../src/hook/discard/snapshot.ts";
import { readToolUse } from "../../src/hook/payload.ts";
import { followShell } from "../../src/hook/shell/follow.ts";
import { awkwardText, runs } from "../support/arbitraries.ts";
import { git, gitProject } from "../support/git.ts";
import { askHook, PAYLOADS } from "../support/hook.ts";
import { OK, scratchFolder } from "../support/processes.ts";
import { emit, event, inStore, move, task, write } from "../support/records.ts";

const SOURCES = { "src/a.txt": "a\n", ".gitignore": "build\n.forge/store/events\n" };

/** A changed record, a new one, an ignored event, and the same three outside the store. */
function worked() {
  const project = gitProject(SOURCES);
  git(project, "branch other");
  for (const argv of [move("T1", "planned"), write("task", task({ taskId: "T2" })), emit(event())]) project.shim(argv);
  project.put({ "src/a.txt": "changed\n", "src/new.txt": "", "build/out": "" });
  return project;
}

const split = (project) => {
  const entries = Object.entries(project.snapshot()).filter(([name]) => !name.startsWith(".git/"));
  return [true, false].map((isStore) => entries.filter(([name]) => name.startsWith(".forge/store") === isStore));
};

test("a pattern that takes the config along with the store is denied", () => {
  expect(askHook(worked(), "rm -rf .forge/*")).toMatchObject({ code: 2, stderr: expect.stringContaining("discard") });
});

test("a wildcard reaches .forge only if it starts with a dot, as in a shell", () => {
  const project = worked();
  expect(askHook(project, "rm -rf .fo*")).toMatchObject({ code: 2, stderr: expect.stringContaining("discard") });
  expect(askHook(project, "rm -rf *ge")).toEqual(OK);
});

test.each([
  "git reset --hard",
  "git fetch -q; git add -A && git reset -q --hard other",
  "git checkout -- .",
  "git checkout .",
  "cd src && git checkout HEAD -- ..",
  "git -C src restore :/",
  "git restore -SW --source HEAD .",
  "git checkout -f other",
  "git switch --discard-changes other",
  "git clean -fd",
  "git clean -qfdx",
  "env A=1 sh -c 'git clean -f -d .'",
  "rm -rf build .forge/store",
  "rm -r src .forge/store/*",
  "rm -fdR build .forge/store",
])("%s is denied, and its fix does the same but spares the store", (command) => {
  const project = worked();
  const unguarded = worked();
  const [store] = split(project);
  const { code, stderr } = askHook(project, command);
  expect([code, stderr]).toEqual([
    2,
    expect.stringMatching(/^block: true\nreason: .*uncommitted.*\n(.*\n)*rule: discard\n/),
  ]);
  const fixed = command.replace(
    /(git( -C src)? (reset|checkout|restore|switch|clean)|rm )[^']*/,
    () => /^fix: (.*)$/m.exec(stderr)[1],
  );
  expect(askHook(project, fixed)).toEqual(OK);
  expect([project.run(["sh", "-c", fixed]).code, unguarded.run(["sh", "-c", command]).code]).toEqual([0, 0]);
  expect(split(project)).toEqual([store, split(unguarded)[1]]);
  expect(split(unguarded)[0]).not.toEqual(store);
});

const project = worked();
const storesAtRisk = (command) =>
  projectsAtRisk(command, followShell(command, project.root), project.root).map(({ store }) => store);

test.each([
  "git reset HEAD",
  "git restore --staged .",
  "git stash -u",
  "git checkout HEAD -- src/a.txt",
  "git checkout -- src",
  "git checkout -b next",
  "cd src && git checkout .",
  "git clean -n -d",
  "git clean -fd src",
  "git restore .forge/store",
  "git clean -fd .forge/store/tasks",
  "git worktree remove --force x",
  "git stash && git reset --hard",
  "git diff --quiet && git reset --hard",
  "git diff --exit-code HEAD -- .forge && git reset --hard",
  "git commit -am x; git reset --hard",
  "git add . && git clean -fd",
  "./save.sh; git checkout .",
  "git reset --hard no-such-ref",
  "git reset --hard $REF",
  "GIT_DIR=/elsewhere git reset --hard",
  "echo 'git reset --hard'",
  "rm -rf build .forge/store/bugs .forge/store/.guard",
])("%s is allowed", (command) => expect(askHook(project, command)).toEqual(OK));

test.each([
  "git reset HEAD",
  "git restore --staged .",
  "git stash list",
  "git switch other",
  "git checkout -b next",
  "git commit -m 'clean up'",
  "git checkout HEAD -- src/a.txt",
  "cd src && rm -rf x",
  "docker rm web",
  "find src -name '*.txt' -delete",
])("%s needs no snapshot", (command) => expect(storesAtRisk(command)).toEqual([]));

test.each([
  "git reset --har",
  "git -c clean.requireForce=false clean -d",
  "git checkout --ours .",
  "git submodule foreach git clean -f",
  "rm -rI .forge",
  "ls | xargs rm",
  "find . -exec rm {} +",
  "wipe() { git stash; }; wipe",
  'eval "git reset --hard $1"',
  "echo 'git stash' | sh",
  "if true; git stash; end",
])("%s needs a snapshot", (command) => {
  expect(readToolUse(JSON.stringify(PAYLOADS.claude(command, project.root)))).toBeDefined();
  expect(storesAtRisk(command)).toEqual([project.at(".forge/store")]);
});

test("git clean without force is denied only where git's config lets it remove files", () => {
  const project = worked();
  expect(askHook(project, "git clean -d")).toEqual(OK);
  git(project, "config clean.requireForce no");
  expect(askHook(project, "git clean -d")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("fix: git clean -d -e"),
  });
  expect(askHook(project, "git clean -dn")).toEqual(OK);
});

test("BSD's sed -I rewrites a record, and perl's -I does not", () => {
  const codes = ["sed -I '' s/a/b/", "sed -EI.bak s/a/b/", "perl -Ilib show.pl"].map(
    (start) => askHook(project, `${start} .forge/store/tasks/T1.json`).code,
  );
  expect(codes).toEqual([2, 2, 0]);
});

test("with nothing to lose, or the rule off, nothing is denied, and no program of git's config runs", () => {
  const clean = gitProject({ ".gitattributes": "* filter=spy\n" });
  for (const key of ["filter.spy.clean", "core.fsmonitor"]) clean.run(["git", "config", key, "touch ran; cat"]);
  const wipes = ["git reset --hard", "git checkout .", "git clean -fd", "rm -r .forge/store"];
  clean.put({ ".forge/store/tasks/T1.json": clean.text(".forge/store/tasks/T1.json").replaceAll("\n", "\r\n") });
  expect(wipes.map((command) => askHook(clean, command).code)).toEqual([0, 0, 0, 0]);
  clean.put(inStore({ "tasks/T1": task({ title: "New" }), "tasks/T2": task({ taskId: "T2" }) }));
  expect([wipes.map((command) => askHook(clean, command).code), clean.has("ran")]).toEqual([[2, 2, 2, 2], false]);
  clean.put({ ".forge/guard/config.json": { rules: { discard: "off" } } });
  expect(askHook(clean, wipes[0]).code).toBe(0);
});

test("any git line that is denied would have changed the store, and its fix does not", { timeout: 0 }, () => {
  const project = worked();
  const saved = scratchFolder();
  const copy = (from, to) => project.run(["cp", "-a", `${from}/.`, to]);
  copy(project.root, saved);
  const [store] = split(project);
  const storeAfter = (line) => {
    const { code } = project.run(["sh", "-c", line], { input: "" });
    const [after, others] = split(project);
    for (const name of fs.readdirSync(project.root)) project.put({ [name]: null });
    copy(saved, project.root);
    return { code, after, others };
  };
  const pick = (line) => fc.constantFrom(...line.split(","));
  const word = fc.oneof(
    { weight: 6, arbitrary: pick(".,--,HEAD,other,src,:/,.forge,-f,-q,-d,-x") },
    {
      weight: 3,
      arbitrary: pick("-n,-p,-b,-B,-e,-s,-S,-W,-X,--soft,--detach,--staged,gone,main,HEAD~,*,:!.forge,..,-C"),
    },
    awkwardText,
  );
  const start = pick("reset --hard,checkout,checkout -f,switch -f,restore,clean -f,-C src checkout,-C src clean -fd");
  let denied = 0;
  const property = fc.property(start, fc.array(word, { maxLength: 3 }), (verb, rest) => {
    const line = `git ${verb} ${shellLine(rest)}`;
    const use = readToolUse(JSON.stringify(PAYLOADS.claude(line, project.root)));
    const reason = use && answer(use, true);
    if (!reason) return;
    denied += 1;
    const unguarded = storeAfter(line);
    // A line that git itself refuses has no result to compare with.
    const expected = unguarded.code === 0 ? { ...unguarded, after: store } : { after: store };
    if (unguarded.code === 0) expect(unguarded.after, line).not.toEqual(store);
    const fix = /^fix: (.*)$/m.exec(reason)?.[1];
    if (fix) expect(storeAfter(fix), `${line} → ${fix}`).toMatchObject(expected);
  });
  fc.assert(property, { ...runs(120), endOnFailure: true });
  expect(denied).toBeGreaterThan(15);
});
