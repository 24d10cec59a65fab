// Judges records' files as they stand, and turns the problems in them into the findings that a scan prints, each with
// its remedy. A command is tried out in memory before it is offered. Where no command is known to work, the remedy is
// to edit the file. Content that was taken away is better brought back than typed anew, by `recover` or `undo`.

import path from "node:path";
import { patched, valueAt } from "../base/json.ts";
import { repeatedKey } from "../base/json-syntax.ts";
import { isFailure } from "../base/output.ts";
import { isFile, isInside } from "../base/paths.ts";
import { hasControls, quote, shellLine } from "../base/text.ts";
import { type FindingCode, type Remedy, targetAt, UNKNOWN } from "../check/change.ts";
import {
  isBlocked,
  type Judgement,
  judgeChange,
  judgeFindings,
  newAmong,
  type Problem,
  readRecordFile,
} from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import {
  COLLATION_FILE,
  EVENTS_FOLDER,
  hasStatus,
  LINKS,
  type Place,
  placeOf,
  recordFile,
  recordText,
  staysInFolder,
} from "../forge/entities.ts";
import { findProjectScript, type Project } from "../forge/project.ts";
import { isUndoneIn, readItems } from "../history/items.ts";
import { historyOf } from "../history/read.ts";
import { findLostWork } from "../lost/find.ts";
import { faultsOf } from "../merge/record-merge.ts";
import { patchWords, setTarget } from "../report/as-set.ts";
import { causeOf } from "../report/causes.ts";
import { recordArguments } from "../report/changes.ts";
import { type Content, MISSING, NOT_KNOWN, soundRecord } from "../store/source.ts";
import { planUndo, type UndoChoice } from "../undo/plan.ts";

/** The judgement on a file that is no sound JSON record. `problem` continues the sentence "the file ...". */
export function unreadable(problem: string, view: ProjectView, code: FindingCode = "unreadable"): Judgement {
  return judgeFindings("json", [{ reason: `the file ${problem}`, code }], view);
}

/** Judges one record's file as it stands, with the rules that need no earlier version of it. */
export function inspect(file: string, place: Place, bytes: Buffer, view: ProjectView): Judgement {
  if (path.dirname(file) === EVENTS_FOLDER) {
    return judgeFindings(
      "record-id",
      [{ reason: "the event is filed under no sprint, where Forge does not look.", code: "misfiled" }],
      view,
    );
  }
  const { record, problem, code } = readRecordFile(bytes);
  if (!record) return unreadable(problem, view, code);
  const text = bytes.toString();
  // A file that is exactly as Forge writes it cannot repeat a key, so most files are spared the slower search.
  const key = text === recordText(record) ? undefined : repeatedKey(text);
  const judgement = judgeChange({ ...targetAt(file, place, NOT_KNOWN), action: "inspect", after: record }, view);
  if (key === undefined) return judgement;
  const { blocks, warnings } = unreadable(
    `has the key ${quote(key)} twice, and Forge reads only the last.`,
    view,
    "repeated-key",
  );
  return { ...judgement, blocks: [...blocks, ...judgement.blocks], warnings: [...warnings, ...judgement.warnings] };
}

/**
 * One line of a scan's report: a rule's Problem, with its file and the advice on it. It is not the Finding that a rule
 * returns. `scan --json` prints `file`, `level`, `rule`, `reason` and `remedy`.
 */
export interface ScanFinding {
  /** Relative to the project's root. */
  file: string;
  level: "fault" | "warning";
  rule: string;
  reason: string;
  remedy: string;
  /** A key that is equal for findings with the same cause. */
  cause: string;
  /** The change that `remedy` makes, where the remedy is a `store-guard set` command. */
  change?: Remedy;
  problem: Problem;
  /** A trailer or a revert let the change through. */
  isAllowed?: boolean;
}

export type Problems = Pick<Judgement, "blocks" | "warnings">;

export interface Scanned {
  /** How many records were checked. */
  records: number;
  findings: ScanFinding[];
  /** The view that judged them. */
  view: ProjectView;
}

