// Describes each kind of setting as a TextEdit: a pair of functions that add the setting to a file's text and remove
// it again. Setup, its dry run, its removal and doctor all work from the same pair. settings-files.ts does the
// writing.

import type { Setting } from "../agents/agent.ts";
import { readTextIfFile } from "../base/paths.ts";
import { withoutTomlEnv, withServerEnv, withTomlEnv } from "./codex-environment.ts";
import { requireOption } from "./environment.ts";
import { withMarkedLines, withoutMarkedLines } from "./marked-lines.ts";
import { SERVER_OPTION } from "./server-preload.ts";
import { withGuardHook, withNodeOptions, withoutGuardHooks } from "./settings-text.ts";

/**
 * A missing file is passed in as the empty text, and a file whose text comes back empty is deleted. Both functions
 * throw on text that they cannot parse.
 */
export interface TextEdit {
  file: string;
  add(text: string): string;
  remove(text: string): string;
  isExecutable?: boolean;
}

/** Which of an edit's two functions to apply. */
export type Direction = "add" | "remove";

const EMPTY_OBJECT = /^\{\s*\}\s*$/;
/** The option that loads the preload's stub, with its path in double quotes or bare. */
const REQUIRE_OF_STUB =
  / ?--require=("(\\.|[^"\\])*store-guard[^"/]*\/preload-\w+\.cjs"|\S*store-guard[^\s/]*\/preload-\w+\.cjs)/g;
/** The option that version 1.3 wrote into a project's settings. */
const IMPORT_OF_PRELOAD = / ?--import=data:text\/javascript,\S*store-guard%2Fpreload\.cjs\S*/g;

/** An edit of a JSON file. A blank file counts as `{}`, and a file that the removal leaves as `{}` is deleted. */
function inJson(file: string, add: TextEdit["add"], remove: TextEdit["remove"]): TextEdit {
  return {
    file,
    add: (text) => add(text.trim() === "" ? "{}\n" : text),
    remove(text: string): string {
      const rest = text.trim() === "" ? text : remove(text);
      return rest !== text && EMPTY_OBJECT.test(rest) ? "" : rest;
    },
  };
}

/** NODE_OPTIONS without the guard's options, whichever release or installation wrote them. */
function withoutPreloads(options: string): string {
  return options.replace(REQUIRE_OF_STUB, "").replace(IMPORT_OF_PRELOAD, "").trimStart();
}

/** NODE_OPTIONS with `nodeOption` as the guard's only option. */
function withPreload(options: string, nodeOption: string): string {
  // An earlier release that runs setup adds its own option beside the current one, and that option must go again.
  const others = options.replace(nodeOption, "").trimStart();
  if (options.includes(nodeOption) && withoutPreloads(others) === others) return options;
  return `${withoutPreloads(options)} ${nodeOption}`.trimStart();
}

/** The edit for one of an agent's settings. `stub` gives the path of the preload's stub, and is called only if need be. */
export function editFor(setting: Setting, stub: () => string): TextEdit {
  const { file } = setting;
  switch (setting.type) {
    case "hook":
      return inJson(
        file,
        (text) => withGuardHook(text, setting.event, setting.entry),
        (text) => withoutGuardHooks(text, setting.event, setting.entry),
      );
    case "json-env":
      return inJson(
        file,
        (text) => withNodeOptions(text, (options) => withPreload(options, requireOption(stub()))),
        (text) => withNodeOptions(text, withoutPreloads),
      );
    case "toml-server-env":
      return { file, add: (text) => withServerEnv(text, SERVER_OPTION), remove: withoutTomlEnv };
    case "toml-env":
      return { file, add: (text) => withTomlEnv(text, requireOption(stub())), remove: withoutTomlEnv };
    case "whole-file":
      // git may check the file out with other line ends.
      return {
        file,
        add: (text) => (text.replaceAll("\r\n", "\n") === setting.text ? text : setting.text),
        remove: () => "",
      };
  }
}

export function markedLinesEdit(
  file: string,
  name: string,
  lines: readonly string[],
  place?: (text: string) => number,
): TextEdit {
  return {
    file,
    add: (text) => withMarkedLines(text, name, lines, place),
    remove: (text) => withoutMarkedLines(text, name),
  };
}

/** What an edit would do to its file as it is now. Both are false for a file that cannot be parsed. */
export interface EditState {
  /** The file has the setting, in this release's form or another. */
  isPresent: boolean;
  /** Running setup would leave the file as it is. */
  isSettled: boolean;
}

export function stateOf({ file, add, remove }: TextEdit): EditState {
  const text = readTextIfFile(file) ?? "";
  try {
    return { isPresent: remove(text) !== text, isSettled: add(text) === text };
  } catch {
    return { isPresent: false, isSettled: false };
  }
}

export function unchanged(text: string): string {
  return text;
}
