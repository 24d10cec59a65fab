// OpenCode and pi have no hook commands, and load JavaScript modules instead. This is the text that both of those
// modules start with: functions that run the guard. A project commits the module, so it names no path of one machine or
// user.

import { type Agent, matcherOf, type Site } from "./agent.ts";
import { LAUNCHER, UNGUARDED_NOTICE } from "./hook-lines.ts";

export function extensionStart(agent: Agent, { root }: Site): string {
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
