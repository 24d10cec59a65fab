// Judges a command's calls and edits before any of them runs, each against what is sure to hold by then.

import fs from "node:fs";
import path from "node:path";
import type { FileEdit } from "../agents/file-edit.ts";
import { filesMatching, isFile, isFolder, readBytesIfFile } from "../base/paths.ts";
import { assumeRun } from "../check/assume.ts";
import type { Call } from "../check/call/call.ts";
import { readCall } from "../check/call/read-call.ts";
import { expectedFiles, UNKNOWN } from "../check/change.ts";
import { decide, type Verdict } from "../check/decide.ts";
import { isBlocked } from "../check/judge.ts";
import { readRecordFile } from "../check/judge-file.ts";
import { ProjectView } from "../check/project-view.ts";
import { passiveSources } from "../check/sources.ts";
import { isRecordFile } from "../forge/entities.ts";
import { hasConsent, needsConsentToForce } from "../forge/force.ts";
import { type Located, locateStoreFile } from "../forge/locate.ts";
import { CONFIG_FILE, findProject, findRoot, type Project } from "../forge/project.ts";
import { diskSource, NOT_KNOWN, storedFrom, UNKNOWN_SOURCE } from "../store/source.ts";
import { StoreView } from "../store/view.ts";
import { isInBatch } from "../store/work-folder.ts";
import { type EarlierSteps, isForeseeable, withStep } from "./discard/decision.ts";
import { type DiscardVerdict, judgeDiscard } from "./discard/judge.ts";
import { ForeseenChanges } from "./edits/foreseen.ts";
import { type EditVerdict, judgeEdit, judgeUnknownRewrite } from "./edits/judge.ts";
import { PlannedFiles, type Result } from "./edits/planned-files.ts";
import {
  type CallStep,
  type DiscardStep,
  type EditStep,
  type ShellStep,
  type UnknownStep,
  unknownEffect,
} from "./shell/steps.ts";

export type Simulated = { project: Project } & (
  | { step: CallStep; verdict: Verdict; view: ProjectView }
  | { step: EditStep; verdict: EditVerdict; view: ProjectView }
  | { step: DiscardStep; verdict: DiscardVerdict }
);

/** The hook has ten seconds. What is not reached by then is left to the other doors. */
const MOST_MS = 3000;

/** Whether an allowed call surely does what it says. The real tool may refuse --force, or miss a summary's file. */
function isSureToLand({ call, change }: Verdict, step: CallStep): boolean {
  const needsConsent = call.isForced && needsConsentToForce(call.name);
  const lacksInput = call.verb.optional !== undefined && !change?.input;
  return !(step.isConditional || step.isConcurrent || needsConsent || lacksInput || call.argv.includes(UNKNOWN));
}

class Simulation {
  readonly #sessionFolder: string;
  readonly #foreseen: ForeseenChanges;
  readonly #views = new Map<string, ProjectView>();
  readonly #stores = new Map<string, StoreView>();
  readonly #files = new PlannedFiles();
  /** The files written so far. A call that names one will not find there what the disk has now. */
  readonly #inputs = new Map<string, undefined>();
  /** For each file, the last step that edits it, until that step is reached. */
  readonly #lastEdits = new Map<string, EditStep>();
  /** What each unfinished file held before the command began on it. */
  readonly #unfinished = new Map<string, Result>();
  #knowsRules = true;
  #earlierSteps: EarlierSteps = "left-them";

  constructor(sessionFolder: string, steps: readonly ShellStep[], foreseen: ForeseenChanges) {
    this.#foreseen = foreseen;
    this.#sessionFolder = sessionFolder;
    for (const step of steps) {
      // A stored record must not depend on a condition for its repair.
      if (step.type === "edit" && !(step.isConditional && isFile(step.edit.file)))
        this.#lastEdits.set(step.edit.file, step);
    }
  }

  *take(step: ShellStep): Generator<Simulated> {
    this.#earlierSteps = withStep(this.#earlierSteps, step);
    if (step.type === "staging") return;
    if (step.type === "unknown") this.#forget(step);
    else if (step.type === "discard") yield* this.#discard(step);
    else if (step.type === "edit")
      for (const file of filesMatching(step.edit.file)) yield* this.#edit({ ...step.edit, file }, step);
    else {
      const call = readCall(step.argv, step.hasConsent || hasConsent(process.env));
      if (call && (step.openFrom ?? Infinity) > call.verb.params.length) yield this.#call(call, step);
      else if (call || step.argv[0] === UNKNOWN) yield* this.take(unknownEffect(""));
    }
  }

