// Describes the agents that have no hook commands, and load a JavaScript module instead: OpenCode, pi and forge-cli.
// The guard writes that module, which sets up the environment and calls the hook. A project commits it, so it names no
// path of one machine or user. `doctor` knows an installed module by its exact text.

import path from "node:path";
import { SERVER_VARIABLE, WITHOUT_SHELL } from "../forge/mcp-server.ts";
import { type Agent, folderAt, LAUNCHER, matcherOf, type Setting, type Site, UNGUARDED_NOTICE } from "./agent.ts";
import { editTool, patchTool, writeTool } from "./file-edit.ts";

/** The text that each module starts with: the functions that run the guard. */
function extensionStart(agent: Agent, { root }: Site): string {
  // Only a project's module reaches machines that lack the guard, so only that one has the notice.
  const returnNotice = root === undefined ? "" : `  else return "${UNGUARDED_NOTICE}";\n`;
  return `// Written by store-guard setup. It blocks nothing on a machine where the guard is not set up.
import { spawnSync } from "node:child_process";
import { homedir } from "node:os";

const guard = homedir() + "/${LAUNCHER}";
const tools = /${matcherOf(agent)}/;
const run = (args, input) => spawnSync(guard, args, { input, encoding: "utf8", timeout: 10000 });

// Returns what to tell the user, if the guard does not answer.
function addShimAndPreload() {
  const { status, stdout } = run(["env", "--json"], "");
  if (status === 0 && stdout) Object.assign(process.env, JSON.parse(stdout));
${returnNotice}}

// The history names this agent and session, unless the user has set these variables.
function author(name, session = "") {
  const { STORE_GUARD_AGENT: agent, STORE_GUARD_SESSION: own, STORE_GUARD_SUPPLIED = "" } = process.env;
  const supplied = STORE_GUARD_SUPPLIED.split(" ");
  return {
    STORE_GUARD_AGENT: (agent !== supplied[0] && agent) || name,
    STORE_GUARD_SESSION: (own !== supplied[1] && own) || session,
    STORE_GUARD_SUPPLIED: name + " " + session,
  };
}

function reasonToDeny(tool_name, tool_input, cwd, session_id) {
  if (!tools.test(tool_name)) return undefined;
  const payload = { ${agent.eventKey}: "${agent.event}", tool_name, tool_input, ${agent.folderKey}: cwd, session_id };
  const { status, stderr } = run(["hook", "--agent", "${agent.name}"], JSON.stringify(payload));
  if (status === 0 && stderr) console.error(stderr.trim());
  return status === 2 ? stderr : undefined;
}
`;
}

/** What these agents have in common. The module makes the payload, and reads the hook's exit code. */
const WITH_MODULE = {
  eventKey: "event",
  folderKey: "cwd",
  shellTools: ["bash"],
  matchesLoosely: true,
  deniesBy: "exit-code",
  // The module sets up the environment when it is loaded, so no further settings are needed.
  environment: () => [],
  givesShims: true,
} satisfies Partial<Agent>;

/** The part of the plugin that follows `extensionStart`, and that connects its functions to OpenCode's events. */
const OPENCODE_REGISTRATION = `
export const StoreGuard = async ({ client, directory }) => {
  const notice = addShimAndPreload();
  // The full-screen interface hides stderr, and a run without that interface shows no toast.
  if (notice) console.error(notice);
  let isToastDue = Boolean(notice);
  return {
    "chat.message": async () => {
      if (isToastDue) client.tui.showToast({ body: { message: notice, variant: "warning" } }).catch(() => {});
      isToastDue = false;
    },
    "shell.env": async ({ sessionID }, { env }) => void Object.assign(env, author("opencode", sessionID)),
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      const reason = reasonToDeny(tool, args, directory, sessionID);
      if (reason) throw new Error(reason);
    },
  };
};
`;

export const opencode: Agent = {
  ...WITH_MODULE,
  name: "opencode",
  title: "OpenCode",
  triedMajor: 1,
  signs: [".opencode", "opencode.json"],
  event: "tool.execute.before",
  subfolderKey: "workdir",
  storeTool: "forge_store",
  fileTools: {
    write: writeTool("filePath", "content"),
    edit: editTool("filePath", "oldString", "newString", "replaceAll"),
    apply_patch: patchTool("patchText"),
  },
  hook(site: Site): Setting[] {
    const { root, home, env } = site;
    const folder = root ? `${root}/.opencode` : path.resolve(env.XDG_CONFIG_HOME || `${home}/.config`, "opencode");
    return [
      {
        type: "whole-file",
        file: `${folder}/plugins/store-guard.js`,
        text: extensionStart(opencode, site) + OPENCODE_REGISTRATION,
      },
    ];
  },
  looksUpwards: true,
  stillToDo: "Start a new OpenCode session.",
};

/** The part of the extension that follows `extensionStart`, and that connects its functions to pi's events. */
const PI_REGISTRATION = `
import { existsSync, realpathSync } from "node:fs";

export default function (pi) {
  const name = existsSync(process.argv[1] ?? "") && realpathSync(process.argv[1]).includes("/forgecli/") ? "forge-cli" : "pi";
  const notice = addShimAndPreload();
  if (notice) pi.on("session_start", (_, { hasUI, ui }) => (hasUI ? ui.notify(notice, "warning") : console.error(notice)));
  // forge-cli's store tool starts store-cli as a server does. A shell sets _ again, which tells its calls apart.
  process.env.${SERVER_VARIABLE} = process.pid + "${WITHOUT_SHELL}";
  delete process.env._;
  pi.on("tool_call", ({ toolName, input }, { cwd, sessionManager }) => {
    // forge-cli gives each subagent a session of its own. Their work counts as the first session's.
    const first = /^forge-cli (.+)/.exec(process.env.STORE_GUARD_SUPPLIED ?? "")?.[1];
    Object.assign(process.env, author(name, (name === "forge-cli" && first) || sessionManager?.getSessionId()));
    const reason = reasonToDeny(toolName, input, cwd);
    return reason ? { block: true, reason } : undefined;
  });
}
`;

export const pi: Agent = {
  ...WITH_MODULE,
  name: "pi",
  title: "pi",
  triedMajor: 1,
  signs: [".pi"],
  event: "tool_call",
  storeTool: "mcp__forge__store",
  fileTools: { write: writeTool("path", "content"), edit: editTool("path", "oldText", "newText") },
  hook: (site) => [
    {
      type: "whole-file",
      file: `${folderAt(site, ".pi", "PI_CODING_AGENT_DIR", ".pi/agent")}/extensions/store-guard.js`,
      text: extensionStart(pi, site) + PI_REGISTRATION,
    },
  ],
  stillToDo: "Start a new pi session. It loads a project's extension only once you trust the project.",
};

/** Forge's own agent is built on pi, and loads the same extension. */
export const forgeCli: Agent = {
  ...pi,
  name: "forge-cli",
  title: "forge-cli",
  triedMajor: 1,
  signs: [".pi/forge-cli"],
  programs: { names: ["forge", "forgecli", "4ge"], folder: "forgecli" },
  directCommand: "forge store",
  storeTool: "forge_store",
  stillToDo: "Start a new forge-cli session.",
};
