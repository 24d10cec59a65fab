// Agents' file tools, and shell text that writes the store's files.

import fs from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { agentNamed } from "../../src/agents/agents.ts";
import { readCall } from "../../src/check/call.ts";
import { decide } from "../../src/check/decide.ts";
import { isBlocked } from "../../src/check/judge.ts";
import { recordText } from "../../src/forge/entities.ts";
import { readToolUse } from "../../src/hook/payload.ts";
import { simulate } from "../../src/hook/simulate.ts";
import { call, runs } from "../support/arbitraries.ts";
import { askHook, FILE_TOOLS, statusLine, toolPayload } from "../support/hook.ts";
import { OK } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { event, inStore, summary, task } from "../support/records.ts";
import { viewOf } from "../support/verdicts.ts";

const T1 = ".forge/store/tasks/T1.json";
const CONFLICT = `<<<<<<< ours\n${recordText(task())}=======\n${recordText(task({ title: "Theirs" }))}>>>>>>> theirs\n`;
const fixIn = (stderr) => /^fix: (.*)$/m.exec(stderr)?.[1];

describe.each(Object.entries(FILE_TOOLS))("%s's file tools", (agent, { write: writing, edit }) => {
  const ask = (project, use) => askHook(project, toolPayload(agent, use, project.root));

  test("are denied a jump, with a call that lands, and allowed a sound edit", () => {
    const project = makeProject();
    const { code, stderr } = ask(project, edit(T1, statusLine("draft"), statusLine("committed")));
    expect([code, fixIn(stderr)]).toEqual([2, "store-cli update-status task T1 status planned"]);
    expect(ask(project, edit(project.at(T1), statusLine("draft"), statusLine("planned")))).toEqual(OK);
    expect(ask(project, edit(T1, "no such text", "{")).code).toBe(agentNamed(agent).matchesLoosely ? 2 : 0);
  });

  test("are denied a bad new file in the store, and nowhere else", () => {
    const project = makeProject();
    const text = recordText(task({ taskId: "T2", estimate: "huge" }));
    expect(ask(project, writing(".forge/store/tasks/T2.json", text)).stderr).toContain("rule: schema");
    expect(ask(project, writing("tasks/T2.json", text))).toEqual(OK);
  });
});

describe("an edit", () => {
  const { write: writing, edit } = FILE_TOOLS.claude;
  const ask = (project, use, cwd = project.root) => askHook(project, toolPayload("claude", use, cwd));

  test("is found by any path or symlink", () => {
    const project = makeProject({
      ".forge/config.json": { paths: { store: "../db" } },
      "../db/tasks/T1.json": task(),
      "kept/T2.json": task({ taskId: "T2" }),
    });
    fs.symlinkSync("../db/tasks/T1.json", project.at("link"));
    fs.symlinkSync("../db/tasks", project.at("folder"));
    fs.symlinkSync(project.at("kept/T2.json"), project.at("../db/tasks/T2.json"));
    for (const file of ["sub/../../db/tasks/T1.json", "link", "folder/T1.json", "folder/T2.json", "kept/T2.json"]) {
      expect(ask(project, edit(file, "draft", "committed")).code, file).toBe(2);
    }
  });

  test.each([
    ["events/S1/E1", event({ sprintId: "S2" }), "record-id"],
    ["events/S1/_E1_usage", { eventId: "E1", inputTokens: -1 }, "schema"],
    ["COLLATION_STATE", { taskCount: 1 }, "schema"],
    ["tasks/T1", task({ taskId: "T2" }), "record-id"],
    ["tasks/t1", task({ taskId: "t1" }), "record-id"],
    ["tasks/T1", [], "json"],
  ])("of %s to %j is denied by %s", (name, record, rule) => {
    expect(ask(makeProject(), writing(`.forge/store/${name}.json`, recordText(record))).stderr).toContain(
      `rule: ${rule}`,
    );
  });

  test("gets its fix as a set where more than the status changes", () => {
    const project = makeProject();
    const fix = fixIn(ask(project, writing(T1, recordText(task({ title: "It's new", planIterations: "2" })))).stderr);
    expect(fix).toMatch(/^store-guard set task T1 /);
    project.run(["sh", "-c", fix]);
    expect(project.record("tasks/T1")).toEqual(task({ title: "It's new", planIterations: 2 }));
  });

  test("is worked out whatever its line ends, and with a path from ~ or after @", () => {
    const project = makeProject({ [T1]: recordText(task()).replaceAll("\n", "\r\n") });
    for (const file of [`~/${T1}`, `@${T1}`]) {
      const payload = toolPayload("claude", edit(file, '"draft",\n', '"committed",\n'), project.root);
      expect(askHook(project, payload, { HOME: project.root }).code).toBe(2);
    }
  });

  test("may mend a conflict one hunk at a time, and one of two old faults", () => {
    expect(ask(makeProject({ [T1]: CONFLICT }), edit(T1, "<<<<<<< ours\n", ""))).toEqual(OK);
    expect(ask(makeProject({ [T1]: task({ estimate: "huge", colour: 1 }) }), edit(T1, "huge", "XL"))).toEqual(OK);
  });

  test("gets the verdict of the same write", () => {
    const project = makeProject({
      [T1]: task({ summaries: { plan: summary() } }),
      ...inStore({ "events/S1/E1": event() }),
    });
    const view = viewOf(project);
    const tally = { true: 0, false: 0 };
    const rules = ({ blocks }) => [...new Set(blocks.map(({ rule }) => rule))];
    const property = fc.property(call, (argv) => {
      const written = argv[0] === "write" && argv.length === 3 ? decide(readCall(argv), view) : undefined;
      fc.pre(written?.change?.file !== undefined && written.change.id.value !== undefined);
      const use = readToolUse(
        JSON.stringify(toolPayload("claude", writing(`.forge/store/${written.change.file}`, argv[2]), project.root)),
      );
      const [{ verdict }] = simulate(
        use.edits.map((one) => ({ type: "edit", edit: one, cwd: project.root })),
        project.root,
      );
      expect(rules(verdict)).toEqual(rules(written));
      tally[isBlocked(verdict)] += 1;
    });
    fc.assert(property, runs(300));
    expect(Math.min(tally.true, tally.false)).toBeGreaterThan(30);
  });
});

