import fs from "node:fs";
import path from "node:path";
import { parse as parseToml } from "smol-toml";
import { describe, expect, test } from "vitest";
import { LAUNCHER } from "../../src/agents/agent.ts";
import { AGENT_NAMES, agentNamed } from "../../src/agents/agents.ts";
import { GIT_ENV, git } from "../support/git.ts";
import { PAYLOADS } from "../support/hook.ts";
import {
  CACHE_HOME,
  copyPackage,
  isInstalled,
  OK,
  run,
  SHIMS,
  SYSTEM_PATH,
  scratchFolder,
  script,
} from "../support/processes.ts";
import { forgeProject, makeProject, REAL_FORGE, TOOL } from "../support/project.ts";
import { inStore, task, words } from "../support/records.ts";
import { IS_ROOT, OWNER } from "../support/users.ts";

const CLAUDE = ".claude/settings.json";
const BAD = "store-cli update-status task T1 status committed";

function machine(files = {}, guard = `${SHIMS}/store-guard`) {
  const project = makeProject(files);
  const env = {
    ...GIT_ENV,
    HOME: project.at("../home"),
    XDG_CACHE_HOME: CACHE_HOME,
    SHELL: "/bin/bash",
    PATH: SYSTEM_PATH,
  };
  project.put({ "../home/.bashrc": "alias l=ls" });
  git(project, "init -q");
  const setup = (line, options) => project.run([guard, "setup", ...words(line).filter(Boolean)], { env, ...options });
  const doctor = (agent, cwd) => project.guard(["doctor", agent], { env, cwd });
  const hook = (more = {}) => {
    const { command } = JSON.parse(project.text(CLAUDE)).hooks.PreToolUse[0].hooks[0];
    return project.run(["/bin/sh", "-c", command], {
      env: { ...env, PATH: "/nowhere", ...more },
      input: JSON.stringify(PAYLOADS.claude(BAD, project.root)),
    });
  };
  return { project, env, setup, doctor, hook };
}

const THEIRS = {
  [CLAUDE]: '{ "hooks": {} }',
  ".claude/settings.local.json": '\ufeff{\r\n\t"env": {"NODE_OPTIONS": "--no-warnings"}\r\n}',
  ".gemini/settings.json": "",
  ".codex/config.toml": '[shell_environment_policy.set]\nA = "1"\n[mcp_servers.forge]\ncommand = "node"',
};

test.each([[{}], [THEIRS]])("sets every agent up once, and --remove gives each file back (%#)", (files) => {
  const { project, setup } = machine(files);
  const before = project.snapshot();
  const all = `${AGENT_NAMES.join(" ")} --git`;
  expect(setup(`${all} --dry-run`).stdout).toContain("Would create .pi/extensions/store-guard.js");
  expect([project.snapshot(), project.has("../home/.local")]).toEqual([before, false]);
  expect(setup(all)).toMatchObject({ code: 0, stdout: expect.stringContaining("Still to do"), stderr: "" });
  const installed = project.snapshot();
  expect([setup(all).stdout.split("\n")[0], project.snapshot()]).toEqual(["Nothing to change.", installed]);
  const codexOfUser = parseToml(project.text("../home/.codex/config.toml"));
  expect(codexOfUser.shell_environment_policy.set.NODE_OPTIONS).toMatch(/^--require=/);
  if (files === THEIRS)
    expect(parseToml(project.text(".codex/config.toml")).mcp_servers.forge.env.NODE_OPTIONS).toMatch(/^--import=/);
  expect(setup("--remove")).toMatchObject({ code: 0, stdout: expect.stringMatching(/the preload, .*config.toml/) });
  expect(project.snapshot()).toEqual(before);
});

