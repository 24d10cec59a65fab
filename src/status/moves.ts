// A move between two statuses, in words and as a command.

import { showName } from "../base/text/escape.ts";
import { counted } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import { forcedMoveCommand } from "../check/way-out.ts";
import { TOOL_NAME } from "../forge/real-tool.ts";
import type { StateMachine } from "../forge/transitions.ts";
import type { RecordName } from "./activity.ts";

/** Such as "from draft to committed, skipping 6 steps". */
export function moveText(machine: StateMachine | undefined, from: string, to: string): string {
  const move = `from ${showName(from)} to ${showName(to)}`;
  const stepsBetween = machine?.isPast(to, from) ? (machine.route(from, to)?.slice(1, -1).length ?? 0) : 0;
  return stepsBetween > 0 ? `${move}, skipping ${counted(stepsBetween, "step")}` : move;
}

/** The command has --force only where Forge would refuse the move. */
export function moveCommand(
  machine: StateMachine | undefined,
  { entity, id }: RecordName,
  from: string,
  to: string,
): string {
  if (!machine?.isLegal(from, to)) return forcedMoveCommand(entity, id, to);
  return shellLine([TOOL_NAME, "update-status", entity, id, "status", to]);
}
