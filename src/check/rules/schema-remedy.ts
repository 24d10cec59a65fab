// Part of the rule schema: how to mend a violation in a stored record, and whether that has only one reading.

import { type JsonObject, stringsAt, valueAt } from "../../base/json/value.ts";
import { recordFile, staysInFolder } from "../../forge/entities.ts";
import { linkedIds } from "../../forge/links.ts";
import type { Explanation } from "../../schema/explain.ts";
import type { Violation } from "../../schema/violations.ts";
import type { StoreView } from "../../store/view.ts";
import { type Change, type Name, UNKNOWN } from "../change.ts";
import { ownRemedy, type Remedy } from "./rule.ts";

/** A file or a folder may have any name, such as `T2-login` or `archive`. It is an id where another record says so. */
function isConfirmedId(name: Name, { kind, folder, after }: Change, store: StoreView): boolean {
  const id = String(name.value);
  const recordOf = (entity: "sprint" | "task", other: string): JsonObject | undefined =>
    staysInFolder(other) ? store.read(recordFile(entity, other)).record : undefined;
  if (name === folder) return recordOf("sprint", id)?.sprintId === id;
  if (kind === "task")
    return linkedIds(after, "sprintId").some((sprint) => linkedIds(recordOf("sprint", sprint), "taskIds").includes(id));
  return kind === "sprint" && linkedIds(after, "taskIds").some((task) => recordOf("task", task)?.sprintId === id);
}

/** For the field that holds the record's id, or the sprint that an event is filed under. */
function placeRemedy(name: Name, change: Change, store: StoreView): Remedy | undefined {
  const path = [name.label];
  // An old Forge saved every feature as undefined.json.
  const isUnlikelyId = name.value === "undefined" || /\s/.test(String(name.value));
  if (isUnlikelyId) return undefined;
  const isConfirmed = isConfirmedId(name, change, store);
  if (name === change.folder && !isConfirmed) return undefined;
  const isAbsent = (valueAt(change.after, path) ?? "") === "";
  return ownRemedy(change, [{ path, value: name.value }], isAbsent && isConfirmed);
}

/** Whether `suggestion` is the only allowed value of which the stored one is another spelling. */
function isRespelling({ error }: Violation, suggestion: unknown): boolean {
  if (error.keyword === "format") return suggestion !== UNKNOWN;
  if (error.keyword !== "enum" || typeof error.data !== "string") return false;
  const given = error.data.trim().toLowerCase();
  const fitting = stringsAt(error.params, ["allowedValues"]).filter((allowed) => allowed.toLowerCase() === given);
  return fitting.length === 1 && fitting[0] === suggestion;
}

export function schemaRemedy(
  violation: Violation,
  suggestion: Explanation["suggestion"],
  change: Change,
  store: StoreView,
): Remedy | undefined {
  const { path, error } = violation;
  const { id, folder, after } = change;
  if (error.keyword.endsWith("Properties")) {
    const renamed = suggestion && "name" in suggestion ? path.with(-1, suggestion.name) : undefined;
    const isRenamed = renamed !== undefined && valueAt(after, renamed) === undefined;
    return ownRemedy(change, isRenamed ? [{ path: renamed, value: valueAt(after, path) }, { path }] : [{ path }]);
  }
  const byPlace = [id, folder].find((name) => name?.label === path.join());
  if (byPlace) return placeRemedy(byPlace, change, store);
  const value = suggestion && "value" in suggestion ? suggestion.value : UNKNOWN;
  return ownRemedy(change, [{ path, value }], isRespelling(violation, value));
}
