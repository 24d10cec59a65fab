// Valid records to start from, and the calls that write them.

export const NOON = "2026-03-02T12:00:00Z";

export const task = (fields = {}) => ({
  taskId: "T1",
  sprintId: "S1",
  title: "Parse dates",
  status: "draft",
  path: "work/T1",
  ...fields,
});
export const sprint = (fields = {}) => ({
  sprintId: "S1",
  title: "First",
  status: "active",
  taskIds: ["T1"],
  createdAt: NOON,
  ...fields,
});
export const bug = (fields = {}) => ({
  bugId: "B1",
  title: "Crash",
  severity: "major",
  status: "reported",
  path: "work/B1",
  reportedAt: NOON,
  ...fields,
});
export const feature = (fields = {}) => ({ id: "F1", title: "Search", status: "draft", created_at: NOON, ...fields });
export const summary = (fields = {}) => ({
  objective: "Review the plan",
  verdict: "approved",
  written_at: NOON,
  ...fields,
});
export const event = (fields = {}) => ({
  eventId: "E1",
  sprintId: "S1",
  role: "reviewer",
  action: "review",
  startTimestamp: NOON,
  endTimestamp: NOON,
  durationMinutes: 0,
  model: "small",
  provider: "local",
  ...fields,
});

export const write = (entity, record, ...flags) => ["write", entity, JSON.stringify(record), ...flags];
export const emit = (record, ...flags) => ["emit", "S1", JSON.stringify(record), ...flags];
export const move = (id, status, ...flags) => ["update-status", "task", id, "status", status, ...flags];
export const words = (line) => line.split(" ");

/** Turns `{ "tasks/T1": record }` into `{ ".forge/store/tasks/T1.json": record }`, for makeProject and `put`. */
export const inStore = (records) =>
  Object.fromEntries(Object.entries(records).map(([name, record]) => [`.forge/store/${name}.json`, record]));

/** The files of that many tasks, with the ids N0, N1 and so on. */
export const manyTasks = (count, fields = {}) =>
  inStore(
    Object.fromEntries(Array.from({ length: count }, (_, n) => [`tasks/N${n}`, task({ taskId: `N${n}`, ...fields })])),
  );

/** The statuses that a task goes through after `draft`, when no review sends it back. */
export const TASK_LIFE = [
  "planned",
  "plan-approved",
  "implementing",
  "implemented",
  "review-approved",
  "approved",
  "committed",
];
