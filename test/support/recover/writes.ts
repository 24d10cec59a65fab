// The steps that change the store. Values come from short lists, so that fields often return to an earlier value.
// A step does nothing where the store has no record for it.

import fs from "node:fs";
import path from "node:path";
import { FILE_TOOLS } from "../hook.ts";
import { emit, event, move, summary, task, write } from "../records.ts";
import { chosen, STORE, shellLine } from "./checkout.ts";

const TITLES = ["Parse dates", "Red", "Green"];
const TASK_IDS = ["T1", "T2", "T3", "T4"];
export const NEXT_STATUSES = {
  draft: ["planned"],
  planned: ["plan-approved", "plan-revision-required"],
  "plan-revision-required": ["planned"],
  "plan-approved": ["implementing", "plan-revision-required"],
  implementing: ["implemented", "code-revision-required"],
  "code-revision-required": ["implementing"],
  implemented: ["code-revision-required", "plan-revision-required"],
};

export const SUMMARY_FILES = {
  "approved.json": summary(),
  "revision.json": summary({ verdict: "revision" }),
  "no-verdict.json": summary({ verdict: "n/a" }),
};

export const taskFile = (taskId) => `tasks/${taskId}.json`;
export const tasksIn = (store) => Object.keys(store).flatMap((name) => (name.startsWith("tasks/") ? store[name] : []));
export const storeCli = (checkout, argv) => checkout.sh(shellLine(["store-cli", ...argv]));
export const set = (checkout, ...argv) => checkout.sh(shellLine(["store-guard", "set", ...argv]));
const otherTitle = ({ title }, value) =>
  chosen(
    TITLES.filter((other) => other !== title),
    value,
  );

function onTask(action) {
  return (checkout, { pick, value }) => {
    const record = chosen(tasksIn(checkout.readStore()), pick);
    if (record) action(checkout, record, value);
  };
}

function onMissingTask(action) {
  return (checkout, { pick, value }) => {
    const store = checkout.readStore();
    const missing = TASK_IDS.filter((id) => !store[taskFile(id)]);
    const taskId = chosen(missing, pick);
    if (taskId) action(checkout, task({ taskId, path: `work/${taskId}`, title: chosen(TITLES, value) }));
  };
}

/** Changes made through store-cli or store-guard set. A row's weight says how often it is chosen. */
export const WRITES = {
  title: {
    weight: 3,
    run: onTask((checkout, record, value) =>
      set(checkout, "task", record.taskId, `title=${otherTitle(record, value)}`),
    ),
  },
  estimate: {
    weight: 2,
    run: onTask((checkout, record, value) => {
      const estimate = chosen(
        ["S", "M", undefined].filter((other) => other !== record.estimate),
        value,
      );
      storeCli(checkout, write("task", { ...record, estimate }));
    }),
  },
  status: {
    weight: 5,
    run: onTask((checkout, { taskId, status }, value) =>
      storeCli(checkout, move(taskId, chosen(NEXT_STATUSES[status], value))),
    ),
  },
  summary: {
    weight: 3,
    run: onTask((checkout, { taskId }, value) => {
      const phase = chosen(["plan", "implementation"], value);
      storeCli(checkout, ["set-summary", taskId, phase, chosen(Object.keys(SUMMARY_FILES), value)]);
    }),
  },
  undoneTitle: {
    run: onTask((checkout, record, value) => {
      if (set(checkout, "task", record.taskId, `title=${otherTitle(record, value)}`).isDone)
        checkout.mustRun("store-guard undo --yes");
    }),
  },
  create: { weight: 2, run: onMissingTask((checkout, record) => storeCli(checkout, write("task", record))) },
  delete: { weight: 2, run: onTask((checkout, { taskId }) => storeCli(checkout, ["delete", "task", taskId])) },
  list: {
    weight: 2,
    run(checkout, { pick }) {
      const record = checkout.readStore()["sprints/S1.json"];
      if (!record) return;
      const id = chosen(TASK_IDS, pick);
      const others = record.taskIds.filter((other) => other !== id);
      const taskIds = record.taskIds.includes(id) ? others : [...others, id];
      storeCli(checkout, write("sprint", { ...record, taskIds }));
    },
  },
  event: { weight: 2, run: (checkout) => storeCli(checkout, emit(event({ eventId: checkout.newName("E") }))) },
  progress: {
    weight: 2,
    run: (checkout) => storeCli(checkout, ["progress", "S1", "dev", "forge", "start", checkout.newName("line")]),
  },
};

/**
 * Writes a task's file as an agent's file tool would, if the hook allows it. `useOf` gives that tool's name and input.
 * From this edit on, the scenario's commands are the agent's, and pass through the hook too.
 */
function editByHand(checkout, record, useOf) {
  const name = `${STORE}/${taskFile(record.taskId)}`;
  const file = path.join(checkout.root, name);
  const text = `${JSON.stringify(record, null, 2)}\n`;
  checkout.shared.isAgentAtWork = true;
  const use = useOf(file, text);
  if (!checkout.hookAllows(use)) return checkout.note(`# The hook denied ${use[0]} on ${name}.`);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
  checkout.note(`echo ${shellLine([JSON.stringify(record)])} | jq . >${name}  # by ${use[0]}, which the hook allowed`);
}

function editField(checkout, record, field, value) {
  const old = `"${field}": "${record[field]}"`;
  const next = `"${field}": "${value}"`;
  editByHand(checkout, { ...record, [field]: value }, (file) => FILE_TOOLS.claude.edit(file, old, next));
}

/** Changes that an agent makes to the files themselves, after asking the hook. */
export const EDITS = {
  editTitle: {
    weight: 3,
    run: onTask((checkout, record, value) => editField(checkout, record, "title", otherTitle(record, value))),
  },
  editStatus: {
    weight: 3,
    run: onTask((checkout, record, value) =>
      editField(checkout, record, "status", chosen(NEXT_STATUSES[record.status], value)),
    ),
  },
  writeFile: {
    weight: 2,
    run: onMissingTask((checkout, record) => editByHand(checkout, record, FILE_TOOLS.claude.write)),
  },
  removeFile: {
    weight: 2,
    run: onTask((checkout, { taskId }) => {
      const command = `rm ${STORE}/${taskFile(taskId)}`;
      checkout.shared.isAgentAtWork = true;
      if (!checkout.hookAllows(["Bash", { command }])) return checkout.note(`# The hook denied ${command}.`);
      fs.rmSync(path.join(checkout.root, STORE, taskFile(taskId)));
      checkout.note(`${command}  # the hook allowed it`);
    }),
  },
};

export function doWork(checkout, work) {
  for (const step of work) (WRITES[step.kind] ?? EDITS[step.kind]).run(checkout, step);
}
