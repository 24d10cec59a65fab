// The scan command: it checks every stored record or what a commit changes, and with --fix mends what is safe to mend.

import { EXIT_BLOCKED, Failure, print, printAll, printWarnings, STDERR, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { counted } from "../base/text.ts";
import type { ProjectView } from "../check/project-view.ts";
import { scanChanges } from "../commits/check.ts";
import { stagedVersions, versionsSince } from "../commits/versions.ts";
import { requireRepositoryTop } from "../git/run.ts";
import { changeJson, changesText, takeBackLines } from "../report/changes.ts";
import { displayFor } from "../report/display.ts";
import { offeringRestoration, type Scanned } from "../scan/findings.ts";
import { annotationsOf, countsLine, findingsText, noticesOf } from "../scan/report.ts";
import { planFix, scanStore } from "../scan/whole-store.ts";
import type { FileChange } from "../store/source.ts";
import { applyFileChanges } from "../transaction/apply.ts";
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

interface ReportOptions {
  isJson: boolean;
  /** The repository's top folder. It is given only for a scan of changes. */
  top?: string;
  /** Further keys for the JSON report. */
  moreJson?: object;
}

/** Prints the report, and returns the exit code. */
function reportScan(scanned: Scanned, { isJson, top, moreJson }: ReportOptions): number {
  const { records, findings, view } = scanned;
  const faults = findings.filter(({ level }) => level === "fault").length;
  const warnings = findings.length - faults;
  const notices = noticesOf(view);
  printWarnings(notices);
  if (isJson)
    printJson({
      records,
      faults,
      warnings,
      findings: mapped(findings, ({ file, level, rule, reason, remedy }) => ({ file, level, rule, reason, remedy })),
      notices,
      ...moreJson,
    });
  else {
    printAll(STDOUT, findingsText(scanned, { mayFix: top === undefined }));
    print(STDOUT, countsLine(records, top ? "changed record" : "record", findings));
  }
  if (top) print(isJson ? STDERR : STDOUT, annotationsOf(scanned, top));
  return faults > 0 ? EXIT_BLOCKED : 0;
}

/** Scans the stored records as `changes` would leave them. */
function scanStored(view: ProjectView, changes: readonly FileChange[]): Scanned {
  const { records, findings } = scanStore(view, changes);
  return { records, findings: offeringRestoration(findings, view), view };
}

function fix(view: ProjectView, switches: ReadonlySet<string>): number {
  const isDryRun = switches.has("dry-run");
  const isJson = switches.has("json");
  if (isDryRun) noteUnfinishedBatch(view);
  const work = { door: "scan", name: "scan", command: ownCommand() } as const;
  const { plan, entry } = isDryRun ? { plan: planFix(view), entry: undefined } : applyFileChanges(view, work, planFix);
  const { changes } = plan;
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
  return reportScan(scanned, { isJson, moreJson: { changes: mapped(changes, changeJson), entry: entry ?? null } });
}

export function scan({ switches, values: { since } }: Invocation): number {
  const { view } = openProject();
  if ([switches.has("staged"), since !== undefined, switches.has("fix")].filter(Boolean).length > 1)
    throw new Failure("choose one of --staged, --since and --fix.");
  if (switches.has("dry-run") && !switches.has("fix")) throw new Failure("--dry-run goes with --fix.");
  requireProject(view);
  if (switches.has("fix")) return fix(view, switches);
  const isJson = switches.has("json");
  if (switches.has("staged") || since !== undefined) {
    const top = requireRepositoryTop(view.project.cwd, "--staged and --since need");
    const versions = since === undefined ? stagedVersions(top) : versionsSince(top, since);
    const scanned = scanChanges(view, top, versions);
    return reportScan({ ...scanned, findings: offeringRestoration(scanned.findings, view) }, { isJson, top });
  }
  noteUnfinishedBatch(view);
  return reportScan(scanStored(view, []), { isJson });
}
