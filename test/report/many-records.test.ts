// One mistake in many records must not fill an agent's context.

import { describe, expect, test } from "vitest";
import { asText, batch } from "../support/batch.ts";
import { teamProject } from "../support/git.ts";
import { askHook } from "../support/hook.ts";
import { makeProject } from "../support/project.ts";
import { inStore, move, sprint, task, words, write } from "../support/records.ts";

const REMOTE = "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main";
const idsLike = (start) => Array.from({ length: 300 }, (_, at) => `${start}${at}`);
const IDS = idsLike("N");
const LONG_IDS = idsLike("L".repeat(200));

const tasks = (ids, fieldsAt = (_at) => ({})) =>
  inStore(Object.fromEntries(ids.map((taskId, at) => [`tasks/${taskId}`, task({ taskId, ...fieldsAt(at) })])));
const storeOf = (ids, fieldsAt?) => ({
  ...inStore({ "sprints/S1": sprint({ taskIds: ["T1", ...ids] }) }),
  ...tasks(ids, fieldsAt),
});
const wholeReport = (project, text) => project.run(["sh", "-c", /whole report, run: (.*)/.exec(text)[1]]).stdout;

function shortOutput({ code, stdout, stderr }, expectedCode) {
  expect([code, Buffer.byteLength(stdout + stderr) < 4000], stdout + stderr).toEqual([expectedCode, true]);
  return stdout + stderr;
}

describe("the checks of commits", () => {
  test("tell one mistake once, with a command that mends every record, while a piped scan has a line for each", () => {
    const project = teamProject(storeOf(IDS), { before: REMOTE });
    project.put(tasks(IDS, () => ({ owner: "me" })));
    const commit = shortOutput(project.sh("git commit -qam slip"), 1);
    expect(commit).toMatch(/^fault +300 like this: unknown field: owner/);
    expect(wholeReport(project, commit).match(/\.json: fault: /g)).toHaveLength(300);

    const push = shortOutput(project.sh("git commit -qnam slip; git push -q origin main"), 1);
    expect(project.guard(words("scan --since HEAD^")).stdout.match(/: fault: /g)).toHaveLength(300);
    const remedy = /Mend it with: (.*)/.exec(push)[1];
    shortOutput(project.sh(`${remedy}; git commit -qam mended; git push -q origin main`), 0);
  });

  test("stay short with many causes and long ids, and cut no command", () => {
    const project = teamProject(storeOf(LONG_IDS));
    project.put(tasks(LONG_IDS, (at) => (at < 100 ? { owner: "me" } : { [`${"字".repeat(90)}${at}`]: 1 })));
    project.put(inStore({ "tasks/T1": task({ title: undefined, owner: "me" }) }));
    const commit = shortOutput(project.sh("git commit -qam slip"), 1);
    expect(commit).toMatch(/Not shown: \d+ problems with other causes/);
    expect(commit).not.toMatch(/Mend it with: .*…/);
    expect(wholeReport(project, commit)).toContain(`${LONG_IDS[299]}.json: fault`);
  });

  test("show the one allowed change that is unlike the rest", () => {
    const project = teamProject(storeOf(IDS, (at) => ({ status: at === 150 ? "committed" : "abandoned" })));
    project.put(tasks(IDS));
    expect(shortOutput(project.sh("git commit -qam reset"), 1)).toContain("an agent must stop and ask");
    const commit = shortOutput(project.sh("git commit -qam reset -m 'Store-Guard-Allow: reopened'"), 0);
    expect(commit).toMatch(
      /299 like this: abandoned → draft.*committed → draft.*N150\.json\n +Allowed by .*"reopened"/s,
    );
    expect(commit).not.toContain("--trailer");
  });
});

describe("many calls", () => {
  const project = makeProject(storeOf(IDS));
  const skips = IDS.map((id) => move(id, "implementing"));

  test("a blocked batch keeps the block's lines, and its JSON has every call", () => {
    const calls = [...skips, write("task", task({ titel: "x" }))];
    const text = shortOutput(batch(project, calls), 2);
    expect(text).toMatch(/^block: true\nreason: line 1: draft → implementing is not a legal transition/);
    expect(text).toContain("fix: store-cli update-status task N0 status planned\nrule: transition\nmore: 299 more");
    expect(text).toContain("reason: line 301: ");
    expect(wholeReport(project, text).match(/^reason: line/gm)).toHaveLength(301);
    const { blocked } = JSON.parse(batch(project, calls, ["--json"]).stdout);
    expect([blocked.length, Object.keys(blocked[0])]).toEqual([301, ["line", "reasons", "fix", "example"]]);
  });

  test("a batch stays short with many causes and long calls", () => {
    const long = "字".repeat(1000);
    const calls = LONG_IDS.map((taskId, at) => write("task", task({ taskId, title: long, [`${long}${at}`]: 1 })));
    const text = shortOutput(batch(project, calls), 2);
    expect(text).toMatch(/^block: true\nreason: line 1: .*more: Not shown: \d+ problems with other causes/s);
    expect(text).not.toMatch(/^(fix|example): .*…/m);
  });

  test("a blocked set names its records", () => {
    const text = shortOutput(project.guard(words("set task --where status=draft owner=me")), 2);
    expect(text).toMatch(/^more: 300 more like this, such as task N\d+, /m);
  });

  test("a denied command says that it was not checked to its end", () => {
    const command = asText(skips.map((call) => ["store-cli", ...call]));
    const { stdout, stderr } = askHook(project, command);
    expect(Buffer.byteLength(stdout + stderr)).toBeLessThan(4000);
    expect(stdout + stderr).toMatch(/19 more like this.*The check stopped at 20/s);
  });

  test("a batch that lands tells each warning once", () => {
    const calls = IDS.slice(0, 60).map((taskId) => write("task", task({ taskId, sprintId: "gone" })));
    const { stderr, ...result } = batch(project, calls);
    shortOutput({ stderr, ...result }, 0);
    expect(stderr).toMatch(/^(warning: .*\n)+$/);
    expect(wholeReport(project, stderr).match(/^warning: line \d+: .*gone/gm)).toHaveLength(60);
  });
});
