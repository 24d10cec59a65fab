// The completion command, which prints a script for a shell, and the hidden command that this script calls at each tab.

import { print, STDOUT } from "../../base/output.ts";
import { hasControls } from "../../base/text/message.ts";
import { oneOf } from "../../base/text/words.ts";
import type { ProjectView } from "../../check/project-view.ts";
import { ENTITIES, hasStatus } from "../../forge/entities.ts";
import { isToolName } from "../../forge/real-tool.ts";
import { type Invocation, openProject, printLines } from "../command.ts";
import { COMMAND_NAMES, COMMAND_SPECS, type CommandName, type CommandSpec } from "../specs.ts";
import {
  type Candidates,
  FILES,
  idsInHistory,
  idsOf,
  recentEntries,
  recentValues,
  storeCliCandidates,
} from "./candidates.ts";
import { COMPLETION_SCRIPTS, COMPLETION_SHELLS, EXIT_FILES } from "./scripts.ts";
import { setCandidates } from "./set-candidates.ts";

export function completion({ words: [shell] }: Invocation): number {
  print(STDOUT, COMPLETION_SCRIPTS[oneOf("shell", shell, COMPLETION_SHELLS)]);
  return 0;
}

function flagValues(flag: string, { flags }: CommandSpec, view: ProjectView): Candidates {
  if (flags[flag]?.value === "path") return FILES;
  return flags[flag]?.choices ?? recentValues(flag, view);
}

/** Takes the finished words after `store-guard`, and the word under the cursor. */
function guardCandidates([name, ...given]: readonly string[], word: string, view: ProjectView): Candidates {
  if (name === undefined) return word.startsWith("-") ? ["--help", "--version"] : COMMAND_NAMES;
  if (!COMMAND_NAMES.includes(name as CommandName)) return [];
  const spec: CommandSpec = COMMAND_SPECS[name as CommandName];
  const firstWord = given.findIndex((one) => !one.startsWith("-"));
  const words = firstWord < 0 ? [] : given.slice(firstWord);
  if (name === "check" && (words.length > 0 || !word.startsWith("-"))) return storeCliCandidates(words, word, view);
  if (word.startsWith("-")) return [...Object.keys(spec.flags), "help"].map((flag) => `--${flag}`);
  if (name === "set" && words.length > 0) return setCandidates(words, word, view);
  const flagAwaitingValue = Object.keys(spec.flags).find(
    (flag) => spec.flags[flag]?.value && given.at(-1) === `--${flag}`,
  );
  if (flagAwaitingValue) return flagValues(flagAwaitingValue, spec, view);
  const [entity] = words;
  if (name === "undo" && words.length === 0) return [...recentEntries(view), ...ENTITIES];
  if (["undo", "recover", "history", "status"].includes(name) && words.length === 1) return idsInHistory(entity, view);
  if (name === "next" && words.length === 1) return idsOf(entity, view);
  if (name === "next" && words.length === 2) return hasStatus(entity) ? (view.machine(entity)?.states ?? []) : [];
  return name === "batch" || name === "run" ? FILES : (spec.choices?.[words.length] ?? []);
}

/** Prints the candidates. The scripts pass the command's name, its finished words and the word under the cursor. */
export function complete([command = "", ...words]: readonly string[]): number {
  const view = openProject().view.withFullListings();
  const word = words.at(-1) ?? "";
  const candidates = (isToolName(command) ? storeCliCandidates : guardCandidates)(words.slice(0, -1), word, view);
  if (candidates === FILES) return EXIT_FILES;
  printLines(candidates.filter((candidate) => candidate.startsWith(word) && !hasControls(candidate)));
  return 0;
}
