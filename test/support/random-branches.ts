// Random changes to a small store, as a branch would make them. A store maps a file to its record. Each record has a
// serial number in its title or notes, by which a test can follow it whatever its id and file.

import { event, NOON, sprint, summary, TASK_LIFE, task } from "./records.ts";

export const STATUSES = ["draft", ...TASK_LIFE];
const PHASES = ["plan", "review_plan", "implementation"];

export const serialOf = (record) => /#\d+/.exec(record.title ?? record.notes)[0];

/** Returns the base, one version for main, and two successive versions for a branch. */
export function randomBranches(seed) {
  // A linear congruential generator, so that a seed always gives the same branches.
  let state = Math.imul(seed, 2654435761) >>> 0;
  const randomBelow = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const pick = (items) => items[randomBelow(items.length)];
  const text = (length) => Array.from({ length }, () => `w${randomBelow(9999)}`).join(" ");
  let serial = 0;
  const sprintId = `R${seed}`;
  const sprintFile = `sprints/${sprintId}.json`;

  // Records share most of their lines, as real ones do, so that git takes some pairs for renames.
  function putTask(store, number) {
    const taskId = `${sprintId}-T${number}`;
    const title = `#${++serial} ${text(6)}`;
    const own = { taskId, sprintId, title, path: `engineering/sprints/${sprintId}/${taskId}` };
    const summaries = {
      triage: summary({ key_changes: Array(6).fill("Follow the team's usual checklist for a new task") }),
    };
    store[`tasks/${taskId}.json`] = task({ ...own, estimate: "M", description: text(pick([8, 15, 60])), summaries });
  }
  function putEvent(store, number) {
    const eventId = `E${number}`;
    const startTimestamp = NOON.replace(":00Z", `:${10 + ++serial}Z`);
    const own = { eventId, sprintId, action: `step-${serial}`, startTimestamp, notes: `#${serial}` };
    store[`events/${sprintId}/${eventId}.json`] = event(own);
  }

  const base = {};
  for (const number of [1, 2]) putTask(base, number);
  for (const number of [0, 1]) putEvent(base, number);
  const taskIds = Array.from({ length: 8 }, (_, index) => `${sprintId}-L${index}`);
  base[sprintFile] = sprint({ sprintId, title: `#${++serial} ${text(8)}`, taskIds, goal: text(30) });

  function randomCommit(start, mayReorder) {
    const store = structuredClone(start);
    const taskFile = () => pick(Object.keys(store).filter((file) => file.startsWith("tasks/")));
    const editTask = (edit) => () => edit(store[taskFile()] ?? {});
    const changeableEvent = `events/${sprintId}/E1.json`;
    const ids = store[sprintFile].taskIds;
    const changes = [
      editTask((record) => {
        record.status = STATUSES[Math.min(STATUSES.indexOf(record.status) + 1 + randomBelow(2), STATUSES.length - 1)];
      }),
      editTask((record) => Object.assign(record.summaries ?? {}, { [pick(PHASES)]: summary({ objective: text(12) }) })),
      editTask((record) => Object.assign(record, { title: `${record.title} ${text(1)}` })),
      editTask((record) => Object.assign(record, { description: `${record.description} ${text(2)}` })),
      () => putTask(store, 1 + randomBelow(4)),
      () => delete store[taskFile()],
      () => {
        delete store[taskFile()];
        putTask(store, 3 + randomBelow(4));
      },
      () => Object.assign(store[changeableEvent] ?? {}, { [pick(["inputTokens", "outputTokens"])]: randomBelow(1e6) }),
      () => {
        delete store[changeableEvent];
        putEvent(store, 1 + randomBelow(3));
      },
      () => ids.splice(randomBelow(ids.length + 1), 0, `${sprintId}-N${++serial}`),
      () => ids.splice(randomBelow(ids.length), 1),
    ];
    for (let count = 0; count < 3; count++) pick(changes)();
    if (mayReorder && randomBelow(2) === 0) {
      const first = randomBelow(ids.length - 1);
      ids.splice(first, 0, ...ids.splice(first, pick([2, 2, 5])).reverse());
    }
    return store;
  }

  const first = randomCommit(base, true);
  return { base, main: randomCommit(base, true), work: [first, randomCommit(first, false)] };
}
