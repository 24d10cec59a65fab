// Sends good and bad calls through the built shim in a scratch project, and shows what happens. Then it shows the
// status of a project in which agents were left alone, and runs the commands that status gives.

import { shellLine } from "../src/base/text.ts";
import { makeProject, TOOL_IN_USE } from "./support/project.ts";
import { move, task, words, write } from "./support/records.ts";
import { weekendProject } from "./support/weekend.ts";

const STEPS = [
  ["A legal move goes through to the tool", move("T1", "planned"), 0],
  ["A skipped review is blocked, with the way there", move("T1", "implementing"), 2],
  ["So is the same jump by way of write", write("task", task({ status: "committed" })), 2],
  [
    "Every fault of a record is told at once",
    write("task", { taskId: "T2", titel: "Export", status: "in_progress" }),
    2,
  ],
  ["The word status left out", words("update-status task T1 plan-approved"), 2],
  ["An id that would overwrite Forge's config", write("task", task({ taskId: "../../config" })), 2],
  ["A dry run that would really delete", words("delete task T1 --dry-run"), 2],
  ["A legal call can still be the wrong one", move("T1", "abandoned"), 0],
  ["The history shows what got through", ["history"], 0, "store-guard"],
  ["And undo takes it back", ["undo"], 0, "store-guard"],
];

const project = makeProject();
console.log(`A scratch project whose task T1 is a draft, with ${TOOL_IN_USE}.`);
for (const [title, argv, expected, program = "store-cli"] of STEPS) {
  console.log(`\n# ${title}\n$ ${program} ${shellLine(argv)}`);
  const { code } = project.run([program, ...argv], { stdio: "inherit" });
  console.log(`(exit ${code})`);
  if (code !== expected) process.exitCode = 1;
}

const weekend = weekendProject();
function showInWeekend(title, command) {
  console.log(`\n# ${title}\n$ ${command}`);
  if (weekend.run(["sh", "-c", command], { stdio: "inherit" }).code !== 0) process.exitCode = 1;
}

showInWeekend("In another project, three agent sessions were left alone for a weekend", "store-guard status");
const { needs } = JSON.parse(weekend.guard(["status", "--json"]).stdout);
// At a terminal, undo and recover would stop to ask.
for (const { problem, command } of needs) showInWeekend(problem, command.replace(/^store-guard \w+/, "$& --yes"));
showInWeekend("Nothing is left to do", "store-guard status | head -n 1");
