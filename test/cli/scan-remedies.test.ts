// Every remedy that scan offers lands, and scan --fix applies those that need no person.

import fs from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { groupFindings } from "../../src/scan/report.ts";
import { scanStore } from "../../src/scan/whole-store.ts";
import { awkwardText, runs } from "../support/arbitraries.ts";
import { entriesOf, undo } from "../support/history.ts";
import { forgeProject, makeProject, REAL_FORGE } from "../support/project.ts";
import {
  bug,
  event,
  feature,
  inStore,
  manyTasks,
  move,
  sprint,
  summary,
  task,
  words,
  write,
} from "../support/records.ts";
import { HAS_TMUX, openTerminal } from "../support/terminal.ts";
import { viewOf } from "../support/verdicts.ts";

const findingsIn = (project) => scanStore(viewOf(project)).findings;
const commandIn = (remedy) => /^Mend it with: (.*)/s.exec(remedy)?.[1];
const remediesIn = (project) => findingsIn(project).map(({ remedy }) => commandIn(remedy) ?? remedy);
const sh = (project, line) => project.run(["sh", "-c", line]);

describe("scan --fix", () => {
  const FILES = inStore({
    "sprints/S1": sprint({ taskIds: ["T1", "T3", "T1"] }),
    "tasks/T2": task({ taskId: "T2", status: "Planned" }),
    "tasks/T3": task({ taskId: "T3", status: "planed", notes: "Keep" }),
    "events/S1/E2": event({ eventId: "E2", sprintId: undefined, startTimestamp: "20260302T120000Z" }),
  });

  test("applies what invents nothing and discards nothing as one entry, and reports the rest", () => {
    const project = makeProject(FILES);
    const before = project.snapshot();
    const { code, stdout } = project.guard(words("scan --fix"));
    expect([code, stdout]).toEqual([
      2,
      expect.stringMatching(/Fixed 3 records\.\n.*undo 1\n.*T3.*\n.*T3.*\nChecked .* 2 faults, 0 warn/),
    ]);
    expect(["sprints/S1", "tasks/T2", "tasks/T3", "events/S1/E2"].map(project.record)).toEqual([
      sprint({ taskIds: ["T1", "T3", "T2"] }),
      task({ taskId: "T2", status: "planned" }),
      FILES[".forge/store/tasks/T3.json"],
      event({ eventId: "E2" }),
    ]);
    expect(project.guard(words("scan --fix")).stdout).toMatch(/^Fixed 0 records\.\n/);
    expect(entriesOf(project).map(({ door }) => door)).toEqual(["scan"]);
    expect([undo(project).code, project.snapshot()]).toEqual([0, before]);
  });

  test("has a dry run that changes nothing, and foresees the result", () => {
    const project = makeProject(FILES);
    const before = project.snapshot();
    const foreseen = project.guard(words("scan --fix --dry-run --json"));
    expect(project.snapshot()).toEqual(before);
    const done = project.guard(words("scan --fix --json"));
    expect([foreseen.code, { ...JSON.parse(foreseen.stdout), entry: 1 }]).toEqual([done.code, JSON.parse(done.stdout)]);
  });

  test.each([
    [
      "a key that stands twice",
      { "tasks/T1": JSON.stringify(task({ status: "Draft" })).replace("{", '{"title":"A",') },
    ],
    [
      "an id that pairs an event with its sidecar",
      { "events/S1/old": event(), "events/S1/_E1_usage": { eventId: "E1" } },
    ],
    ["a feature that an old Forge saved as undefined.json", { "features/undefined": feature({ id: "F2" }) }],
    ["a file manager's copy of a record", { "tasks/T1 copy": task() }],
    ["a time that does not exist", { "events/S1/E1": event({ startTimestamp: "20261302T120000Z" }) }],
  ])("leaves %s", (_, records) => {
    const project = makeProject(inStore(records));
    const before = project.snapshot();
    expect([project.guard(words("scan --fix")).code, project.snapshot()]).toEqual([2, before]);
  });
});

