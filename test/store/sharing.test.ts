// A store that several users write to, or root once, stays usable by its owner.

import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { batch } from "../support/batch.ts";
import { git, gitProject } from "../support/git.ts";
import { entriesOf, undo } from "../support/history.ts";
import { askHook, PAYLOADS } from "../support/hook.ts";
import { OK } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { event, inStore, move, task, words } from "../support/records.ts";
import { as, CAN_SWITCH_USER, OWNER, TEAM, TEAMMATE } from "../support/users.ts";

const T1 = ".forge/store/tasks/T1.json";

function ownedProject(...commands) {
  const project = makeProject(inStore({ "events/S1/E1": event() }));
  project.run(["sh", "-ec", [`chown -R ${OWNER}:${TEAM} .`, ...commands].join("; ")]);
  return project;
}

const ownersIn = (project) => project.run(words("find .forge -printf %U:%G\\n")).stdout.trim().split("\n");

describe.skipIf(!CAN_SWITCH_USER)("a shared store", () => {
  test("keeps its owner after blocks, writes, failed batches and undos as root", () => {
    const project = ownedProject();
    project.shim(move("T1", "committed"));
    batch(project, [words("purge-events S1"), move("T1", "planned"), move("T9", "planned")]);
    batch(project, [words("purge-events S1"), words("delete task T1"), words("progress S2 dev forge start")]);
    expect(new Set(ownersIn(project))).toEqual(new Set([`${OWNER}:${TEAM}`]));
    expect(undo(project).code).toBe(0);
    expect(new Set(ownersIn(project))).toEqual(new Set([`${OWNER}:${TEAM}`]));
    expect(project.run([...as(OWNER), "store-cli", ...move("T1", "planned")])).toEqual(OK);
  });

  test.each([
    ["group-writable", "chmod -R g+w ."],
    ["sticky", "chmod -R g+w . && find .forge/store -type d -exec chmod +t {} +"],
  ])("that is %s gives each user the lock, the log and the history, and keeps a record's owner", (_, share) => {
    const project = ownedProject(share);
    for (const [user, status] of [
      [OWNER, "planned"],
      [TEAMMATE, "plan-approved"],
      [OWNER, "implementing"],
    ]) {
      expect(project.run([...as(user), "store-cli", ...move("T1", "draft", "--dryrun")]).code).toBe(2);
      expect(project.run([...as(user), "store-cli", ...move("T1", status)])).toEqual(OK);
    }
    expect(project.run([...as(TEAMMATE), ...words("store-guard undo")])).toMatchObject({ code: 0, stderr: "" });
    expect([project.record("tasks/T1").status, fs.statSync(project.at(T1)).uid]).toEqual(["plan-approved", OWNER]);
    expect(project.log().match(/decision=/g)).toHaveLength(3);
    expect(entriesOf(project).map(({ user }) => user)).toEqual(
      [TEAMMATE, OWNER, TEAMMATE, OWNER].map((uid) => `uid ${uid}`),
    );
  });

  test("that is shared later is so from its owner's next write", () => {
    const project = ownedProject();
    project.run([...as(OWNER), "store-cli", ...move("T1", "planned")]);
    project.run(["sh", "-c", "chmod g+w .forge/store; chmod -R g+w .forge/store/*"]);
    project.run([...as(OWNER), "store-cli", ...move("T1", "plan-approved")]);
    expect(project.run([...as(TEAMMATE), "store-cli", ...move("T1", "implementing")])).toEqual(OK);
  });

  const readableBy = (project, uid) => project.run([...as(uid), ...words("grep -rls hunter2 .")]).stdout;
  const writePrivately = (project) => {
    const record = JSON.stringify(task({ taskId: "T2", title: "hunter2" }));
    const script = 'umask 077; store-cli write task "$0"';
    expect(project.run([...as(OWNER), "sh", "-c", script, record]).code).toBe(0);
  };

  test("or one that others may only read, shows them no copy of a private record", () => {
    const project = ownedProject("git init -q", `chown -R ${OWNER}:${TEAM} .git`);
    writePrivately(project);
    const illegal = JSON.stringify(task({ taskId: "T2", title: "hunter2", status: "committed" }));
    expect(project.run([...as(OWNER), ...words("store-cli write task"), illegal]).code).toBe(2);
    askHook(project, "rm .forge/store/tasks/T2.json");
    expect(readableBy(project, OWNER)).toMatch(/(?=.*\.git\/.*history)(?=.*hooks\.log)(?=.*edits\/)/s);
    expect(readableBy(project, TEAMMATE)).toBe("");
  });

  test.each(["before", "after"])("that is shared %s a private write hides that entry, and goes on working", (when) => {
    const project = ownedProject();
    const share = () =>
      project.run(["sh", "-c", "chmod g+w .forge/store .forge/store/tasks .forge/store/tasks/T1.json"]);
    if (when === "before") share();
    writePrivately(project);
    share();
    expect(project.run([...as(OWNER), "store-cli", ...move("T1", "planned")])).toEqual(OK);
    expect(project.run([...as(TEAMMATE), "store-cli", ...move("T1", "plan-approved")])).toEqual(OK);
    expect(project.run([...as(TEAMMATE), ...words("store-guard undo")]).code).toBe(0);
    expect(readableBy(project, TEAMMATE)).toBe("");
    expect(entriesOf(project).map(({ id }) => id)).toEqual([4, 3, 2, 1]);
  });

  test("has a new worktree's first write in git's folder, though the writer may not change that folder", () => {
    const project = gitProject();
    git(project, "worktree add -q -b work tree");
    project.run(words(`chown -R ${OWNER}:${TEAM} tree`));
    expect(askHook(project, PAYLOADS.codex("./work.sh", project.at("tree")))).toEqual(OK);
    expect(project.run([...as(OWNER), "store-cli", ...move("T1", "planned")], { cwd: "tree" })).toEqual(OK);
    project.put({ tree: null });
    git(project, "worktree prune");
    project.guard(["recover", "--worktree", project.at("tree")]);
    expect(project.record("tasks/T1").status).toBe("planned");
  });

  test("doctor notes a log that cannot be written", () => {
    const { stdout } = ownedProject("mkdir .forge/logs").run([...as(OWNER), ...words("store-guard doctor --json")]);
    expect(JSON.parse(stdout).checks).toContainEqual(expect.objectContaining({ name: "log", status: "note" }));
  });
});
