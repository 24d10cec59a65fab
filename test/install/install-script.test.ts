import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { copyPackage, isInstalled, OK, run, SYSTEM_PATH, scratchFolder, script } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { move } from "../support/records.ts";
import { HAS_TMUX, openTerminal } from "../support/terminal.ts";

function machine(shell = "bash") {
  const clone = copyPackage("my clone");
  const HOME = scratchFolder("my home");
  const prefix = `${HOME}/it's \\ $here`;
  const env = { HOME, SHELL: `/bin/${shell}`, PATH: SYSTEM_PATH };
  const command = (...flags) => [`${clone}/install.sh`, "--prefix", prefix, ...flags];
  return { clone, HOME, prefix, env, command, install: (...flags) => run(command(...flags), { env }) };
}

describe("install.sh", () => {
  test("leaves commands that work once the clone is gone, and that can be uninstalled", () => {
    const { clone, HOME, prefix, env, install } = machine();
    const { code, stdout } = install();
    expect(code).toBe(0);
    fs.rmSync(clone, { recursive: true });
    const project = makeProject();
    const shell = (line) => project.run(["sh", "-c", `${/^ {2}export PATH=.*$/m.exec(stdout)[0]}; ${line}`], { env });
    expect(shell("store-cli update-status task T1 status committed").code).toBe(2);
    expect(shell(`store-cli ${move("T1", "planned").join(" ")}`)).toEqual(OK);
    expect(shell("store-guard --version").stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
    expect(fs.existsSync(`${HOME}/.bashrc`)).toBe(false);
    expect(shell(/^To uninstall: (.*)$/m.exec(stdout)[1]).code).toBe(0);
    expect(fs.readdirSync(prefix)).toEqual([]);
  });

  test("on macOS edits the file that a login bash reads, and says which macOS it needs", () => {
    const { HOME, env, install } = machine();
    env.PATH = `${path.dirname(script(`${HOME}/fake/uname`, "echo Darwin"))}:${env.PATH}`;
    fs.writeFileSync(`${HOME}/.profile`, "");
    install("--add-to-shell");
    expect([fs.readFileSync(`${HOME}/.profile`, "utf8"), fs.existsSync(`${HOME}/.bashrc`)]).toEqual([
      expect.stringContaining("PATH"),
      false,
    ]);
    script(`${HOME}/fake/readlink`, "exit 1");
    expect(install()).toMatchObject({ code: 1, stderr: expect.stringContaining("12.3") });
  });

  test.skipIf(!isInstalled("zsh"))("follows a ZDOTDIR that is not exported", () => {
    const { HOME, install } = machine("zsh");
    fs.writeFileSync(`${HOME}/.zshenv`, "ZDOTDIR=~/zsh\n");
    install("--add-to-shell");
    expect(fs.readFileSync(`${HOME}/zsh/.zshrc`, "utf8")).toContain("PATH");
  });

  test("piped from outside its clone, says so and leaves nothing", () => {
    const { clone, HOME, env } = machine();
    const result = run(["sh"], { env, cwd: HOME, input: fs.readFileSync(`${clone}/install.sh`) });
    expect([result.code, result.stderr, fs.readdirSync(HOME)]).toEqual([1, expect.stringContaining("not a clone"), []]);
  });

  test("works where bin is a link to another folder", () => {
    const { prefix, install } = machine();
    const elsewhere = scratchFolder("dotfiles");
    fs.mkdirSync(prefix);
    fs.symlinkSync(elsewhere, `${prefix}/bin`);
    expect([install().code, install().code]).toEqual([0, 0]);
    expect(makeProject().run([`${prefix}/bin/store-cli`, ...move("T1", "planned")])).toEqual(OK);
    install("--uninstall");
    expect(fs.readdirSync(elsewhere)).toEqual([]);
  });

  test("fails if what it installed does not run", () => {
    const { clone, install } = machine();
    fs.writeFileSync(`${clone}/dist/cli.cjs`, "process.exit(3)");
    expect(install()).toMatchObject({ code: 1, stderr: expect.stringContaining("does not run") });
  });

  test("upgrades when run again", () => {
    const { clone, prefix, install } = machine();
    install();
    fs.writeFileSync(`${prefix}/lib/store-guard/dist/outdated.cjs`, "");
    fs.writeFileSync(`${clone}/dist/cli.cjs`, 'console.log("newer")');
    expect(install().stdout).toContain("newer");
    expect(fs.existsSync(`${prefix}/lib/store-guard/dist/outdated.cjs`)).toBe(false);
  });

  test.each([["a\n"], ["no last newline"], ["crlf\r\n\r\n"], [""], [undefined]])(
    "adds one line to the rc file %j, and takes it back byte for byte",
    (text) => {
      const { HOME, install } = machine();
      const rc = `${HOME}/.bashrc`;
      const read = () => (fs.existsSync(rc) ? fs.readFileSync(rc, "utf8") : undefined);
      if (text !== undefined) fs.writeFileSync(rc, text);
      install("--add-to-shell");
      const once = read();
      expect(once).toMatch(/^export PATH=/m);
      install("--add-to-shell");
      expect(read()).toBe(once);
      install("--uninstall");
      expect(read()).toBe(text);
    },
  );

  test("keeps a symlinked rc file, and lines added later", () => {
    const { HOME, install } = machine();
    fs.writeFileSync(`${HOME}/dotfile`, "first");
    fs.symlinkSync("dotfile", `${HOME}/.bashrc`);
    install("--add-to-shell");
    fs.appendFileSync(`${HOME}/.bashrc`, "later");
    install("--uninstall");
    expect(fs.readlinkSync(`${HOME}/.bashrc`)).toBe("dotfile");
    expect(fs.readFileSync(`${HOME}/dotfile`, "utf8")).toBe("first\nlater");
  });

  test.each(["bash", "zsh", "fish"].filter(isInstalled))("writes a line that %s loads", (shell) => {
    const { prefix, env, install } = machine(shell);
    install("--add-to-shell");
    const { stdout } = run([shell, "-i", "-c", "command -v store-cli"], { env, detached: true });
    expect(stdout).toContain(`${prefix}/bin/store-cli\n`);
  });

  test.skipIf(!HAS_TMUX).each([
    ["y", true],
    ["", false],
  ])("asks at a terminal, and takes %j for its answer", async (answer, isAdded) => {
    const { HOME, env, command } = machine();
    const terminal = openTerminal(["env", "SHELL=/bin/bash", ...command()], { env });
    await terminal.waitFor(/\[y\/N\]/);
    terminal.type(`${answer}\n`);
    await terminal.waitFor(/ended 0/);
    expect(fs.existsSync(`${HOME}/.bashrc`)).toBe(isAdded);
  });

  test("leaves another store-cli alone", () => {
    const { prefix, install } = machine();
    const other = script(`${prefix}/bin/store-cli`, "echo real");
    expect(install()).toMatchObject({ code: 1, stderr: expect.stringMatching(/another program/) });
    install("--uninstall");
    expect(run([other]).stdout).toBe("real\n");
  });

  test("says so when Node is old or missing", () => {
    const { env, command } = machine();
    const folder = scratchFolder();
    fs.symlinkSync(run(["sh", "-c", "command -v dirname"]).stdout.trim(), `${folder}/dirname`);
    const install = () => run(command(), { env: { ...env, PATH: folder } });
    expect(install().stderr).toContain("node is not on PATH");
    script(`${folder}/node`, "echo v20.9.0");
    expect(install().stderr).toContain("Node v20.9.0 is too old");
  });
});
