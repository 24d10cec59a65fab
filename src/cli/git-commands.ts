// The two commands that git itself runs after `setup --git`: `git-hook <name>` from its hooks, and `merge-driver`.

import fs from "node:fs";
import { EXIT_BLOCKED, isTerminal, print, printAll, printWarnings, STDERR, STDIN, STDOUT } from "../base/output.ts";
import { toLines } from "../base/text.ts";
import { OPERATOR_ONLY } from "../check/consent.ts";
import { FORCEABLE_RULES } from "../check/judge.ts";
import { scanChanges } from "../commits/check.ts";
import { pushedVersions, stagedVersions, type Versions } from "../commits/versions.ts";
import { findProject } from "../forge/project.ts";
import { requireRepositoryTop } from "../git/run.ts";
import { runMergeDriver } from "../merge/driver.ts";
import { DEFAULT_MARKER_SIZE } from "../merge/text-merge.ts";
import type { Line } from "../report/block.ts";
import { clipToBytes, fitsIn, REPORT_ROOM, shortReport } from "../report/causes.ts";
import { PLAIN, paintFor } from "../report/display.ts";
import { offeringRestoration, type Scanned } from "../scan/findings.ts";
import {
  annotationsOf,
  countsLine,
  type FindingGroup,
  findingLine,
  findingsText,
  groupFindings,
  groupLines,
  groupText,
  noticesOf,
} from "../scan/report.ts";
import { checkedProjects } from "../setup/git/git-edits.ts";
import { huskyStandIns } from "../setup/git/hook-places.ts";
import { trialAnswer } from "../setup/git/hook-scripts.ts";
import { planFiles, writeFiles } from "../setup/text-edits.ts";
import { openProject } from "./command.ts";

/** The check of one project, for one commit or one pushed ref. */
interface HookCheck extends Scanned {
  /** The project's root, where the repository has several projects or its one project is not at the top. */
  namedRoot?: string;
  /** The folder that the remedies' commands must run in, where the reader may be in another. */
  remedyFolder?: string;
}

/** One ref of a push, by the commit that it is at here and the one that it is at on the remote. */
interface PushedRef {
  local: string;
  remote: string | undefined;
}

/** git gives a pre-push hook one line for each ref: `<local ref> <local id> <remote ref> <remote id>`. */
const PUSHED_REF_LINE = / (\w+) \S+ (\w+)$/gm;

function pushedRefs(): PushedRef[] {
  const input = isTerminal(STDIN) ? "" : fs.readFileSync(STDIN, "utf8");
  return [...input.matchAll(PUSHED_REF_LINE)].map(([, local = "", remote]) => ({ local, remote }));
}

/** A push has one pair of versions for each ref with new commits. A commit has a single pair. */
function versionsToCheck(hookName: string, top: string): Versions[] {
  if (hookName !== "pre-push") return [stagedVersions(top)];
  return pushedRefs().flatMap(({ local, remote }) => pushedVersions(top, local, remote) ?? []);
}

/** Checks every project of the repository. A check that found no changed record and no finding is left out. */
function checkProjects(hookName: string, top: string): HookCheck[] {
  const roots = checkedProjects(top);
  if (roots.length === 0) return [];
  const allVersions = versionsToCheck(hookName, top);
  const isMonorepo = roots.some((root) => root !== top);
  // git runs a hook at the repository's top, and names in GIT_PREFIX the subfolder that the user ran git in.
  const mayBeInOtherFolder = isMonorepo || Boolean(process.env.GIT_PREFIX);
  const checks: HookCheck[] = [];
  for (const root of roots) {
    for (const versions of allVersions) {
      const scanned = scanChanges(openProject(findProject(root)).view, top, versions);
      // A first push has no earlier version by which to tell old faults from new ones, so only broken files stop it.
      const isFirstPush = versions.kind === "pushed" && versions.bases.length === 0;
      if (isFirstPush) scanned.findings = scanned.findings.filter(({ rule }) => rule === "json");
      if (scanned.records === 0 && scanned.findings.length === 0) continue;
      checks.push({
        ...scanned,
        findings: offeringRestoration(scanned.findings, scanned.view),
        remedyFolder: mayBeInOtherFolder ? root : undefined,
        namedRoot: isMonorepo ? root : undefined,
      });
    }
  }
  return checks;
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
  for (const check of checks) {
    yield heading(check);
    yield* findingsText(check, { mayFix: false }, check.remedyFolder);
    yield countsLine(check.records, NOUN, check.findings);
    yield annotationsOf(check, top);
  }
}