describe("a remedy", () => {
  test("mends one item of a list, and keeps its commas", () => {
    const plan = (...key_changes) => task({ summaries: { plan: summary({ key_changes }) } });
    const project = makeProject(inStore({ "tasks/T1": plan("a, b", "x".repeat(900)) }));
    expect(sh(project, remediesIn(project)[0].replace("<value>", "c, d")).code).toBe(0);
    expect(project.record("tasks/T1")).toEqual(plan("a, b", "c, d"));
  });

  test("is an undo only where that gives a sound record", () => {
    const project = makeProject();
    project.shim(move("T1", "planned"));
    project.put(inStore({ "tasks/T1": "", "bugs/B1": "" }));
    expect(remediesIn(project).sort()).toEqual(["The file needs an editor.", "store-guard undo task T1"]);
    expect([sh(project, "store-guard undo task T1").code, project.record("tasks/T1").status]).toEqual([0, "planned"]);
  });

  test.skipIf(!REAL_FORGE)("is Forge's own tool where that mends the cause", () => {
    const project = forgeProject(inStore({ "events/S1/E1": event({ provider: undefined }) }));
    const [command] = remediesIn(project);
    expect(command).toContain("backfill-provider.cjs");
    expect([sh(project, command).code, findingsIn(project)]).toEqual([0, []]);
  });
});

describe("groups", () => {
  const groupsIn = (project) =>
    groupFindings(findingsIn(project), viewOf(project), { mayFix: true }).filter(
      ({ findings }) => findings[0].level === "fault",
    );

  test("one cause has one command, which touches no other record", () => {
    const project = makeProject(manyTasks(30, { owner: "me" }));
    const groups = groupsIn(project);
    expect(groups.map(({ remedies }) => remedies)).toEqual([
      ["Mend it with: store-guard set task --where has:owner --unset owner"],
    ]);
    expect([sh(project, commandIn(groups[0].remedies[0])).code, groupsIn(project)]).toEqual([0, []]);
  });

  test("a --where is not offered where it would match a record that needs another remedy", () => {
    const project = makeProject({
      ...manyTasks(6, { titel: "Other" }),
      ...inStore({ "tasks/T1": task({ title: undefined, titel: "Only" }) }),
    });
    const [{ remedies }] = groupsIn(project);
    expect(remedies.map(commandIn)).toEqual([
      "store-guard set task N0 N1 N2 N3 N4 N5 --unset titel",
      "store-guard set task T1 title=Only --unset titel",
    ]);
  });

  test("records with different values never share one value", () => {
    const project = makeProject(
      inStore({ "tasks/T1": task({ status: "one" }), "tasks/T2": task({ taskId: "T2", status: "two" }) }),
    );
    expect(groupsIn(project).map(({ remedies }) => remedies.map(commandIn))).toEqual([
      ["T1", "T2"].map((id) => `store-guard set task ${id} 'status=<value>'`),
    ]);
  });

  test.skipIf(!HAS_TMUX)("a terminal gets the count, a few files and the command", async () => {
    const terminal = openTerminal(["store-guard", "scan"], {
      cwd: makeProject(manyTasks(30, { status: "DRAFT" })).root,
    });
    await terminal.waitFor(/\[ended 2\]/);
    expect(terminal.screen()).toMatch(
      /^fault +30 like this: status cannot be[\s\S]*N0\.json\n.*\n.*\n +and 27 more files\n +Mend it with: store-guard scan --fix\n/,
    );
  });
});

