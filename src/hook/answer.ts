// The hook's answer to a tool use that mentions the store.

import { describeFault } from "../base/failure.ts";
import { isFolder } from "../base/paths.ts";
import { isBlocked } from "../check/judge.ts";
import { MOST_REASONS } from "../check/rules/rule.ts";
import { serverFolder } from "../forge/mcp-server.ts";
import { findProject } from "../forge/project.ts";
import { type Line, problemLines, renderLines, type Speller, shellSpeller } from "../report/block.ts";
import { faultRecord, isAuditMode, verdictRecord, writeLog } from "../report/log.ts";
import { PLAIN } from "../report/paint.ts";
import type { ToolUse } from "./agents/payload.ts";
import { followShell } from "./shell/follow.ts";
import type { ShellStep } from "./shell/steps.ts";
import { type Simulated, simulate } from "./simulate.ts";

/** goose goes on with ". Do not retry", so this ends without a full stop and says what that does not mean. */
const WELCOME =
  "Nothing in this command was run. A corrected call is welcome: send the command again with the correction, only not unchanged";

const asStoreToolInput: Speller = ([command, ...args]) => JSON.stringify({ command, args });

function stepsOf(use: ToolUse): ShellStep[] {
  if (use.type === "shell") return followShell(use.command, use.cwd);
  const cwd = serverFolder(process.env, use.cwd);
  return [
    {
      type: "call",
      argv: use.argv,
      opening: "",
      cwd,
      isConditional: false,
      isConcurrent: false,
      isAudit: false,
      isByServer: true,
    },
  ];
}

function denial(use: ToolUse, denied: readonly Simulated[]): string {
  const lines = denied
    .slice(0, MOST_REASONS)
    .flatMap(({ step, verdict }) =>
      problemLines(verdict, use.type === "store" ? asStoreToolInput : shellSpeller(() => step.opening)),
    );
  return `${renderLines([["block", "true"] as Line, ...lines], PLAIN)}${WELCOME}\n`;
}

/** The reason to deny, or undefined to allow. Warnings are left to the door that the call then passes. */
export function answer(use: ToolUse): string | undefined {
  const sessionFolder = use.cwd && isFolder(use.cwd) ? use.cwd : process.cwd();
  const denied: Simulated[] = [];
  try {
    for (const simulated of simulate(stepsOf(use), sessionFolder)) {
      const { step, verdict, project } = simulated;
      const isAudit = isAuditMode(process.env) || step.isAudit;
      if (isAudit || isBlocked(verdict)) writeLog({ project, door: "hook", isAudit }, verdictRecord(verdict, isAudit));
      if (!isAudit && isBlocked(verdict)) denied.push(simulated);
    }
  } catch (error) {
    writeLog(
      { project: findProject(sessionFolder), door: "hook", isAudit: isAuditMode(process.env) },
      faultRecord(describeFault(error)),
    );
    throw error;
  }
  return denied.length > 0 ? denial(use, denied) : undefined;
}
