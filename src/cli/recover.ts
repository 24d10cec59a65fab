// The recover command: it finds the lost work, asks at a terminal, brings the work back or dismisses it, and reports.

import path from "node:path";
import { isSameValue } from "../base/json.ts";
import { Failure, oneOf, printAll, printWarnings, STDOUT } from "../base/output.ts";
import { mapped } from "../base/spool.ts";
import { counted, listed } from "../base/text.ts";
import type { ProjectView } from "../check/project-view.ts";
import { ENTITIES } from "../forge/entities.ts";
import { commitOf, findCheckout } from "../git/checkout.ts";
import { readHeadMoves } from "../git/reflog.ts";
import { gitOutput } from "../git/run.ts";
import { branchToKeep } from "../git/unheld-commits.ts";
import { type WorktreeHistory, worktreeHistories } from "../history/git-links.ts";
import { withWholeSession } from "../history/items.ts";
import { historyOf } from "../history/read.ts";
import { keptJson, leftOutLines, olderLossLines } from "../lost/describe.ts";
import { findLostWork, type LossQuery, type LostWork } from "../lost/find.ts";
import { changeJson, changesText, takeBackLines } from "../report/changes.ts";
import { displayFor } from "../report/display.ts";
import { worktreeName } from "../status/worktrees.ts";
import { applyPrepared, type ChangePlan, cleanUpBeforePlanning, prepare } from "../transaction/apply.ts";
import {
  filterOf,
  type Invocation,
  mayAsk,
  noteUnfinishedBatch,
  openHistory,
  ownCommand,
  printJson,
  printLines,
  printNotices,
  requireRecording,
  requireYes,
} from "./command.ts";

/** A plan that has nothing to do counts as refused, so that it makes no entry. */
type RecoveryPlan = ChangePlan & { lostWork: LostWork };

function queryOf(view: ProjectView, { words: [entity, id], values }: Invocation): LossQuery {
  if (entity !== undefined && id === undefined)
    throw new Failure("give both an entity and an id, as in: store-guard recover task T1");
  if (values.worktree === "") throw new Failure("--worktree is empty. Give it the path of a worktree.");
  const { session, since } = filterOf(values);
  const query: LossQuery = { lostSince: since };
  if (entity !== undefined && id !== undefined) query.record = { entity: oneOf("entity", entity, ENTITIES), id };
  if (values.worktree !== undefined) query.worktree = path.resolve(values.worktree);
  if (session !== undefined) {
    const queries = worktreeHistories(view.project).map((history) => historyOf(view, history));
    query.session = withWholeSession({ session }, queries).session;
  }
  // Whoever names a worktree wants its work, however long ago that was lost.
  if (query.worktree !== undefined) query.lostSince ??= 0;
  return query;
}

function lastCommitOf({ worktree, reflog, removedAt }: WorktreeHistory): string | undefined {
  const live = removedAt === undefined ? findCheckout(worktree) : undefined;
  return live ? commitOf(live) : readHeadMoves(reflog, undefined).at(-1)?.commit;
}

function planRecovery(view: ProjectView, query: LossQuery, isDismissal: boolean): RecoveryPlan {
  const lostWork = findLostWork(view, query);
  const { changes, leftOut, settledByRecovery, settledByDismissal } = lostWork;
  const commits = new Map([...lostWork.sources].map((history) => [history.worktree, lastCommitOf(history)]));
  const settled = settledByRecovery.map((mark) => ({ ...mark, commit: commits.get(mark.worktree ?? "") }));
  if (!isDismissal) return { lostWork, changes, settled, isRefused: changes.length === 0 };
  return { lostWork, changes: [], settled: settledByDismissal, isRefused: changes.length + leftOut.length === 0 };
}

/**
 * Gives a branch to each worktree's commits that none holds, and returns the new branches. The recovered records would
 * otherwise tell of work whose code git is free to delete.
 */
function keepCommitsOf(worktrees: Iterable<WorktreeHistory>, store: string): string[] {
  const top = findCheckout(store)?.top;
  return [...worktrees].flatMap((history) => {
    const commit = lastCommitOf(history);
    const branch = top && commit && branchToKeep(top, commit, history.worktree);
    if (branch) gitOutput(top, ["branch", branch, commit]);
    return branch || [];
  });
}

async function runRecovery(view: ProjectView, query: LossQuery, switches: ReadonlySet<string>): Promise<Recovery> {
  const isDismissal = switches.has("dismiss");
  const work = { door: "recover", name: "recovery", command: ownCommand() } as const;
  if (!switches.has("dry-run")) cleanUpBeforePlanning(view, work);
  const prepared = prepare(view.project.store, () => planRecovery(view, query, isDismissal));
  const { lostWork, isRefused } = prepared.plan;
  if (isRefused || switches.has("dry-run")) {
    noteUnfinishedBatch(view);
    return { outcome: isRefused ? "nothing-lost" : "dry-run", lostWork, isDismissal };
  }
  requireRecording(view, "a recovery");
  const isAsked = mayAsk(switches);
  if (isAsked) {
    printLostWork(isDismissal ? "Would dismiss" : "Would bring back", lostWork);
    await requireYes(isDismissal ? "Leave this work lost?" : "Bring this back?");
  }
  const branches = isDismissal ? [] : keepCommitsOf(lostWork.sources, view.project.store);
  // The plan was made without the lock. If the store has changed since, the function below makes a new one.
  const { plan, entry } = applyPrepared(view, work, prepared, () => {
    const renewed = planRecovery(view, query, isDismissal);
    if (isAsked && !isSameValue(renewed.lostWork.changes, lostWork.changes))
      throw new Failure("the store changed while the question was open, so nothing was changed. Run this again.");
    return renewed;
  });
  const done = isDismissal ? "dismissed" : "recovered";
  return { outcome: plan.isRefused ? "nothing-lost" : done, lostWork: plan.lostWork, isDismissal, entry, branches };
}

export async function recover(invocation: Invocation): Promise<number> {
  const view = openHistory();
  const query = queryOf(view, invocation);
  const recovery = await runRecovery(view, query, invocation.switches).catch((error) => {
    printNotices(view);
    throw error;
  });
  if (invocation.switches.has("json")) printJson(recoveryJson(recovery, [...view.notices]));
  else printRecovery(recovery, [...view.notices]);
  return 0;
}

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
  const names = [...worktrees].map(worktreeName);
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
function printLostWork(opening: string, lostWork: LostWork, most: number = FILES_SHOWN): void {
  const { changes } = lostWork;
  if (changes.length > 0) {
    printLines([`${opening} the lost work of ${counted(changes.length, "file")}${worktreesPhrase(lostWork)}:`]);
    printAll(STDOUT, changesText(changes, displayFor(STDOUT), most));
  }
  printLeftOut(lostWork, most);
}

function printRecovery(recovery: Recovery, warnings: readonly string[]): void {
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

function recoveryJson({ outcome, lostWork, entry, branches = [] }: Recovery, warnings: readonly string[]): object {
  return {
    outcome,
    entry: entry ?? null,
    changes: mapped(lostWork.changes, changeJson),
    kept: mapped(lostWork.leftOut, keptJson),
    older: mapped(lostWork.older, (loss) => ({ ...loss, time: new Date(loss.time).toISOString() })),
    branches: branches.length > 0 ? branches : undefined,
    warnings,
  };
}
