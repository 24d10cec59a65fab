// An entry of the history, for people and as JSON.
import os from "node:os";
import { clip, escapeControls } from "../base/text/escape.ts";
import { unnamedUser } from "../history/format.ts";
import type { Moment } from "../history/timeline.ts";
import { changeJson } from "./changes.ts";
import type { Paint } from "./paint.ts";

export function momentJson({ id, time, user, door, command, changes, undoes, undoneBy }: Moment): object {
  const marks = { undoes: undoes && !undoes.outside ? undoes.entry : null, undoneBy: undoneBy ?? null };
  return {
    id,
    time: time === null ? null : new Date(time).toISOString(),
    user: named(user),
    door,
    command,
    changes: changes.map(changeJson),
    ...marks,
  };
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

function localTime(time: number): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");
}

export function momentHeading(
  { id, time, user, door, command, undoes, undoneBy, changes }: Moment,
  paint: Paint,
): string {
  const marks = [
    undoes && (undoes.outside ? "undoes a change made outside" : `undoes ${undoes.entry}`),
    undoneBy && `undone by ${undoneBy}`,
    changes.some(({ isForced }) => isForced) && "forced",
  ].filter(Boolean);
  const facts = escapeControls([door, named(user), time && localTime(time)].filter(Boolean).join(", "));
  const mark = marks.length > 0 ? ` ${paint("cyan", escapeControls(`[${marks.join(", ")}]`))}` : "";
  return `${paint("yellow", String(id ?? "-"))} ${escapeControls(clip(command, 100))}${mark} ${paint("dim", `(${facts})`)}\n`;
}