test("--user sets up the home folder alone, and a terminal's shell starts goose behind the guard", () => {
  const { project, env, setup, doctor } = machine();
  const before = project.snapshot();
  expect(setup(`${AGENT_NAMES.join(" ")} --user`).code).toBe(0);
  expect([project.snapshot(), AGENT_NAMES.map((name) => doctor(name, "sub").code)]).toEqual([
    before,
    AGENT_NAMES.map(() => 0),
  ]);
  const PATH = `${path.dirname(script(project.at("../bin/goose"), `node ${TOOL} update-status task T1 status committed`))}:${SYSTEM_PATH}`;
  expect(project.run(["bash", "-ic", "goose"], { env: { ...env, PATH } }).code).toBe(2);
  setup("--user --remove");
  expect([
    fs.readdirSync(env.HOME).filter((name) => !/^\.(cache|local)$/.test(name)),
    project.text("../home/.bashrc"),
  ]).toEqual([[".bashrc"], "alias l=ls"]);
});

test("only a setup that succeeds begins the watch", () => {
  const { project, setup } = machine({ [CLAUDE]: "{ broken" });
  const isWatched = () => fs.readdirSync(project.at(".git")).some((name) => name.startsWith("store-guard-watch-"));
  expect([setup("pi --dry-run").code, setup("claude").code, isWatched()]).toEqual([0, 1, false]);
  expect([setup("pi").code, isWatched()]).toEqual([0, true]);
});

test("with no name it takes the agents that the project uses", () => {
  const { setup } = machine({ ".pi/.keep": "" });
  expect(setup("").stdout).toMatch(/^ok +pi /m);
});

test("what is committed is the same on every machine, guards who has set up, and lets others work", () => {
  const committed = [machine(), machine({}, `${copyPackage("it's elsewhere")}/shims/store-guard`)].map(
    ({ project, setup, hook }) => {
      setup(AGENT_NAMES.join(" "));
      expect(JSON.parse(hook().stdout).hookSpecificOutput.permissionDecisionReason).toMatch(/^block: true/);
      expect(hook({ HOME: scratchFolder() })).toEqual(OK);
      return git(project, "add .", "write-tree");
    },
  );
  expect(committed[0]).toBe(committed[1]);
});

test("keeps the user's own hook command, Node options and shell function", () => {
  const own = { type: "command", command: "./audit.sh && store-guard hook" };
  const { project, setup } = machine({
    [CLAUDE]: { env: { NODE_OPTIONS: "--no-warnings" }, hooks: { PreToolUse: [{ hooks: [own] }] } },
  });
  project.put({ "../home/.bashrc": "goose() { :; }\n" });
  const before = project.snapshot();
  expect(setup("claude").stdout).toMatch(/Move\s+the\s+NODE_OPTIONS\s+in/);
  expect(JSON.parse(project.text(CLAUDE)).hooks.PreToolUse[0].hooks).toEqual([own]);
  expect(JSON.parse(project.text(CLAUDE)).env.NODE_OPTIONS).toBe("--no-warnings");
  setup("--remove");
  expect(project.snapshot()).toEqual(before);
  expect([setup("goose --user").stdout, project.text("../home/.bashrc")]).toEqual([
    expect.stringContaining("store-guard run"),
    "goose() { :; }\n",
  ]);
});

test("hook uninstall after setup leaves no hook", () => {
  const { project, env, setup, doctor } = machine();
  setup("claude");
  project.guard(words("hook uninstall claude"), { env });
  expect(doctor("claude").stdout).toMatch(/no hook is\s+installed/);
});

test("a personal setting stays out of a file that git tracks", () => {
  const local = ".claude/settings.local.json";
  const { project, setup } = machine({ [local]: '{ "model": "x" }' });
  git(project, "add -f .claude");
  expect(setup("claude").stdout).toContain("git tracks");
  expect(project.text(local)).toBe('{ "model": "x" }');
});

test("--remove spares the exclude line while another worktree may need it", () => {
  const { project, setup } = machine();
  const isExcluded = () => project.text(".git/info/exclude").includes("settings.local.json");
  git(project, "commit --allow-empty -m first", "worktree add ../other");
  setup("claude");
  setup("claude --remove");
  expect(isExcluded()).toBe(true);
  git(project, "worktree remove ../other");
  setup("claude --remove");
  expect(isExcluded()).toBe(false);
});

