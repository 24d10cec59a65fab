// Puts every stored record before the rules.
import fs from "node:fs";
import path from "node:path";
import { readPayload } from "../../base/json/payload.ts";
import { objectFrom } from "../../base/json/value.ts";
import { isFile, isFolder } from "../../base/paths.ts";
import { messageOf } from "../../base/text/phrases.ts";
import type { Change } from "../../check/call/call.ts";
import { type Judgement, judgeFindings, judgeStored } from "../../check/judge.ts";
import type { ProjectView } from "../../check/project-view.ts";
import {
  COLLATION_FILE,
  EVENTS_FOLDER,
  entityFolder,
  eventFolder,
  eventOfSidecar,
  ID_FIELDS,
  idOfFile,
  type Kind,
  TRACKED_ENTITIES,
} from "../../forge/entities.ts";
import { NOT_KNOWN, StoreView } from "../../store/view.ts";

/** `file` is relative to the store. */
interface StoredFile {
  file: string;
  kind: Kind;
  id?: string;
  sprintId?: string;
}

export interface ScanFinding {
  /** Relative to the project's root. */
  file: string;
  level: "fault" | "warning";
  rule: string;
  reason: string;
}

function namesIn(folder: string): string[] {
  return isFolder(folder) ? fs.readdirSync(folder).sort() : [];
}

function* recordsIn(store: string, folder: string, kind: Kind, sprintId?: string): Generator<StoredFile> {
  for (const name of namesIn(path.join(store, folder))) {
    const [file, id] = [`${folder}/${name}`, idOfFile(name)];
    const usageOf = kind === "event" ? eventOfSidecar(name) : undefined;
    if (usageOf) yield { file, kind: "event-sidecar", id: usageOf, sprintId };
    // Forge passes over an event file that starts with an underscore.
    else if (id !== undefined && !(kind === "event" && name.startsWith("_"))) yield { file, kind, id, sprintId };
  }
}

function* storedFiles(store: string): Generator<StoredFile> {
  for (const entity of TRACKED_ENTITIES) yield* recordsIn(store, entityFolder(entity), entity);
  yield* recordsIn(store, EVENTS_FOLDER, "event");
  for (const name of namesIn(path.join(store, EVENTS_FOLDER)))
    yield* recordsIn(store, eventFolder(name), "event", name);
  if (fs.existsSync(path.join(store, COLLATION_FILE))) yield { file: COLLATION_FILE, kind: "collation-state" };
}

function judgeFile({ file, kind, id, sprintId }: StoredFile, view: ProjectView): Judgement {
  const unreadable = (problem: string): Judgement => judgeFindings("json", [{ reason: `the file ${problem}` }], view);
  const place = `${view.project.store}/${file}`;
  if (!isFile(place)) return unreadable("is a folder, a broken link or something else that Forge cannot read.");
  if (path.dirname(file) === EVENTS_FOLDER) {
    return judgeFindings(
      "record-id",
      [{ reason: "the event is filed under no sprint, where Forge does not look." }],
      view,
    );
  }
  try {
    const text = fs.readFileSync(place, "utf8");
    const after = objectFrom(text);
    if (!after) return unreadable(text.trim() === "" ? "is empty." : (readPayload(text).problem ?? "is not JSON."));
    const change: Change = { action: "inspect", kind, file, before: NOT_KNOWN, after };
    if (id !== undefined) change.id = { label: ID_FIELDS[kind] ?? "id", value: id };
    if (sprintId !== undefined) change.folder = { label: "sprintId", value: sprintId };
    return judgeStored(change, view);
  } catch (error) {
    return unreadable(`cannot be checked: ${messageOf(error)}.`);
  }
}

export function scanStore(view: ProjectView): { records: number; findings: ScanFinding[] } {
  const { store, base } = view.project;
  view.store = new StoreView(store, Infinity);
  const findings: ScanFinding[] = [];
  let records = 0;
  for (const stored of storedFiles(store)) {
    records += 1;
    const { blocks, warnings } = judgeFile(stored, view);
    for (const [level, problems] of [
      ["fault", blocks],
      ["warning", warnings],
    ] as const) {
      for (const { rule, reason } of problems)
        findings.push({ file: path.relative(base, `${store}/${stored.file}`), level, rule, reason });
    }
  }
  return { records, findings };
}
