// Changes that were meant pass the commit, and their consent travels to CI.

import fc from "fast-check";
import { expect, test } from "vitest";
import { consentIn } from "../../src/commits/versions.ts";
import { awkwardText, runs } from "../support/arbitraries.ts";
import { teamProject } from "../support/git.ts";
import { run } from "../support/processes.ts";
import { event, inStore, task, words, write } from "../support/records.ts";

const givesConsent = (message) => consentIn(message) !== undefined;
const FINAL = inStore({ "tasks/T1": task({ status: "abandoned" }) });
const RESET = "sed -i.old s/abandoned/draft/ .forge/store/tasks/T1.json";
const inCi = (project) => project.sh("rm -rf ../ci; git clone -q . ../ci; cd ../ci; store-guard scan --since first");
const tagged = (files = FINAL) => teamProject(files, { before: "git tag first" });

test("a reset is refused with a command that commits it, and that passes in CI", () => {
  const project = tagged();
  const { code, stderr } = project.sh(`${RESET}; git commit -qam reset`);
  expect([code, stderr]).toEqual([1, expect.not.stringContaining("store-guard undo")]);
  const command = /commit it with: (.*) \[transition]/.exec(stderr)[1].replace("<reason>", "a slip");
  expect(project.sh(`${command} -qam reset`).code).toBe(0);
  expect(inCi(project)).toMatchObject({ code: 0, stdout: expect.stringContaining("warning: abandoned → draft") });
});

test("consent in one commit excuses no other", () => {
  const project = tagged();
  project.sh(
    `store-guard set task T1 title=New; git commit -qam title --trailer 'Store-Guard-Allow: x'; ${RESET}; git commit -qnam reset`,
  );
  expect(inCi(project)).toMatchObject({ code: 2, stdout: expect.stringContaining("Store-Guard-Allow: <reason>") });
});

test("a revert passes in CI", () => {
  const project = teamProject();
  expect(
    project.sh("store-cli update-status task T1 status abandoned; git commit -qam end; git tag first; git revert HEAD")
      .code,
  ).toBe(0);
  expect(inCi(project).code).toBe(0);
});

test("a reset that is committed already gets a command that mends that commit", () => {
  const project = tagged();
  project.sh(`${RESET}; git commit -qnam reset`);
  const command = /run: (.*) \[transition]/.exec(inCi(project).stdout)[1].replace("<reason>", "a slip");
  expect([project.sh(command).code, inCi(project).code]).toEqual([0, 0]);
});

test
  .skipIf(process.platform !== "linux")
  .each([
    "git revert HEAD; git commit --amend --no-edit",
    "git switch -c work; git revert HEAD; git switch main; git merge --squash work; git commit",
  ])("a revert keeps its consent in %s", (line) => {
  const project = teamProject();
  project.sh("store-cli update-status task T1 status abandoned; git commit -qam end; git tag first");
  expect([project.sh(line).code, inCi(project).code]).toEqual([0, 0]);
});

test("a delete and then a write passes the commit, which shows the trailer", () => {
  const project = tagged();
  project.shim(words("delete task T1"));
  project.shim(write("task", task()));
  expect(project.sh("git commit -qam again")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("Store-Guard-Allow"),
  });
});

test.skipIf(process.platform !== "linux")("an --amend is judged against the commit before", () => {
  const project = teamProject();
  expect(
    project.sh(
      `store-cli update-status task T1 status abandoned; git commit -qam end; ${RESET}; git commit -qam fixed --amend --allow-empty`,
    ).code,
  ).toBe(0);
});

test.each([
  ["Store-Guard-Allow: a slip", 0],
  ["store-guard-allow:slip\r", 0],
  ["Store-Guard-Allow:\n\nlater", 2],
  ["See Store-Guard-Allow: in the docs", 2],
])("the message %j gives exit %i in CI", (line, code) => {
  const project = tagged();
  project.sh(`${RESET}; git commit -qnaF -`, { input: `Reset\n\n${line}\n` });
  expect(inCi(project).code).toBe(code);
});

test("a bundled schema fails no commit for a field of another Forge, and the project's own does", () => {
  const project = teamProject();
  project.put(inStore({ "events/S1/E1": event({ provider: undefined }) }));
  expect(project.sh("git add .forge/store; store-guard scan --staged").code).toBe(2);
  project.put({ ".forge/schemas/event.schema.json": null });
  expect(project.sh("store-guard scan --staged").code).toBe(0);
  project.put(inStore({ "events/S1/E1": event({ role: undefined }) }));
  expect(project.sh("git add .forge/store; store-guard scan --staged").code).toBe(2);
});

test("each trailer with a reason that git reads gives consent, and no message without its key does", () => {
  const piece = fc.oneof(awkwardText, fc.constantFrom("\n", "\r\n", "\n  ", " ", "why", "\nSigned-off-by: x"));
  const key = fc.constantFrom(
    "Store-Guard-Allow:",
    "store-guard-allow :",
    "Store-Guard-Allowed:",
    "No-Store-Guard-Allow:",
  );
  let read = 0;
  const property = fc.property(key, fc.array(piece, { maxLength: 3 }), (start, pieces) => {
    const input = `Subject\n\n${start}${pieces.join("")}\n`;
    const isRead = /^store-guard-allow: *\S/im.test(run(["git", "interpret-trailers", "--parse"], { input }).stdout);
    if (isRead) read += 1;
    if (isRead || /^No-|Allowed/.test(start)) expect(givesConsent(input)).toBe(isRead);
  });
  fc.assert(property, runs(200));
  expect([read > 20, givesConsent("Subject\n\nStore-Guard-Allow:\nSigned-off-by: x\n")]).toEqual([true, false]);
});
