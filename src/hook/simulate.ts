// Judges the steps of a command before any of them has run. Each step is judged against the store as the earlier steps
// will have left it, so a command may create a task and then move it. Whatever an earlier step may or may not have
// changed counts as unknown, and the rules find no fault with what is unknown.

import fs from "node:fs";
import path from "node:path";
import type { FileEdit } from "../agents/file-edit.ts";
import { fieldChanges, type JsonObject, patched } from "../base/json.ts";
import { filesMatching, isFile, isFolder, readBytesIfFile } from "../base/paths.ts";
import { readCall } from "../check/call.ts";
import { type Change, expectedFiles, targetAt, UNKNOWN } from "../check/change.ts";
import { hasConsent, needsConsentToForce } from "../check/consent.ts";
import { assumeRun, type Correction, decide, refusalOfWrite, type Verdict } from "../check/decide.ts";
import {
  isBlocked,
  type Judgement,
  judgeCall,
  judgeFileChange,
  judgeFindings,
  readRecordFile,
} from "../check/judge.ts";
import { ProjectView, passiveSources } from "../check/project-view.ts";
import { directEdit } from "../check/rules/losses.ts";
import type { Call } from "../check/verbs.ts";
import { hasStatus, isRecordFile, placeOf } from "../forge/entities.ts";
import { CONFIG_FILE, findProject, findRoot, type Located, locateStoreFile, type Project } from "../forge/project.ts";
import { asSetWords } from "../report/as-set.ts";
import { diskSource, NOT_KNOWN, type Stored, storedFrom, UNKNOWN_SOURCE } from "../store/source.ts";
import { StoreView } from "../store/view.ts";
import { isInBatch } from "../store/work-folder.ts";
import { type DiscardVerdict, judgeDiscard } from "./discard/judge.ts";
import { ForeseenChanges, type PlannedContent, PlannedFiles } from "./planned-files.ts";
import { type CallStep, type DiscardStep, type EditStep, type ShellStep, unknownEffect } from "./shell/steps.ts";

export interface EditVerdict extends Judgement, Correction {
  /** The same fix as the words of a `store-guard set`. */
  asSet?: string[];
}

export type JudgedStep = { project: Project } & (
  | { step: CallStep; verdict: Verdict; view: ProjectView }
  | { step: EditStep; verdict: EditVerdict; view: ProjectView }
  | { step: DiscardStep; verdict: DiscardVerdict }
);

/**
 * Agents give the hook ten seconds in all. Steps that are not reached within this part of them are not judged here.
 * The shim or the preload still checks each call when it runs.
 */
const MOST_MS = 3000;

/** The arguments of the store-cli call that would store this record. */
function callThatWrites({ kind, folder }: Change, record: JsonObject): string[] {
  const json = JSON.stringify(record);
  if (kind === "event-sidecar") return ["emit", String(folder?.value), json, "--sidecar"];
  return kind === "collation-state" ? ["write-collation-state", json] : ["write", kind, json];
}

/**
 * If a `write` call changes nothing but a record's status, returns the shorter `update-status` call that does the same.
 */
function asMove(argv: readonly string[], { kind, id, before }: Change): string[] | undefined {
  const [only, ...others] = fieldChanges(before.record, readCall(argv)?.payload?.record);
  const isMove = hasStatus(kind) && before.record && only?.path.join() === "status" && others.length === 0;
  return isMove ? ["update-status", kind, String(id?.value), "status", String(only.after)] : undefined;
}

/** Whether both the guard and the real tool would accept the call. */
function lands(argv: readonly string[] | undefined, view: ProjectView): argv is readonly string[] {
  const call = argv && readCall(argv);
  if (!call) return false;
  const judgement = judgeCall(call, view);
  return !isBlocked(judgement) && !refusalOfWrite(call, judgement.change, view);
}

/**
 * Finds a fix for a blocked edit: it puts the edit's record into a `write` call, and corrects that like any other call.
 */