test.each(["exit 1", "exit 127", "kill -ABRT $$"])(
  "the launcher takes the Node on PATH if its own ends in %s",
  (end) => {
    const { project, env, setup, hook } = machine();
    setup("claude");
    const launcher = `${env.HOME}/${LAUNCHER}`;
    const broken = script(`${env.HOME}/broken/node`, `ulimit -c 0; ${end}`);
    project.put({ [launcher]: project.text(launcher).replace(/^node=.+/m, `node=${broken}`) });
    script(`${env.HOME}/bin/node`, `exec '${process.execPath}' "$@"`);
    env.PATH = `${env.HOME}/bin:${env.PATH}`;
    expect(hook()).toMatchObject({ code: 0, stdout: expect.stringContaining('"deny"') });
    expect(project.run([launcher, "--version"], { env })).toEqual(project.guard(["--version"]));
  },
);

test("doctor cannot tell for a major version of an agent that was never tried", () => {
  const { project, env, setup } = machine();
  setup("opencode");
  const doctor = (version, ...args) => {
    script(`${env.HOME}/bin/opencode`, `echo ${version}`);
    return project.guard(["doctor", ...args], { env: { ...env, PATH: `${env.HOME}/bin:${SHIMS}:${SYSTEM_PATH}` } });
  };
  const cannotTell = expect.stringMatching(/^doctor cannot tell whether opencode is guarded/);
  expect(doctor("1.99.0", "opencode")).toMatchObject({ code: 0, stdout: expect.stringMatching(/^You are done/) });
  expect(doctor("2.0.1", "opencode")).toMatchObject({ code: 1, stdout: cannotTell });
  expect(doctor("2.0.1")).toMatchObject({ code: 0, stdout: cannotTell });
});

test("a hook finds another Node once its own is gone, and otherwise allows with a warning", () => {
  const { project, env, setup, hook } = machine();
  setup("claude");
  const launcher = `${env.HOME}/${LAUNCHER}`;
  if (isInstalled("shellcheck")) expect(run(["shellcheck", launcher])).toEqual(OK);
  project.put({
    [launcher]: project
      .text(launcher)
      .replace(/^node=.+/m, "node=/pruned/node")
      .replace(/ \/(usr|opt)\S*\/node\b/g, ""),
  });
  expect(hook()).toEqual({ ...OK, stderr: expect.stringMatching(/^warning: .*finds no Node.*\n$/) });
  script(`${env.HOME}/.nvm/versions/node/v18.0.0/bin/node`, "exit 1");
  script(`${env.HOME}/.nvm/versions/node/v24.0.0/bin/node`, `exec '${process.execPath}' "$@"`);
  expect(hook().stdout).toContain('"deny"');
});

test.each(["pi", "opencode"])("the extension for %s denies, and sets the environment", (name) => {
  const { project, env, setup } = machine();
  setup(name);
  fs.copyFileSync(project.at(agentNamed(name).hook({ root: project.root })[0].file), project.at("extension.mjs"));
  const use = {
    pi: 'm.default({ on: (_, ask) => console.log(ask({ toolName: "bash", input }, { cwd }).reason) })',
    opencode:
      'await (await m.StoreGuard({ directory: cwd }))["tool.execute.before"]({ tool: "bash" }, { args: input }).catch((error) => console.log(error.message))',
  };
  const code = `import * as m from "./extension.mjs"; const input = { command: "${BAD}" }; const cwd = process.cwd(); ${use[name]}; console.log(process.env.NODE_OPTIONS)`;
  expect(project.run(["node", "--input-type=module", "-e", code], { env }).stdout).toMatch(
    /^block: true\n.*--require=/s,
  );
});

