// Times the hook, started as setup installs it, and compares it with an empty Node script.

import { LAUNCHER } from "../../src/agents/agent.ts";
import { FILE_TOOLS, statusLine, toolPayload } from "../support/hook.ts";
import { ENV } from "../support/processes.ts";
import { words } from "../support/records.ts";
import { benchProject } from "./doors.ts";
import { compare, reportRatio, timed } from "./measure.ts";

const T1 = ".forge/store/tasks/T1.json";
const shell = (command) => ["Bash", { command }];
const edit = (file, status) => FILE_TOOLS.claude.edit(file, statusLine("draft"), statusLine(status));

const USES = [
  { name: "no mention of the store", use: shell("npm test && git status"), limit: 1.25 },
  { name: "an edit outside the store", use: edit("package.json", "planned"), limit: 1.25 },
  { name: "an allowed call", use: shell("cd sub && store-cli update-status task T1 status planned"), limit: 1.75 },
  {
    name: "a denied call",
    use: shell("cd sub && store-cli update-status task T1 status committed"),
    isDenied: true,
    limit: 1.75,
  },
  { name: "an allowed edit", use: edit(T1, "planned"), limit: 1.75 },
  { name: "a denied edit", use: edit(T1, "committed"), isDenied: true, limit: 1.75 },
];

function hookIn(project, use, { isDenied = false } = {}) {
  const input = JSON.stringify(toolPayload("claude", use, project.root));
  // Bare `hook` denies by its exit code, which the timing checks.
  return () => timed(() => project.run([`${ENV.HOME}/${LAUNCHER}`, "hook"], { input }), isDenied ? 2 : 0);
}

export function benchHook() {
  const project = benchProject();
  project.put({ "empty.cjs": "", "package.json": { status: "draft" } });
  project.guard(words("hook install claude"));
  const empty = () => timed(() => project.run([process.execPath, "empty.cjs"], { input: "" }));
  for (const { name, use, isDenied, limit } of USES)
    reportRatio(`hook: ${name}`, compare(hookIn(project, use, { isDenied }), empty), limit);
  // The allowed edit above never happened, so its note is still waiting.
  reportRatio("hook: no mention, after a declined edit", compare(hookIn(project, USES[0].use), empty));
  const sides = [10_000, 1000].map((tasks) => hookIn(benchProject(tasks), edit(T1, "planned")));
  reportRatio("hook: an edit, 10,000 records over 1,000", compare(...sides), 1.1);
}
