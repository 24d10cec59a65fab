// What the tests of recover have in common.

import fs from "node:fs";
import { expect } from "vitest";
import { ENV, run, scratchFolder } from "./processes.ts";
import { words } from "./records.ts";

export const STORE = ".forge/store";

export const recover = (project, ...args) => project.guard(["recover", ...args]);

export function recoverJson(project, ...args) {
  const { code, stdout, stderr } = recover(project, "--json", ...args);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** Runs store-guard set with these words, and expects it to land. */
export function set(project, line, options) {
  const { code, stderr } = project.guard(words(`set ${line}`), options);
  expect(code, stderr).toBe(0);
}

/** Runs a call through the shim, and expects it to land. */
export function call(project, argv, options) {
  const { code, stderr } = project.shim(argv, options);
  expect(code, stderr).toBe(0);
}

/** The text of each file in the store by its name, without the guard's own files. */
export function storeOf(project, store = STORE) {
  const names = project.has(store) ? fs.readdirSync(project.at(store), { recursive: true }) : [];
  const files = names.filter(
    (name) => !name.startsWith(".guard") && fs.statSync(project.at(`${store}/${name}`)).isFile(),
  );
  return Object.fromEntries(files.map((name) => [name, project.text(`${store}/${name}`)]));
}

/** The options of a call that finds a wrapper for git on its PATH. The wrapper runs `script`, and then the real git. */
export function withGitThatFirst(script) {
  const folder = scratchFolder();
  const realGit = run(["sh", "-c", "command -v git"]).stdout.trim();
  fs.writeFileSync(`${folder}/git`, `#!/bin/sh\n${script}\nexec '${realGit}' "$@"\n`, { mode: 0o755 });
  return { env: { PATH: `${folder}:${ENV.PATH}` } };
}