describe("doctor <agent> fails", () => {
  const rewriting = (change) => (project) => {
    project.put({ ".claude/settings.local.json": null, [CLAUDE]: change(project.text(CLAUDE)) });
  };

  test.each([
    ["claude", "disableAllHooks", rewriting((text) => text.replace("{", '{"disableAllHooks":true,'))],
    ["claude", "lacks Write, Edit", rewriting((text) => text.replace("Write|Edit|", ""))],
    ["claude", "a comment", rewriting((text) => `// ours\n${text}`)],
    ["claude", "subfolder", rewriting((text) => text), "sub"],
    ["claude", "FORGE_HOOK_AUDIT", rewriting((text) => text.replace("{", '{"env":{"FORGE_HOOK_AUDIT":"1"},'))],
    ["claude", "async", rewriting((text) => text.replace('"timeout"', '"async": true, "timeout"'))],
    ["goose", "plugin.json is missing", (project) => project.put({ ".agents/plugins/store-guard/plugin.json": null })],
    ["gemini", "subfolder", () => {}, "sub"],
    ["pi", "not as store-guard writes it", (project) => project.put({ ".pi/extensions/store-guard.js": "" })],
  ])("for %s on %s", (agent, cause, breakIt, cwd) => {
    const { project, setup, doctor } = machine();
    setup(agent);
    expect(doctor(agent).code).toBe(0);
    breakIt(project);
    const { code, stdout } = doctor(agent, cwd);
    expect([code, stdout.replace(/\s+/g, " ")]).toEqual([1, expect.stringContaining(cause)]);
  });
});

describe("--git", () => {
  test.each([
    ["no hook", undefined],
    ["a shell hook", "#!/bin/sh -e\necho theirs >&2\nexit 0"],
  ])("beside %s stops a damaging commit, and no other", (_, theirs) => {
    const { project, env, setup } = machine(inStore({ "tasks/T1": task({ status: "committed" }) }));
    git(project, "add .forge/store", "commit -m first");
    if (theirs) fs.writeFileSync(project.at(".git/hooks/pre-commit"), theirs, { mode: 0o755 });
    const hooks = () => Object.entries(project.snapshot()).filter(([name]) => name.startsWith(".git/hooks"));
    const before = hooks();
    expect(setup("pi --git").code).toBe(0);
    const commit = (fields) => {
      project.put(inStore({ "tasks/T1": task(fields) }));
      return project.run(words("git commit -qam next"), { env });
    };
    expect(commit({ status: "draft" })).toMatchObject({ code: 1, stderr: expect.stringContaining("no legal route") });
    expect(commit({ status: "committed", title: "New" })).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(theirs ? "theirs" : "0 faults"),
    });
    setup("--git --remove");
    expect(hooks()).toEqual(before);
  });

  test("lets a commit through when the guard is broken", () => {
    const copy = copyPackage();
    const { project, env, setup } = machine({}, `${copy}/shims/store-guard`);
    setup("pi --git");
    fs.writeFileSync(`${copy}/dist/commands.cjs`, "syntax error(");
    git(project, "add .forge/store");
    expect(project.run(words("git commit -qm first"), { env })).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("SyntaxError"),
    });
  });

  test.skipIf(!IS_ROOT)("tells git's refusal of a repository from there being none", () => {
    const { project, setup } = machine();
    fs.chownSync(project.root, OWNER, OWNER);
    expect(setup("pi --git")).toMatchObject({ code: 1, stderr: expect.stringMatching(/git refuses.*safe\.directory/) });
    project.put({ ".git": null });
    expect(setup("pi --git")).toMatchObject({ code: 1, stderr: expect.stringContaining("git init") });
  });

  test.skipIf(!REAL_FORGE)("lets commit-task.cjs commit", () => {
    const project = forgeProject({
      ...inStore({ "tasks/T1": task({ status: "approved" }) }),
      "work/T1/PLAN.md": "plan",
    });
    const env = { ...GIT_ENV, HOME: scratchFolder() };
    git(project, "init -q");
    project.guard(words("setup pi --git"), { env });
    const { stdout } = project.guard(
      words("run node .forge/tools/commit-task.cjs --task T1 --message done --skip-gate"),
      { env },
    );
    expect([JSON.parse(stdout).committed, project.record("tasks/T1").status]).toEqual([true, "committed"]);
  });
});
