// A project whose folder is `App` on disk and `app` in git, as after `mv app App` on a disk that ignores case.

import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { git, gitProject } from "../support/git.ts";
import { PAYLOADS } from "../support/hook.ts";
import { isInstalled, ROOT, run, scratchFolder } from "../support/processes.ts";
import { inStore, move, task, write } from "../support/records.ts";

function renamedProject() {
  const library = `${scratchFolder()}/two-spellings.so`;
  expect(run(["cc", "-shared", "-fPIC", "-o", library, path.join(ROOT, "test/support/two-spellings.c")]).code).toBe(0);
  const project = gitProject();
  fs.mkdirSync(project.at("app"));
  git(project, "mv .forge app/.forge", "commit -qm move", "config core.ignoreCase true");
  fs.renameSync(project.at("app"), project.at("App"));
  const inApp = (command, options) => project.run(command, { cwd: "App", env: { LD_PRELOAD: library }, ...options });
  expect(inApp(["git", "status", "--porcelain"]).stdout).toBe("");
  return { project, inApp };
}

const canImitate = process.platform === "linux" && isInstalled("cc");

test.runIf(canImitate)("the hook denies its wipes, and recover brings back what was not committed", () => {
  const { project, inApp } = renamedProject();
  const hook = (command) =>
    inApp(["store-guard", "hook"], { input: JSON.stringify(PAYLOADS.claude(command, project.at("App"))) });
  expect(hook("rm -r .forge").code).toBe(0);
  for (const argv of [move("T1", "planned"), write("task", task({ taskId: "T2" }))]) inApp(["store-cli", ...argv]);
  expect(hook("git reset --hard")).toMatchObject({ code: 2, stderr: expect.stringContaining("task T1") });
  expect(hook("git clean -fd")).toMatchObject({ code: 2, stderr: expect.stringContaining("task T2") });
  expect(inApp(["git", "reset", "--hard"]).code).toBe(0);
  expect(inApp(["store-guard", "recover", "--yes"]).stdout).toContain("T1");
  expect(project.text("App/.forge/store/tasks/T1.json")).toContain("planned");
});

test.runIf(canImitate)("a staged illegal move is found", () => {
  const { project, inApp } = renamedProject();
  const [[file, record]] = Object.entries(inStore({ "tasks/T1": task({ status: "committed" }) }));
  project.put({ [`App/${file}`]: record });
  expect(inApp(["git", "add", "-u"]).code).toBe(0);
  expect(inApp(["store-guard", "scan", "--staged"]).stdout).toContain("draft → committed");
});
