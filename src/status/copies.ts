// Judges one worktree's copies of the records. Each is asked four questions:
//
//   how it got there      misdeeds.ts answers that, and need.ts gives the commands
//   how it stands         whether it has a fault, or was finished without its approvals
//   whether it moves      a halted record is blocked or escalated, and a stalled one has not changed for a day
//   where its work is     it may have been wiped, or for the user's own copy lie where elsewhere.ts finds it

import { type JsonObject, objectFrom, stringAt, valueAt } from "../base/json.ts";
import { clip, counted, listed, shellLine, showName } from "../base/text.ts";
import { identityOf, newAmong, type Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import { unmetApprovals } from "../check/rules/gate.ts";
import { consentIn } from "../commits/versions.ts";
import {
  eventFolder,
  ID_FIELDS,
  placeOf,
  RESERVED_EVENT_FOLDERS,
  type RecordName,
  recordNameOf,
  staysInFolder,
} from "../forge/entities.ts";
import { isSetback } from "../forge/transitions.ts";
import { placeInGit } from "../git/checkout.ts";
import { askGit, onlyUnder } from "../git/run.ts";
import { decodedChange, type EncodedChange } from "../history/format.ts";
import { isByAuthor } from "../history/items.ts";
import { findLostWork, type Loss } from "../lost/find.ts";
import { WEEK_MS } from "../lost/restore.ts";
import { groupedBy } from "../report/causes.ts";
import { recordArguments, subjectsOfFiles } from "../report/changes.ts";
import { commandOfRemedy, findingsOf, inspect } from "../scan/findings.ts";
import { STATUS } from "../store/parts.ts";
import { type Content, recordIn, statusIn } from "../store/source.ts";
import { timeOfLastChange } from "../timeline/gaps.ts";
import type { Timelines } from "../timeline/read.ts";
import { isOriginalWork, type Step, type Timeline } from "../timeline/step.ts";
import { isByPerson, isShownBy, lackingApprovals, lacksApprovals, type Misdeed, machineFor } from "./misdeeds.ts";
import { daysSince, dismissCommand, identityOfMisdeed, moveAdvice, type Need, repairOf } from "./need.ts";
import type { Survey } from "./survey.ts";
import { inWorktree, type LiveWorktree, subjectIn, worktreeName } from "./worktrees.ts";

/** The faults that `scan` would report, and that the record did not have when the watch began. */
function newFaults(file: string, content: Content, watched: () => Content, view: ProjectView): Problem[] {
  const place = placeOf(file);
  const faultsIn = (version: Content): Problem[] =>
    place && version && place.kind !== "progress-entry" ? inspect(file, place, version, view).blocks : [];
  return newAmong(faultsIn(content), () => faultsIn(watched()));
}

function faultNeed(file: string, faults: Problem[], worktree: LiveWorktree): Need {
  const remedies = findingsOf({ blocks: faults, warnings: [] }, file, worktree.view).map(({ remedy }) => remedy);
  const commands = [...new Set(remedies.map(commandOfRemedy))];
  const advice = commands.every((command) => command && !command.includes("<value>"))
    ? { action: "Mend it", command: commands.join(" && ") }
    : { action: "Mend it by hand. To see how", command: "store-guard scan" };
  const problem = `${subjectIn(file, worktree)} has a fault: ${faults[0]?.reason}`;
  const identity = ["fault", faults.map(identityOf)];
  return { topic: "fault", files: [file], worktree, time: undefined, problem, identity, ...advice };
}

/**
 * The status that a record goes back to. One author may have made several moves in a row, of which `finish` was the last.
 * A summary is the only sign that work was done on the way, so the record goes back past each move since the last summary.
 */
function statusBeforeRun({ file, steps }: Timeline, finish: Step | undefined, view: ProjectView): string {
  let status = statusIn(finish?.before);
  const earlier = finish?.kind === "entry" ? steps.slice(0, steps.indexOf(finish)).reverse() : [];
  for (const { kind, keys, entry, before } of earlier) {
    const isSameAuthor = kind === "entry" && isByAuthor(entry ?? {}, finish?.entry ?? {});
    if (!before || !isSameAuthor || keys.some((key) => key.includes('"summaries"')) || isSetback(status ?? "")) break;
    if (keys.includes(STATUS)) status = statusIn(before);
  }
  return status ?? machineFor(file, view)?.states[0] ?? "draft";
}

/** Whether the newest commit that set the record's status carries the operator's consent. */
function hasArrivedWithConsent(file: string, { project }: ProjectView): boolean {
  const { top, repoPath } = placeInGit(project.store, file);
  const message = askGit(top, "log", "-1", "--format=%B", '-G"status"', ...onlyUnder(repoPath));
  return consentIn(message ?? "")?.by === "trailer";
}

function unreviewedNeed(timeline: Timeline, worktree: LiveWorktree): Need[] {
  const { file, steps, content } = timeline;
  const { view } = worktree;
  const finishes = steps.filter(
    ({ before, after }) => lacksApprovals(file, after, view) && !lacksApprovals(file, before, view),
  );
  // git, or `recover`, may have taken the finished record away and brought it back.
  const finish = finishes.findLast((step) => step.kind === "edit" || isOriginalWork(step)) ?? finishes.at(-1);
  if (finish && (isByPerson(finish) || finish.kind === "found")) return [];
  if (finish?.kind === "commit" && hasArrivedWithConsent(file, view)) return [];

  const record = recordIn(content);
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
      problem: `${subjectIn(file, worktree)} is ${showName(String(record?.status))}, ${reason}`,
      author: finish?.kind === "entry" ? finish.entry : undefined,
      identity: ["unreviewed", lacking, finishes.length, finish?.entry?.time],
      ...moveAdvice(`Move it back to ${showName(status)}`, worktree, timeline, status),
    },
  ];
}

