// forge-cli, as a small program in its place that loads the extension and starts store-cli as it does.

import fs from "node:fs";
import { expect, test } from "vitest";
import { entriesOf } from "../support/history.ts";
import { newHome, OK, SYSTEM_PATH } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { move, task, words, write } from "../support/records.ts";

const PROGRAM = `#!/usr/bin/env node
import { spawnSync } from "node:child_process";
const call = [".forge/tools/store-cli.cjs", ...process.argv.slice(3)];
if (process.argv[2] !== "store") {
  const { default: register } = await import(process.cwd() + "/.pi/extensions/store-guard.js");
  register({ on: (_, see) => see({ toolName: "read" }, { sessionManager: { getSessionId: () => "s1" } }) });
}
const [file, ...args] = process.argv[2] === "shell" ? ["bash", "-c", 'node "$@"', "bash", ...call] : ["node", ...call];
process.exitCode = spawnSync(file, args, { stdio: "inherit" }).status;
`;

function withForge(folder) {
  const project = makeProject({ "package.json": { type: "module" }, [`${folder}/forge.mjs`]: PROGRAM });
  const env = { ...newHome(), PATH: `${project.at("sub")}:${SYSTEM_PATH}`, SHELL: "/bin/bash" };
  fs.chmodSync(project.at(`${folder}/forge.mjs`), 0o755);
  fs.symlinkSync(project.at(`${folder}/forge.mjs`), project.at("sub/forge"));
  return { project, env, guard: (line) => project.guard(words(line), { env }) };
}

test("setup finds it, and its store tool is treated as a server, but not its shell", () => {
  const { project, env, guard } = withForge("lib/forgecli");
  expect(guard("setup")).toMatchObject({ code: 0, stdout: expect.stringMatching(/forge-cli +covered/) });
  const stray = write("task", task({ sprintId: "none" }));
  const warning = expect.stringMatching(/^warning: /);
  expect(project.run(["forge", "tool", ...stray], { env })).toEqual({ ...OK, stdout: warning });
  expect(project.run(["forge", "shell", ...stray], { env })).toEqual({ ...OK, stderr: warning });
  expect(entriesOf(project)).toMatchObject([{ agent: "forge-cli", session: "s1" }]);
});

test("forge store in a terminal is reported until --user gives it a function", () => {
  const { project, env, guard } = withForge("lib/forgecli");
  const state = () =>
    JSON.parse(guard("doctor forge-cli --json").stdout).checks.find(({ name }) => name === "forge store").status;
  guard("setup forge-cli");
  expect([state(), guard("setup forge-cli --user").code, state()]).toEqual(["note", 0, "ok"]);
  expect(
    project.run(["bash", "-c", `. ~/.bashrc; forge store ${move("T1", "committed").join(" ")}`], { env }).code,
  ).toBe(2);
});

test("another product named forge is neither taken for it nor wrapped", () => {
  const { env, guard } = withForge("lib/foundry");
  expect(guard("setup").stderr).toContain("found no agent");
  guard("setup forge-cli --user");
  expect(fs.existsSync(`${env.HOME}/.bashrc`)).toBe(false);
});

test("run --audit leaves Forge's own variable unset", () => {
  expect(
    makeProject().guard(["run", "--audit", "sh", "-c", 'echo "$STORE_GUARD_AUDIT|$FORGE_HOOK_AUDIT"']).stdout,
  ).toBe("1|\n");
});
