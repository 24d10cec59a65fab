// Says how to mend a record that a scan found fault with. A command is tried out in memory before it is offered. Where
// no command is known to work, the remedy is to edit the file.

import path from "node:path";
import { patched } from "../base/json/value.ts";
import { isFile, isInside } from "../base/paths.ts";
import { hasControls, shellLine } from "../base/text/message.ts";
import { UNKNOWN } from "../check/change.ts";
import { identityOf, isBlocked, type Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { FindingCode, Remedy } from "../check/rules/rule.ts";
import { COLLATION_FILE, EVENTS_FOLDER, type Place, placeOf } from "../forge/entities.ts";
import { findProjectScript } from "../forge/real-tool.ts";
import { faultsOf } from "../merge/record-merge.ts";
import { patchWords, setTarget } from "../report/as-set.ts";
import { MISSING } from "../store/source.ts";
import type { Content } from "./commit-diff.ts";
import { inspect } from "./inspect.ts";
import { undoCommand } from "./undo-command.ts";

/** Starts every remedy that ends with a command to run in the project. */
const MEND_IT = "Mend it with: ";

/** What follows "The file needs an editor", for the problems where more can be said. */
const EDITOR_ADVICE: Partial<Record<FindingCode, string>> = {
  "conflict-markers": ": keep what each side changed, such as both sides' ids in a list, and drop the markers",
  "repeated-key": ": make the two one, keeping what each holds",
  "wrong-id": ": if it is a copy or a backup, move it out of the store. Otherwise make its name and its id the same",
  "bad-name": ": rename it, and the id inside",
  "case-twin": ": rename one of the two, and the id inside",
  misfiled: ": move it into its sprint's folder, or out of the store if it is archived",
  "unlisted-task": ": decide which sprint the task is in, name that one in its sprintId, and list it in no other",
};

/** The remedy that tells the reader to run a command. */
export function mendWith(command: readonly string[]): string {
  return MEND_IT + shellLine(command);
}

export function commandOfRemedy(remedy: string): string | undefined {
  return remedy.startsWith(MEND_IT) ? remedy.slice(MEND_IT.length) : undefined;
}

function hasNoFault(file: string, content: Content, view: ProjectView): boolean {
  return content !== undefined && !isBlocked(inspect(file, placeOf(file) as Place, content, view));
}

/** Older versions of Forge recorded no provider in an event. Forge has a tool of its own that adds it. */
function backfillCommand({ code, path: field }: Problem, file: string, { project }: ProjectView): string[] | undefined {
  const lacksProvider = code === "missing-field" && field?.join() === "provider" && placeOf(file)?.kind === "event";
  const script = lacksProvider ? findProjectScript(project, process.env) : undefined;
  if (!script) return undefined;
  const tool = `${path.dirname(script.file)}/backfill-provider.cjs`;
  if (!isFile(tool)) return undefined;
  const shown = (place: string): string => (isInside(place, project.cwd) ? path.relative(project.cwd, place) : place);
  return ["node", shown(tool), "--root", shown(`${project.store}/${EVENTS_FOLDER}`)];
}

/**
 * The change that a rule proposes, once it is known to bring in no new fault. A rule may guess a field's name or
 * value, and the guess may break the schema in another way. Then an unknown field is removed instead of renamed, and
 * any other value is left for a person to give.
 */
export function checkedRemedy(
  { rule, code, remedy }: Problem,
  knownFaults: ReadonlySet<string>,
  view: ProjectView,
): Remedy | undefined {
  const { record, flaw } = remedy ? view.store.read(remedy.file) : MISSING;
  if (!remedy || !record || flaw) return undefined;
  const { file, patch } = remedy;
  const bringsFault = (): boolean => {
    const faults = faultsOf(file, placeOf(file) as Place, patched(record, patch), view);
    return faults.some((problem) => !knownFaults.has(identityOf(problem)));
  };
  if (rule === "reference" || patch.some(({ value }) => value === UNKNOWN) || !bringsFault()) return remedy;
  // The patch that renames a field ends with the edit that removes the old name.
  if (code === "unknown-field") return { file, patch: patch.slice(-1) };
  return { file, patch: patch.map(({ path }) => ({ path, value: UNKNOWN })) };
}

function setCommand({ file, patch }: Remedy): string[] | undefined {
  const target = setTarget(file);
  const words = patchWords(patch);
  return target && words && ["store-guard", "set", ...target, ...words];
}

/** Makes a remedy's command run in the given folder, wherever it is typed. */
export function remedyIn(folder: string | undefined, remedy: string): string {
  if (folder === undefined || !remedy.startsWith(MEND_IT)) return remedy;
  return `${MEND_IT}(${shellLine(["cd", folder])} && ${remedy.slice(MEND_IT.length)})`;
}

/** `change` comes from checkedRemedy. It is in the result only if the remedy's command makes that change. */
export function remedyFor(
  problem: Problem,
  file: string,
  change: Remedy | undefined,
  view: ProjectView,
): { remedy: string; change?: Remedy } {
  const { rule, code } = problem;
  if ((code === "outdated-schema" || rule === "gate") && problem.hint) return { remedy: problem.hint };
  if (rule === "dropped-fields") return { remedy: "If that is a slip, the file needs an editor." };
  if (file === COLLATION_FILE) return { remedy: "The file needs an editor, until Forge's collate.cjs writes it anew." };
  const backfill = backfillCommand(problem, file, view);
  let command = backfill ?? (change && setCommand(change));
  if (!command && code === "unreadable")
    command = undoCommand(file, view, (content) => hasNoFault(file, content, view));
  // Control characters are escaped in print, so a command that holds one would not work when copied.
  if (command && !hasControls(shellLine(command)))
    return { remedy: mendWith(command), change: backfill ? undefined : change };
  return { remedy: `The file needs an editor${EDITOR_ADVICE[code ?? "unreadable"] ?? ""}.` };
}
