// check, next, states and scan.

import { describe, expect, test } from "vitest";
import { makeProject } from "../support/project.ts";
import { bug, event, inStore, move, sprint, summary, TASK_LIFE, task, words, write } from "../support/records.ts";

const jsonOf = ({ stdout }) => JSON.parse(stdout);

describe("check", () => {
  test("gives the shim's verdict, and runs and logs nothing", () => {
    const project = makeProject();
    const before = project.snapshot();
    expect(project.guard(["check", "--", ...move("T1", "planned")])).toEqual({
      code: 0,
      stdout: "allowed: task T1: draft → planned\n",
      stderr: "",
    });
    const bad = write("task", task({ taskId: "007", titel: "x" }), "--help");
    const checked = project.guard(["check", "--", "store-cli", ...bad]);
    expect([project.snapshot(), project.log()]).toEqual([before, ""]);
    expect(checked).toEqual(project.shim(bad));
  });

  test("answers in JSON", () => {
    const result = makeProject().guard(["check", "--json", ...move("T1", "plan-approved")]);
    expect(result.code).toBe(2);
    expect(jsonOf(result)).toMatchObject({
      block: true,
      reasons: [{ rule: "transition", route: ["draft", "planned", "plan-approved"] }],
      fix: move("T1", "planned"),
    });
  });
});

describe("next and states", () => {
  const project = makeProject(inStore({ "tasks/007": task({ taskId: "007", status: "committed" }) }));

  test("next gives the legal states, or the route", () => {
    expect(project.guard(words("next task T1")).stdout).toBe(
      "task T1 is draft.\nnext:  planned, blocked, escalated, abandoned\n",
    );
    expect(jsonOf(project.guard(words("next task T1 committed --json"))).route).toEqual(["draft", ...TASK_LIFE]);
  });

  test.each([
    ["next task t1", 'Did you mean "T1"?'],
    ["next task T1 comitted", 'Did you mean "committed"?'],
    ["next task 007 draft", "no legal route"],
    ["states event", "sprint, task, bug, feature"],
  ])("%s fails and says why", (line, says) => {
    expect(project.guard(words(line))).toMatchObject({ code: 1, stderr: expect.stringContaining(says) });
  });

  test("states gives one machine as a table, a diagram and JSON", () => {
    const { states } = jsonOf(project.guard(words("states task --json")));
    expect(states.blocked).toEqual(["escalated", "abandoned"]);
    const table = project.guard(words("states task")).stdout;
    expect(table).toMatch(/^committed +\(final\)$/m);
    expect(table).not.toMatch(/^.{81}/m);
    const diagram = project.guard(words("states task --mermaid")).stdout;
    expect(diagram).toContain('state "plan-approved" as plan_approved');
    expect(diagram.match(/^ {2}\w+ --> \w+$/gm)).toHaveLength(Object.values(states).flat().length);
  });
});

describe("scan", () => {
  test("finds nothing in what Forge writes, and exits 0 on warnings alone", () => {
    const project = makeProject({
      ...inStore({
        "bugs/B1": bug({ status: "escalated" }),
        "tasks/T2": task({ taskId: "T2", sprintId: "S9", summaries: { approve: summary() } }),
        "events/bugs/E1": event({ sprintId: "bugs" }),
        "events/S1/_E1_usage": { eventId: "E1" },
      }),
      ".forge/store/events/S1/progress.log": "x",
    });
    const { code, stdout } = project.guard(["scan"]);
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /^\.forge\/store\/tasks\/T2\.json: warning: .*S9.*\nChecked 7 records: 0 faults, 1 warning\.\n$/,
    );
  });

  test("names each faulty file and its fault", () => {
    const faults = {
      "tasks/empty": ["", "is empty"],
      "tasks/cut": ['{"taskId":', "not valid JSON"],
      "tasks/marked": [`\ufeff${JSON.stringify(task({ taskId: "marked" }))}`, "byte-order mark"],
      "tasks/latin": [Buffer.from(JSON.stringify(task({ taskId: "latin", title: "café" })), "latin1"), "not UTF-8"],
      "tasks/merged": ["<<<<<<< a\n{}\n=======\n{}\n>>>>>>> b\n", "merge conflict markers"],
      "tasks/twice": [JSON.stringify(task({ taskId: "twice" })).replace("{", '{"status":"x",'), '"status" twice'],
      "tasks/copy": [task(), 'holds taskId "T1"'],
      "tasks/deep": [
        task({ taskId: "deep", summaries: { plan: summary({ verdict: "LGTM" }) } }),
        "summaries.plan.verdict",
      ],
      "events/S1/E1": [event({ sprintId: "S2" }), "filed under"],
      "events/E2": [event({ eventId: "E2" }), "filed under no sprint"],
      COLLATION_STATE: [[], "one JSON object"],
    };
    const project = makeProject(
      inStore(Object.fromEntries(Object.entries(faults).map(([name, [content]]) => [name, content]))),
    );
    const result = project.guard(["scan", "--json"], { cwd: "sub" });
    expect(result.code).toBe(2);
    expect(
      Object.fromEntries(
        jsonOf(result)
          .findings.filter(({ level }) => level === "fault")
          .map(({ file, reason }) => [file, reason]),
      ),
    ).toEqual(
      inStore(
        Object.fromEntries(Object.entries(faults).map(([name, [, says]]) => [name, expect.stringContaining(says)])),
      ),
    );
  });

  test("reports every broken link, with a set that mends it", () => {
    const project = makeProject(
      inStore({
        "sprints/S1": sprint({ taskIds: ["T1", "T1", "T2", "gone"] }),
        "tasks/T1": task({ dependencies: ["T2"] }),
        "tasks/T2": task({ taskId: "T2", dependencies: ["T1"], feature_id: "f1" }),
        "tasks/T3": task({ taskId: "T3", dependencies: ["lost", "T1"] }),
      }),
    );
    const { findings } = jsonOf(project.guard(["scan", "--json"]));
    const says = [
      'task "gone"',
      "T1 twice",
      "T1 → T2 → T1",
      'feature "f1"',
      "T2 → T1 → T2",
      'task "lost"',
      "do not list it",
    ];
    expect(findings.map(({ reason }) => reason)).toEqual(says.map((text) => expect.stringContaining(text)));
    for (const { remedy } of findings) project.run(["sh", "-c", remedy.replace("Mend it with: ", "")]);
    expect(jsonOf(project.guard(["scan", "--json"])).findings).toEqual([]);
  });

  test("says when there is no store, and which rules are off", () => {
    const project = makeProject({ ".forge/store": null, ".forge/guard/config.json": { rules: { schema: "off" } } });
    expect(project.guard(["scan"]).stderr).toMatch(/^warning: there is no store.*\nwarning: .*rules off: schema\.\n$/);
  });

  test("fails if its report cannot be written", () => {
    expect(makeProject().run(["sh", "-c", "store-guard scan --json >/dev/full"]).code).toBe(1);
  });

  test("fails outside a project", () => {
    expect(makeProject({ ".forge/config.json": null }).guard(["scan"])).toMatchObject({ code: 1, stdout: "" });
  });
});
