// Plans `scan --fix`, which applies the remedies that are safe because the fault can be mended in only one way.

import { withValueAt } from "../base/json/edit-text.ts";
import { repeatedKey } from "../base/json/syntax.ts";
import { type Edit, type JsonObject, type Patch, patched, stringsAt, valueAt } from "../base/json/value.ts";
import { readBytesIfFile } from "../base/paths.ts";
import { readRecordFile } from "../check/judge-file.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { ChangePlan } from "../transaction/apply-changes.ts";
import { scanStore } from "./stored-records.ts";

/**
 * Applies the patch. Its only additions to a list are tasks that a sprint lacks, and those are appended all at once,
 * because adding them one at a time would take quadratic time.
 */
function withRemedies(record: JsonObject, patch: Patch): JsonObject {
  const added = patch.filter(({ item }) => item === "add").map(({ value }) => value);
  const mended = patched(
    record,
    patch.filter(({ item }) => item !== "add"),
  );
  return added.length > 0 ? { ...mended, taskIds: [...stringsAt(mended, ["taskIds"]), ...added] } : mended;
}

/**
 * Replaces only the mended values in the file's text, since writing the whole record back would round long numbers and
 * change its layout. The result is undefined if the file is not a record, or has a key twice.
 */
function mendedContent(content: Buffer, patch: Patch): Buffer | undefined {
  const { record } = readRecordFile(content);
  let text = content.toString();
  if (!record || repeatedKey(text) !== undefined) return undefined;
  const mended = withRemedies(record, patch);
  const paths = new Map(patch.map(({ path }) => [JSON.stringify(path), path]));
  for (const path of paths.values()) text = withValueAt(text, path, valueAt(mended, path));
  return Buffer.from(text);
}

export function planFix(view: ProjectView): ChangePlan {
  const patches = new Map<string, Edit[]>();
  for (const { change } of scanStore(view).findings) {
    if (!change?.isSafe) continue;
    const patch = patches.get(change.file) ?? [];
    patch.push(...change.patch);
    patches.set(change.file, patch);
  }
  const changes = [...patches].flatMap(([file, patch]) => {
    const before = readBytesIfFile(`${view.project.store}/${file}`);
    const after = before && mendedContent(before, patch);
    return after ? [{ file, before, after }] : [];
  });
  return { isRefused: false, changes };
}
