// Readers for the inputs of agents' file tools. An agent's file says what its tools call each part.
import { type JsonObject, stringAt, valueAt } from "../base/json/value.ts";
import type { FileEdit } from "./file-edit.ts";
import { editsOfPatch } from "./patch-text.ts";

export type FileTool = (input: JsonObject) => FileEdit[] | undefined;

export function writeTool(pathKey: string, contentKey: string): FileTool {
  return (input) => {
    const [file, text] = [stringAt(input, [pathKey]), stringAt(input, [contentKey])];
    return file && text !== undefined ? [{ file, type: "write", content: { text } }] : undefined;
  };
}

/** The replacement is in the input itself, or there is a list of them in `edits`. */
export function editTool(pathKey: string, oldKey: string, newKey: string, allKey: string = ""): FileTool {
  return (input) => {
    const file = stringAt(input, [pathKey]);
    const given: unknown[] = Array.isArray(input.edits) ? input.edits : [input];
    const replacements = given.flatMap((one) => {
      const [old, next] = [stringAt(one, [oldKey]), stringAt(one, [newKey])];
      return old === undefined || next === undefined ? [] : [{ old, new: next, all: valueAt(one, [allKey]) === true }];
    });
    return file && replacements.length === given.length ? [{ file, type: "replace", replacements }] : undefined;
  };
}

export function patchTool(patchKey: string): FileTool {
  return (input) => editsOfPatch(stringAt(input, [patchKey]) ?? "");
}
