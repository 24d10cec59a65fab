import { describe, expect, test } from "vitest";
import {
  copyPackage,
  isInstalled,
  OK,
  run,
  SHIMS,
  SYSTEM_PATH,
  scratchFolder,
  start,
  until,
} from "../support/processes.ts";
import { HAS_TMUX, openTerminal } from "../support/terminal.ts";

describe("store-guard run", () => {
  test("passes on arguments, input and the exit code", () => {
    const command = ["sh", "-c", "printf '[%s]' \"$@\"; cat; exit 42", "sh", "--help", "007", "", "--", "$(x)"];
    const expected = { code: 42, stdout: "[--help][007][][--][$(x)]in", stderr: "" };
    expect(run(["store-guard", "run", "--", ...command], { input: "in" })).toEqual(expected);
    expect(run(["store-guard", "run", "--audit", ...command], { input: "in" })).toEqual(expected);
  });

  test("becomes the command, so signals reach it directly", async () => {
    const { child, output, done } = start(["store-guard", "run", "--", "sh", "-c", "echo $$; exec sleep 20"]);
    await until(() => output.stdout);
    expect(Number(output.stdout)).toBe(child.pid);
    child.kill("SIGHUP");
    expect((await done).code).toBe("SIGHUP");
  });

  test("sets audit mode on request, and changes nothing when nested", () => {
    const show = ["sh", "-c", 'echo "$STORE_GUARD_AUDIT|$PATH|$NODE_OPTIONS"'];
    const once = run(["store-guard", "run", "--audit", "--", ...show]);
    expect(once.stdout).toMatch(/^1\|/);
    expect(run(["store-guard", "run", "--audit", "--", "store-guard", "run", "--", ...show])).toEqual(once);
  });

  test("exits 127 for an unknown command, and 1 for none", () => {
    expect(run(["store-guard", "run", "--", "no-such-command"]).code).toBe(127);
    expect(run(["store-guard", "run"])).toMatchObject({ code: 1, stderr: expect.stringContaining("usage:") });
  });

  test.skipIf(!HAS_TMUX)("gives an interactive program the terminal, and Ctrl-C once", async () => {
    const program = `process.on("SIGINT", () => console.log("interrupted"));
      process.stdin.on("data", () => process.exit(7));
      console.log("terminal:", process.stdin.isTTY && process.stdout.isTTY);`;
    const terminal = openTerminal([
      "bash",
      "-mc",
      '"$@"; echo "exit $?"; read',
      "bash",
      `${SHIMS}/store-guard`,
      "run",
      "--",
      "node",
      "-e",
      program,
    ]);
    await terminal.waitFor(/terminal: true/);
    terminal.press("C-c");
    await terminal.waitFor(/interrupted/);
    terminal.type("bye\n");
    await terminal.waitFor(/exit 7/);
    expect(terminal.screen().match(/interrupted/g)).toHaveLength(1);
  });
});

describe("store-guard env", () => {
  const copy = copyPackage("it's a [copy] $x");
  const env = {
    PATH: `/a b:${SYSTEM_PATH}`,
    NODE_OPTIONS: "--no-warnings",
    HOME: scratchFolder('my "home" \\'),
    GUARD: `${copy}/shims/store-guard`,
  };
  const values = JSON.parse(run([env.GUARD, "env", "--json"], { env }).stdout);

  test("--json keeps what is set, and is the same when asked again", () => {
    expect(values.PATH).toBe(`${copy}/shims:${env.PATH}`);
    expect(values.NODE_OPTIONS).toMatch(/^--no-warnings --require="/);
    expect(JSON.parse(run([env.GUARD, "env", "--json"], { env: { ...env, ...values } }).stdout)).toEqual(values);
  });

  test.each(["sh", "bash", "zsh", "fish"].filter(isInstalled))(
    "gives %s the same values, however often applied",
    (shell) => {
      const load = shell === "fish" ? '"$GUARD" env --shell fish | source' : `eval "$("$GUARD" env --shell ${shell})"`;
      const show = "node -p 'JSON.stringify([process.env.PATH, process.env.NODE_OPTIONS])'";
      const line = `${JSON.stringify([values.PATH, values.NODE_OPTIONS])}\n`;
      expect(run([shell, "-c", `${load}; ${show}; ${load}; ${show}`], { env })).toEqual({ ...OK, stdout: line + line });
    },
  );

  test("warns where the preload has no lasting home", () => {
    const { stdout, stderr } = run(["store-guard", "env"], { env: { HOME: "/dev/null" } });
    expect(stdout).toContain("--require=");
    expect(stderr).toMatch(/^warning: cannot write/);
  });
});
