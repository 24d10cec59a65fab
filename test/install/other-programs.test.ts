// Ordinary Node programs must behave the same under every NODE_OPTIONS that the guard can set.
// To try another Node, name its folder in TEST_PATH.

import fs from "node:fs";
import { parse as parseToml } from "smol-toml";
import { beforeAll, expect, test } from "vitest";
import { ROOT, scratchFolder } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { words } from "../support/records.ts";

const ORDER = `Promise.resolve().then(() => console.log("promise")); process.nextTick(() => console.log("tick"));`;
const FILES = {
  "main.cjs": `console.log(require.main === module, require("./library.js"), process.execArgv); ${ORDER}`,
  "library.js": "module.exports = 1;",
  "main.mjs": `import one from "./library.js"; console.log(await one); ${ORDER}`,
  "main.other": "console.log(require.main === module);",
  "plain.ts": "const one: number = 1; console.log(one);",
  // Node's own stripping of types refuses an enum, so only a loader can run this.
  "enum.ts": "enum Size { Small } console.log(Size.Small, require.main === module);",
  "tsconfig.json": { compilerOptions: { module: "commonjs" }, "ts-node": { transpileOnly: true } },
  "worker.cjs": `const { Worker, isMainThread } = require("worker_threads");
    if (isMainThread) new Worker(__filename); else console.log(require("./library.js"));`,
  "one.test.cjs": `require("node:test")("adds", () => require("node:assert").equal(require("./library.js"), 1));`,
  ".forge/mcp/server.cjs": `const child = require("child_process").spawnSync("node", process.argv.slice(2), { stdio: "inherit" });
    process.exitCode = child.status;`,
  ".codex/config.toml": '[mcp_servers.forge]\ncommand = "node"\n',
};

const project = makeProject(FILES);
const HOME = scratchFolder();
/** For each place that the guard sets NODE_OPTIONS in: the value, and the command that starts a program there. */
const places = {};

beforeAll(() => {
  const options = { env: { HOME } };
  expect(project.guard(words("setup claude codex"), options).code).toBe(0);
  const inHome = (file) => fs.readFileSync(`${HOME}/${file}`, "utf8");
  const server = parseToml(project.text(".codex/config.toml")).mcp_servers.forge.env;
  const direct = [
    JSON.parse(project.guard(words("env --json"), options).stdout),
    JSON.parse(inHome(".claude/settings.json")).env,
    parseToml(inHome(".codex/config.toml")).shell_environment_policy.set,
  ];
  for (const { NODE_OPTIONS } of direct) places[NODE_OPTIONS] = { start: ["node"], env: { HOME, NODE_OPTIONS } };
  // Only Forge's server gets this value, so another program meets it as the server's child, such as a git hook.
  const start = ["node", ".forge/mcp/server.cjs"];
  places["the server"] = { start, env: { ...server, HOME } };
  places["the server under another home"] = { start, env: { ...server, HOME: scratchFolder() } };
});

test.each([
  ["CommonJS", ["main.cjs"]],
  ["an ES module", ["main.mjs"]],
  ["a script with another extension", ["main.other"]],
  ["a script in an argument", ["-e", ORDER]],
  ["TypeScript by ts-node", ["-r", `${ROOT}/node_modules/ts-node/register`, "enum.ts"]],
  ["TypeScript by tsx", ["--import", `${ROOT}/node_modules/tsx/dist/loader.mjs`, "enum.ts"]],
  ["a worker", ["worker.cjs"]],
  ["node --test", ["--test", "--test-reporter=dot", "one.test.cjs"]],
])("%s runs as it does without the guard", (_, args) => {
  expect(expectNoDifference(args).code).toBe(0);
});

test("TypeScript by Node itself runs as it does without the guard, or fails alike on a Node that cannot", () => {
  const stripsTypes = project.run(["node", "-p", "Boolean(process.features.typescript)"]).stdout === "true\n";
  expect(expectNoDifference(["plain.ts"]).code).toBe(stripsTypes ? 0 : 1);
});

/** Returns the result without the guard. Process ids and the frames of a stack are left out of the comparison. */
function expectNoDifference(args) {
  const resultOf = (start, env) => {
    const result = project.run([...start, ...args], { env });
    return { ...result, stderr: result.stderr.replace(/^\(node:\d+\)|^ +at .*\n/gm, "") };
  };
  const unguarded = resultOf(["node"], { HOME });
  for (const [place, { start, env }] of Object.entries(places)) expect(resultOf(start, env), place).toEqual(unguarded);
  return unguarded;
}
