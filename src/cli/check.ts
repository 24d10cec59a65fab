// The commands that ask the rules and change nothing. `check` says whether a store-cli call would be blocked. `states`
// shows the legal status moves for a whole entity, and `next` for one record.

import { EXIT_BLOCKED, Failure, isTerminal, oneOf, print, STDERR } from "../base/output.ts";
import { columns, didYouMean, listed, nearMiss, quote, shellLine, showName, wrap } from "../base/text.ts";
import { readCall } from "../check/call.ts";
import { forcedMoveAdvice, TRAILER_OPTION } from "../check/consent.ts";
import { decide, toolRefusal, type Verdict } from "../check/decide.ts";
import { isBlocked } from "../check/judge.ts";
import type { ProjectView, Sources } from "../check/project-view.ts";
import { ENTITIES_WITH_STATUS, type EntityWithStatus, recordFile, staysInFolder } from "../forge/entities.ts";
import { isToolName, TOOL_NAME } from "../forge/project.ts";
import type { StateMachine } from "../forge/transitions.ts";
import { jsonWithRecovery, recoveryHint } from "../lost/recover-first.ts";
import { describeEffect, shellSpeller, verdictJson, verdictMessage } from "../report/block.ts";
import { paintFor } from "../report/display.ts";
import { type Invocation, machineOf, noteUnfinishedBatch, openProject, printJson, printLines } from "./command.ts";

function whyAllowed(verdict: Verdict | undefined): string {
  if (!verdict) return "not a writing call that the guard knows";
  if (verdict.lookupFailed) return "the record cannot be read, so store-cli decides (lookup-failed)";
  return describeEffect(verdict) ?? "it changes nothing";
}

export function check({ words, switches }: Invocation): number {
  const { view } = openProject();
  noteUnfinishedBatch(view);
  const argv = isToolName(words[0] ?? "") ? words.slice(1) : words;
  const call = readCall(argv);
  const verdict = call && decide(call, view);
  const isBlock = verdict !== undefined && isBlocked(verdict);
  const refusal = isBlock ? undefined : toolRefusal(argv, verdict, view);
  if (refusal) view.notices.add(refusal);
  const recovery = recoveryHint(view, verdict);
  if (switches.has("json"))
    printJson({ ...jsonWithRecovery(verdictJson(verdict), recovery), notices: [...view.notices] });
  else {
    const spell = shellSpeller(() => TOOL_NAME);
    const options = { offersForce: isTerminal(STDERR) && !view.sources.isForAgent(), recovery };
    print(STDERR, verdictMessage(verdict, spell, view.notices, paintFor(STDERR), options));
    if (!isBlock) printLines([`allowed: ${whyAllowed(verdict)}`]);
  }
  return isBlock ? EXIT_BLOCKED : 0;
}

type Moves = [from: string, to: readonly string[]][];

function asTable(moves: Moves): string[] {
  return columns([
    ["STATUS", "LEGAL NEXT STATES"],
    ...moves.map(([from, to]) => [showName(from), listed(to.map(showName)) || "(final)"]),
  ]);
}

/** Mermaid's ids take only letters, digits and underscores, so `plan-approved` becomes `plan_approved`. */
function mermaidId(state: string): string {
  return state.replace(/[^a-zA-Z\d]/gu, (sign) => (sign === "-" ? "_" : `_${sign.codePointAt(0)}`));
}

/** Any character that Mermaid might read as syntax is written as its code, such as `#34;`. */
function mermaidLabel(state: string): string {
  return state.replace(/[^\w -]/gu, (sign) => `#${sign.codePointAt(0)};`);
}

/** In Mermaid, `[*]` stands for both the start and the end. */
function asMermaid(moves: Moves): string[] {
  const names = moves.map(([state]) => state);
  const lines = names
    .filter((state) => mermaidId(state) !== state)
    .map((state) => `state "${mermaidLabel(state)}" as ${mermaidId(state)}`);
  if (names[0] !== undefined) lines.push(`[*] --> ${mermaidId(names[0])}`);
  for (const [from, to] of moves) {
    const ends = to.length > 0 ? to.map(mermaidId) : ["[*]"];
    lines.push(...ends.map((end) => `${mermaidId(from)} --> ${end}`));
  }
  return ["stateDiagram-v2", ...lines.map((line) => `  ${line}`)];
}

