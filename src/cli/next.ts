import { Failure } from "../base/failure.ts";
import { quote, showName } from "../base/text/escape.ts";
import { wrap } from "../base/text/layout.ts";
import { didYouMean, nearMiss } from "../base/text/near-miss.ts";
import { listed } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import { oneOf } from "../base/text/words.ts";
import { forcedMoveAdvice, TRAILER_OPTION } from "../check/way-out.ts";
import { recordFile, staysInFolder, TRACKED_ENTITIES } from "../forge/entities.ts";
import { TOOL_NAME } from "../forge/real-tool.ts";
import { type Invocation, machineOf, noteUnfinishedBatch, openProject, printJson, printLines } from "./command.ts";

/** The commands are not wrapped, so that they can be copied. */
function wayOutLines(entity: string, id: string, status: string, wanted: string | undefined): string[] {
  const target = wanted === undefined ? "back to the work" : `to ${showName(wanted)}`;
  return [
    `hint:  No route leads from ${showName(status)} ${target}. ${forcedMoveAdvice(entity, id, wanted)}`,
    `hint:  To pass in CI, the operator commits that move with: git commit ${TRAILER_OPTION}`,
  ];
}

export function next({ words: [name, id = "", wanted], switches }: Invocation): number {
  const entity = oneOf("entity", name, TRACKED_ENTITIES);
  const { view } = openProject();
  noteUnfinishedBatch(view);
  const subject = `${entity} ${showName(id)}`;
  const stored = staysInFolder(id) ? view.store.read(recordFile(entity, id)) : undefined;
  if (!stored || stored.state === "missing") {
    throw new Failure(
      `${subject} was not found in ${view.project.store}.${didYouMean(nearMiss(id, view.store.ids(entity)))}`,
    );
  }
  const status = stored.record?.status;
  if (typeof status !== "string") throw new Failure(`${subject} has no status that can be read. See store-guard scan.`);

  const machine = machineOf(view, entity);
  const legal = machine.next(status);
  const route =
    wanted === undefined ? undefined : (machine.route(status, oneOf("status", wanted, machine.states)) ?? null);
  if (switches.has("json")) printJson({ entity, id, status, next: legal, route });
  else {
    const lines = [`${subject} is ${showName(status)}.`];
    if (!route) lines.push(...wrap(listed(legal) || "none", "next:  "));
    else lines.push(...wrap(route.length > 1 ? route.join(" → ") : "it is there already", "route: "));
    if (route?.[1]) lines.push(`first: ${shellLine([TOOL_NAME, "update-status", entity, id, "status", route[1]])}`);
    if (route === null || (!route && machine.isDeadEnd(status))) lines.push(...wayOutLines(entity, id, status, wanted));
    printLines(lines);
  }
  if (route === null) throw new Failure(`no legal route leads from ${quote(status)} to ${quote(wanted)}.`);
  return 0;
}
