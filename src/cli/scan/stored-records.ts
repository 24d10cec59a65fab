// Puts every stored record before the rules.

import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import { readPayloadBytes } from "../../base/json/payload.ts";
import { objectFrom } from "../../base/json/value.ts";
import { isFile } from "../../base/paths.ts";
import { messageOf } from "../../base/text/phrases.ts";
import { targetAt } from "../../check/change.ts";
import { type Judgement, judgeChange, judgeFindings } from "../../check/judge.ts";
import type { ProjectView } from "../../check/project-view.ts";
import type { Place } from "../../forge/entities.ts";
import {
  COLLATION_FILE,
  EVENTS_FOLDER,
  entityFolder,
  eventFolder,
  placeOf,
  TRACKED_ENTITIES,
} from "../../forge/entities.ts";
import { NOT_KNOWN } from "../../store/source.ts";
import type { StoreView } from "../../store/view.ts";

export interface ScanFinding {
  /** Relative to the project's root. */
  file: string;
  level: "fault" | "warning";
  rule: string;
  reason: string;
}

/** The files that Forge takes for records, relative to the store. */
function storedFiles(store: StoreView): [file: string, place: Place][] {
  const folders = [
    ...TRACKED_ENTITIES.map(entityFolder),
    EVENTS_FOLDER,
    ...store.names(EVENTS_FOLDER).map(eventFolder),
  ];
  const files = folders.flatMap((folder) => store.names(folder).map((name) => `${folder}/${name}`));
  if (store.read(COLLATION_FILE).state !== "missing") files.push(COLLATION_FILE);
  return files.flatMap((file) => {
    const place = placeOf(file);
    return place && place.kind !== "progress-entry" ? [[file, place]] : [];
  });
}

function judgeFile(file: string, place: Place, view: ProjectView): Judgement {
  const unreadable = (problem: string): Judgement => judgeFindings("json", [{ reason: `the file ${problem}` }], view);
  const stored = `${view.project.store}/${file}`;
  if (!isFile(stored)) return unreadable("is a folder, a broken link or something else that Forge cannot read.");
  if (path.dirname(file) === EVENTS_FOLDER) {
    return judgeFindings(
      "record-id",
      [{ reason: "the event is filed under no sprint, where Forge does not look." }],
      view,
    );
  }
  try {
    const bytes = fs.readFileSync(stored);
    const text = bytes.toString();
    const after = isUtf8(bytes) ? objectFrom(text) : undefined;
    if (!after)
      return unreadable(text.trim() === "" ? "is empty." : (readPayloadBytes(bytes).problem ?? "is not JSON."));
    return judgeChange({ ...targetAt(file, place, NOT_KNOWN), action: "inspect", after }, view);
  } catch (error) {
    return unreadable(`cannot be checked: ${messageOf(error)}.`);
  }
}

export function scanStore(project: ProjectView): { records: number; findings: ScanFinding[] } {
  const view = project.listingAll();
  const { store, base } = view.project;
  const findings: ScanFinding[] = [];
  let records = 0;
  for (const [file, place] of storedFiles(view.store)) {
    records += 1;
    const { blocks, warnings } = judgeFile(file, place, view);
    for (const [level, problems] of [
      ["fault", blocks],
      ["warning", warnings],
    ] as const) {
      for (const { rule, reason } of problems)
        findings.push({ file: path.relative(base, `${store}/${file}`), level, rule, reason });
    }
  }
  return { records, findings };
}
