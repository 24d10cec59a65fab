// The guard's own readers, on random input: no crash, and no text that escapes.

import fc from "fast-check";
import { parse as parseJsonc } from "jsonc-parser";
import { expect, test } from "vitest";
import { shellLine } from "../../src/base/text.ts";
import { readLine } from "../../src/batch/read.ts";
import { readCall } from "../../src/check/call.ts";
import { DEFAULT_LEVELS } from "../../src/check/config.ts";
import { decide } from "../../src/check/decide.ts";
import { isBlocked } from "../../src/check/judge.ts";
import { WRITING_VERBS } from "../../src/forge/verb-names.ts";
import { readToolUse } from "../../src/hook/payload.ts";
import { followShell } from "../../src/hook/shell/follow.ts";
import { simulate } from "../../src/hook/simulate.ts";
import { problemLines, shellSpeller, verdictMessage } from "../../src/report/block.ts";
import { PLAIN } from "../../src/report/display.ts";
import { verdictRecord, writeLog } from "../../src/report/log.ts";
import { entriesFrom, summariseLog } from "../../src/report/read-log.ts";
import { withGuardHook, withoutGuardHooks } from "../../src/setup/json-settings.ts";
import { awkwardText, CALL_FILES, call, runs } from "../support/arbitraries.ts";
import { PAYLOADS } from "../support/hook.ts";
import { ENV, isInstalled, run } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { viewOf } from "../support/verdicts.ts";

process.env.XDG_CACHE_HOME = `${ENV.HOME}/.cache`;

const project = makeProject(CALL_FILES);
const view = viewOf(project);
const CONTROL = /[^\n\P{Cc}]|[\u2028\u202e]/u;
const soup = (...pieces) =>
  fc.array(fc.oneof(awkwardText, fc.constantFrom(...pieces), fc.constantFrom(...pieces)), {
    maxLength: 24,
    size: "max",
  });
const wildCall = fc.tuple(
  fc.constantFrom(...WRITING_VERBS),
  fc.array(fc.oneof(awkwardText, fc.json(), fc.constantFrom("task", "T1", "S1", "status")), { maxLength: 6 }),
);
const anyCall = fc.oneof(
  call,
  wildCall.map(([verb, args]) => [verb, ...args]),
);

test("arguments: each printed line is the guard's own, each fix reads back and is allowed, each log entry is three lines", () => {
  const property = fc.property(anyCall, (argv) => {
    fc.pre(readCall(argv) !== undefined);
    const verdict = decide(readCall(argv), view);
    const text = verdictMessage(
      verdict,
      shellSpeller(() => "store-cli"),
      [],
      PLAIN,
    );
    expect(text).not.toMatch(CONTROL);
    const lines = isBlocked(verdict)
      ? 1 +
        problemLines(
          verdict,
          shellSpeller(() => "store-cli"),
        ).length
      : 0;
    expect(text.split("\n").filter((line) => !line.startsWith("warning: "))).toHaveLength(lines + 1);
    const fix = /^fix: (.*)$/m.exec(text)?.[1];
    const fixed = fix && readCall(readLine(fix).argv);
    if (fixed) expect(decide(fixed, view).blocks).toEqual([]);

    project.put({ ".forge/logs/hooks.log": null });
    writeLog({ project: view.project, door: "shim", isAudit: true, author: {} }, verdictRecord(verdict, true));
    expect(project.log()).toMatch(
      /^\[store-cli-intercept\] subcmd=.*\n\[store-cli-intercept\] decision=.*\n\[store-guard\] .*\n$/,
    );
    expect(project.log()).not.toMatch(CONTROL);
  });
  fc.assert(property, runs(1500));
});

test.each(["sh", "bash", "zsh", "fish"].filter(isInstalled))("quoting: %s reads every word back unchanged", (shell) => {
  const words = fc.sample(awkwardText, runs(300)).slice(0, 3000);
  expect(run([shell, "-c", `printf '%s\\0' ${shellLine(words)}`], { cwd: project.root }).stdout.split("\0")).toEqual([
    ...words,
    "",
  ]);
});

test("batch lines: quoted words read back, and anything else is words or a reason", () => {
  const word = awkwardText.filter((text) => !/[\r\n]/.test(text));
  fc.assert(
    fc.property(fc.array(word), (words) => {
      expect(readLine(shellLine(["progress", ...words]))).toEqual({ argv: ["progress", ...words] });
    }),
    runs(1000),
  );
  fc.assert(
    fc.property(soup("write ", "[", '["a",', "$(", "<<", "if ", "x=", "export "), (pieces) => {
      const { argv, problem } = readLine(pieces.join("").replace(/[\r\n]/g, ""));
      expect(problem ?? argv[0]).toBeTypeOf("string");
    }),
    runs(3000),
  );
});