/** `file` is relative to the store. */
export function findingsOf({ blocks, warnings }: Problems, file: string, view: ProjectView): ScanFinding[] {
  const problems = blocks.concat(warnings);
  if (problems.length === 0) return [];
  // A command that wrote such a record back would drop one of the key's two values, so none is offered.
  const hasRepeatedKey = problems.some(({ code }) => code === "repeated-key");
  const name = path.relative(view.project.base, `${view.project.store}/${file}`);
  return problems.map((problem, at) => {
    const { rule, reason } = problem;
    const isFault = at < blocks.length;
    const change = hasRepeatedKey ? undefined : checkedRemedy(problem, blocks, view);
    const advice = remedyFor(problem, file, change, view);
    const cause = causeOf(placeOf(file)?.kind, problem);
    return { file: name, level: isFault ? "fault" : "warning", rule, reason, cause, problem, ...advice };
  });
}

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
function checkedRemedy(
  { rule, code, remedy }: Problem,
  knownFaults: readonly Problem[],
  view: ProjectView,
): Remedy | undefined {
  const { record, flaw } = remedy ? view.store.read(remedy.file) : MISSING;
  if (!remedy || !record || flaw) return undefined;
  const { file, patch } = remedy;
  const bringsFault = (): boolean =>
    newAmong(faultsOf(file, placeOf(file) as Place, patched(record, patch), view), () => knownFaults).length > 0;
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
function remedyFor(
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

/** Trying an undo reads the history, so a scan tries only this many for a project, and `undosTried` counts them. */
const MOST_UNDOS_TRIED = 50;
const undosTried = new WeakMap<Project, number>();

type ContentTest = (content: Content) => boolean;

function wouldMend(choice: UndoChoice, file: string, view: ProjectView, isSound: ContentTest): boolean {
  try {
    const { isRefused, changes } = planUndo(view.reread(), choice, false);
    // The undo of an entry may take back other records too, and the reader is told of this one alone.
    if (isRefused || (choice.type === "entry" && changes.length > 1)) return false;
    return changes.some((change) => change.file === file && !isSound(change.before) && isSound(change.after));
  } catch (error) {
    if (isFailure(error)) return false;
    throw error;
  }
}

/** The undo of the record's newest change, or else of the entry that did the damage, if it makes the file sound. */
function undoCommand(file: string, view: ProjectView, isSound: ContentTest): string[] | undefined {
  const place = placeOf(file);
  const tried = undosTried.get(view.project) ?? 0;
  undosTried.set(view.project, tried + 1);
  if (!place?.id || tried >= MOST_UNDOS_TRIED) return undefined;
  const entity = hasStatus(place.kind) ? place.kind : "event";
  if (wouldMend({ type: "record", entity, id: place.id }, file, view, isSound))
    return ["store-guard", "undo", ...recordArguments(file)];
  for (const item of readItems(historyOf(view, { wants: (one) => one === file }))) {
    const didDamage = item.changes.some(({ before, after }) => isSound(before) && !isSound(after));
    if (!didDamage || isUndoneIn(item, file)) continue;
    const entry = Number(item.id);
    return wouldMend({ type: "entry", entry }, file, view, isSound) ? ["store-guard", "undo", `${entry}`] : undefined;
  }
  return undefined;
}

/** The file of the record that a broken link names. Undefined for any other problem. */
function missingTarget({ code, path: field, value }: Problem, file: string): string | undefined {
  const link = LINKS.find((one) => one.from === placeOf(file)?.kind && one.field === field?.[0]);
  return code === "missing-target" && link && staysInFolder(value) ? recordFile(link.to, value) : undefined;
}

/** The `fix` of a problem about dropped fields names those fields. */
function hasDroppedFields({ fix = [] }: Problem, content: Content): boolean {
  const record = soundRecord(content);
  return fix.every(({ path: field }) => String(valueAt(record, field) ?? "").trim() !== "");
}

/** Whether the newest entry on the file is a `recover --dismiss`, which says that the record was removed on purpose. */
function isDismissed(file: string, view: ProjectView): boolean {
  for (const { changes, settled, undoneBy } of readItems(historyOf(view, { wants: (one) => one === file }))) {
    if (changes.length > 0) return false;
    if (!undoneBy && settled?.some((mark) => mark.file === file)) return true;
  }
  return false;
}

/** The same findings, with a command that brings the content back as the remedy wherever there is one. */
export function offeringRestoration(findings: readonly ScanFinding[], view: ProjectView): ScanFinding[] {
  const { base, store } = view.project;
  const commandsByTarget = new Map<string, string[] | undefined>();
  let recoverable: string[] | undefined;
  const restoringRecord = (file: string): string[] | undefined => {
    recoverable ??= findLostWork(view).changes.flatMap((change) => (!change.before && change.after ? change.file : []));
    if (recoverable.includes(file)) return ["store-guard", "recover", ...recordArguments(file)];
    return isDismissed(file, view) ? undefined : undoCommand(file, view, (content) => content !== undefined);
  };
  const commandFor = ({ file: name, problem }: ScanFinding): string[] | undefined => {
    const file = path.relative(store, path.resolve(base, name));
    if (problem.rule === "dropped-fields")
      return undoCommand(file, view, (content) => hasDroppedFields(problem, content));
    const target = missingTarget(problem, file);
    if (!target) return undefined;
    if (!commandsByTarget.has(target)) commandsByTarget.set(target, restoringRecord(target));
    return commandsByTarget.get(target);
  };
  return findings.map((finding) => {
    const command = commandFor(finding);
    if (!command || hasControls(shellLine(command))) return finding;
    return { ...finding, remedy: mendWith(command), change: undefined };
  });
}