describe("shell text", () => {
  const JUMP = JSON.stringify(task({ status: "committed" }));
  const STEP = JSON.stringify(task({ status: "planned" }));
  const project = makeProject({ "jump.json": JUMP, "step.json": STEP, ".forge/store/tasks/T2.json": CONFLICT });
  const T9 = ".forge/store/tasks/T9.json";
  const NEW = JSON.stringify(task({ taskId: "T9" }));
  const inHalves = (json, file) => `echo '{' > ${file}; echo '${json.slice(1)}' >> ${file}`;
  const rulesDenying = (command) => askHook(project, command).stderr.match(/(?<=^rule: ).*/gm) ?? [];

  test.each([
    [`cat > ${T1} <<'EOF'\n${JUMP}\nEOF`, "transition"],
    [`echo '${JUMP}' | tee ${T1} >/dev/null`, "transition"],
    [`printf '%s\\n' '${JUMP}' > new && mv new ${T1}`, "transition"],
    [`cd .forge/store/tasks && cp ../../../jump.json T1.json`, "transition"],
    [
      `apply_patch <<'EOF'\n${FILE_TOOLS.codex.edit(T1, statusLine("draft"), statusLine("committed"))[1].command}\nEOF`,
      "transition",
    ],
    [`cp ${T1} .forge/store/tasks/T3.json`, "record-id"],
    [`echo x >> ${T1}`, "json"],
    [`: > ${T1}`, "json"],
    [`sed -i 's/draft/committed/' ${T1}`, "direct-edit"],
    ["npm test; perl -pi -e 's/a/b/' .forge/store/bugs/*.json", "direct-edit"],
    [`jq '.status="x"' ${T1} > ${T1}`, "direct-edit"],
    [`jq . ${T1} > tmp.json && mv tmp.json ${T1}`, "direct-edit"],
    [`t=$(mktemp); jq . ${T1} > "$t" && mv "$t" ${T1}`, "direct-edit"],
    [`t=$(mktemp); jq . ${T1} > $t && mv $t ${T1}`, "direct-edit"],
    [`echo x &> ${T1}`, "json"],
    [`jq . ${T1} | sponge ${T1}`, "direct-edit"],
    [inHalves(JUMP, T1), "transition"],
    [`echo x >> ${T1}; echo y >> ${T1}`, "json"],
    [`: > ${T1}; sed -i s/a/b/ ${T1}`, "direct-edit"],
    [`sed -i s/a/b/ ${T1}; sed -i s/b/c/ ${T1}`, "direct-edit"],
    [`sed -i s/a/b/ ${T1}; if grep -q x log; then cp step.json ${T1}; fi`, "direct-edit"],
  ])("%j is denied by %s", (command, rule) => {
    expect(rulesDenying(command)).toEqual([rule]);
  });

  test.each([
    `cp step.json ${T1} && store-cli update-status task T1 status plan-approved`,
    `store-cli update-status task T1 status planned; echo '${JSON.stringify(task({ status: "plan-approved" }))}' > ${T1}`,
    `git show HEAD~1:${T1} > ${T1}`,
    `git checkout main -- ${T1} > log.json`,
    `git merge other; sed -i '/^<<<</d' ${T1}`,
    "sed -i '/^<<<</d' .forge/store/tasks/T2.json",
    `cp ${T1} backup.json; jq . ${T1} > copy.json; sed 's/a/b/' ${T1}`,
    `./refresh.sh; cp jump.json ${T1}`,
    `cp -a ${T1} keep.json; make; cp keep.json ${T1}`,
    `b=$(mktemp); cp ${T1} "$b"; make; mv "$b" ${T1}`,
    `git worktree add ../old main && cp ../old/${T1} ${T1}`,
    `cp -n jump.json ${T1}`,
    "jq . template.json > .forge/store/tasks/T4.json",
    `python3 edit.py ${T1} > out.json`,
    `sed -i 's/a/b/' "$FILE" other.json`,
    `echo "sed -i s/a/b/ ${T1}"`,
    `rm ${T1}`,
    inHalves(NEW, T9),
    inHalves(STEP, T1),
    `: > ${T9}; echo '${NEW}' >> ${T9}`,
    `cp ${T1} ${T9} && sed -i s/T1/T9/ ${T9}`,
    `cp ${T1} ${T9} && jq '.taskId="T9"' ${T9} > new && mv new ${T9}`,
    `echo '${NEW}' > ${T9}; sed -i s/First/Next/ ${T9}`,
    `cp step.json ${T1}; echo '${JSON.stringify(task({ status: "plan-approved" }))}' > ${T1}`,
  ])("%j is allowed", (command) => {
    expect(askHook(project, command)).toEqual(OK);
  });

  test("follows the project's levels", () => {
    const strict = makeProject({ ".forge/guard/config.json": { rules: { reference: "block", "direct-edit": "off" } } });
    expect([`rm ${T1}`, `sed -i s/a/b/ ${T1}`].map((command) => askHook(strict, command).code)).toEqual([2, 0]);
  });
});
