// Reads the inputs of agents' file tools. The agents have the same three kinds of tool, and differ in the names of the
// keys. So each function here takes an agent's keys and makes the reader for that agent.

import { type JsonObject, stringAt, valueAt } from "../base/json/value.ts";
import type { FileEdit } from "./file-edit.ts";
import { editsOfPatch } from "./patch-text.ts";

/** Turns a tool's input into edits. It returns undefined for an input of another shape. */
export type FileTool = (input: JsonObject) => FileEdit[] | undefined;

export function writeTool(pathKey: string, contentKey: string): FileTool {
  return (input) => {
    const file = stringAt(input, [pathKey]);
    const text = stringAt(input, [contentKey]);
    return file && text !== undefined ? [{ file, type: "write", content: { text } }] : undefined;
  };
}

/** A tool that replaces text. Its input holds either one replacement, or a list of them under `edits`. */
export function editTool(pathKey: string, oldKey: string, newKey: string, allKey: string = ""): FileTool {
  return (input) => {
    const file = stringAt(input, [pathKey]);
    const given: unknown[] = Array.isArray(input.edits) ? input.edits : [input];
    const replacements = given.flatMap((one) => {
      const old = stringAt(one, [oldKey]);
      const next = stringAt(one, [newKey]);
      return old === undefined || next === undefined ? [] : [{ old, new: next, all: valueAt(one, [allKey]) === true }];
    });
    return file && replacements.length === given.length ? [{ file, type: "replace", replacements }] : undefined;
  };
}

export function patchTool(patchKey: string): FileTool {
  return (input) => editsOfPatch(stringAt(input, [patchKey]) ?? "");
}
