import { EXIT_BLOCKED } from "../../base/failure.ts";
import { isTerminal, print, printWarnings, STDOUT } from "../../base/output.ts";
import { escapeControls, toLines } from "../../base/text/escape.ts";
import { wrap } from "../../base/text/layout.ts";
import { counted } from "../../base/text/phrases.ts";
import { CONFIG_FILE } from "../../forge/project.ts";
import { paintFor } from "../../report/paint.ts";
import {
  type Invocation,
  noteUnfinishedBatch,
  openProject,
  printJson,
  printLines,
  requireProject,
} from "../command.ts";
import { type ScanFinding, scanStore } from "./stored-records.ts";

/** For reading: each file once, with its findings wrapped beneath it. */
function printGrouped(findings: readonly ScanFinding[]): void {
  const paint = paintFor(STDOUT);
  for (const [index, { file, level, rule, reason }] of findings.entries()) {
    if (file !== findings[index - 1]?.file) print(STDOUT, `${paint("bold", escapeControls(file))}\n`);
    const text = toLines(wrap(`${reason} [${rule}]`, `  ${level.padEnd(9)}`));
    print(STDOUT, text.replace(level, paint(level === "fault" ? "red" : "yellow", level)));
  }
}

export function scan({ switches }: Invocation): number {
  const { view } = openProject();
  noteUnfinishedBatch(view);
  requireProject(view);
  const { records, findings } = scanStore(view);
  const faults = findings.filter(({ level }) => level === "fault").length;
  const warnings = findings.length - faults;
  const { configProblem, store } = view.project;
  printWarnings([
    ...view.notices,
    ...(configProblem ? [`${CONFIG_FILE} ${configProblem}, so ${store} was scanned.`] : []),
  ]);
  if (switches.has("json")) printJson({ records, faults, warnings, findings });
  else {
    if (isTerminal(STDOUT)) printGrouped(findings);
    else printLines(findings.map(({ file, level, rule, reason }) => `${file}: ${level}: ${reason} [${rule}]`));
    printLines([
      `Checked ${counted(records, "record")}: ${counted(faults, "fault")}, ${counted(warnings, "warning")}.`,
    ]);
  }
  return faults > 0 ? EXIT_BLOCKED : 0;
}
