// What the shim and the preload do with a writing call: lock, decide, log, report, and make the writes whole.

import { loadBundle } from "../base/bundles.ts";
import { describeFault } from "../base/failure.ts";
import { isTerminal, print, STDERR } from "../base/output.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import { readCall } from "../check/call/read-call.ts";
import { decide, isBlocked, type Verdict } from "../check/decide.ts";
import { ProjectView, sourcesFor } from "../check/project-view.ts";
import type { Project } from "../forge/project.ts";
import type { Tool } from "../forge/real-tool.ts";
import { renderLines, shellSpeller, verdictLines, warningLines } from "../report/block.ts";
import { type Door, isAuditMode, type LogContext, logFault, logVerdict } from "../report/log.ts";
import { paintFor } from "../report/paint.ts";
import { makeWritesWhole } from "../store/intercept-writes.ts";
import type { Lock } from "../store/lock.ts";
import { workFolder } from "../store/work-folder.ts";
import { type Locked, withLock } from "./with-lock.ts";

export interface WriteRequest {
  door: Door;
  argv: readonly string[];
  project: Project;
  tool: Tool | undefined;
  /** The words that the caller put before the arguments. */
  opening(): string[];
}

export interface Admission {
  isBlocked: boolean;
  lock?: Lock;
}

/** A fault in a rule must not cost the call its lock, so it is caught here and not only at the door. */
function decideOrFault(check: () => Verdict): Verdict | Error {
  try {
    return check();
  } catch (error) {
    return new Error(describeFault(error));
  }
}

function isRefused(outcome: Verdict | Error): outcome is Verdict {
  return !(outcome instanceof Error) && isBlocked(outcome);
}

function report(request: WriteRequest, { result, warnings }: Locked<Verdict | Error>, notices: Iterable<string>): void {
  const spell = shellSpeller(() => shellLine(request.opening()));
  const lines =
    result instanceof Error
      ? warningLines([], [result.message, ...warnings])
      : verdictLines(result, spell, [...notices, ...warnings], isBlocked(result) && isTerminal(STDERR));
  if (lines.length > 0) print(STDERR, renderLines(lines, paintFor(STDERR)));
}

export function checkCall(request: WriteRequest): Admission {
  const { door, argv, project, tool } = request;
  const call = readCall(argv);
  if (!call) return { isBlocked: false };
  const logContext: LogContext = { project, door, isAudit: isAuditMode(process.env) };
  const mark = process.env.STORE_GUARD_MARK
    ? loadBundle<typeof import("./nested-call.ts")>("mark").readEnclosingCall(argv, project.store)
    : undefined;

  let lock: Lock | undefined;
  if (!mark?.isChecked) {
    const view = new ProjectView(project, sourcesFor(project, tool));
    const check = (): Verdict | Error => decideOrFault(() => decide(call, view));
    const needsLock = tool && !logContext.isAudit && !call.isDryRun && !mark?.lockFile;
    const turn = needsLock ? withLock(view, call.name, check, isRefused) : { result: check(), lock, warnings: [] };
    if (turn.result instanceof Error) logFault(logContext, turn.result.message);
    else logVerdict(logContext, turn.result);
    if (!logContext.isAudit) report(request, turn, view.notices);
    if (!logContext.isAudit && isRefused(turn.result)) return { isBlocked: true };
    lock = turn.lock;
  }
  if (tool?.kind === "forge" && !logContext.isAudit) {
    makeWritesWhole(project, lock || mark?.lockFile ? workFolder(project.store) : undefined);
  }
  return { isBlocked: false, lock };
}
