// Builds the store of a team after a year's work, with its commits and its history. Making it by real calls would take
// hours, so the work is first listed in memory, and then written with git fast-import and the history's own writer.

import { mapped } from "../../src/base/spool.ts";
import { recordText } from "../../src/forge/entities.ts";
import { appendEntry } from "../../src/history/append.ts";
import { git } from "../support/git.ts";
import { event, sprint, summary, task } from "../support/records.ts";
import { benchProject } from "./doors.ts";

export const TASKS_IN_A_YEAR = 5000;

const STORE = ".forge/store";
export const TASKS_IN_A_SPRINT = 25;
const CALLS_FOR_A_TASK = 10;
const CALLS_IN_A_SESSION = 100;
/** A teammate makes one more commit, so a sprint has ten. */
const OWN_COMMITS_IN_A_SPRINT = 9;
const UNCOMMITTED_TASKS = 5;
const MINUTE = 60_000;
const YEAR = 365 * 24 * 60 * MINUTE;

const isoTime = (time) => new Date(time).toISOString();
const taskFile = (taskId) => `tasks/${taskId}.json`;

/** Lists the calls and commits in their order, and keeps the files as they are after the last of them. */
class Work {
  files = new Map();
  entries = [];
  commits = [];
  #uncommitted = new Set();

  constructor(calls) {
    this.sessions = Math.ceil(calls / CALLS_IN_A_SESSION);
    this.end = Date.now() - 10 * MINUTE;
  }

  get session() {
    return Math.floor(this.entries.length / CALLS_IN_A_SESSION);
  }

  /** A session makes one call a minute. The sessions are spread evenly over the year, and the last has just ended. */
  get time() {
    const sessionEnd = this.end - ((this.sessions - 1 - this.session) * YEAR) / this.sessions;
    const callsLeft = CALLS_IN_A_SESSION - (this.entries.length % CALLS_IN_A_SESSION);
    return Math.round(sessionEnd - callsLeft * MINUTE);
  }

  record(file) {
    return JSON.parse(this.files.get(file));
  }

  /** Changes a file with no entry, as a pull does. */
  put(file, text) {
    this.files.set(file, text);
    this.#uncommitted.add(file);
  }

  #addEntry(command, change) {
    const session = `${(0x10000000 + this.session * 7_654_321).toString(16).slice(-8)}-04be-4d1a`;
    const facts = { time: this.time, door: "shim", command: `store-cli ${command}`, agent: "claude", session };
    this.entries.push({ facts, change, commitsBefore: this.commits.length });
  }

  write(command, file, record) {
    this.#addEntry(command, { file, before: this.files.get(file), after: recordText(record) });
    this.put(file, recordText(record));
  }

  append(command, file, line) {
    const before = this.files.get(file);
    this.#addEntry(command, before ? { file, before: "", after: line, isAppend: true } : { file, after: line });
    this.put(file, (before ?? "") + line);
  }

  commit(author) {
    const files = [...this.#uncommitted].map((file) => ({ file, text: this.files.get(file) }));
    const time = this.entries.at(-1).facts.time + (author === "teammate" ? 40_000 : 20_000);
    this.commits.push({ author, time, files });
    this.#uncommitted.clear();
  }
}

/** Lists the ten calls of one task. The first task of a sprint also creates the sprint, and so emits one event less. */
function workOnTask(work, sprintId, taskIds, taskId) {
  const file = taskFile(taskId);
  const isFirst = taskId === taskIds[0];
  const moveTo = (status) =>
    work.write(`update-status task ${taskId} status ${status}`, file, { ...work.record(file), status });
  const emit = (action) => {
    const eventId = `${taskId}_${action}`;
    const times = { startTimestamp: isoTime(work.time), endTimestamp: isoTime(work.time) };
    work.write(
      `emit ${sprintId}`,
      `events/${sprintId}/${eventId}.json`,
      event({ eventId, sprintId, taskId, action, ...times }),
    );
  };

  if (isFirst)
    work.write(
      "write sprint",
      `sprints/${sprintId}.json`,
      sprint({ sprintId, taskIds, createdAt: isoTime(work.time) }),
    );
  const description = `What ${taskId} is for:`.padEnd(200, " text");
  work.write(
    "write task",
    file,
    task({ taskId, sprintId, title: `Task ${taskId}`, path: `work/${taskId}`, description }),
  );
  moveTo("planned");
  const summaries = { review_plan: summary({ written_at: isoTime(work.time) }) };
  work.write(`set-summary ${taskId} review_plan`, file, { ...work.record(file), summaries });
  moveTo("plan-approved");
  if (!isFirst) emit("plan");
  moveTo("implementing");
  work.append(`progress ${sprintId}`, `events/${sprintId}/progress.log`, `${isoTime(work.time)}|dev|${taskId}|start\n`);
  moveTo("implemented");
  emit("review");
  moveTo("review-approved");
}

/** A task that is sent back has an earlier status again, as after a wipe. Only the commit shows that nothing was lost. */
function changeAsTeammate(work, taskId, isSentBack) {
  const fields = isSentBack ? { status: "implementing" } : { title: `Task ${taskId}, renamed` };
  work.put(taskFile(taskId), recordText({ ...work.record(taskFile(taskId)), ...fields }));
}

