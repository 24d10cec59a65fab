import fs from "node:fs";
import { expect, test } from "vitest";
import { copyPackage, OK, ROOT, run, SYSTEM_PATH, scratchFolder, script } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { move } from "../support/records.ts";

test("the packed tarball runs the main job through its bin links", () => {
  const copy = copyPackage();
  const unpacked = scratchFolder();
  const bin = scratchFolder();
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

test.each([
  ["npm's temporary clone", { _PACOTE_NO_PREPARE_: "git+file:///clone" }, false],
  ["a clone that the user linked", {}, true],
])("prepare fetches the build's tools in %s", (_, env, staysLinked) => {
  const clone = scratchFolder();
  const prefix = scratchFolder();
  const bin = scratchFolder();
  const place = `${prefix}/lib/node_modules/store-guard`;
  fs.mkdirSync(`${prefix}/lib/node_modules`, { recursive: true });
  fs.symlinkSync(clone, place);
  script(`${bin}/npm`, `echo 'console.log("built")' >esbuild.config.js`);
  const settings = { ...env, npm_config_global_prefix: prefix, PATH: `${bin}:${SYSTEM_PATH}` };
  expect(run([`${ROOT}/.ci/prepare`], { cwd: clone, env: settings })).toEqual({ ...OK, stdout: "built\n" });
  expect(fs.lstatSync(place).isSymbolicLink()).toBe(staysLinked);
});