const SOUND = {
  "sprints/S1": sprint({ taskIds: ["T1", "T2"] }),
  "tasks/T1": task({ dependencies: ["T2"], summaries: { plan: summary({ key_changes: ["a, b", "c"] }) } }),
  "tasks/T2": task({ taskId: "T2", status: "committed", feature_id: "F1" }),
  "bugs/B1": bug(),
  "features/F1": feature(),
  "events/S1/E1": event({ taskId: "T1" }),
  "events/S1/_E1_usage": { eventId: "E1", inputTokens: 3 },
};
const oddValue = fc.oneof(
  awkwardText,
  fc.constantFrom(
    7,
    "7",
    null,
    true,
    "",
    "T2",
    "t1",
    "20260302T120000Z",
    {},
    [],
    ["T1", "T1"],
    ["gone", "T1"],
    [3],
    ["a,b"],
  ),
);
const fault = fc.oneof(
  fc.constant(() => []),
  fc.constant(([key, value]) => [[key.slice(0, -1), value]]),
  fc.constant(([key, value]) => [[key, typeof value === "string" ? value.toUpperCase() : value]]),
  oddValue.map((odd) => ([key]) => [[key, odd]]),
  fc.tuple(fc.oneof(fc.constant("extra"), awkwardText), oddValue).map((added) => (entry) => [entry, added]),
);
const faultyStore = fc
  .array(fc.tuple(fc.constantFrom(...Object.keys(SOUND)), fault, fc.nat(20), fc.boolean()), {
    minLength: 1,
    maxLength: 4,
  })
  .map((faults) => {
    const records = structuredClone(SOUND);
    // Few random faults have only one reading, so the larger stores get one that scan --fix mends.
    if (faults.length > 2) records["bugs/B1"].severity = "Major";
    for (const [name, spoil, at, isInner] of faults) {
      const [owner, key] =
        isInner && records[name].summaries?.plan ? [records[name].summaries, "plan"] : [records, name];
      const entries = Object.entries(owner[key]);
      owner[key] = Object.fromEntries(
        entries.flatMap((entry, index) => (index === at % entries.length ? spoil(entry) : [entry])),
      );
    }
    return records;
  });

/** What a person would put for <value>: the field as it was before the fault. */
function filledIn(command, { file, change }) {
  const path = change?.patch[0].path ?? [];
  const value = path.reduce((held, key) => held?.[key], SOUND[file.slice(".forge/store/".length, -".json".length)]);
  return command.replace("<value>", () => (typeof value === "object" ? JSON.stringify(value) : (value ?? "T2")));
}

test("over faulty stores, each remedy exits 0, mends its finding and brings no new fault", { timeout: 0 }, () => {
  const project = makeProject();
  const faultsIn = () =>
    findingsIn(project)
      .filter(({ level }) => level === "fault")
      .map(({ file, reason }) => file + reason);
  const tally = { whole: 0, filled: 0, fix: 0 };
  const property = fc.property(faultyStore, (records) => {
    const reset = () => {
      fs.rmSync(project.at(".forge/store"), { recursive: true });
      project.put(inStore(records));
    };
    reset();
    const findings = findingsIn(project);
    const known = faultsIn();
    for (const finding of findings) {
      const command = commandIn(finding.remedy);
      if (!command) expect(finding.remedy).toMatch(/needs an editor/);
      else {
        tally[command.includes("<value>") ? "filled" : "whole"] += 1;
        expect(sh(project, filledIn(command, finding)), command).toMatchObject({ code: 0 });
        expect(
          findingsIn(project).map(({ file, reason }) => file + reason),
          command,
        ).not.toContain(finding.file + finding.reason);
        expect(known, command).toEqual(expect.arrayContaining(faultsIn()));
        reset();
      }
    }
    if (!findings.some(({ change }) => change?.isSafe)) return;
    tally.fix += 1;
    expect(project.guard(words("scan --fix"))).toMatchObject({ code: faultsIn().length > 0 ? 2 : 0, stderr: "" });
    expect(known).toEqual(expect.arrayContaining(faultsIn()));
  });
  fc.assert(property, { ...runs(30), endOnFailure: true });
  expect(Math.min(...Object.values(tally))).toBeGreaterThan(3);
});

test("a link to a vanished record is mended by bringing it back, and dropped only once that loss is dismissed", () => {
  const project = makeProject();
  project.shim(write("task", task({ taskId: "T2" })));
  project.guard(words("set sprint S1 taskIds+=T2"));
  const remedies = () =>
    JSON.parse(project.guard(words("scan --json")).stdout).findings.map(({ remedy }) => commandIn(remedy));
  project.put({ ".forge/store/tasks/T2.json": null });
  expect(remedies()).toEqual(["store-guard recover task T2"]);
  expect([sh(project, "store-guard recover task T2").code, remedies()]).toEqual([0, []]);

  project.put({ ".forge/store/tasks/T2.json": null });
  sh(project, "store-guard recover task T2 --dismiss");
  expect(remedies()).toEqual(["store-guard set sprint S1 taskIds-=T2"]);
});
