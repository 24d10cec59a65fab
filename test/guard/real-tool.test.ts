// How the shim finds the real tool, and how it runs one that is not Forge's script.

import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { entriesOf } from "../support/history.ts";
import { OK, SHIMS, SYSTEM_PATH, scratchFolder, script, until } from "../support/processes.ts";
import { makeProject, TOOL } from "../support/project.ts";
import { move } from "../support/records.ts";

const toolThat = (body) => script(`${scratchFolder("a tool")}/store-cli`, body);
const folderOf = (file) => path.dirname(file);

describe("finding the real tool", () => {
  test("goes by the stated order", () => {
    const project = makeProject({ ".forge/config.json": { paths: { forgeRoot: "configured" } } });
    for (const name of [".forge", "variable", "configured"])
      project.put({ [`${name}/tools/store-cli.cjs`]: `console.log("${name}")` });
    const env = {
      STORE_CLI_REAL: toolThat("echo chosen"),
      PATH: `${SHIMS}:${folderOf(toolThat("echo path"))}:${SYSTEM_PATH}`,
      FORGE_ROOT: project.at("variable"),
    };
    const found = () => project.shim(["list"], { env }).stdout.trim();
    expect(found()).toBe("chosen");
    delete env.STORE_CLI_REAL;
    expect(found()).toBe("path");
    delete env.PATH;
    expect(found()).toBe(".forge");
    project.put({ [TOOL]: null });
    expect(found()).toBe("variable");
    delete env.FORGE_ROOT;
    expect(found()).toBe("configured");
    project.put({ configured: null });
    const { code, stderr } = project.shim(["list"]);
    expect(code).toBe(127);
    expect(stderr).toMatch(/STORE_CLI_REAL.*PATH.*\.forge\/tools.*FORGE_ROOT.*configured\/tools/);
  });

  test("runs it once, wherever the shim and its copies stand on PATH", () => {
    const project = makeProject();
    const real = folderOf(toolThat("echo ran"));
    const linked = scratchFolder();
    const copied = scratchFolder();
    fs.symlinkSync(`${SHIMS}/store-cli`, `${linked}/store-cli`);
    fs.copyFileSync(`${SHIMS}/store-cli`, `${copied}/store-cli`);
    for (const order of [
      [SHIMS, real],
      [real, SHIMS],
      [SHIMS, SHIMS, real],
      [linked, SHIMS, copied, real],
    ]) {
      const env = { PATH: [...order, SYSTEM_PATH].join(":") };
      expect(project.run([`${linked}/store-cli`, ...move("T1", "planned")], { env })).toEqual({
        ...OK,
        stdout: "ran\n",
      });
    }
  });

  test.each([
    ["the shim", () => `${SHIMS}/store-cli`],
    ["no file", () => "/no/such/tool"],
    ["a wrapper that calls store-cli by name", () => toolThat('exec store-cli "$@"')],
    ["a wrapper that adds a flag each time", () => toolThat('exec store-cli "$@" --verbose')],
  ])("fails, with the path, where STORE_CLI_REAL names %s", (_, make) => {
    const STORE_CLI_REAL = make();
    const { code, stderr } = makeProject().shim(move("T1", "planned"), { env: { STORE_CLI_REAL } });
    expect(code).toBe(127);
    expect(stderr).toContain(STORE_CLI_REAL);
  });

  test.skipIf(process.platform !== "linux").each([[["list", "task"]], [move("T1", "planned")]])(
    "fails at once where a wrapper calls store-cli under env -i: %j",
    (argv) => {
      const wrapper = toolThat('exec env -i PATH="$PATH" store-cli "$@"');
      const { code, stderr } = makeProject().shim(argv, {
        env: { PATH: `${SHIMS}:${folderOf(wrapper)}:${SYSTEM_PATH}` },
        timeout: 20_000,
      });
      expect([code, stderr]).toEqual([127, expect.stringContaining(wrapper)]);
    },
  );

  test("lets a write through, as one entry, where such a wrapper leads to Forge's script", () => {
    const project = makeProject();
    const STORE_CLI_REAL = toolThat('exec env -i PATH="$PATH" store-cli "$@"');
    expect(project.shim(move("T1", "planned"), { env: { STORE_CLI_REAL }, timeout: 20_000 })).toEqual(OK);
    expect(project.record("tasks/T1").status).toBe("planned");
    expect(entriesOf(project)).toMatchObject([{ changes: [{ file: "tasks/T1.json" }] }]);
  });

  test("never loads a script that is not Forge's before the check", () => {
    const project = makeProject({ [TOOL]: 'console.log("ran")' });
    expect(project.shim(move("T1", "committed"))).toMatchObject({ code: 2, stdout: "" });
    expect(project.shim(move("T1", "planned"))).toEqual({ ...OK, stdout: "ran\n" });
  });
});

describe("a foreign tool", () => {
  test("gets the arguments and input, and gives the output and exit code", () => {
    const env = { STORE_CLI_REAL: toolThat("printf '[%s]' \"$@\"; cat; echo oops >&2; exit 42") };
    expect(makeProject().shim(["list", "007", "", "a b", "--", "-x"], { env, input: "in\r\n" })).toEqual({
      code: 42,
      stdout: "[list][007][][a b][--][-x]in\r\n",
      stderr: "oops\n",
    });
  });

  test("that cannot be run gives exit 126", () => {
    const project = makeProject({ plain: "text" });
    expect(project.shim(["list"], { env: { STORE_CLI_REAL: "./plain" } })).toMatchObject({
      code: 126,
      stderr: expect.stringMatching(/executable/),
    });
  });

  const cases = ["SIGINT", "SIGTERM", "SIGHUP"].flatMap((signal) => [
    [signal, "shim"],
    [signal, "group"],
  ]);
  test.each(cases)("gets %s once when it is sent to the %s, and the caller sees it", async (signal, target) => {
    const project = makeProject({
      "tool.cjs": `process.on("${signal}", () => {
          console.log("got");
          setTimeout(() => process.removeAllListeners("${signal}").kill(process.pid, "${signal}"), 400);
        });
        setTimeout(() => {}, 20000);
        console.log(process.pid);`,
    });
    const { child, output, done } = project.start(["store-cli", ...move("T1", "planned")], {
      env: { STORE_CLI_REAL: "./tool.cjs" },
      detached: true,
    });
    await until(() => output.stdout);
    const toolPid = Number(output.stdout);
    process.kill(target === "group" ? -child.pid : child.pid, signal);
    expect(await done).toEqual({ code: signal, stdout: `${toolPid}\ngot\n`, stderr: "" });
    expect(() => process.kill(toolPid, 0)).toThrow();
    expect(fs.readdirSync(project.at(".forge/store/.guard"))).toEqual([".gitignore"]);
  });
});