  *#discard(step: DiscardStep): Generator<Simulated> {
    const { command, cwd } = step;
    if (cwd && command.discarding?.type === "remove") this.#foreseeRemoval(command.discarding.paths, cwd);
    else this.#foreseen.storesAtRisk.add(findProject(path.resolve(cwd ?? this.#sessionFolder, command.folder)).store);
    if (!cwd || !isForeseeable(step, this.#earlierSteps)) return;
    const verdict = judgeDiscard(command, cwd, this.#sessionFolder);
    if (verdict) yield { step, verdict, project: verdict.project };
  }

  #foreseeRemoval(names: readonly string[], cwd: string): void {
    for (const target of names.map((name) => path.resolve(cwd, name))) {
      const project = findProject(findRoot(target) ?? cwd);
      if (project.root && this.#keepsHistory(project)) this.#foreseen.addRemoval(project, target);
    }
  }

  #keepsHistory({ base }: Project): boolean {
    return this.#viewAt(base, false).config.keepsHistory;
  }

  #forget({ changesRules }: UnknownStep): void {
    this.#knowsRules &&= !changesRules;
    this.#files.forget();
    for (const store of this.#stores.values()) store.forget();
  }

  #storeOf({ store }: Project): StoreView {
    // An unfinished batch will have landed, or been undone, by the time the call gets the lock.
    const known =
      this.#stores.get(store) ??
      new StoreView(this.#files.isDiskStale || isInBatch(store) ? UNKNOWN_SOURCE : diskSource(store));
    this.#stores.set(store, known);
    return known;
  }

  /** A condition may well be there to test the very record, so under one its present state proves nothing. */
  #viewAt(folder: string, isStoreKnown: boolean, isByServer: boolean = false): ProjectView {
    let view = this.#views.get(folder);
    if (!view) {
      const project = findProject(fs.realpathSync.native(folder));
      view = new ProjectView(project, { ...passiveSources(project, { isByServer }), inputs: this.#inputs });
      this.#views.set(folder, view);
    }
    return view.withStore(isStoreKnown ? this.#storeOf(view.project) : new StoreView(UNKNOWN_SOURCE));
  }

  #call(call: Call, step: CallStep): Simulated {
    const folder = step.cwd && isFolder(step.cwd) ? step.cwd : undefined;
    const isPlaced = folder !== undefined && this.#knowsRules;
    const view = this.#viewAt(folder ?? this.#sessionFolder, isPlaced && !step.isConditional, step.isByServer);
    const verdict = decide(call, view, { isProjectKnown: isPlaced });
    if (!isPlaced) this.#forget(unknownEffect(""));
    else assumeRun(verdict, this.#storeOf(view.project), !isBlocked(verdict) && isSureToLand(verdict, step));
    for (const file of verdict.change ? expectedFiles(verdict.change, view.project) : [])
      this.#files.note(file, "unsure");
    return { step, verdict, view, project: view.project };
  }

  *#edit(edit: FileEdit, step: EditStep): Generator<Simulated> {
    const old = this.#unfinished.get(edit.file) ?? this.#files.read(edit.file);
    const result = this.#files.resultOf(edit);
    this.#unfinished.delete(edit.file);
    if (this.#lastEdits.get(edit.file) === step) this.#lastEdits.delete(edit.file);
    const isSure = !step.isConditional && !step.isConcurrent;
    this.#files.note(edit.file, isSure || result === "computed" ? result : "unsure");
    this.#inputs.set(edit.file, undefined);
    const located = locateStoreFile(edit.file, step.cwd ?? this.#sessionFolder);
    if (located && this.#keepsHistory(located.project)) this.#foreseen.add(located, old, result);
    if (!located || !isRecordFile(located.file)) {
      const effect = unknownEffect(edit.file);
      if (effect.changesRules || edit.file.endsWith(`/${CONFIG_FILE}`)) this.#forget(effect);
      return;
    }
    const view = this.#viewAt(located.project.base, !step.isConditional);
    // direct-edit guards what is stored already, and not a file that this command has just made.
    const before = Buffer.isBuffer(old) && result !== "computed" ? old : readBytesIfFile(edit.file);
    const verdict = this.#knowsRules ? judgeResult(located, before, result, view) : undefined;
    // A record may be built in several steps, and then only the finished file counts.
    if (verdict && isBlocked(verdict) && this.#lastEdits.has(edit.file)) {
      this.#unfinished.set(edit.file, old);
      return;
    }
    const isKnown = isSure && (result === "removed" || Buffer.isBuffer(result));
    this.#storeOf(view.project).assume(
      located.file,
      isKnown ? storedFrom(Buffer.isBuffer(result) ? result : undefined) : NOT_KNOWN,
    );
    if (verdict) yield { step, verdict, view, project: view.project };
  }
}

function judgeResult(
  { file }: Located,
  old: Buffer | undefined,
  result: Result,
  view: ProjectView,
): EditVerdict | undefined {
  // A file that Forge cannot read may be mended one step at a time, as a merge conflict is.
  if (result === "unsure" || (old && !readRecordFile(old).record)) return undefined;
  if (result === "computed") return judgeUnknownRewrite(file, storedFrom(old), view);
  return judgeEdit(file, result === "removed" ? undefined : result, view);
}

/** What the steps will do to the store's files is added to `foreseen`. */
export function* simulate(
  steps: readonly ShellStep[],
  sessionFolder: string,
  foreseen: ForeseenChanges = new ForeseenChanges(),
): Generator<Simulated> {
  const simulation = new Simulation(sessionFolder, steps, foreseen);
  const deadline = Date.now() + MOST_MS;
  for (const step of steps) {
    if (Date.now() > deadline) return;
    yield* simulation.take(step);
  }
}
