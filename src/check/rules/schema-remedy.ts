// Part of the rule `schema`: how to mend a violation in a stored record, and whether `scan --fix` may do so unasked.

import { type JsonObject, stringsAt, valueAt } from "../../base/json/value.ts";
import { recordFile, staysInFolder } from "../../forge/entities.ts";
import { linkedIds } from "../../forge/links.ts";
import type { Explanation } from "../../schema/explain.ts";
import type { Violation } from "../../schema/violations.ts";
import { isUnknownField } from "../../schema/violations.ts";
import type { StoreView } from "../../store/view.ts";
import { type Change, type Name, UNKNOWN } from "../change.ts";
import { ownRemedy, type Remedy } from "./rule.ts";

/**
 * Whether another record confirms that the name of the file or folder is an id, as when a task's sprint lists it. The
 * name alone proves nothing, because people make files such as `T2-login.json` and folders such as `archive`.
 */
function isConfirmedId(name: Name, { kind, folder, after }: Change, store: StoreView): boolean {
  const id = String(name.value);
  const recordOf = (entity: "sprint" | "task", other: string): JsonObject | undefined =>
    staysInFolder(other) ? store.read(recordFile(entity, other)).record : undefined;
  if (name === folder) return recordOf("sprint", id)?.sprintId === id;
  if (kind === "task")
    return linkedIds(after, "sprintId").some((sprint) => linkedIds(recordOf("sprint", sprint), "taskIds").includes(id));
  return kind === "sprint" && linkedIds(after, "taskIds").some((task) => recordOf("task", task)?.sprintId === id);
}

/** Sets a record's id to its file's name, or an event's sprintId to its folder's name. */
function placeRemedy(name: Name, change: Change, store: StoreView): Remedy | undefined {
  const path = [name.label];
  // An old Forge saved every feature as undefined.json.
  const isUnlikelyId = name.value === "undefined" || /\s/.test(String(name.value));
  if (isUnlikelyId) return undefined;
  const isConfirmed = isConfirmedId(name, change, store);
  if (name === change.folder && !isConfirmed) return undefined;
  const isAbsent = (valueAt(change.after, path) ?? "") === "";
  return ownRemedy(change, [{ path, value: name.value }], { isSafe: isAbsent && isConfirmed });
}

/**
 * Whether the suggested value is the stored one spelt properly, such as `draft` for ` Draft`, and no other would fit.
 */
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
  if (isUnknownField(error)) {
    const renamed = suggestion && "name" in suggestion ? path.with(-1, suggestion.name) : undefined;
    const isRenamed = renamed !== undefined && valueAt(after, renamed) === undefined;
    return ownRemedy(change, isRenamed ? [{ path: renamed, value: valueAt(after, path) }, { path }] : [{ path }]);
  }
  const byPlace = [id, folder].find((name) => name?.label === path.join());
  if (byPlace) return placeRemedy(byPlace, change, store);
  const value = suggestion && "value" in suggestion ? suggestion.value : UNKNOWN;
  return ownRemedy(change, [{ path, value }], { isSafe: isRespelling(violation, value) });
}
