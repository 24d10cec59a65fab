// Reads the patch format of the tool apply_patch, which Codex and OpenCode have. A patch looks like this:
//
//     *** Begin Patch
//     *** Update File: tasks/T1.json
//     @@ an optional line to find first
//     -  "status": "draft",
//     +  "status": "planned",
//     *** End Patch

import type { FileEdit, Hunk } from "./file-edit.ts";

/** The part of a patch that is about one file. */
interface Section {
  /** "Add File", "Update File" or "Delete File". */
  action: string;
  file: string;
  movedTo?: string;
  lines: string[];
}

function hunksOf(lines: readonly string[]): Hunk[] {
  const hunks: Hunk[] = [];
  for (const line of lines) {
    const isHeader = line.startsWith("@@");
    let hunk = hunks.at(-1);
    // Several @@ lines in a row belong to one hunk.
    if (!hunk || (isHeader && hunk.old.length + hunk.new.length > 0)) {
      hunk = { anchors: [], old: [], new: [] };
      hunks.push(hunk);
    }
    if (isHeader) {
      const anchor = line.slice("@@".length).trim();
      if (anchor) hunk.anchors.push(anchor);
    } else if (line.startsWith("*** End of File")) hunk.isAtEnd = true;
    else {
      // A line that starts with neither sign is context, and belongs to both sides.
      if (!line.startsWith("+")) hunk.old.push(line.slice(1));
      if (!line.startsWith("-")) hunk.new.push(line.slice(1));
    }
  }
  return hunks;
}

function sectionsOf(patch: string): Section[] {
  const sections: Section[] = [];
  for (const line of patch.split(/\r?\n/)) {
    if (line.startsWith("*** End Patch")) break;
    const [, action, file = ""] = /^\*\*\* (Add File|Update File|Delete File|Move to): (.*)/.exec(line) ?? [];
    const current = sections.at(-1);
    if (!action) current?.lines.push(line);
    else if (action !== "Move to") sections.push({ action, file: file.trim(), lines: [] });
    else if (current) current.movedTo = file.trim();
  }
  return sections;
}

function editsOfSection({ action, file, movedTo, lines }: Section): FileEdit[] {
  if (action === "Delete File") return [{ file, type: "remove" }];
  if (action === "Add File") {
    // Each line of a new file starts with a plus sign.
    const text = lines.map((line) => `${line.slice(1)}\n`).join("");
    return [{ file, type: "write", content: { text } }];
  }
  const hunks = hunksOf(lines);
  if (!movedTo) return [{ file, type: "patch", hunks }];
  return [
    { file: movedTo, type: "patch", hunks, from: file },
    { file, type: "remove" },
  ];
}

/** The edits have the paths that the patch gives, which may be relative. */
export function editsOfPatch(patch: string): FileEdit[] {
  return sectionsOf(patch).flatMap(editsOfSection);
}
