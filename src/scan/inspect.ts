// Judges one record's file as it stands, with the rules that need no earlier version of it.

import path from "node:path";
import { repeatedKey } from "../base/json/syntax.ts";
import { quote } from "../base/text/message.ts";
import { type FindingCode, targetAt } from "../check/change.ts";
import { type Judgement, judgeChange, judgeFindings, readRecordFile } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { recordText } from "../forge/defaults.ts";
import { EVENTS_FOLDER, type Place } from "../forge/entities.ts";
import { NOT_KNOWN } from "../store/source.ts";

/** The judgement on a file that is no sound JSON record. `problem` continues the sentence "the file ...". */
export function unreadable(problem: string, view: ProjectView, code: FindingCode = "unreadable"): Judgement {
  return judgeFindings("json", [{ reason: `the file ${problem}`, code }], view);
}

export function inspect(file: string, place: Place, bytes: Buffer, view: ProjectView): Judgement {
  if (path.dirname(file) === EVENTS_FOLDER) {
    return judgeFindings(
      "record-id",
      [{ reason: "the event is filed under no sprint, where Forge does not look.", code: "misfiled" }],
      view,
    );
  }
  const { record, problem, code } = readRecordFile(bytes);
  if (!record) return unreadable(problem, view, code);
  const text = bytes.toString();
  // A file that is exactly as Forge writes it cannot repeat a key, so most files are spared the slower search.
  const key = text === recordText(record) ? undefined : repeatedKey(text);
  const judgement = judgeChange({ ...targetAt(file, place, NOT_KNOWN), action: "inspect", after: record }, view);
  if (key === undefined) return judgement;
  const { blocks, warnings } = unreadable(
    `has the key ${quote(key)} twice, and Forge reads only the last.`,
    view,
    "repeated-key",
  );
  return { ...judgement, blocks: [...blocks, ...judgement.blocks], warnings: [...warnings, ...judgement.warnings] };
}