test("shell commands: any text is followed without a crash, and text that is only quoted is never a call", () => {
  const syntax =
    "; ,&&,||,|,&,\n,if ,; then ,; fi,for x in ,; do ,; done,$(,),`,{ ,; },x=,$x,cd ,bash -c ,env ,<<E\n,\nE\n, > ,case x in x) ,;; esac".split(
      ",",
    );
  fc.assert(
    fc.property(
      soup(...syntax, "store-cli update-status task T1 status ", "store-cli ", "planned ", "echo "),
      (pieces) => {
        const command = pieces.join("");
        expect(() => [...simulate(followShell(command, project.root), project.root)]).not.toThrow();
        expect(followShell(shellLine(["echo", command]), project.root)).toEqual([]);
      },
    ),
    runs(3000),
  );
});

test("hook payloads: a field of any type gives a well-formed use or none", () => {
  const keys = ["event", "hook_event_name", "tool_name", "tool_input", "cwd", "working_dir"];
  const input = fc.record({
    command: fc.oneof(fc.constant("store-cli"), fc.jsonValue()),
    args: fc.jsonValue(),
    dir_path: fc.jsonValue(),
  });
  const changes = fc.dictionary(
    fc.constantFrom(...keys),
    fc.oneof(fc.jsonValue(), input, fc.constant("forge__store")),
    { maxKeys: 2 },
  );
  fc.assert(
    fc.property(fc.constantFrom(...Object.values(PAYLOADS)), changes, (payload, changed) => {
      const use = readToolUse(JSON.stringify({ ...payload("store-cli list", "/"), ...changed }));
      const texts = use ? [use.cwd ?? "", ...(use.argv ?? [use.command])] : [];
      expect(texts.filter((text) => typeof text !== "string")).toEqual([]);
    }),
    runs(2000),
  );
});

test("the log: no lines make more calls than there are decisions", async () => {
  const line = soup(
    "[store-cli-intercept] ",
    "[store-guard] ",
    "subcmd=write entity=",
    "decision=would-block",
    " reason=",
    " fault=",
    " forced=x",
    " time=",
    " rule=",
  );
  await fc.assert(
    fc.asyncProperty(
      fc.array(line.map((pieces) => pieces.join(""))),
      fc.option(fc.nat(), { nil: undefined }),
      async (lines, since) => {
        const { calls, decisions } = await summariseLog(entriesFrom(lines), since);
        expect(calls).toBeLessThanOrEqual(lines.filter((text) => text.includes("decision=")).length);
        expect(Object.values(decisions).reduce((sum, count) => sum + count, 0)).toBe(calls);
      },
    ),
    runs(300),
  );
});

test("the config: it gives known levels, or a warning and the defaults", () => {
  const rules = fc.dictionary(
    fc.oneof(fc.constantFrom(...Object.keys(DEFAULT_LEVELS)), awkwardText),
    fc.oneof(fc.constantFrom("off", "warn"), fc.jsonValue()),
    { maxKeys: 2 },
  );
  fc.assert(
    fc.property(
      fc.oneof(
        awkwardText,
        fc.json(),
        rules.map((chosen) => JSON.stringify({ rules: chosen })),
      ),
      (text) => {
        project.put({ ".forge/guard/config.json": text });
        const { levels, notices } = viewOf(project);
        expect(levels).toEqual({ ...DEFAULT_LEVELS, ...(notices.size === 0 && JSON.parse(text).rules) });
        expect(Object.values(levels).filter((level) => !["block", "warn", "off"].includes(level))).toEqual([]);
      },
    ),
    runs(300),
  );
});

test("agents' settings: a hook goes in and comes out, whatever the layout", () => {
  const gap = fc.constantFrom("", " ", "\n", "\r\n  ", "/* a */", " // b\n", "\n\n");
  const tokens = fc.constantFrom(
    '{ "a" : 1 }',
    '{ "a" : [ ] , }',
    '{ "hooks" : { "B" : [ ] } }',
    '{ "hooks" : { "E" : [ { } , 1 ] } , "z" : "//" }',
  );
  const entry = { matcher: "x", hooks: [{ command: "store-guard hook" }] };
  const read = (text) => {
    const errors = [];
    return [parseJsonc(text, errors, { allowTrailingComma: true }), errors, text.match(/\/\* a \*\/|\/\/ b/g)];
  };
  fc.assert(
    fc.property(tokens, fc.array(gap, { minLength: 20, maxLength: 20 }), (json, gaps) => {
      const text = json
        .split(" ")
        .map((token, index) => token + gaps[index])
        .join("");
      const installed = withGuardHook(text, "E", entry);
      expect(read(installed)[0].hooks.E.at(-1)).toEqual(entry);
      expect(read(installed).slice(1)).toEqual(read(text).slice(1));
      expect(read(withoutGuardHooks(installed, "E", entry))).toEqual(read(text));
    }),
    runs(1000),
  );
});
