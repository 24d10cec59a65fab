// An entry of the history, for people and as JSON.
import os from "node:os";
import path from "node:path";
import { clip, escapeControls, showName } from "../base/text/escape.ts";
import { wrapParts } from "../base/text/layout.ts";
import { counted, listed } from "../base/text/phrases.ts";
import { widthOf } from "../base/text/width.ts";
import { SNAPSHOT_DOOR, type Undoes, unnamedUser } from "../history/format.ts";
import { isMadeOutside, type TimelineItem } from "../history/timeline.ts";
import { changeJson } from "./changes.ts";
import { type Display, fitLine, PIPE, type Piece } from "./display.ts";

/** An item as `history` lists it. With --all, it may come from another worktree. */
export interface ListedItem extends TimelineItem {
  /** Each worktree numbers its own entries, so this item's numbers mean other entries here. */
  isFromElsewhere?: boolean;
  isWorktreeRemoved?: boolean;
}

/** An entry's number. One from another worktree starts with that worktree's name, so that it cannot be given to undo. */
export function entryLabel({ worktree = "", isFromElsewhere }: ListedItem, entry: number | null): string {
  if (entry === null) return "-";
  return isFromElsewhere ? escapeControls(`${showName(path.basename(worktree))}:${entry}`) : String(entry);
}

export function itemJson(item: ListedItem): object {
  const { id, time, user, agent = null, session = null, branch = null, worktree, door, command, changes } = item;
  const [undoes = null, ...alsoUndoes] = entriesUndone(item.undoes);
  const isSnapshot = door === SNAPSHOT_DOOR;
  const who = { user: named(user), agent, session, branch, worktree, worktreeRemoved: item.isWorktreeRemoved };
  const marks = { undoes, alsoUndoes, undoneBy: item.undoneBy ?? null };
  return {
    id,
    time: time === null ? null : new Date(time).toISOString(),
    ...who,
    door,
    command,
    changes: isSnapshot ? [] : changes.map(changeJson),
    recordedFiles: isSnapshot ? changes.map(({ file }) => file) : undefined,
    ...marks,
  };
}

export function entriesUndone(undoes: readonly Undoes[]): number[] {
  return [...new Set(undoes.flatMap(({ entry, outside }) => (outside ? [] : entry)))];
}

function ownName(): string {
  try {
    return os.userInfo().username;
  } catch {
    // A container often runs under a user id that has no name.
    return unnamedUser();
  }
}

let knownName: string | undefined;

function named(user: string | null): string | null {
  if (user !== unnamedUser()) return user;
  knownName ??= ownName();
  return knownName;
}

export function localTime(time: number): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");
}

/** As much of a session's id as a heading shows. Some ids start with a time, which sessions may share. */
const SESSION_SHOWN = 18;
const LONGEST_COMMAND = 100;

/**
 * An entry's number, command and origin, after `opening`. On a terminal that is too narrow for one line, the origin
 * goes below, so that a session's id is never cut.
 */
export function itemHeading(item: ListedItem, display: Display, opening: string = ""): string {
  const { id, time, user, agent, session, branch, worktree, door, command, undoes, undoneBy, changes } = item;
  const label = (entry: number | null): string => entryLabel(item, entry);
  const marks = [
    door === SNAPSHOT_DOOR && `recorded ${counted(changes.length, "uncommitted file")}`,
    undoes.length > 0 && `undoes ${listed(entriesUndone(undoes).map(label), 3) || "a change made outside"}`,
    undoneBy && `undone by ${label(undoneBy)}`,
    changes.some(({ isForced }) => isForced) && "forced",
  ].filter(Boolean);
  const facts = [
    // The command of an outside change already says that it was made outside.
    !isMadeOutside(item) && door,
    door !== SNAPSHOT_DOOR && (agent ? showName(agent) : named(user)),
    session && `session ${showName(session.slice(0, SESSION_SHOWN))}`,
    branch && `on ${showName(branch)}`,
    worktree && `in ${item.isWorktreeRemoved ? "the removed worktree " : ""}${showName(worktree)}`,
    time && localTime(time),
  ].filter(Boolean);
  const heading: Piece[] = [
    { text: opening },
    { text: label(id), colour: "yellow" },
    { text: ` ${clip(command, LONGEST_COMMAND)}`, mayBeCut: true },
  ];
  if (marks.length > 0) heading.push({ text: " " }, { text: `[${marks.join(", ")}]`, colour: "cyan" });
  if (facts.length === 0) return `${fitLine(heading, display)}\n`;
  const origin = escapeControls(`(${facts.join(", ")})`);
  const { paint, width } = display;
  const isOneLine = width === Infinity || widthOf(`${fitLine(heading, PIPE)} ${origin}`) <= width;
  if (isOneLine) return `${fitLine(heading, display)} ${paint("dim", origin)}\n`;
  const originLines = wrapParts(origin.split(/(?<=,) /), "  ", width).map((line) => paint("dim", line));
  return `${[fitLine(heading, display), ...originLines].join("\n")}\n`;
}