interface GroupedCheck extends HookCheck {
  groups: FindingGroup[];
}

/** The text of the saved report: each cause with the commands that mend all of its records, and then each finding. */
function* wholeReport(checks: readonly GroupedCheck[]): Generator<string> {
  for (const check of checks) {
    const { records, findings, groups, remedyFolder } = check;
    yield heading(check);
    for (const group of groups) yield groupText(group, groupLines(group, remedyFolder), PLAIN);
    for (const finding of findings) yield findingLine(finding, remedyFolder);
    yield countsLine(records, NOUN, findings);
  }
}

function shortText(checks: readonly HookCheck[], room: number): string {
  const grouped = checks.map((check) => ({
    ...check,
    groups: groupFindings(check.findings, check.view, { mayFix: false }),
  }));
  const causes = grouped.flatMap((check) =>
    check.groups.map((group) => ({
      level: group.findings[0].level,
      lines: groupLines(group, check.remedyFolder),
      count: group.findings.length,
      render: (lines: readonly Line[]) => heading(check) + groupText(group, lines, paintFor(STDOUT)),
    })),
  );
  // The faults of every project come before any warning, since they are what stops git.
  causes.sort((one, other) => one.level.localeCompare(other.level));
  const findings = checks.flatMap((check) => check.findings);
  const records = checks.reduce((sum, check) => sum + check.records, 0);
  const { text, closing } = shortReport(causes, findings.length, wholeReport(grouped), room);
  return text + toLines([closing]) + countsLine(records, NOUN, findings);
}

/** An agent may be the reader, so a long report is shortened. */
function printHookChecks(checks: readonly HookCheck[], top: string): void {
  const notices = [...new Set(checks.flatMap(({ view }) => noticesOf(view)))];
  printWarnings(notices);
  if (fitsIn(REPORT_ROOM, usualText(checks, top))) printAll(STDOUT, usualText(checks, top));
  else print(STDOUT, shortText(checks, REPORT_ROOM - Buffer.byteLength(toLines(notices))));
  const lacksConsent = checks.some(({ findings }) =>
    findings.some(({ level, problem }) => level === "fault" && FORCEABLE_RULES.includes(problem.rule)),
  );
  if (lacksConsent) print(STDOUT, toLines(CONSENT_ADVICE));
}

/**
 * doctor runs each hook to see whether it reaches the check. In that trial the check refuses at once, so that the hook
 * ends before the user's own commands.
 */
function answerTrial(name: string): number {
  print(STDERR, `${trialAnswer(name, fs.readFileSync(STDIN, "utf8"))}\n`);
  return EXIT_BLOCKED;
}

/** Returns the exit code, which is EXIT_BLOCKED where git must stop the commit or the push. */
export function gitHook([name = ""]: readonly string[]): number {
  if (process.env.STORE_GUARD_TRIAL === "1") return answerTrial(name);
  const top = requireRepositoryTop(process.cwd(), "a git hook needs");
  if (name === "post-checkout") {
    // This hook checks nothing. It gives a new worktree its hooks until husky is installed there.
    writeFiles(planFiles(huskyStandIns(top), "add"), "add", [top]);
    return 0;
  }
  const checks = checkProjects(name, top);
  printHookChecks(checks, top);
  const hasFault = checks.some(({ findings }) => findings.some(({ level }) => level === "fault"));
  return hasFault ? EXIT_BLOCKED : 0;
}

/** The arguments are git's %O, %A, %B, %L and %P, as DRIVER_COMMAND in setup/git/git-edits.ts passes them. */
export function mergeDriver([base = "", ours = "", theirs = "", size, name = ""]: readonly string[]): number {
  const markerSize = Number(size) || DEFAULT_MARKER_SIZE;
  return runMergeDriver({ base, ours, theirs, markerSize, name }, (project) => openProject(project).view);
}
