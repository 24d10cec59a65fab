// Puts one stored file before the rules, and says how to mend what they find.

import path from "node:path";
import { repeatedKey } from "../base/json/syntax.ts";
import { quote } from "../base/text/escape.ts";
import { commandText } from "../base/text/shell-quote.ts";
import { targetAt } from "../check/change.ts";
import { FORCEABLE_RULES, type Judgement, judgeChange, judgeFindings, type Problem } from "../check/judge.ts";
import { readRecordFile } from "../check/judge-file.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { FindingCode } from "../check/rules/rule.ts";
import { recordText } from "../forge/defaults.ts";
import { EVENTS_FOLDER, type Place, placeOf } from "../forge/entities.ts";
import { CONSENT } from "../forge/force.ts";
import type { Project } from "../forge/project.ts";
import { remedyWords } from "../report/as-set.ts";
import { NOT_KNOWN } from "../store/source.ts";
import { ALLOW_TRAILER } from "./git-versions.ts";

export interface ScanFinding {
  /** Relative to the project's root. */
  file: string;
  level: "fault" | "warning";
  rule: string;
  reason: string;
  remedy: string;
}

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

const TRAILER_OPTION = `--trailer '${ALLOW_TRAILER}: <reason>'`;

function remedyFor({ rule, code, remedy }: Problem, file: string, isFault: boolean): string {
  if (FORCEABLE_RULES.includes(rule))
    return isFault
      ? `If it is meant, as in an --amend, commit it with: ${CONSENT} git commit ${TRAILER_OPTION}`
      : `It passes in CI only if its commit is a revert, or is made with: git commit ${TRAILER_OPTION}`;
  if (code === "conflict-markers")
    return "It needs an editor: keep what each side changed, such as both sides' ids in a list, and drop the markers.";
  const { kind, id } = placeOf(file) ?? {};
  if (kind === "collation-state") return "Have Forge write it again: node .forge/tools/collate.cjs";
  if (remedy) return `Mend it with: ${commandText(["store-guard", ...remedyWords(remedy)])}`;
  if (code === "repeated-key") return "It needs an editor: make the two one, keeping what each holds.";
  const entity = kind === "event-sidecar" ? "event" : kind;
  return `Correct the file, or take its last change back with: ${commandText(["store-guard", "undo", entity ?? "", id ?? ""])}`;
}

/** `file` is relative to the store. */
export function findingsOf(
  { blocks, warnings }: Pick<Judgement, "blocks" | "warnings">,
  file: string,
  { base, store }: Project,
): ScanFinding[] {
  return [...blocks, ...warnings].map((problem, at) => ({
    file: path.relative(base, `${store}/${file}`),
    level: at < blocks.length ? "fault" : "warning",
    rule: problem.rule,
    reason: problem.reason,
    remedy: remedyFor(problem, file, at < blocks.length),
  }));
}

export interface Scanned {
  records: number;
  findings: ScanFinding[];
}
