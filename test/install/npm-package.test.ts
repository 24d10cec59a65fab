import fs from "node:fs";
import { expect, test } from "vitest";
import { GIT_ENV } from "../support/git.ts";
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

// npm fetches the dependencies from the registry for these, so they run only on request, as in .ci/run.
test.runIf(process.env.TEST_REGISTRY).each([
  ["a tarball", 'npm pack --silent "git+file://$PWD"'],
  ["a git URL", 'echo "git+file://$PWD"'],
])("npm installs the guard from %s, and it runs the main job", { timeout: 600_000 }, (_, printSource) => {
  const clone = scratchFolder();
  const prefix = scratchFolder();
  for (const file of run(["git", "ls-files", "-z"], { cwd: ROOT }).stdout.split("\0").filter(Boolean)) {
    fs.cpSync(`${ROOT}/${file}`, `${clone}/${file}`);
  }
  const install = `git init -q; git add .; git commit -qm first; npm install -g --prefix "$0" "$(${printSource})"`;
  // The user's own npm settings name the registry. The variables of an outer `npm run` would name the wrong package.
  const userEnv = Object.entries(process.env).filter(([name]) => !/^npm_(?!config_registry)/.test(name));
  const env = { ...Object.fromEntries(userEnv), ...GIT_ENV };
  expect(run(["sh", "-ec", install, prefix], { cwd: clone, env })).toMatchObject({ code: 0 });
  fs.rmSync(clone, { recursive: true });

  const project = makeProject();
  const options = { env: { PATH: `${prefix}/bin:${SYSTEM_PATH}` } };
  expect(project.shim(move("T1", "committed"), options).code).toBe(2);
  expect(project.shim(move("T1", "planned"), options)).toEqual(OK);
  expect(project.run(["store-guard", "undo"], options).stdout).toContain("status: planned → draft");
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