function correction(change: Change, record: JsonObject, view: ProjectView): Omit<EditVerdict, keyof Judgement> {
  // The edit may have changed the id, and a call with that id would write another file.
  const withOwnId = change.id ? patched(record, [{ path: [change.id.label], value: change.id.value }]) : record;
  const write = callThatWrites(change, withOwnId);
  const verdict = decide(readCall(write) as Call, view);
  // The call may need no correction, as when the changed id was the only fault.
  const fix = verdict.fix ?? [asMove(write, change), write].find((argv) => lands(argv, view));
  if (!fix) return { example: verdict.example };
  const move = asMove(fix, change);
  return lands(move, view) ? { fix: move } : { fix, asSet: asSetWords(fix, change) };
}

/** Judges an edit whose result is known. `after` is undefined where the file is removed. */
function judgeEdit(file: string, after: Buffer | undefined, view: ProjectView): EditVerdict | undefined {
  const judgement = judgeFileChange(file, view.store.read(file), after, view);
  const { change } = judgement;
  if (!change) return undefined;
  const record = change.input?.payload.record;
  return record && isBlocked(judgement) ? { ...judgement, ...correction(change, record, view) } : judgement;
}

/** Judges an edit whose result cannot be worked out, such as `sed -i`. Only the rule `direct-edit` applies to it. */
function judgeUnknownRewrite(file: string, before: Stored, view: ProjectView): EditVerdict | undefined {
  const place = placeOf(file);
  const target = place && targetAt(file, place, before);
  if (!target) return undefined;
  return { ...judgeFindings("direct-edit", directEdit(target), view), change: { ...target, action: "replace" } };
}

/** Whether a call that the guard allows is sure to run and to store what it says. */
function isSureToSucceed({ call, change }: Verdict, step: CallStep): boolean {
  if (step.isConditional || step.isConcurrent || call.argv.includes(UNKNOWN)) return false;
  // The real tool may refuse --force.
  if (call.isForced && needsConsentToForce(call.name)) return false;
  // A summary may be left out of the call and read from a file. If the hook found no such file, the tool may not
  // either.
  const lacksInput = call.verb.optional !== undefined && !change?.input;
  return !lacksInput;
}

function storedAs(content: PlannedContent): Stored {
  if (content === "removed") return storedFrom(undefined);
  return Buffer.isBuffer(content) ? storedFrom(content) : NOT_KNOWN;
}

function judgeNewContent(
  { file }: Located,
  before: Buffer | undefined,
  after: PlannedContent,
  view: ProjectView,
): EditVerdict | undefined {
  if (after === "unsure") return undefined;
  // A file that Forge cannot read, such as one with a merge conflict, may be mended in several edits.
  if (before && !readRecordFile(before).record) return undefined;
  if (after === "computed") return judgeUnknownRewrite(file, storedFrom(before), view);
  return judgeEdit(file, after === "removed" ? undefined : after, view);
}

/**
 * Asks the rule `discard` about a step, provided that the repository as it is now shows what the step would throw away.
 * Returns undefined if the step's effect cannot be foreseen in that way, or if no record would be lost.
 */
function judgeIfForeseeable(
  { command, cwd, isConditional }: DiscardStep,
  earlier: readonly ShellStep[],
  sessionFolder: string,
): DiscardVerdict | undefined {
  // The step runs in a folder that is not known, as after `cd "$1"`.
  if (!cwd) return undefined;
  // The step may not run at all, as in `git diff --quiet && git reset --hard`.
  if (isConditional) return undefined;
  // The hook runs before any step does, so in `git stash && git reset --hard` it still sees changes that the stash will
  // have saved. Any program that the hook does not know may commit or stash.
  if (earlier.some((step) => step.type === "unknown" && !step.savesNothing)) return undefined;
  // After `git add`, a file is safe from `git clean` and from a restore from the index, but not from the others.
  const sparesStaged = ["clean", "restore"].includes(command.discarding.type);
  if (sparesStaged && earlier.some(({ type }) => type === "staging")) return undefined;
  return judgeDiscard(command, cwd, sessionFolder, earlier);
}

