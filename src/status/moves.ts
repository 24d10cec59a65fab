// Describes a move between two statuses, and builds the command that makes one.

import { showName } from "../base/text/escape.ts";
import { counted } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import { forcedMoveCommand } from "../check/operator-advice.ts";
import { TOOL_NAME } from "../forge/real-tool.ts";
import type { StateMachine } from "../forge/transitions.ts";
import type { RecordName, StatusMove } from "./activity.ts";

/** Such as "from draft to committed, skipping 6 steps". */
export function moveText(machine: StateMachine | undefined, { from, to }: StatusMove): string {
  const move = `from ${showName(from)} to ${showName(to)}`;
  const forwardRoute = machine?.isPast(to, from) ? machine.route(from, to) : undefined;
  const skipped = forwardRoute?.slice(1, -1) ?? [];
  return skipped.length > 0 ? `${move}, skipping ${counted(skipped.length, "step")}` : move;
}

/** The command has --force only where Forge would refuse the move. */
export function moveCommand(
  machine: StateMachine | undefined,
  { entity, id }: RecordName,
  { from, to }: StatusMove,
): string {
  if (!machine?.isLegal(from, to)) return forcedMoveCommand(entity, id, to);
  return shellLine([TOOL_NAME, "update-status", entity, id, "status", to]);
}
