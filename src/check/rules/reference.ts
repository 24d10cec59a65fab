// reference: a task names a sprint that is not there, or a record that others name would be deleted.

import { stringAt, stringsAt, valueAt } from "../../base/json/value.ts";
import { quote, showName } from "../../base/text/escape.ts";
import { didYouMean, nearMiss } from "../../base/text/near-miss.ts";
import { listed } from "../../base/text/phrases.ts";
import { entityFolder, recordFile, staysInFolder, type TrackedEntity } from "../../forge/entities.ts";
import type { StoreView } from "../../store/view.ts";
import type { Change } from "../change.ts";
import type { ProjectView } from "../project-view.ts";
import { type Finding, subjectOf } from "./rule.ts";

/** For each entity, the fields of other records that name it. */
const NAMED_BY: Partial<Record<string, [TrackedEntity, string][]>> = {
  task: [
    ["sprint", "taskIds"],
    ["feature", "tasks"],
    ["task", "dependencies"],
  ],
  sprint: [
    ["task", "sprintId"],
    ["feature", "sprints"],
  ],
};
const MOST_NAMED = 5;
const MOST_READ = 1000;

/** Every record of the entity, or where there are too many those of the same sprint. */
function candidates(store: StoreView, entity: TrackedEntity, sprintId: string | undefined): string[] {
  const { isWhole, names } = store.list(entityFolder(entity));
  if (isWhole && names.size <= MOST_READ) return store.ids(entity);
  if (!staysInFolder(sprintId) || entity === "feature") return [];
  if (entity === "sprint") return [sprintId];
  const sprint = store.read(recordFile("sprint", sprintId)).record;
  return stringsAt(sprint, ["taskIds"]).slice(0, MOST_READ).filter(staysInFolder);
}

function* referrers(change: Change, store: StoreView): Generator<string> {
  const id = change.id?.value;
  const sprintId = stringAt(change.before.record, ["sprintId"]);
  for (const [entity, field] of NAMED_BY[change.kind] ?? []) {
    for (const other of candidates(store, entity, sprintId)) {
      const named = valueAt(store.read(recordFile(entity, other)).record, [field]);
      const isItself = entity === change.kind && other === id;
      if (!isItself && (Array.isArray(named) ? named.includes(id) : named === id)) yield `${entity} ${showName(other)}`;
    }
  }
}

function stillNamed(change: Change, store: StoreView): Finding[] {
  const names: string[] = [];
  for (const name of referrers(change, store)) {
    if (names.push(names.length < MOST_NAMED ? name : "and more") > MOST_NAMED) break;
  }
  return names.length > 0 ? [{ reason: `${subjectOf(change)} is still referred to by ${listed(names)}.` }] : [];
}

function unknownSprint(change: Change, store: StoreView): Finding[] {
  const sprintId = stringAt(change.after, ["sprintId"]);
  const isSet = change.sets?.some(([field]) => field === "sprintId") ?? true;
  if (change.kind !== "task" || !sprintId || !isSet || sprintId.includes("\0")) return [];
  if (staysInFolder(sprintId) && store.read(recordFile("sprint", sprintId)).state !== "missing") return [];
  const meant = nearMiss(sprintId, store.ids("sprint"));
  return [
    { reason: `${subjectOf(change)} names sprint ${quote(sprintId)}, which does not exist.${didYouMean(meant)}` },
  ];
}

export function reference(change: Change, { store }: ProjectView): Finding[] {
  if (change.action !== "remove") return unknownSprint(change, store);
  return change.before.state === "found" || change.before.state === "unreadable" ? stillNamed(change, store) : [];
}
