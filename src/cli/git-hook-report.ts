// Prints what the checks of a commit or a push found. An agent may be the reader, so a long report is shortened.

import { isTerminal, print, printWarnings, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { counted, toLines } from "../base/text/message.ts";
import { FORCEABLE_RULES } from "../check/judge.ts";
import { OPERATOR_ONLY } from "../check/operator-advice.ts";
import { clipToBytes, fitsIn, fittingSections, REPORT_ROOM, saveWholeReport } from "../report/causes.ts";
import { type Paint, PLAIN, paintFor } from "../report/paint.ts";
import type { Scanned } from "../scan/findings.ts";
import {
  countsLine,
  type FindingGroup,
  findingLine,
  groupFindings,
  groupText,
  shortGroupText,
} from "../scan/report.ts";
import { annotationsOf, noticesOf } from "./scan.ts";

/** The check of one project, for one commit or one pushed ref. */
export interface HookCheck extends Scanned {
  /** The project's root, where the repository has several projects or its one project is not at the top. */
  namedRoot?: string;
  /** The folder that the remedies' commands must run in, where the reader may be in another. */
  remedyFolder?: string;
}

interface GroupedCheck extends HookCheck {
  groups: FindingGroup[];
}

const NOUN = "changed record";
const LONGEST_HEADING = 300;
const CONSENT_ADVICE = [
  "If that change is a mistake, put back what was there before.",
  `Consent overrules Forge's workflow. ${OPERATOR_ONLY}`,
];

function heading({ namedRoot }: HookCheck): string {
  if (namedRoot === undefined) return "";
  return toLines([`In the Forge project at ${clipToBytes(namedRoot, LONGEST_HEADING)}:`]);
}

/** The report as `scan` would print it, which is used where it is short enough. */
function* usualText(checks: readonly HookCheck[], top: string): Generator<string> {
  const paint = paintFor(STDOUT);
  for (const check of checks) {
    const { records, findings, view, remedyFolder } = check;
    yield heading(check);
    if (isTerminal(STDOUT))
      yield* mapped(groupFindings(findings, view, { mayFix: false }), (group) => groupText(group, remedyFolder, paint));
    else yield* mapped(findings, (finding) => findingLine(finding, remedyFolder));
    yield countsLine(records, NOUN, findings);
    yield annotationsOf(check, top);
  }
}

/** The text of the saved report: each cause with the commands that mend all of its records, and then each finding. */
function* wholeReport(checks: readonly GroupedCheck[]): Generator<string> {
  for (const check of checks) {
    const { records, findings, groups, remedyFolder } = check;
    yield heading(check);
    yield* mapped(groups, (group) => groupText(group, remedyFolder, PLAIN));
    yield* mapped(findings, (finding) => findingLine(finding, remedyFolder));
    yield countsLine(records, NOUN, findings);
  }
}

/** The faults of every project come before any warning, since they are what stops git. */
function shortText(checks: readonly GroupedCheck[], room: number, paint: Paint): string {
  const causes = checks.flatMap((check) => check.groups.map((group) => ({ check, group })));
  // The level `fault` sorts before `warning`.
  causes.sort((one, other) => one.group.findings[0].level.localeCompare(other.group.findings[0].level));
  const sections = mapped(causes, ({ check, group }) => ({
    text: heading(check) + shortGroupText(group, check.remedyFolder, paint),
    count: group.findings.length,
  }));
  const shown = fittingSections(sections, room);
  const findings = checks.flatMap((check) => check.findings);
  const records = checks.reduce((sum, check) => sum + check.records, 0);
  const rest = findings.length - shown.count;
  const closing = rest > 0 ? [`Not shown: ${counted(rest, "finding")} with other causes.`] : [];
  closing.push(saveWholeReport(wholeReport(checks)));
  return shown.text + toLines(closing) + countsLine(records, NOUN, findings);
}

export function printHookChecks(checks: readonly HookCheck[], top: string): void {
  const notices = [...new Set(checks.flatMap(({ view }) => noticesOf(view)))];
  printWarnings(notices);
  if (fitsIn(REPORT_ROOM, usualText(checks, top))) print(STDOUT, [...usualText(checks, top)].join(""));
  else {
    const grouped = checks.map((check) => ({
      ...check,
      groups: groupFindings(check.findings, check.view, { mayFix: false }),
    }));
    print(STDOUT, shortText(grouped, REPORT_ROOM - Buffer.byteLength(toLines(notices)), paintFor(STDOUT)));
  }
  const lacksConsent = checks.some(({ findings }) =>
    findings.some(({ level, problem }) => level === "fault" && FORCEABLE_RULES.includes(problem.rule)),
  );
  if (lacksConsent) print(STDOUT, toLines(CONSENT_ADVICE));
}
