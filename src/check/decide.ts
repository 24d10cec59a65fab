// The one verdict that every door and command gives.

import { SOME_TIME } from "../forge/defaults.ts";
import { isMissingOrUnreadable } from "../store/source.ts";
import { type Call, patchedCall } from "./call/call.ts";
import { readCall } from "./call/read-call.ts";
import { UNKNOWN } from "./change.ts";
import { type Judgement, judgeCall } from "./judge.ts";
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

function firstCorrection(call: Call, { blocks, change }: Judgement): readonly string[] | undefined {
  for (const { fix, fixCall } of blocks) {
    const argv = fix && change ? patchedCall(call, change, fix) : fixCall?.();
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
function searchFix(first: Call, judgement: Judgement, view: ProjectView): Pick<Verdict, "fix" | "laterReasons"> {
  let [call, remaining] = [first, judgement];
  for (let round = 0; round < MOST_CORRECTIONS && isShowable(call.argv); round += 1) {
    const argv = firstCorrection(call, remaining);
    if (!argv || !isShowable(argv)) break;
    const corrected = readCall(argv);
    if (!corrected) return { fix: argv };
    remaining = judgeCall(corrected, view);
    if (!isBlocked(remaining)) return { fix: argv };
    call = corrected;
  }
  if (remaining === judgement) return {};
  const told = new Set(judgement.blocks.map(({ reason }) => reason));
  return { laterReasons: remaining.blocks.map(({ reason }) => reason).filter((reason) => !told.has(reason)) };
}

export function decide(call: Call, view: ProjectView, isPlaced: boolean = true): Verdict {
  const judgement = judgeCall(call, view, isPlaced);
  const { change, blocks } = judgement;
  const lookupFailed =
    change !== undefined && updatedField(change) !== undefined && isMissingOrUnreadable(change.before);
  return { ...judgement, call, lookupFailed, ...(blocks.length > 0 && isPlaced && searchFix(call, judgement, view)) };
}

export function isBlocked({ blocks }: Judgement): boolean {
  return blocks.length > 0;
}
