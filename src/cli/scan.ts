import path from "node:path";
import { EXIT_BLOCKED, Failure } from "../base/failure.ts";
import { isTerminal, print, printAll, printWarnings, STDERR, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { escapeControls, toLines } from "../base/text/escape.ts";
import { wrap } from "../base/text/layout.ts";
import { counted, listed } from "../base/text/phrases.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import type { ProjectView } from "../check/project-view.ts";
import { CONFIG_FILE } from "../forge/project.ts";
import { requireRepositoryTop } from "../git/repository.ts";
import { paintFor } from "../report/paint.ts";
import { annotation, withoutCommands } from "../scan/annotation.ts";
import { type ScannedChanges, scanChanges } from "../scan/changed-records.ts";
import { stagedVersions, versionsSince } from "../scan/git-versions.ts";
import type { ScanFinding } from "../scan/inspect.ts";
import { scanStore } from "../scan/stored-records.ts";
import { type Invocation, noteUnfinishedBatch, openProject, printJson, printLines, requireProject } from "./command.ts";

/** For reading: each file once, with its findings wrapped beneath it. */
function printGrouped(findings: readonly ScanFinding[]): void {
  const paint = paintFor(STDOUT);
  for (const [index, { file, level, rule, reason, remedy }] of findings.entries()) {
    if (file !== findings[index - 1]?.file) print(STDOUT, `${paint("bold", escapeControls(file))}\n`);
    const text = toLines([...wrap(`${reason} [${rule}]`, `  ${level.padEnd(9)}`), `${" ".repeat(11)}${remedy}`]);
    print(STDOUT, text.replace(level, paint(level === "fault" ? "red" : "yellow", level)));
  }
}

function noticesOf({ notices, levels, project: { configProblem, store } }: ProjectView): string[] {
  const off = Object.entries(levels).flatMap(([rule, level]) => (level === "off" ? rule : []));
  return [
    ...notices,
    ...(configProblem ? [`${CONFIG_FILE} ${configProblem}, so ${store} was scanned.`] : []),
    ...(off.length > 0 ? [`${GUARD_CONFIG} turns these rules off: ${listed(off)}.`] : []),
  ];
}

/** Returns the exit code. `top` is the repository's, for a scan of changes. */
export function reportScan({ records, findings, view }: ScannedChanges, isJson: boolean, top?: string): number {
  const faults = findings.filter(({ level }) => level === "fault").length;
  const [warnings, notices] = [findings.length - faults, noticesOf(view)];
  printWarnings(notices);
  if (isJson) printJson({ records, faults, warnings, findings, notices });
  else {
    if (isTerminal(STDOUT)) printGrouped(findings);
    else
      printAll(
        STDOUT,
        mapped(findings, ({ file, level, rule, reason, remedy }) =>
          toLines([withoutCommands(`${file}: ${level}: ${reason} ${remedy} [${rule}]`)]),
        ),
      );
    printLines([
      `Checked ${counted(records, top ? "changed record" : "record")}: ${counted(faults, "fault")}, ${counted(warnings, "warning")}.`,
    ]);
  }
  if (top && process.env.GITHUB_ACTIONS === "true") {
    const lines = findings.map((finding) =>
      annotation(finding, path.relative(top, path.resolve(view.project.base, finding.file))),
    );
    print(isJson ? STDERR : STDOUT, toLines(lines));
  }
  return faults > 0 ? EXIT_BLOCKED : 0;
}

export function scan({ switches, values: { since } }: Invocation): number {
  const { view } = openProject();
  if (switches.has("staged") && since !== undefined) throw new Failure("choose one of --staged and --since.");
  requireProject(view);
  if (switches.has("staged") || since !== undefined) {
    const top = requireRepositoryTop(view.project.cwd, "--staged and --since need");
    return reportScan(
      scanChanges(view, top, since === undefined ? stagedVersions(top) : versionsSince(top, since)),
      switches.has("json"),
      top,
    );
  }
  noteUnfinishedBatch(view);
  return reportScan({ ...scanStore(view), view }, switches.has("json"));
}
