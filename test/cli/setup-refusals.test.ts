// Settings that setup cannot edit are left as they are, and the user is told.

import { expect, test } from "vitest";
import { scratchFolder } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { words } from "../support/records.ts";
import { as, CAN_SWITCH_USER, OWNER } from "../support/users.ts";

test("a key that appears twice is named", () => {
  const project = makeProject({ ".claude/settings.json": '{"hooks":{},"hooks":{}}' });
  const before = project.snapshot();
  expect(project.guard(words("setup pi claude"), { env: { HOME: scratchFolder() } })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"hooks" appears twice'),
  });
  expect(project.snapshot()).toEqual(before);
});

test.skipIf(!CAN_SWITCH_USER)("a read-only file is named", () => {
  const project = makeProject({ ".gemini/settings.json": "{}", "home/.keep": "" });
  project.run(["sh", "-c", `chown -R ${OWNER} .; chmod 444 .gemini/settings.json`]);
  const { code, stderr } = project.run([
    ...as(OWNER),
    `HOME=${project.at("home")}`,
    ...words("store-guard setup pi gemini"),
  ]);
  expect([code, stderr, project.has(".pi")]).toEqual([
    1,
    expect.stringMatching(/cannot write to .*settings.json. Nothing was changed/),
    false,
  ]);
});

test("doctor prints the preload's option only where setup cannot add it", () => {
  const HOME = scratchFolder();
  const config = `${HOME}/.codex/config.toml`;
  const project = makeProject();
  project.put({ [config]: '[shell_environment_policy.set]\nNODE_OPTIONS = "--no-warnings"\n' });
  const remedies = () => project.guard(words("doctor codex --json"), { env: { HOME } }).stdout;
  project.guard(words("setup codex"), { env: { HOME } });
  expect(remedies()).toMatch(/Add this to the NODE_OPTIONS in [^"]+config.toml: --require=/);
  project.put({ [config]: null });
  expect(remedies()).toContain("Run: store-guard setup codex");
  expect(remedies()).not.toContain("--require=");
});