class Simulation {
  readonly #sessionFolder: string;
  readonly #foreseen: ForeseenChanges;
  /** For each folder that a step runs in, the project with its schemas and config. */
  readonly #projects = new Map<string, ProjectView>();
  /** For each store, its records as the steps so far will have left them. */
  readonly #stores = new Map<string, StoreView>();
  readonly #files = new PlannedFiles();
  /**
   * The files that the steps so far write. A call that takes one as its input must not be judged by what is on disk.
   * This map becomes ProjectView's `inputs`, where undefined means that a file's content is not known.
   */
  readonly #staleInputs = new Map<string, undefined>();
  /** For each file, the last step that edits it. A file is taken out when that step is reached. */
  readonly #lastEdits = new Map<string, EditStep>();
  /**
   * The records that are built in several steps, as with `>` and then `>>`, and that are faulty so far. Each maps to
   * its content before the first of those steps, against which the last one is judged.
   */
  readonly #unfinished = new Map<string, PlannedContent>();
  /** This turns false once a step may have changed the schemas or the config, as `git switch` may. */
  #knowsRules = true;
  readonly #earlierSteps: ShellStep[] = [];

  constructor(sessionFolder: string, steps: readonly ShellStep[], foreseen: ForeseenChanges) {
    this.#foreseen = foreseen;
    this.#sessionFolder = sessionFolder;
    for (const step of steps) {
      if (step.type !== "edit") continue;
      // An edit that may not run cannot be relied on to mend an existing record that an earlier edit broke.
      if (step.isConditional && isFile(step.edit.file)) continue;
      this.#lastEdits.set(step.edit.file, step);
    }
  }

  /** Takes in the step's effects and yields its verdicts. An edit of a pattern has one for each file that matches. */
  *take(step: ShellStep): Generator<JudgedStep> {
    this.#earlierSteps.push(step);
    switch (step.type) {
      case "call":
        yield* this.#takeCall(step);
        break;
      case "edit":
        for (const file of filesMatching(step.edit.file)) yield* this.#takeEdit({ ...step.edit, file }, step);
        break;
      case "discard":
        yield* this.#takeDiscard(step);
        break;
      case "unknown":
        if (step.changesRules) this.#knowsRules = false;
        this.#forgetContents();
        break;
    }
  }

  #forgetContents(): void {
    this.#files.forget();
    for (const store of this.#stores.values()) store.forget();
  }

