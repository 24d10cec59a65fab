// Times what a long history adds to a write. Also times history, undo and scan --since, at their usual size and at ten
// times that size.

import fs from "node:fs";
import { mapped } from "../../src/base/spool.ts";
import { recordText } from "../../src/forge/entities.ts";
import { appendEntry } from "../../src/history/append.ts";
import { git } from "../support/git.ts";
import { entriesOf, undo } from "../support/history.ts";
import { manyTasks, task, words } from "../support/records.ts";
import { benchProject, repeatableCalls } from "./doors.ts";
import { compare, peakMemory, report, reportRatio, timed } from "./measure.ts";

/** A project with this many entries. The timed commands are about T1, and the entries about 100 other tasks of real size. */
function withHistory(entries) {
  const project = benchProject();
  const next = repeatableCalls()["update-status"];
  project.shim(next());
  const version = (n) =>
    Buffer.from(recordText(task({ taskId: `H${n % 100}`, description: `${n}`.padEnd(300, " text") })));
  for (let n = 0; n < entries; n += 1) {
    const changes = mapped([n], () => ({
      file: `tasks/H${n % 100}.json`,
      before: version(n),
      after: version(n + 100),
    }));
    appendEntry(project.at(".forge/store"), { time: 0, door: "shim", command: "store-cli write task" }, changes);
  }
  const undoOne = (options) => {
    project.shim(next());
    const time = timed(() => project.guard(["undo"], options));
    // The undo has taken the move back, so the opposite move is skipped.
    next();
    return time;
  };
  return {
    project,
    write: () => timed(() => project.shim(next())),
    history: (options) => timed(() => project.guard(words("history task T1"), options)),
    undo: undoOne,
  };
}

/** Returns a function that times the undo of a session with this many entries, half of them progress lines. */
function withSession(entries) {
  const project = benchProject(100);
  const calls = Array.from({ length: entries }, (_, n) => n);
  const store = project.at(".forge/store");
  const log = "events/S1/progress.log";
  project.shim(words("progress S1 dev forge start"));
  for (const n of calls) {
    const isAppend = n % 2 === 1;
    const file = isAppend ? log : `tasks/N${(n / 2) % 100}.json`;
    const before = isAppend ? Buffer.alloc(0) : fs.readFileSync(`${store}/${file}`);
    const after = Buffer.from(isAppend ? `line ${n}\n` : recordText({ ...JSON.parse(before), title: `${n}` }));
    fs.writeFileSync(`${store}/${file}`, after, { flag: isAppend ? "a" : "w" });
    appendEntry(
      store,
      { time: n, door: "shim", command: "c", session: "s" },
      mapped([n], () => ({ file, before, after, isAppend })),
    );
  }
  return () => {
    const time = timed(() => project.guard(words("undo --session s")));
    // Undoing the undo gives the next round the same work to do.
    timed(() => undo(project, entriesOf(project, "--limit", "1")[0].id));
    return time;
  };
}

function withCommit(records, changed) {
  const project = benchProject(records);
  git(project, "add .forge/store", "commit -m first");
  project.put(manyTasks(changed, { status: "planned" }));
  git(project, "commit -am second");
  return () => timed(() => project.guard(words("scan --since HEAD^")));
}

export function benchHistory() {
  const none = withHistory(0);
  const usual = withHistory(1000);
  const tenfold = withHistory(10_000);
  const full = withHistory(70_000);
  reportRatio("write: 10,000 entries over none", compare(tenfold.write, none.write), 1.05);
  const list = () => timed(() => none.project.bare(words("list sprint")));
  for (const name of ["history", "undo"]) {
    reportRatio(`${name}: 1,000 entries, over the tool's list`, compare(usual[name], list, 10));
    reportRatio(`${name}: 10,000 entries over 1,000`, compare(tenfold[name], usual[name], 10));
    reportRatio(`${name}: at the size limit, over list`, compare(full[name], list, 3), 27);
    report(`${name}: memory at the size limit`, peakMemory(full[name], 3), " MiB", { most: 150 });
  }
  reportRatio("undo --session: 10,000 entries over 1,000", compare(withSession(10_000), withSession(1000), 5), 10);
  const small = withCommit(1000, 10);
  reportRatio("scan --since: 10 changes, over list", compare(small, list, 10));
  reportRatio("scan --since: 10,000 records over 1,000", compare(withCommit(10_000, 10), small, 10));
  reportRatio("scan --since: 100 changes over 10", compare(withCommit(1000, 100), small, 10));
}
