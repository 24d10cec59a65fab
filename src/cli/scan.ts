import path from "node:path";
import { EXIT_BLOCKED, Failure } from "../base/failure.ts";
import { isTerminal, print, printAll, printWarnings, STDERR, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { toLines } from "../base/text/escape.ts";
import { counted, listed } from "../base/text/phrases.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import type { ProjectView } from "../check/project-view.ts";
import { CONFIG_FILE } from "../forge/project.ts";
import { requireRepositoryTop } from "../git/repository.ts";
import { changeJson, changesText } from "../report/changes.ts";
import { displayFor } from "../report/display.ts";
import { paintFor } from "../report/paint.ts";
import { takeBackLines } from "../report/take-back.ts";
import { annotation } from "../scan/annotation.ts";
import { type ScannedChanges, scanChanges } from "../scan/changed-records.ts";
import { planFix } from "../scan/fix.ts";
import { versionsSince } from "../scan/git-versions.ts";
import { groupFindings } from "../scan/groups.ts";
import { countsLine, findingLine, groupText } from "../scan/report-text.ts";
import { stagedVersions } from "../scan/staged-commit.ts";
import { scanStore } from "../scan/stored-records.ts";
import { offeringRecovery } from "../scan/vanished.ts";
import type { FileChange } from "../store/file-change.ts";
import { applyFileChanges } from "../transaction/apply-changes.ts";
import {
  type Invocation,
  noteUnfinishedBatch,
  openProject,
  ownCommand,
  printJson,
  printLines,
  requireProject,
} from "./command.ts";

const FIXES_SHOWN = 20;

export function noticesOf({ notices, levels, project: { configProblem, store } }: ProjectView): string[] {
  const off = Object.entries(levels).flatMap(([rule, level]) => (level === "off" ? rule : []));
  return [
    ...notices,
    ...(configProblem ? [`${CONFIG_FILE} ${configProblem}, so ${store} was scanned.`] : []),
    ...(off.length > 0 ? [`${GUARD_CONFIG} turns these rules off: ${listed(off)}.`] : []),
  ];
}

/** The findings as commands for GitHub Actions. It is empty anywhere else. */
export function annotationsOf({ findings, view }: ScannedChanges, top: string): string {
  if (process.env.GITHUB_ACTIONS !== "true") return "";
  return toLines(
    findings.map((finding) => annotation(finding, path.relative(top, path.resolve(view.project.base, finding.file)))),
  );
}

/** Returns the exit code. `top` is the repository's, for a scan of changes. */
function reportScan(scanned: ScannedChanges, isJson: boolean, top?: string, more?: object): number {
  const { records, findings, view } = scanned;
  const faults = findings.filter(({ level }) => level === "fault").length;
  const [warnings, notices] = [findings.length - faults, noticesOf(view)];
  printWarnings(notices);
  if (isJson)
    printJson({
      records,
      faults,
      warnings,
      findings: mapped(findings, ({ file, level, rule, reason, remedy }) => ({ file, level, rule, reason, remedy })),
      notices,
      ...more,
    });
  else {
    const paint = paintFor(STDOUT);
    const texts = isTerminal(STDOUT)
      ? mapped(groupFindings(findings, view, top === undefined), (group) => groupText(group, undefined, paint))
      : mapped(findings, findingLine);
    printAll(STDOUT, texts);
    print(STDOUT, countsLine(records, top ? "changed record" : "record", findings));
  }
  if (top) print(isJson ? STDERR : STDOUT, annotationsOf(scanned, top));
  return faults > 0 ? EXIT_BLOCKED : 0;
}

/** Scans the stored records as `changes` would leave them. */
function scanStored(view: ProjectView, changes: readonly FileChange[]): ScannedChanges {
  const { records, findings } = scanStore(view, changes);
  return { records, findings: offeringRecovery(findings, view), view };
}

function fix(view: ProjectView, isDryRun: boolean, isJson: boolean): number {
  if (isDryRun) noteUnfinishedBatch(view);
  const {
    plan: { changes },
    entry,
  } = isDryRun
    ? { plan: planFix(view), entry: undefined }
    : applyFileChanges(view, { door: "scan", name: "scan", command: ownCommand() }, planFix);
  const scanned = scanStored(view, isDryRun ? changes : []);
  if (!isJson) {
    printAll(STDOUT, changesText(changes, displayFor(STDOUT), isDryRun ? Infinity : FIXES_SHOWN));
    printLines([
      isDryRun
        ? `Dry run: would fix ${counted(changes.length, "record")}, and leave what follows. Nothing was changed.`
        : `Fixed ${counted(changes.length, "record")}.`,
      ...takeBackLines(entry),
    ]);
  }
  return reportScan(scanned, isJson, undefined, { changes: mapped(changes, changeJson), entry: entry ?? null });
}

export function scan({ switches, values: { since } }: Invocation): number {
  const { view } = openProject();
  if ([switches.has("staged"), since !== undefined, switches.has("fix")].filter(Boolean).length > 1)
    throw new Failure("choose one of --staged, --since and --fix.");
  if (switches.has("dry-run") && !switches.has("fix")) throw new Failure("--dry-run goes with --fix.");
  requireProject(view);
  if (switches.has("fix")) return fix(view, switches.has("dry-run"), switches.has("json"));
  if (switches.has("staged") || since !== undefined) {
    const top = requireRepositoryTop(view.project.cwd, "--staged and --since need");
    return reportScan(
      scanChanges(view, top, since === undefined ? stagedVersions(top) : versionsSince(top, since)),
      switches.has("json"),
      top,
    );
  }
  noteUnfinishedBatch(view);
  return reportScan(scanStored(view, []), switches.has("json"));
}
