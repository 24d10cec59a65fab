// Drives real goose and real Codex against the scripted model, through the hook and through store-guard run.
// GOOSE_BIN and CODEX_BIN name the programs. docs/agents.md says how to get them.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import { test } from "node:test";
import { SHIMS, SYSTEM_PATH, scratchFolder } from "../support/processes.ts";
import { makeProject, TOOL, TOOL_IN_USE } from "../support/project.ts";
import { words } from "../support/records.ts";
import { startModel } from "./model-server.ts";

const AGENTS = {
  goose: (url) => ({
    args: words("run --no-session --no-profile --with-builtin developer --max-turns 4 -t go"),
    env: {
      GOOSE_PROVIDER: "openai",
      GOOSE_MODEL: "scripted",
      GOOSE_MODE: "auto",
      GOOSE_TELEMETRY_ENABLED: "false",
      GOOSE_DISABLE_KEYRING: "1",
      GOOSE_DISABLE_SESSION_NAMING: "true",
      OPENAI_HOST: url,
      OPENAI_BASE_PATH: "v1/chat/completions",
    },
  }),
  codex(url, home, root) {
    fs.mkdirSync(`${home}/.codex`);
    const settings = [
      'model = "scripted"',
      'model_provider = "scripted"',
      'web_search = "disabled"',
      "check_for_update_on_startup = false",
      "analytics.enabled = false",
      "feedback.enabled = false",
      ...["apps", "plugins", "remote_plugin", "daemon_auto_start"].map((feature) => `features.${feature} = false`),
      `model_providers.scripted = { name = "scripted", base_url = "${url}/v1", wire_api = "responses", env_key = "OPENAI_API_KEY" }`,
      `projects.${JSON.stringify(root)}.trust_level = "trusted"`,
    ];
    fs.writeFileSync(`${home}/.codex/config.toml`, settings.join("\n"));
    // The only hook in this scratch project is the one under test, so nobody need be asked to trust it.
    return { args: words("exec -s workspace-write --dangerously-bypass-hook-trust go"), env: {} };
  },
};

const outside = Object.values(os.networkInterfaces())
  .flat()
  .filter(({ internal }) => !internal);
assert.deepEqual(outside, [], "Run this with npm run test:agents, which leaves the agents only loopback.");
console.log(`Against ${TOOL_IN_USE}.`);

for (const [name, configure] of Object.entries(AGENTS)) {
  for (const door of ["hook", "preload"]) {
    test(`${name} is refused by the ${door}, sends the fix, and the record changes`, async (context) => {
      const [project, HOME] = [makeProject(), scratchFolder()];
      const model = await startModel(`node ${TOOL} update-status task T1 status plan-approved`);
      context.after(model.stop);
      const { args, env } = configure(model.url, HOME, project.root);
      const options = {
        env: { ...env, HOME, PATH: SYSTEM_PATH, OPENAI_API_KEY: "dummy" },
        stdio: ["ignore", "pipe", "pipe"],
        timeout: 60_000,
      };
      project.run(["git", "init", "-q"]);
      if (door === "hook") assert.equal(project.guard(["hook", "install", name], options).code, 0);

      const program = process.env[`${name.toUpperCase()}_BIN`] ?? name;
      const opening = door === "hook" ? ["env"] : [`${SHIMS}/store-guard`, "run", "--"];
      const { code, stdout, stderr } = await project.start([...opening, program, ...args], options).done;
      assert.equal(code, 0, stdout + stderr);
      context.diagnostic(model.seen.results[0]);
      assert.match(model.seen.results[0], /draft → plan-approved is not a legal transition/);
      assert.match(project.log(), new RegExp(`door=${door} mode=enforce rule=transition`));
      assert.equal(project.record("tasks/T1").status, "planned", model.seen.results[1]);
    });
  }
}
