// The log command: it prints the counts that report/read-log.ts makes of hooks.log.

import path from "node:path";
import { isFile } from "../base/paths.ts";
import { clipToWidth, counted, escapeControls, wrap } from "../base/text.ts";
import { logFiles } from "../report/log.ts";
import {
  type CallOutcome,
  type LogSummary,
  type ReasonCount,
  readLogEntries,
  summariseLog,
} from "../report/read-log.ts";
import { type Invocation, openProject, printJson, printLines, requireProject, startTime } from "./command.ts";

const COUNT_WIDTH = 7;
const COUNTS_SHOWN = 12;
/** With its label and its indent, an example then fits 80 columns. */
const EXAMPLE_WIDTH = 62;

const OUTCOME_WORDS: Record<CallOutcome, string> = {
  blocked: "blocked",
  "would-block": "would have been blocked, but for audit mode",
  forced: "forced past a rule",
  warned: "allowed with a warning",
  "no-record": "not checked, as the record could not be read",
  allowed: "allowed",
};

function outcomeLines(outcomes: LogSummary["outcomes"]): string[] {
  return Object.entries(outcomes).flatMap(([outcome, count]) =>
    countedLine(count, OUTCOME_WORDS[outcome as CallOutcome]),
  );
}

function countedLine(count: number, text: string): string[] {
  return wrap(escapeControls(text), `${String(count).padStart(COUNT_WIDTH)}  `);
}

function section(title: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? ["", title, ...lines] : [];
}

function countSection(title: string, counts: Record<string, number>): string[] {
  return section(
    title,
    Object.entries(counts)
      .slice(0, COUNTS_SHOWN)
      .flatMap(([name, count]) => countedLine(count, name)),
  );
}

function groupSection(title: string, groups: readonly ReasonCount[]): string[] {
  const exampleLine = (example: string): string[] =>
    example ? [`         Example: ${clipToWidth(escapeControls(example), EXAMPLE_WIDTH)}`] : [];
  return section(
    title,
    groups.flatMap(({ count, reason, example }) => [...countedLine(count, reason), ...exampleLine(example)]),
  );
}

function reportLines(report: LogSummary, file: string, since: string | undefined): string[] {
  const { calls, forced, faults, undated } = report;
  const advice =
    calls === 0 ? " To log every decision, start the agent with: store-guard run --audit -- <command>" : "";
  const leftOut =
    undated > 0 ? ` Left out ${counted(undated, "call")} that Forge's own hook logged without a time.` : "";
  return [
    ...wrap(`${counted(calls, "call")} in ${file}${since ? ` since ${since}` : ""}.${leftOut}${advice}`),
    ...section("What became of them", outcomeLines(report.outcomes)),
    ...countSection("Blocks by rule", report.rules),
    ...countSection("Blocks by agent and session", report.blockedAuthors),
    ...countSection("Warnings by rule", report.warnings),
    ...countSection("By entity", report.entities),
    ...countSection("By how they reached the guard", report.doors),
    ...groupSection("Most common reasons", report.reasons),
    ...groupSection(`Forced overrides: ${forced.count}`, forced.reasons),
    ...groupSection(`Faults of the guard: ${faults.count}`, faults.reasons),
  ];
}

export async function log({ switches, values: { since } }: Invocation): Promise<number> {
  const start = since === undefined ? undefined : startTime(since);
  const { view } = openProject();
  requireProject(view);
  const [current, rotated] = logFiles(view.project);
  const report = await summariseLog(readLogEntries([rotated, current].filter(isFile)), start);
  if (switches.has("json")) printJson(report);
  else printLines(reportLines(report, path.relative(view.project.base, current), since));
  return 0;
}