export function states({ words: [name], switches }: Invocation): number {
  const entity = oneOf("entity", name, ENTITIES_WITH_STATUS);
  if (switches.has("json") && switches.has("mermaid")) throw new Failure("choose one of --json and --mermaid.");
  const machine = machineOf(openProject().view, entity);
  const moves: Moves = machine.states.map((from) => [from, machine.next(from)]);
  if (switches.has("json")) printJson({ entity, states: Object.fromEntries(moves) });
  else printLines(switches.has("mermaid") ? asMermaid(moves) : asTable(moves));
  return 0;
}

interface StoredRecord {
  entity: EntityWithStatus;
  id: string;
  status: string;
}

/** Says how an operator moves a record where no legal route leads. The lines are not wrapped, as they end in commands. */
function wayOutLines({ entity, id, status }: StoredRecord, wanted: string | undefined, sources: Sources): string[] {
  const target = wanted === undefined ? "back to the work" : `to ${showName(wanted)}`;
  const wayOut = `hint:  No route leads from ${showName(status)} ${target}. ${forcedMoveAdvice(sources, entity, id, wanted)}`;
  if (sources.isForAgent()) return [wayOut];
  return [wayOut, `hint:  To pass in CI, the operator commits that move with: git commit ${TRAILER_OPTION}`];
}

function readRecord(view: ProjectView, entity: EntityWithStatus, id: string): StoredRecord {
  const subject = `${entity} ${showName(id)}`;
  const stored = staysInFolder(id) ? view.store.read(recordFile(entity, id)) : undefined;
  if (!stored || stored.state === "missing") {
    throw new Failure(
      `${subject} was not found in ${view.project.store}.${didYouMean(nearMiss(id, view.store.ids(entity)))}`,
    );
  }
  const status = stored.record?.status;
  if (typeof status !== "string") throw new Failure(`${subject} has no status that can be read. See store-guard scan.`);
  return { entity, id, status };
}

/** For where no route is shown: either no status is `wanted`, or no route leads to it. */
function nextStatusLines(
  record: StoredRecord,
  machine: StateMachine,
  wanted: string | undefined,
  sources: Sources,
): string[] {
  const lines = wrap(listed(machine.next(record.status)) || "none", "next:  ");
  const needsWayOut = wanted !== undefined || machine.isDeadEnd(record.status);
  return needsWayOut ? [...lines, ...wayOutLines(record, wanted, sources)] : lines;
}

function routeLines({ entity, id }: StoredRecord, route: readonly string[]): string[] {
  const [, firstMove] = route;
  if (firstMove === undefined) return ["route: it is there already"];
  const command = shellLine([TOOL_NAME, "update-status", entity, id, "status", firstMove]);
  return [...wrap(route.join(" → "), "route: "), `first: ${command}`];
}

export function next({ words: [name, id = "", wanted], switches }: Invocation): number {
  const entity = oneOf("entity", name, ENTITIES_WITH_STATUS);
  const { view } = openProject();
  noteUnfinishedBatch(view);
  const record = readRecord(view, entity, id);
  const { status } = record;
  const machine = machineOf(view, entity);
  const route = wanted === undefined ? undefined : machine.route(status, oneOf("status", wanted, machine.states));
  const isUnreachable = wanted !== undefined && !route;
  if (switches.has("json")) {
    // `route` is left out where none was asked for, and is null where there is none.
    printJson({ entity, id, status, next: machine.next(status), route: isUnreachable ? null : route });
  } else {
    const details = route ? routeLines(record, route) : nextStatusLines(record, machine, wanted, view.sources);
    printLines([`${entity} ${showName(id)} is ${showName(status)}.`, ...details]);
  }
  if (isUnreachable) throw new Failure(`no legal route leads from ${quote(status)} to ${quote(wanted)}.`);
  return 0;
}
