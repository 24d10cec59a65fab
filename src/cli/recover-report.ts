// Tells what recover found and did, as text or as JSON.

import path from "node:path";
import { printAll, printWarnings, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { counted, listed, showName } from "../base/text/message.ts";
import { keptJson, leftOutLines, olderLossLines } from "../lost/describe.ts";
import type { LostWork } from "../lost/find.ts";
import { changeJson, changesText } from "../report/changes.ts";
import { displayFor } from "../report/display.ts";
import { takeBackLines } from "../report/take-back.ts";
import { printLines } from "./command.ts";

const FILES_SHOWN = 20;
const WORKTREES_NAMED = 5;

export interface Recovery {
  outcome: "recovered" | "dismissed" | "dry-run" | "nothing-lost";
  lostWork: LostWork;
  isDismissal: boolean;
  entry?: number;
  /** The branches that were made for the commits of the worktrees whose work was brought. */
  branches?: string[];
}

/** Such as ", from the worktree ../T4". It is empty where all the work was lost in this worktree. */
function worktreesPhrase({ losses }: LostWork): string {
  const worktrees = new Set(losses.flatMap(({ worktree }) => worktree ?? []));
  if (worktrees.size === 0) return "";
  const names = [...worktrees].map((worktree) => showName(path.relative(process.cwd(), worktree) || "."));
  const opening = losses.some(({ worktree }) => worktree === undefined) ? ", partly from" : ", from";
  return `${opening} the worktree${names.length > 1 ? "s" : ""} ${listed(names, WORKTREES_NAMED)}`;
}

function printLeftOut({ leftOut }: LostWork, most: number): void {
  if (leftOut.length === 0) return;
  printLines(["Some lost values cannot come back:"]);
  printLines(leftOut.slice(0, most).flatMap(leftOutLines));
  if (leftOut.length > most)
    printLines([`    and those of ${counted(leftOut.length - most, "more file")}, which --json lists`]);
}

/** `opening` starts the first line, as in "Brought back". */
export function printLostWork(opening: string, lostWork: LostWork, most: number = FILES_SHOWN): void {
  const { changes } = lostWork;
  if (changes.length > 0) {
    printLines([`${opening} the lost work of ${counted(changes.length, "file")}${worktreesPhrase(lostWork)}:`]);
    printAll(STDOUT, changesText(changes, displayFor(STDOUT), most));
  }
  printLeftOut(lostWork, most);
}

export function printRecovery(recovery: Recovery, warnings: readonly string[]): void {
  const { outcome, lostWork, isDismissal, entry, branches = [] } = recovery;
  if (outcome === "nothing-lost") {
    const isAllWell = lostWork.leftOut.length === 0 && lostWork.older.length === 0;
    printLines([isAllWell ? "Nothing is lost." : "There is nothing to bring back."]);
    printLeftOut(lostWork, FILES_SHOWN);
  } else if (outcome === "dry-run") {
    printLostWork(isDismissal ? "Would dismiss" : "Would bring back", lostWork, Infinity);
    printLines(["Dry run: nothing was changed."]);
  } else printLostWork(isDismissal ? "Dismissed" : "Brought back", lostWork);
  if (outcome === "dismissed") printLines(["No record was changed, and recover will not offer this work again."]);
  printLines(
    branches.map((branch) => `No branch held that worktree's commits, so they are now on the branch ${branch}.`),
  );
  printLines([...olderLossLines(lostWork.older), ...takeBackLines(entry)]);
  printWarnings(warnings);
}

export function recoveryJson(
  { outcome, lostWork, entry, branches = [] }: Recovery,
  warnings: readonly string[],
): object {
  return {
    outcome,
    entry: entry ?? null,
    changes: mapped(lostWork.changes, changeJson),
    kept: mapped(lostWork.leftOut, keptJson),
    older: mapped(lostWork.older, (loss) => ({ ...loss, time: new Date(loss.time).toISOString() })),
    branches: branches?.length ? branches : undefined,
    warnings,
  };
}