const LONGEST_NOTE = 120;

function isHalted(status: unknown): boolean {
  return status === "blocked" || status === "escalated";
}

/** Whether someone should be working on the record. A sprint, a feature or a triaged bug may rightly rest for weeks. */
function isUnderWay({ entity, status }: Copy, { view }: LiveWorktree): boolean {
  if (entity === "bug") return status === "in-progress";
  return entity === "task" && status !== "draft" && !isHalted(status) && !!view.machine(entity)?.next(status).length;
}

/**
 * Only work that went through the guard can stall. A status that the newest entry did not leave has come by a pull or
 * an edit, and so is someone else's work. `hasGap` says that the file has changed since that entry.
 */
function stalledNeed(status: string, newest: EncodedChange, hasGap: boolean, worktree: LiveWorktree): Need[] {
  const { file, closing } = newest;
  if (hasGap && statusIn(decodedChange(newest).after) !== status) return [];
  const time = hasGap ? timeOfLastChange(worktree.view.project.store, file, closing.time) : closing.time;
  const days = daysSince(time);
  if (days < 1) return [];
  return [
    {
      topic: "waiting",
      files: [file],
      worktree,
      time,
      problem: `${subjectIn(file, worktree)} is ${showName(status)}, and has not moved for ${counted(days, "day")}`,
      isStalled: true,
      identity: ["stalled", closing.time],
      action: "Have an agent go on with it, or let it rest",
      command: dismissCommand(file),
    },
  ];
}

/** Forge's workflows say in an event's `notes` why they stopped. */
function newestNote(
  { entity, id }: RecordName,
  record: JsonObject | undefined,
  { view }: LiveWorktree,
): string | undefined {
  const folders = [record?.sprintId, id, ...RESERVED_EVENT_FOLDERS].filter(staysInFolder).map(eventFolder);
  const events = [...new Set(folders)]
    .flatMap((folder) => view.store.names(folder).map((name) => view.store.read(`${folder}/${name}`).record))
    .filter((event) => event?.[ID_FIELDS[entity]] === id && event.startTimestamp);
  const timeOf = (event: JsonObject | undefined): number =>
    Date.parse(String(event?.endTimestamp ?? event?.startTimestamp));
  return stringAt(events.sort((one, other) => timeOf(one) - timeOf(other)).at(-1), ["notes"]);
}

