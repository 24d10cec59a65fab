// Judges a record as it stands: whether it has a fault, and whether it was finished without its approvals.

import { valueAt } from "../base/json/value.ts";
import { listed, showName } from "../base/text/message.ts";
import { identityOf, type Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { unmetApprovals } from "../check/rules/gate.ts";
import { consentIn } from "../commits/trailers.ts";
import { placeOf } from "../forge/entities.ts";
import { isSetback } from "../forge/transitions.ts";
import { placeInGit } from "../git/checkout.ts";
import { askGit } from "../git/run.ts";
import { isByAuthor } from "../history/items.ts";
import { subjectOfFile } from "../report/changes.ts";
import { commandOfRemedy, findingsOf } from "../scan/findings.ts";
import { inspect } from "../scan/inspect.ts";
import type { Content } from "../store/file-change.ts";
import { STATUS } from "../store/parts.ts";
import { storedFrom } from "../store/source.ts";
import { isOriginalWork, type Step, type Timeline } from "../timeline/step.ts";
import { recordNameOf, statusIn } from "./activity.ts";
import { isByPerson } from "./misdeeds.ts";
import { moveAdvice, type Need } from "./need.ts";
import { inWorktree, type LiveWorktree } from "./worktrees.ts";

/** The faults that `scan` would report, and that the record did not have when the watch began. */
export function newFaults(file: string, content: Content, watched: () => Content, view: ProjectView): Problem[] {
  const place = placeOf(file);
  const faultsIn = (version: Content): Problem[] =>
    place && version && place.kind !== "progress-entry" ? inspect(file, place, version, view).blocks : [];
  const faults = faultsIn(content);
  const old = faults.length > 0 ? faultsIn(watched()).map(identityOf) : [];
  return faults.filter((fault) => !old.includes(identityOf(fault)));
}

export function faultNeed(file: string, faults: Problem[], worktree: LiveWorktree): Need {
  const remedies = findingsOf({ blocks: faults, warnings: [] }, file, worktree.view).map(({ remedy }) => remedy);
  const commands = [...new Set(remedies.map(commandOfRemedy))];
  const advice = commands.every((command) => command && !command.includes("<value>"))
    ? { action: "Mend it", command: commands.join(" && ") }
    : { action: "Mend it by hand. To see how", command: "store-guard scan" };
  const problem = `${subjectOfFile(file)}${inWorktree(worktree)} has a fault: ${faults[0]?.reason}`;
  const identity = ["fault", faults.map(identityOf)];
  return { topic: "fault", files: [file], worktree, time: undefined, problem, identity, ...advice };
}

export function lackingApprovals(file: string, content: Content, view: ProjectView): string[] {
  const entity = recordNameOf(file)?.entity;
  const { record } = storedFrom(content);
  return entity && record ? unmetApprovals(entity, record, view) : [];
}

/**
 * The status that a record goes back to. That is where the run of bare moves began which ended in `finish`, since a
 * summary is the only sign that some work was done on the way.
 */
function statusBeforeRun({ file, steps }: Timeline, finish: Step | undefined, view: ProjectView): string {
  const machine = view.machine(recordNameOf(file)?.entity ?? "task");
  let status = statusIn(finish?.before);
  const earlier = finish?.kind === "entry" ? steps.slice(0, steps.indexOf(finish)).reverse() : [];
  for (const { kind, keys, entry, before } of earlier) {
    const isSameAuthor = kind === "entry" && isByAuthor(entry ?? {}, finish?.entry ?? {});
    if (!before || !isSameAuthor || keys.some((key) => key.includes('"summaries"')) || isSetback(status ?? "")) break;
    if (keys.includes(STATUS)) status = statusIn(before);
  }
  return status ?? machine?.states[0] ?? "draft";
}

/** Whether the newest commit that set the record's status carries the operator's consent. */
function hasArrivedWithConsent(file: string, { project }: ProjectView): boolean {
  const { top, repoPath } = placeInGit(project.store, file);
  const message = askGit(top, "log", "-1", "--format=%B", '-G"status"', "--", `:(literal)${repoPath}`);
  return consentIn(message ?? "")?.by === "trailer";
}

export function unreviewedNeed(timeline: Timeline, worktree: LiveWorktree): Need[] {
  const { file, steps, content } = timeline;
  const { view } = worktree;
  const lacks = (version: Content): boolean => lackingApprovals(file, version, view).length > 0;
  const finishes = steps.filter(({ before, after }) => lacks(after) && !lacks(before));
  // git, or `recover`, may have taken the finished record away and brought it back.
  const finish = finishes.findLast((step) => step.kind === "edit" || isOriginalWork(step)) ?? finishes.at(-1);
  if (finish && (isByPerson(finish) || finish.kind === "found")) return [];
  if (finish?.kind === "commit" && hasArrivedWithConsent(file, view)) return [];

  const { record } = storedFrom(content);
  const lacking = lackingApprovals(file, content, view);
  const sentBack = lacking.filter((phase) => valueAt(record, ["summaries", phase, "verdict"]) === "revision");
  const reason =
    sentBack.length > 0
      ? `though its ${listed(sentBack)} asked for a revision`
      : `with no approval from its ${listed(lacking)}`;
  const status = statusBeforeRun(timeline, finish, view);
  return [
    {
      topic: "unreviewed",
      files: [file],
      worktree,
      time: finish?.time,
      problem: `${subjectOfFile(file)}${inWorktree(worktree)} is ${showName(String(record?.status))}, ${reason}`,
      author: finish?.kind === "entry" ? finish.entry : undefined,
      identity: ["unreviewed", lacking, finishes.length, finish?.entry?.time],
      ...moveAdvice(`Move it back to ${showName(status)}`, worktree, timeline, status),
    },
  ];
}
