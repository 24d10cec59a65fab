// Reads the patch format of Codex's and OpenCode's apply_patch.

import path from "node:path";
import type { FileEdit, Hunk } from "./file-edit.ts";

function hunksOf(lines: readonly string[]): Hunk[] {
  const hunks: Hunk[] = [];
  for (const line of lines) {
    const isHeader = line.startsWith("@@");
    let hunk = hunks.at(-1);
    if (!hunk || (isHeader && hunk.old.length + hunk.new.length > 0)) {
      hunk = { anchors: [], old: [], new: [] };
      hunks.push(hunk);
    }
    if (isHeader) hunk.anchors.push(...[line.slice(2).trim()].filter(Boolean));
    else if (line.startsWith("*** End of File")) hunk.isAtEnd = true;
    else {
      if (!line.startsWith("+")) hunk.old.push(line.slice(1));
      if (!line.startsWith("-")) hunk.new.push(line.slice(1));
    }
  }
  return hunks;
}

/** The paths are as the patch gives them. */
export function editsOfPatch(patch: string): FileEdit[] {
  const sections: { action: string; file: string; movedTo?: string; lines: string[] }[] = [];
  for (const line of patch.split(/\r?\n/)) {
    const [, action, file = ""] = /^\*\*\* (Add File|Update File|Delete File|Move to): (.*)/.exec(line) ?? [];
    if (line.startsWith("*** End Patch")) break;
    if (action === "Move to") Object.assign(sections.at(-1) ?? {}, { movedTo: file.trim() });
    else if (action) sections.push({ action, file: file.trim(), lines: [] });
    else sections.at(-1)?.lines.push(line);
  }
  return sections.flatMap(({ action, file, movedTo, lines }): FileEdit[] => {
    if (action === "Delete File") return [{ file, type: "remove" }];
    if (action === "Add File")
      return [{ file, type: "write", content: { text: lines.map((line) => `${line.slice(1)}\n`).join("") } }];
    const hunks = hunksOf(lines);
    return movedTo
      ? [
          { file: movedTo, type: "patch", hunks, from: file },
          { file, type: "remove" },
        ]
      : [{ file, type: "patch", hunks }];
  });
}

/** Some agents take ~ for the home folder, and drop the @ by which a prompt names a file. */
function pathMeantBy(given: string): string {
  const name = given.startsWith("@") ? given.slice(1) : given;
  return name.startsWith("~/") ? `${process.env.HOME ?? "~"}${name.slice(1)}` : name;
}

/** The same edit with absolute paths. Undefined where they cannot be known. */
export function withAbsolutePaths(edit: FileEdit, cwd: string | undefined): FileEdit | undefined {
  const from = edit.type === "patch" ? edit.from : undefined;
  const names = (from === undefined ? [edit.file] : [edit.file, from]).map(pathMeantBy);
  if (names.some((name) => name.includes("\0") || (!cwd && !name.startsWith("/")))) return undefined;
  const [file = "", source] = names.map((name) => path.resolve(cwd ?? "/", name));
  return source ? ({ ...edit, file, from: source } as FileEdit) : { ...edit, file };
}
