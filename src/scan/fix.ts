// scan --fix: the remedies that invent nothing and discard nothing.

import { type Edit, type Patch, patched } from "../base/json/patch.ts";
import type { JsonObject } from "../base/json/value.ts";
import { readBytesIfFile } from "../base/paths.ts";
import type { ProjectView } from "../check/project-view.ts";
import { recordText } from "../forge/defaults.ts";
import { wholeRecord } from "../store/source.ts";
import type { ChangePlan } from "../transaction/apply-changes.ts";
import { scanStore } from "./stored-records.ts";

/** Adding a sprint's tasks one at a time would take quadratic time. */
function withRemedies(record: JsonObject, patch: Patch): JsonObject {
  const added = patch.filter(({ item }) => item === "add").map(({ value }) => value);
  const mended = patched(
    record,
    patch.filter(({ item }) => item !== "add"),
  );
  return added.length > 0 ? { ...mended, taskIds: [mended.taskIds ?? [], added].flat() } : mended;
}

export function planFix(view: ProjectView): ChangePlan {
  const patches = new Map<string, Edit[]>();
  for (const { change } of scanStore(view).findings)
    if (change?.isSafe && !patches.get(change.file)?.push(...change.patch)) patches.set(change.file, [...change.patch]);
  const changes = [...patches].flatMap(([file, patch]) => {
    const before = readBytesIfFile(`${view.project.store}/${file}`);
    const record = before && wholeRecord(before);
    return record ? [{ file, before, after: Buffer.from(recordText(withRemedies(record, patch))) }] : [];
  });
  return { isRefused: false, changes };
}
