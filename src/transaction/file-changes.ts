// What a transaction has done to the store's files, worked out from its notes and the disk.

import fs from "node:fs";
import { isFolder, linkStatOf, readBytesIfFile, statOf } from "../base/paths.ts";
import { type FileChange, isSameContent } from "../store/file-change.ts";
import type { Notes, State } from "./file-state.ts";

function bytesFrom(file: string, start: number): Buffer {
  const bytes = Buffer.alloc(Math.max(0, (statOf(file)?.size ?? 0) - start));
  if (bytes.length === 0) return bytes;
  const descriptor = fs.openSync(file, "r");
  fs.readSync(descriptor, bytes, 0, bytes.length, start);
  fs.closeSync(descriptor);
  return bytes;
}

function changeOf(store: string, file: string, was: State): FileChange {
  const place = `${store}/${file}`;
  if (was.type === "log") return { file, before: Buffer.alloc(0), after: bytesFrom(place, was.size), isAppend: true };
  const change = { file, before: "content" in was ? was.content : undefined, after: readBytesIfFile(place) };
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
  for (const [file, { was, isBehindLink }] of notes) {
    const change = isBehindLink ? undefined : changeOf(store, file, was);
    if (change && !isSameContent(change.before, change.after)) yield change;
  }
}

export function foldersMade(store: string, notes: Notes): string[] | undefined {
  const made = [...notes].flatMap(([name, { was, stamps }]) =>
    was.type === "absent" && stamps.includes("folder") && isFolder(`${store}/${name}`) ? name : [],
  );
  return made.length > 0 ? made : undefined;
}
