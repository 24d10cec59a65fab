// Words that agents often use in place of Forge's, such as "done" for "committed". No search by spelling would
// find these.

import { nearMiss } from "../base/text/words.ts";

const FINISHED = ["committed", "fixed", "completed", "shipped"];
const UNDER_WAY = ["implementing", "in-progress", "active"];

const USUAL_MEANINGS = new Map<string, string[]>([
  ["completed", FINISHED],
  ["complete", FINISHED],
  ["done", FINISHED],
  ["closed", FINISHED],
  ["resolved", ["fixed"]],
  ["in-progress", UNDER_WAY],
  ["wip", UNDER_WAY],
  ["cancelled", ["abandoned"]],
  ["timestamp", ["startTimestamp"]],
  ["name", ["title"]],
  ["state", ["status"]],
  ["id", ["eventId", "bugId", "taskId", "sprintId"]],
  ["task", ["taskId"]],
  ["sprint", ["sprintId"]],
  ["agent", ["role"]],
]);

/** Returns the candidate that a wrong word probably stands for, by its usual meaning or else by its spelling. */
export function probablyMeant(word: unknown, candidates: readonly string[]): string | undefined {
  if (typeof word !== "string") return undefined;
  const meanings = USUAL_MEANINGS.get(word.toLowerCase().replace(/[ _]/g, "-")) ?? [];
  return meanings.find((meaning) => candidates.includes(meaning)) ?? nearMiss(word, candidates);
}
