// Describes an entry of the history, as text for people and as JSON.

import os from "node:os";
import path from "node:path";
import { clip, counted, escapeControls, listed, showName, widthOf, wrapParts } from "../base/text.ts";
import type { Author } from "../history/author.ts";
import { SNAPSHOT_DOOR, type Undoes, unnamedUser } from "../history/format.ts";
import { type HistoryItem, isMadeOutside } from "../history/items.ts";
import { changeJson } from "./changes.ts";
import { type Display, fitLine, PIPE, type Piece } from "./display.ts";

/** An item as `history` lists it. With --all, it may come from another worktree. */
export interface ListedItem extends HistoryItem {
  /** It was made in another worktree. Each worktree numbers its own entries, so its number means another entry here. */
  isFromElsewhere?: boolean;
  isWorktreeRemoved?: boolean;
}

/** An entry's number. For another worktree it is such as `T4:12`, so that nobody gives it to undo by mistake. */
export function entryLabel({ worktree = "", isFromElsewhere }: ListedItem, entry: number | null): string {
  if (entry === null) return "-";
  return isFromElsewhere ? escapeControls(`${showName(path.basename(worktree))}:${entry}`) : String(entry);
}

export function timeJson(time: number | null | undefined): string | null {
  return typeof time === "number" ? new Date(time).toISOString() : null;
}

export function itemJson(item: ListedItem): object {
  const { id, time, user, agent = null, session = null, branch = null, worktree, door, command, changes } = item;
  const [undoes = null, ...alsoUndoes] = entriesUndone(item.undoes);
  const isSnapshot = door === SNAPSHOT_DOOR;
  return {
    id,
    time: timeJson(time),
    user: userName(user),
    agent,
    session,
    branch,
    worktree,
    worktreeRemoved: item.isWorktreeRemoved,
    door,
    command,
    changes: isSnapshot ? [] : changes.map(changeJson),
    recordedFiles: isSnapshot ? changes.map(({ file }) => file) : undefined,
    undoes,
    alsoUndoes,
    undoneBy: item.undoneBy ?? null,
  };
}

/** The numbers of the entries that an undo took back. A change made outside has no number. */
function entriesUndone(undoes: readonly Undoes[]): number[] {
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

/** An entry may have only its user's numeric id. If that is the id of this process, its name is shown instead. */
function userName(user: string | null): string | null {
  if (user !== unnamedUser()) return user;
  knownName ??= ownName();
  return knownName;
}

/** Such as `2026-03-07 09:12`. */
export function localTime(time: number): string {
  const shifted = new Date(time - new Date(time).getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, "2026-03-07T09:12".length).replace("T", " ");
}

/** How much of a session's id a heading shows. Some ids start with a time, so fewer characters may not be unique. */
const SESSION_SHOWN = 18;
const LONGEST_COMMAND = 100;
const UNDONE_ENTRIES_NAMED = 3;

/** What a heading shows in square brackets, such as `undone by 12` and `forced`. */
function marksOf(item: ListedItem): string[] {
  const { door, undoes, undoneBy, changes } = item;
  const marks: string[] = [];
  if (door === SNAPSHOT_DOOR) marks.push(`recorded ${counted(changes.length, "uncommitted file")}`);
  if (undoes.length > 0) {
    const labels = entriesUndone(undoes).map((entry) => entryLabel(item, entry));
    marks.push(`undoes ${listed(labels, UNDONE_ENTRIES_NAMED) || "a change made outside"}`);
  }
  if (undoneBy) marks.push(`undone by ${entryLabel(item, undoneBy)}`);
  if (changes.some(({ isForced }) => isForced)) marks.push("forced");
  return marks;
}

/** What a heading shows in parentheses: the entry's source, and who made it, where and when. */
function originOf(item: ListedItem): string[] {
  const { time, user, agent, session, branch, worktree, door } = item;
  const facts: string[] = [];
  // The command of an outside change already says that it was made outside.
  if (door && !isMadeOutside(item)) facts.push(door);
  const author = agent ? showName(agent) : userName(user);
  if (author && door !== SNAPSHOT_DOOR) facts.push(author);
  if (session) facts.push(`session ${showName(session.slice(0, SESSION_SHOWN))}`);
  if (branch) facts.push(`on ${showName(branch)}`);
  if (worktree) facts.push(`in ${item.isWorktreeRemoved ? "the removed worktree " : ""}${showName(worktree)}`);
  if (time) facts.push(localTime(time));
  return facts;
}

/**
 * An entry's number, command and origin, after `opening`. On a terminal that is too narrow for one line, the origin
 * goes below, so that a session's id is never cut.
 */
export function itemHeading(item: ListedItem, display: Display, opening: string = ""): string {
  const marks = marksOf(item);
  const facts = originOf(item);
  const heading: Piece[] = [
    { text: opening },
    { text: entryLabel(item, item.id), colour: "yellow" },
    { text: ` ${clip(item.command, LONGEST_COMMAND)}`, mayBeCut: true },
  ];
  if (marks.length > 0) heading.push({ text: " " }, { text: `[${marks.join(", ")}]`, colour: "cyan" });
  if (facts.length === 0) return `${fitLine(heading, display)}\n`;
  const origin = escapeControls(`(${facts.join(", ")})`);
  const { paint, width } = display;
  const isOneLine = width === Infinity || widthOf(`${fitLine(heading, PIPE)} ${origin}`) <= width;
  if (isOneLine) return `${fitLine(heading, display)} ${paint("dim", origin)}\n`;
  const partsBetweenCommas = origin.split(/(?<=,) /);
  const originLines = wrapParts(partsBetweenCommas, "  ", width).map((line) => paint("dim", line));
  return `${[fitLine(heading, display), ...originLines].join("\n")}\n`;
}

/**
 * Such as `claude 7f3a9c21`. A person, a script and an agent that the guard does not know all have no agent, though
 * they may have set a session's id themselves.
 */
export function authorName({ agent, session }: Author): string {
  if (session === undefined) return agent === undefined ? "no agent" : showName(agent);
  return `${agent === undefined ? "session" : showName(agent)} ${showName(session)}`;
}
