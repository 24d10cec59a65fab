// A project's schemas may lack fields that its Forge stores.

import fs from "node:fs";
import { expect, test } from "vitest";
import { scanStore } from "../../src/scan/whole-store.ts";
import { git, gitProject } from "../support/git.ts";
import { ROOT } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { inStore, summary, task, words, write } from "../support/records.ts";
import { verdictOn, viewOf } from "../support/verdicts.ts";

function schemaWithout(name, field) {
  const schema = JSON.parse(fs.readFileSync(`${ROOT}/schemas/${name}.schema.json`, "utf8"));
  delete schema.properties[field];
  return { [`.forge/schemas/${name}.schema.json`]: schema };
}

const OLD_SCHEMAS = schemaWithout("task", "summaries");
const SUMMARISED = task({ summaries: { plan: summary() } });
const OUT_OF_DATE = expect.stringContaining("schemas are out of date");

test.each([
  ["the summaries", OLD_SCHEMAS],
  ["a field of a summary", schemaWithout("_defs/phaseSummary", "artifact_ref")],
])("where they lack %s, set-summary lands and passes the commit check, and both warn", (_, schemas) => {
  const project = gitProject({ ...schemas, "plan.json": summary({ artifact_ref: "PLAN.md" }) });
  expect(project.shim(words("set-summary T1 plan plan.json"))).toMatchObject({ code: 0, stderr: OUT_OF_DATE });
  git(project, "add -A");
  const { code, stdout } = project.guard(words("scan --staged"));
  expect([code, stdout]).toEqual([0, OUT_OF_DATE]);
  expect(stdout).not.toContain("--unset");
});

test("a write that holds the stored summaries is blocked, with no advice to drop them", () => {
  const files = { ...OLD_SCHEMAS, ...inStore({ "tasks/T1": SUMMARISED }) };
  expect(verdictOn(write("task", { ...SUMMARISED, title: "New" }), files)).toMatchObject({
    blocks: ["schema"],
    fix: undefined,
    example: undefined,
    text: expect.stringContaining("/forge:update"),
  });
});

test("a field that no Forge has is still a fault", () => {
  const project = makeProject({ ...OLD_SCHEMAS, ...inStore({ "tasks/T1": { ...SUMMARISED, owner: "me" } }) });
  expect(scanStore(viewOf(project)).findings.map(({ level, problem }) => [level, problem.path])).toEqual([
    ["fault", ["owner"]],
    ["warning", ["summaries"]],
  ]);
});

test("where the installed Forge has schemas of its own, the remedy copies them", () => {
  const project = makeProject(inStore({ "tasks/T1": SUMMARISED }));
  fs.cpSync(project.at(".forge/schemas"), project.at("plugin/schemas"), { recursive: true });
  fs.renameSync(project.at(".forge/tools"), project.at("plugin/tools"));
  project.put({ ...OLD_SCHEMAS, ".forge/config.json": { paths: { forgeRoot: "plugin" } } });
  const remedies = () => scanStore(viewOf(project)).findings.map(({ remedy }) => remedy);
  const command = remedies()[0].replace("Update the schemas with: ", "");
  expect([project.run(["sh", "-c", command], { cwd: "sub" }).code, remedies()]).toEqual([0, []]);
});
