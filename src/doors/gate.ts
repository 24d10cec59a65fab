// What the shim and the preload do with a writing call: lock, decide, log, report, and make the writes whole.
import { readCall } from "../call/read-call.ts";
import type { Project } from "../forge/project.ts";
import type { Tool } from "../forge/real-tool.ts";
import { renderLines, shellSpeller, verdictLines, warningLines } from "../report/block.ts";
import { type Door, isAuditMode, logFault, logVerdict, type Recorder } from "../report/log.ts";
import { paintFor } from "../report/paint.ts";
import type { Lock } from "../run/lock.ts";
import { type Turn, takeTurn } from "../run/turn.ts";
import { makeWritesWhole } from "../run/whole-files.ts";
import { workFolder } from "../run/work-folder.ts";
import { loadBundle } from "../runtime/bundles.ts";
import { describeFault } from "../runtime/failure.ts";
import { isTerminal, print, STDERR } from "../runtime/output.ts";
import { shellLine } from "../text/shell-quote.ts";
import { decide, isBlocked, type Verdict } from "../verdict/decide.ts";
import { ProjectView, sourcesFor } from "../view/project-view.ts";

export interface Arrival {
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

function report(arrival: Arrival, { result, warnings }: Turn<Verdict | Error>, notices: Iterable<string>): void {
  const spell = shellSpeller(() => shellLine(arrival.opening()));
  const lines =
    result instanceof Error
      ? warningLines([], [result.message, ...warnings])
      : verdictLines(result, spell, [...notices, ...warnings], isBlocked(result) && isTerminal(STDERR));
  if (lines.length > 0) print(STDERR, renderLines(lines, paintFor(STDERR)));
}

export function admit(arrival: Arrival): Admission {
  const { door, argv, project, tool } = arrival;
  const call = readCall(argv);
  if (!call) return { isBlocked: false };
  const recorder: Recorder = { project, door, isAudit: isAuditMode(process.env) };
  const mark = process.env.STORE_GUARD_MARK
    ? loadBundle<typeof import("../run/mark.ts")>("mark").readMark(argv, project.store)
    : undefined;

  let lock: Lock | undefined;
  if (!mark?.isChecked) {
    const view = new ProjectView(project, sourcesFor(project, tool));
    const check = (): Verdict | Error => decideOrFault(() => decide(call, view));
    const needsLock = tool && !recorder.isAudit && !call.isDryRun && !mark?.lockFile;
    const turn = needsLock ? takeTurn(view, call.name, check, isRefused) : { result: check(), lock, warnings: [] };
    if (turn.result instanceof Error) logFault(recorder, turn.result.message);
    else logVerdict(recorder, turn.result);
    if (!recorder.isAudit) report(arrival, turn, view.notices);
    if (!recorder.isAudit && isRefused(turn.result)) return { isBlocked: true };
    lock = turn.lock;
  }
  if (tool?.kind === "forge" && !recorder.isAudit) {
    makeWritesWhole(project, lock || mark?.lockFile ? workFolder(project.store) : undefined);
  }
  return { isBlocked: false, lock };
}
