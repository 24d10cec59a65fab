// The one verdict that every door and command gives.

import { SOME_TIME } from "../forge/defaults.ts";
import { isMissingOrUnreadable } from "../store/view.ts";
import { type Call, UNKNOWN } from "./call/call.ts";
import { readCall } from "./call/read-call.ts";
import { type Judgement, judgeCall, type Problem } from "./judge.ts";
import type { ProjectView } from "./project-view.ts";
import { updatedField } from "./rules/transition.ts";

const MOST_CORRECTIONS = 10;
/** A longer call is no help on one line. */
const LONGEST_FIX = 16_384;

export interface Verdict extends Judgement {
  call: Call;
  /** The record of an `update-status` cannot be read, so its move went unchecked. */
  lookupFailed: boolean;
  /** A call that the guard would allow. */
  fix?: readonly string[];
  /** What would still be wrong after the corrections that the guard can make. */
  laterReasons?: string[];
}

function firstCorrection(call: Call, blocks: readonly Problem[]): readonly string[] | undefined {
  for (const { fix } of blocks) {
    const argv = fix?.(call);
    if (argv) return argv;
  }
  return undefined;
}

function isShowable(argv: readonly string[]): boolean {
  const text = argv.join(" ");
  // A fix may copy from a record that is only assumed, and with it a stand-in for what is not yet known.
  const standIns = [UNKNOWN, JSON.stringify(UNKNOWN), SOME_TIME];
  return text.length <= LONGEST_FIX && !standIns.some((standIn) => text.includes(standIn));
}

/** Applies one correction at a time, and asks the rules again, until they allow the call or none is left. */
function searchFix(first: Call, blocks: readonly Problem[], view: ProjectView): Pick<Verdict, "fix" | "laterReasons"> {
  let [call, remaining] = [first, blocks];
  for (let round = 0; round < MOST_CORRECTIONS && isShowable(call.argv); round += 1) {
    const argv = firstCorrection(call, remaining);
    if (!argv || !isShowable(argv)) break;
    const corrected = readCall(argv);
    remaining = corrected ? judgeCall(corrected, view).blocks : [];
    if (!corrected || remaining.length === 0) return { fix: argv };
    call = corrected;
  }
  if (remaining === blocks) return {};
  const told = new Set(blocks.map(({ reason }) => reason));
  return { laterReasons: remaining.map(({ reason }) => reason).filter((reason) => !told.has(reason)) };
}

export function decide(call: Call, view: ProjectView, isPlaced: boolean = true): Verdict {
  const judgement = judgeCall(call, view, isPlaced);
  const { change, blocks } = judgement;
  const lookupFailed =
    change !== undefined && updatedField(change) !== undefined && isMissingOrUnreadable(change.before);
  return { ...judgement, call, lookupFailed, ...(blocks.length > 0 && isPlaced && searchFix(call, blocks, view)) };
}

export function isBlocked({ blocks }: Judgement): boolean {
  return blocks.length > 0;
}