function haltedNeed(timeline: Timeline, worktree: LiveWorktree): Need {
  const { file, steps, content } = timeline;
  const name = recordNameOf(file) as RecordName;
  const status = statusIn(content) ?? "";
  const machine = worktree.view.machine(name.entity);
  // A move from blocked to escalated neither starts a halt nor ends one.
  const moves = steps.filter((step) => step.kind !== "entry" || isOriginalWork(step));
  const halt = moves.findLast(({ before, after }) => isHalted(statusIn(after)) && !isHalted(statusIn(before)));
  const time = halt?.kind === "entry" ? halt.time : undefined;
  const days = daysSince(time ?? Date.now());
  const state = days > 0 ? `has been ${status} for ${counted(days, "day")}` : `is ${status}`;
  const note = newestNote(name, recordIn(content), { ...worktree, view: worktree.view.withFullListings() });
  // Forge has a legal way back for a blocked sprint, though not for a task.
  const resumeAt = statusIn(halt?.before) ?? machine?.next(status).find((next) => !isSetback(next));
  // Where nothing says how far the work had come, only the first status is sure to skip no review.
  const action = `Once the cause is gone, ${resumeAt === undefined ? "start it again" : "resume it"}`;
  return {
    topic: "waiting",
    files: [file],
    worktree,
    time,
    problem: `${subjectIn(file, worktree)} ${state}${note ? `: ${clip(note, LONGEST_NOTE)}` : ""}`,
    identity: ["halted", status, halt?.entry?.time],
    ...moveAdvice(action, worktree, timeline, resumeAt ?? machine?.states[0] ?? "draft"),
  };
}

/** Whether no dismissal covers a finding. */
export type IsOpen = (file: string, identity: unknown) => boolean;

interface Copy {
  file: string;
  entity: RecordName["entity"];
  record: JsonObject;
  status: string;
}

export class Copies {
  readonly worktree: LiveWorktree;
  readonly survey: Survey;
  readonly #copies: Copy[];
  readonly #isOpen: IsOpen;
  /** What each file will hold once its misdeeds' commands have run. What those mend is not listed a second time. */
  readonly #mended = new Map<string, Content>();

  constructor(worktree: LiveWorktree, survey: Survey, files: readonly string[], isOpen: IsOpen) {
    this.worktree = worktree;
    this.survey = survey;
    this.#isOpen = isOpen;
    this.#copies = files.flatMap((file) => {
      const name = recordNameOf(file);
      const record = objectFrom(survey.timelines.disk.read(file)?.toString());
      return name && typeof record?.status === "string"
        ? { file, entity: name.entity, record, status: record.status }
        : [];
    });
  }

  /** The records that are neither halted nor under way. */
  atRest(): string[] {
    const atRest = this.#copies.filter((copy) => !isHalted(copy.status) && !isUnderWay(copy, this.worktree));
    return atRest.map(({ file }) => file);
  }

  /** `suspects` are the files that may have misdeeds, and `misdeedsOf` gives those that a file still shows. */
  needs(suspects: readonly string[], misdeedsOf: (timeline: Timeline) => Misdeed[]): Need[] {
    const { worktree, survey } = this;
    const doubtful = new Set(this.#copies.filter((copy) => this.#isDoubtful(copy)).map(({ file }) => file));
    const timelines = survey.timelinesOf([...suspects, ...doubtful]);
    return [
      ...timelines.flatMap((timeline) => this.#repairs(timeline, misdeedsOf(timeline))),
      ...timelines.filter(({ file }) => doubtful.has(file)).flatMap((timeline) => this.#haltedOrUnreviewed(timeline)),
      ...this.#stalled(),
      ...(worktree.isOwn ? this.#faulty() : []),
      ...lostNeeds(worktree, survey.timelines),
    ];
  }

  #isDoubtful({ file, entity, record, status }: Copy): boolean {
    const hasChanged = this.survey.newest.has(file) || this.survey.unjudged.has(file);
    return isHalted(status) || (hasChanged && unmetApprovals(entity, record, this.worktree.view).length > 0);
  }

  #repairs(timeline: Timeline, misdeeds: readonly Misdeed[]): Need[] {
    const open = misdeeds.filter((misdeed) => this.#isOpen(timeline.file, identityOfMisdeed(misdeed)));
    // Moving the record back takes back the later moves too, so only the first is listed.
    const firstMove = open.find(({ type }) => type === "move");
    const needs: Need[] = [];
    let { content } = timeline;
    for (const misdeed of open.filter((one) => one.type !== "move" || one === firstMove).reverse()) {
      if (!isShownBy(misdeed, content, this.worktree.view)) continue;
      const { result, ...need } = repairOf(misdeed, this.worktree, { ...timeline, content });
      needs.push(need);
      content = result;
    }
    this.#mended.set(timeline.file, content);
    return needs;
  }

  #haltedOrUnreviewed(timeline: Timeline): Need[] {
    const { file } = timeline;
    if (isHalted(statusIn(timeline.content))) return [haltedNeed(timeline, this.worktree)];
    const content = this.#mended.get(file);
    const { view } = this.worktree;
    const isNew = lacksApprovals(file, content, view) && !lacksApprovals(file, this.survey.watched.read(file), view);
    return isNew ? unreviewedNeed({ ...timeline, content }, this.worktree) : [];
  }

  #stalled(): Need[] {
    const { newest, timelines } = this.survey;
    const changedSinceEntry = new Set(timelines.gaps.filter(({ isNewest }) => isNewest).map(({ file }) => file));
    return this.#copies.flatMap((copy) => {
      const { file, status } = copy;
      const change = newest.get(file);
      if (!change || !isUnderWay(copy, this.worktree)) return [];
      return stalledNeed(status, change, changedSinceEntry.has(file), this.worktree);
    });
  }

  #faulty(): Need[] {
    const { unjudged, timelines, watched, built } = this.survey;
    const view = this.worktree.view.withFullListings();
    return [...unjudged].flatMap((file) => {
      const content = this.#mended.has(file) ? this.#mended.get(file) : timelines.disk.bytes(file);
      const atStart = (): Content =>
        watched.read(file) ?? built.get(file)?.steps.find(({ kind }) => kind === "found")?.after;
      const faults = newFaults(file, content, atStart, view);
      return faults.length > 0 ? faultNeed(file, faults, this.worktree) : [];
    });
  }
}