function listWork(tasks) {
  const work = new Work(tasks * CALLS_FOR_A_TASK);
  for (let first = 0; first < tasks; first += TASKS_IN_A_SPRINT) {
    const sprintId = `Y${first / TASKS_IN_A_SPRINT + 1}`;
    const taskIds = Array.from({ length: TASKS_IN_A_SPRINT }, (_, n) => `${sprintId}-T${n + 1}`);
    const isLast = first + TASKS_IN_A_SPRINT >= tasks;
    const committedIds = isLast ? taskIds.slice(0, -UNCOMMITTED_TASKS) : taskIds;
    const commitsDueAfter = (done) => Math.floor((done * OWN_COMMITS_IN_A_SPRINT) / committedIds.length);
    for (const [index, taskId] of committedIds.entries()) {
      workOnTask(work, sprintId, taskIds, taskId);
      if (commitsDueAfter(index + 1) > commitsDueAfter(index)) work.commit("test");
    }
    for (const [index, taskId] of committedIds.entries())
      if ((first + index) % 10 === 0) changeAsTeammate(work, taskId, (first + index) % 20 === 0);
    work.commit("teammate");
    for (const taskId of taskIds.slice(committedIds.length)) workOnTask(work, sprintId, taskIds, taskId);
  }
  return work;
}

const signature = ({ author, time }) => `${author} <${author}@example.com> ${Math.floor(time / 1000)} +0000`;
const dataBlock = (text) => `data ${Buffer.byteLength(text)}\n${text}\n`;

/** Returns the commits' hashes, oldest first. */
function importCommits(project, commits) {
  const stream = commits.map((commit, index) => {
    const opening = `commit refs/heads/main\ncommitter ${signature(commit)}\n`;
    const files = commit.files.map(({ file, text }) => `M 100644 inline ${file}\n${dataBlock(text)}`);
    return opening + dataBlock(`Commit ${index + 1}`) + files.join("");
  });
  const { code, stderr } = project.run(["git", "fast-import", "--quiet"], {
    input: stream.join(""),
  });
  if (code !== 0) throw new Error(stderr);
  return git(project, "rev-list --reverse main").trim().split("\n");
}

/** fast-import logs one move of HEAD, where real work would have logged one for each commit. */
function writeReflog(project, commits, hashes) {
  const lines = commits.map((commit, index) => {
    const parent = hashes[index - 1] ?? "0".repeat(hashes[0].length);
    const reason = commit.author === "teammate" ? "pull: Fast-forward" : `commit: Commit ${index + 1}`;
    return `${parent} ${hashes[index]} ${signature(commit)}\t${reason}\n`;
  });
  project.put({ ".git/logs/HEAD": lines.join(""), ".git/logs/refs/heads/main": lines.join("") });
}

function writeHistory(project, entries, hashes) {
  const bytes = (text) => (text === undefined ? undefined : Buffer.from(text));
  for (const { facts, change, commitsBefore } of entries) {
    const changes = mapped([change], () => ({ ...change, before: bytes(change.before), after: bytes(change.after) }));
    const place = { branch: "main", commit: hashes[commitsBefore] };
    const { warnings } = appendEntry(project.at(STORE), { ...facts, ...place }, changes);
    if (warnings.length > 0) throw new Error(warnings[0]);
  }
}

/** The commit that the year starts from, with Forge's own files and the records of any scratch project. */
function firstCommit(project, time) {
  const names = git(project, "ls-files --others -z").split("\0").filter(Boolean);
  return { author: "test", time, files: names.map((file) => ({ file, text: project.text(file) })) };
}

/**
 * For each 25 tasks there are 250 entries and 10 commits, and a teammate's commit has last changed one task in ten.
 * The work on the last five tasks is not committed. `uncommitted` has the files that it changed, with their text.
 */
export function yearProject(tasks = TASKS_IN_A_YEAR) {
  const project = benchProject(0);
  git(project, "symbolic-ref HEAD refs/heads/main", "config gc.auto 0");
  const work = listWork(tasks);
  const inProject = ({ file, text }) => ({ file: `${STORE}/${file}`, text });
  const commits = [
    firstCommit(project, work.entries[0].facts.time - MINUTE),
    ...work.commits.map((commit) => ({ ...commit, files: commit.files.map(inProject) })),
  ];
  const hashes = importCommits(project, commits);
  git(project, "reset -q --hard");
  writeReflog(project, commits, hashes);

  // A real call makes the work folder as users have it. This one changes nothing, and so adds no entry.
  project.shim(["update-status", "task", "T1", "status", "draft"]);
  writeHistory(project, work.entries, hashes);

  const lastEntries = work.entries.filter(({ commitsBefore }) => commitsBefore === work.commits.length);
  const uncommitted = Object.fromEntries(
    lastEntries.map(({ change: { file } }) => [`${STORE}/${file}`, work.files.get(file)]),
  );
  project.put(uncommitted);
  return { ...project, uncommitted };
}
