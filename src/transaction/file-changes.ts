// What a transaction has done to the store's files, worked out from its notes and the disk.

import fs from "node:fs";
import { isFolder, linkStatOf, readBytesIfFile, statOf } from "../base/paths.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import { mergeFiles } from "../store/merge.ts";
import { ABSENT_STAMP, contentOf, type Note, type Notes, stampOf } from "./file-state.ts";

function bytesBetween(file: string, start: number, end: number): Buffer {
  const bytes = Buffer.alloc(Math.max(0, Math.min(end, statOf(file)?.size ?? 0) - start));
  if (bytes.length === 0) return bytes;
  const descriptor = fs.openSync(file, "r");
  fs.readSync(descriptor, bytes, 0, bytes.length, start);
  fs.closeSync(descriptor);
  return bytes;
}

/** The transaction's own change. What another writer has changed since goes on both sides, so that an undo keeps it. */
function ownSides(place: string, { was, stamps, wrote }: Note): Pick<FileChange, "before" | "after"> {
  const [before, now] = [contentOf(was), readBytesIfFile(place)];
  const isKnown = wrote !== undefined || (stamps[1] === ABSENT_STAMP && stamps[0] !== ABSENT_STAMP);
  if (!isKnown || isSameContent(now, wrote) || isSameContent(now, before) || stampOf(linkStatOf(place)) === stamps[0])
    return { before, after: now };
  const merged = mergeFiles(wrote, now, before);
  return merged?.conflicts.length === 0 ? { before: merged.content, after: now } : { before, after: wrote };
}

function changeOf(store: string, file: string, note: Note): FileChange {
  const [place, { was, stamps }] = [`${store}/${file}`, note];
  // A stamp starts with the size, past which the lines are another writer's.
  if (was.type === "log")
    return {
      file,
      before: Buffer.alloc(0),
      after: bytesBetween(place, was.size, (stamps[0] !== stamps[1] && Number.parseInt(stamps[1], 10)) || Infinity),
      isAppend: true,
    };
  const change = { file, ...ownSides(place, note) };
  if (change.after) return change;
  // A link to a folder has no content, but its removal is a change.
  if (was.type === "link" && !linkStatOf(place)) change.before ??= Buffer.alloc(0);
  return {
    ...change,
    mode: was.type === "file" ? was.mode & 0o7777 : undefined,
    link: was.type === "link" ? was.target : undefined,
  };
}

export function* fileChanges(store: string, notes: Notes): Generator<FileChange> {
  for (const [file, note] of notes) {
    // A script's draft is no change to the store until it is renamed.
    const change = note.isBehindLink || file.endsWith(".tmp") ? undefined : changeOf(store, file, note);
    if (change && !isSameContent(change.before, change.after)) yield change;
  }
}

export function foldersMade(store: string, notes: Notes): string[] | undefined {
  const made = [...notes].flatMap(([name, { was, stamps }]) =>
    was.type === "absent" && stamps.includes("folder") && isFolder(`${store}/${name}`) ? name : [],
  );
  return made.length > 0 ? made : undefined;
}
