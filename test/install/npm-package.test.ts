import fs from "node:fs";
import { expect, test } from "vitest";
import { copyPackage, OK, run, SYSTEM_PATH, scratchFolder } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { move } from "../support/records.ts";

test("the packed tarball runs the main job through its bin links", () => {
  const [copy, unpacked, bin] = [copyPackage(), scratchFolder(), scratchFolder()];
  // The copy is built already, and some npm versions run prepare whatever they are told.
  const manifest = { ...JSON.parse(fs.readFileSync(`${copy}/package.json`, "utf8")), scripts: {} };
  fs.writeFileSync(`${copy}/package.json`, JSON.stringify(manifest));
  const tarball = run(["npm", "pack", "--silent", "--offline"], { cwd: copy }).stdout.trim();
  expect(run(["tar", "-xzf", `${copy}/${tarball}`, "-C", unpacked]).code).toBe(0);
  for (const [name, file] of Object.entries(manifest.bin))
    fs.symlinkSync(`${unpacked}/package/${file}`, `${bin}/${name}`);

  const project = makeProject();
  const options = { env: { PATH: `${bin}:${SYSTEM_PATH}` } };
  expect(project.shim(move("T1", "planned"), options)).toEqual(OK);
  project.put({ ".forge/schemas": null });
  expect(project.shim(move("T1", "banana"), options).stderr).toContain("rule: schema");
  expect(project.run(["store-guard", "--version"], options).stdout).toBe(`${manifest.version}\n`);
});
