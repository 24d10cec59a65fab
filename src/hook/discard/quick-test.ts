// Spares most git and rm commands the cost of being parsed.

import path from "node:path";
import { isFolder, isInside } from "../../base/paths.ts";
import { findProject } from "../../forge/project.ts";

/** These reach the whole worktree. Some of them only remove the history, which the hook then links first. */
const WHOLE_TREE =
  /\bgit\b[^;&|\n]*\s(--hard|clean\b|worktree\s+remove|stash\s[^;&|\n]*(?<=\s)(-a|--all)\b|(checkout|switch)\s[^;&|\n]*(?<=\s)(-q?fq?|--force|--discard-changes)\b)/;
const BY_PATH =
  /\bgit\b[^;&|\n]*\s(checkout|restore(?![^;&|\n]*--staged)|restore[^;&|\n]*(--worktree|\s-W))\s|\brm\s+-/;

/** Past this length the patterns could be slow, so the command is parsed. */
const LONGEST_TESTED = 2000;

export function mayDiscard(command: string, cwd: string | undefined): boolean {
  if (command.length > LONGEST_TESTED) return /\b(git|rm)\s/.test(command);
  if (WHOLE_TREE.test(command)) return true;
  if (!cwd || !BY_PATH.test(command)) return false;
  if (/\$|:\/|\.forge|\\|\b(cd|-C)\s+['"]/.test(command)) return true;
  let [folder, previous] = [cwd, ""];
  for (const [word] of command.matchAll(/"[^"]*"|'[^']*'|[^\s;&|()'"]+/g)) {
    const place = path.resolve(folder, word.replace(/^['"]|['"]$|\*.*/g, ""));
    if (previous === "cd" || previous === "-C") folder = place;
    else if (/\s/.test(word) || isFolder(place)) {
      const { store } = findProject(folder);
      if (/\s/.test(word) || isInside(store, place) || isInside(place, store)) return true;
    }
    previous = word;
  }
  return false;
}