/** The words by which `recover` and `--dismiss` name the file, such as `task T1` or `event S1`. */
function nameOf(file: string): string[] {
  const sprintId = placeOf(file)?.sprintId;
  return sprintId === undefined ? recordArguments(file) : recordArguments(`events/${sprintId}.json`);
}

function groupByName<Item extends { file: string }>(items: readonly Item[]): Item[][] {
  return groupedBy(items, ({ file }) => nameOf(file).join(" ")).map((group) => group.items);
}

/** Each record has a need of its own, and the events and the progress log of one sprint share one. */
function lostNeeds(worktree: LiveWorktree, timelines: Timelines): Need[] {
  // A plain recover in another worktree would also bring the work of the removed worktrees there.
  const only = worktree.isOwn ? undefined : worktree.history.worktree;
  const lostWork = findLostWork(worktree.view, { lostSince: 0, worktree: only }, timelines);
  const deleted = new Set(lostWork.changes.filter(({ after }) => !after).map(({ file }) => file));
  const marksByFile = new Map(
    groupByName(lostWork.settledByDismissal).map((marks) => [nameOf(marks[0]?.file ?? "").join(" "), marks]),
  );

  const needOf = (group: readonly Loss[], canComeBack: boolean): Need => {
    const files = [...new Set(group.map(({ file }) => file))].sort();
    const name = nameOf(files[0] ?? "");
    const times = group.map(({ time }) => time).sort((one, other) => one - other);
    const oldest = times[0] ?? 0;
    const removed = group.find((loss) => loss.worktree)?.worktree;
    const cause = removed === undefined ? inWorktree(worktree) : ` when worktree ${worktreeName(removed)} was removed`;
    const problem = `${subjectsOfFiles(files)} lost uncommitted work${cause}`;
    const flags = only === undefined ? [] : ["--worktree", only];
    if (oldest < Date.now() - WEEK_MS) flags.push("--since", `${daysSince(oldest) + 2}d`);
    const command = shellLine([
      "store-guard",
      "recover",
      ...(name[0] === "--" ? [...flags, ...name] : [...name, ...flags]),
    ]);
    const need = {
      topic: "lost",
      files,
      worktree,
      time: times.at(-1),
      marks: marksByFile.get(name.join(" ")),
    } as const;
    if (!canComeBack) {
      const stranded = `${problem}, which has no record to go back into. See it with ${command} --dry-run`;
      return { ...need, problem: stranded, action: "Once it is dealt with", command: dismissCommand(files[0] ?? "") };
    }
    const deletes = subjectsOfFiles(files.filter((file) => deleted.has(file)));
    return { ...need, problem, action: deletes ? `Bring it back, which deletes ${deletes}` : "Bring it back", command };
  };
  const stranded = lostWork.leftOut.filter(({ obstacle }) => obstacle === "no-record" || obstacle === "other-record");
  return [
    ...groupByName(lostWork.losses).map((group) => needOf(group, true)),
    ...groupByName(stranded).map((group) => needOf(group, false)),
  ];
}