  #storeOf({ store }: Project): StoreView {
    let view = this.#stores.get(store);
    if (!view) {
      // A batch that is under way will have been finished or rolled back by the time the agent's call gets the lock.
      const isUnknown = this.#files.isDiskStale || isInBatch(store);
      view = new StoreView(isUnknown ? UNKNOWN_SOURCE : diskSource(store));
      this.#stores.set(store, view);
    }
    return view;
  }

  #projectAt(folder: string, isByServer: boolean = false): ProjectView {
    let view = this.#projects.get(folder);
    if (!view) {
      const project = findProject(fs.realpathSync.native(folder));
      view = new ProjectView(project, { ...passiveSources(project, { isByServer }), inputs: this.#staleInputs });
      this.#projects.set(folder, view);
    }
    return view;
  }

  /**
   * The project as a step will find it. For a step under a condition, every record counts as unknown: the condition may
   * test the very record that the step changes, so that the step runs only when it is right.
   */
  #viewFor(step: CallStep | EditStep, view: ProjectView): ProjectView {
    return view.withStore(step.isConditional ? new StoreView(UNKNOWN_SOURCE) : this.#storeOf(view.project));
  }

  #keepsHistory({ base }: Project): boolean {
    return this.#projectAt(base).config.keepsHistory;
  }

  *#takeCall(step: CallStep): Generator<JudgedStep> {
    const call = readCall(step.argv, { hasConsent: step.hasConsent || hasConsent(process.env) });
    if (!call) {
      // A verb that only reads changes nothing, but a verb that is unknown may change anything.
      if (step.argv[0] === UNKNOWN) yield* this.take(unknownEffect());
      return;
    }
    // In `store-cli update-status $ARGS`, the hook cannot tell which word is which of the verb's parameters.
    const areParametersPlaced = (step.unknownCountFrom ?? Infinity) > call.verb.params.length;
    if (areParametersPlaced) yield this.#judgeCall(call, step);
    else yield* this.take(unknownEffect());
  }

  #judgeCall(call: Call, step: CallStep): JudgedStep {
    const folder = step.cwd && isFolder(step.cwd) ? step.cwd : undefined;
    const isProjectKnown = folder !== undefined && this.#knowsRules;
    const project = this.#projectAt(folder ?? this.#sessionFolder, step.isByServer);
    const view = isProjectKnown ? this.#viewFor(step, project) : project.withStore(new StoreView(UNKNOWN_SOURCE));
    const verdict = decide(call, view, { isProjectKnown });
    if (isProjectKnown) {
      const isCertain = !isBlocked(verdict) && isSureToSucceed(verdict, step);
      assumeRun(verdict, this.#storeOf(view.project), { isCertain });
    } else this.#forgetContents();
    // The exact bytes that the real tool will write are not known, so a later edit of these files cannot be worked out.
    const written = verdict.change ? expectedFiles(verdict.change, view.project) : [];
    for (const file of written) this.#files.note(file, "unsure");
    return { step, verdict, view, project: view.project };
  }

  *#takeEdit(edit: FileEdit, step: EditStep): Generator<JudgedStep> {
    const { file } = edit;
    const before = this.#unfinished.get(file) ?? this.#files.read(file);
    const after = this.#files.resultOf(edit);
    const isSureToRun = !step.isConditional && !step.isConcurrent;
    this.#unfinished.delete(file);
    if (this.#lastEdits.get(file) === step) this.#lastEdits.delete(file);
    this.#files.note(file, isSureToRun || after === "computed" ? after : "unsure");
    this.#staleInputs.set(file, undefined);

    const located = locateStoreFile(file, step.cwd ?? this.#sessionFolder);
    if (located && this.#keepsHistory(located.project)) this.#foreseen.add(located, before, after);
    if (!located || !isRecordFile(located.file)) {
      this.#takeEditOfOtherFile(file);
      return;
    }

    const view = this.#viewFor(step, this.#projectAt(located.project.base));
    // The rule direct-edit protects only a record that is already stored, and not one that this command has just made.
    // So a rewrite whose result is not known is judged against the disk.
    const judgedBefore = Buffer.isBuffer(before) && after !== "computed" ? before : readBytesIfFile(file);
    const verdict = this.#knowsRules ? judgeNewContent(located, judgedBefore, after, view) : undefined;
    // A record may be built in several steps, as with `>` and then `>>`. Only the finished file counts.
    if (verdict && isBlocked(verdict) && this.#lastEdits.has(file)) {
      this.#unfinished.set(file, before);
      return;
    }
    this.#storeOf(view.project).assume(located.file, isSureToRun ? storedAs(after) : NOT_KNOWN);
    if (verdict) yield { step, verdict, view, project: view.project };
  }

  /** A file that is no record matters only if it holds rules, or is Forge's config, which says where the store is. */
  #takeEditOfOtherFile(file: string): void {
    const { changesRules } = unknownEffect(file);
    if (changesRules) this.#knowsRules = false;
    if (changesRules || file.endsWith(`/${CONFIG_FILE}`)) this.#forgetContents();
  }

  *#takeDiscard(step: DiscardStep): Generator<JudgedStep> {
    this.#foreseeDiscard(step);
    const verdict = judgeIfForeseeable(step, this.#earlierSteps, this.#sessionFolder);
    if (verdict) yield { step, verdict, project: verdict.project };
  }

  /**
   * Notes what an allowed wipe will do. The files that `rm -r` removes from a store can be listed, so their removal is
   * recorded as the session's change. For a git command, or in an unknown folder, the store is only marked as at risk.
   */
  #foreseeDiscard({ command: { discarding, folder }, cwd }: DiscardStep): void {
    if (!cwd || discarding.type !== "remove") {
      const { store } = findProject(path.resolve(cwd ?? this.#sessionFolder, folder));
      this.#foreseen.storesAtRisk.add(store);
      return;
    }
    for (const name of discarding.paths) {
      const target = path.resolve(cwd, name);
      const project = findProject(findRoot(target) ?? cwd);
      if (project.root && this.#keepsHistory(project)) this.#foreseen.addRemoval(project, target);
    }
  }
}

/** Yields each step that has a verdict. What the steps will do to the store's files is added to `foreseen`. */
export function* simulate(
  steps: readonly ShellStep[],
  sessionFolder: string,
  foreseen: ForeseenChanges = new ForeseenChanges(),
): Generator<JudgedStep> {
  const simulation = new Simulation(sessionFolder, steps, foreseen);
  const deadline = Date.now() + MOST_MS;
  for (const step of steps) {
    if (Date.now() > deadline) return;
    yield* simulation.take(step);
  }
}
