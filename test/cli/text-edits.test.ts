// setup's edits of other programs' files, as functions on text.

import { parse as parseToml } from "smol-toml";
import { expect, test } from "vitest";
import { editFor } from "../../src/setup/agent-edits.ts";
import { withMarkedLines } from "../../src/setup/text-edits.ts";

const STUB = "/data/store-guard/preload-1a.cjs";
const editOf = (setting) => editFor({ file: "f", ...setting }, () => STUB);
const HOOK = {
  type: "hook",
  event: "PreToolUse",
  entry: { hooks: [{ type: "command", command: "store-guard hook" }] },
};

test.each([
  [HOOK, ""],
  [HOOK, '{\r\n\t"model": "x" // mine\r\n}\r\n'],
  [{ type: "json-env" }, '{\n  "env": {\n    "NODE_OPTIONS": "--no-warnings"\n  }\n}\n'],
  [{ type: "json-env" }, '{\n  "model": "x"\n}\n'],
  [{ type: "toml-env" }, 'model = "x"\n'],
  [{ type: "toml-env" }, '[shell_environment_policy.set]\r\nA = "1"\r\n'],
  [{ type: "whole-file", text: "ours\n" }, ""],
])("%j is added to %j once, and removed without a trace", (setting, text) => {
  const { add, remove } = editOf(setting);
  const added = add(text);
  expect(added).not.toBe(text);
  expect([add(added), remove(added)]).toEqual([added, text]);
});

test("another install's preload is replaced, and the user's options stay", () => {
  const text = JSON.stringify({ env: { NODE_OPTIONS: "--no-warnings --require=/old/store-guard/preload-2b.cjs" } });
  expect(JSON.parse(editOf({ type: "json-env" }).add(text)).env.NODE_OPTIONS).toBe(`--no-warnings --require=${STUB}`);
});

test("a TOML table keeps its header once another program has put a key in it", () => {
  const { add, remove } = editOf({ type: "toml-env" });
  expect(parseToml(remove(`${add("")}THEIRS = "1"\n`))).toEqual({ shell_environment_policy: { set: { THEIRS: "1" } } });
});

test("a TOML table that has NODE_OPTIONS of its own is left alone", () => {
  const text = '[shell_environment_policy.set]\nNODE_OPTIONS = "--no-warnings"\n';
  expect(editOf({ type: "toml-env" }).add(text)).toBe(text);
});

test("marked lines replace their older selves and no others, and follow a last line without a newline", () => {
  const first = withMarkedLines(withMarkedLines("mine", "a", ["old"]), "b", ["other"]);
  expect(withMarkedLines(first, "a", ["new"])).toBe("mine\nother # store-guard setup: b\nnew # store-guard setup: a\n");
});
