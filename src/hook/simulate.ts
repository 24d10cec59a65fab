// Judges a command's calls before any of them runs, each against what is sure to hold by then.
import fs from "node:fs";
import path from "node:path";
import { unsandboxedCacheFor } from "../base/cache.ts";
import { isFolder, isInside } from "../base/paths.ts";
import { assumeRun } from "../check/assume.ts";
import type { Call } from "../check/call/call.ts";
import { readCall } from "../check/call/read-call.ts";
import { UNKNOWN } from "../check/change.ts";
import { decide, type Verdict } from "../check/decide.ts";
import { isBlocked } from "../check/judge.ts";
import { ProjectView, type Sources, schemaFoldersFor } from "../check/project-view.ts";
import { needsConsentToForce } from "../forge/force.ts";
import { findProject, type Project } from "../forge/project.ts";
import { findProjectScript, findServerScript, forgeFolderOf, forgeVersionIn } from "../forge/real-tool.ts";
import { BUNDLED_TRANSITIONS, bundledTableMatches } from "../forge/transitions.ts";
import { diskSource, UNKNOWN_SOURCE } from "../store/source.ts";
import { StoreView } from "../store/view.ts";
import { isInBatch } from "../store/work-folder.ts";
import { type CallStep, type ShellStep, unknownEffect } from "./shell/steps.ts";

export interface Simulated {
  step: CallStep;
  verdict: Verdict;
  project: Project;
}

/** Reads data only: a hook runs outside the sandbox, and the agent can write to the project. */
function passiveSources(project: Project, isByServer: boolean): Sources {
  const script = (isByServer ? findServerScript : findProjectScript)(project, process.env);
  const folder = script && forgeFolderOf(script);
  const version = forgeVersionIn(folder ?? path.join(project.base, ".forge"));
  return {
    schemaFolders: schemaFoldersFor(project, folder),
    transitions: () => (version && bundledTableMatches(version) ? BUNDLED_TRANSITIONS : undefined),
    cache: unsandboxedCacheFor(project.root),
  };
}

/** Whether an allowed call surely does what it says. The real tool may refuse --force, or miss a summary's file. */
function isSureToLand({ call, change }: Verdict, step: CallStep): boolean {
  const needsConsent = call.isForced && needsConsentToForce(call.name);
  const lacksInput = call.verb.optional !== undefined && !change?.input;
  return !(step.isConditional || step.isConcurrent || needsConsent || lacksInput || call.argv.includes(UNKNOWN));
}

class Simulation {
  readonly simulated: Simulated[] = [];
  readonly #sessionFolder: string;
  readonly #views = new Map<string, ProjectView>();
  readonly #stores = new Map<string, StoreView>();
  readonly #written: string[] = [];
  /** How many of the written files each view has been told of. */
  readonly #told = new Map<ProjectView, number>();
  #hasUnknownEffects = false;
  #knowsRules = true;

  constructor(sessionFolder: string) {
    this.#sessionFolder = sessionFolder;
  }

  take(step: ShellStep): void {
    if (step.type === "write") this.#written.push(step.file);
    else if (step.type === "unknown") {
      this.#hasUnknownEffects = true;
      this.#knowsRules &&= !step.changesRules;
      for (const store of this.#stores.values()) store.forget();
    } else {
      const call = readCall(step.argv);
      if (call && (step.openFrom ?? Infinity) > call.verb.params.length) this.#judge(call, step);
      else if (call || step.argv[0] === UNKNOWN) this.take(unknownEffect(""));
    }
  }

  #storeOf({ store }: Project): StoreView {
    const known = this.#stores.get(store) ?? new StoreView(diskSource(store));
    // An unfinished batch will have landed, or been undone, by the time the call gets the lock.
    if (!this.#stores.has(store) && (this.#hasUnknownEffects || isInBatch(store))) known.forget();
    this.#stores.set(store, known);
    return known;
  }

  #viewAt(folder: string, isByServer: boolean): ProjectView {
    let view = this.#views.get(folder);
    if (!view) {
      const project = findProject(fs.realpathSync.native(folder));
      view = new ProjectView(project, passiveSources(project, isByServer));
      this.#views.set(folder, view);
    }
    // Only now is it known which of the files written so far matter.
    for (const file of this.#written.slice(this.#told.get(view))) {
      view.inputs.set(file, undefined);
      if (isInside(file, view.project.store) || file.includes("/.forge/")) this.take(unknownEffect(file));
    }
    this.#told.set(view, this.#written.length);
    return view;
  }

  #judge(call: Call, step: CallStep): void {
    const folder = step.cwd && isFolder(step.cwd) ? step.cwd : undefined;
    const view = this.#viewAt(folder ?? this.#sessionFolder, step.isByServer ?? false);
    const store = this.#storeOf(view.project);
    const isPlaced = folder !== undefined && this.#knowsRules;
    // A condition may well be there to test the very record, so its present state proves nothing.
    const known = step.isConditional || !isPlaced ? new StoreView(UNKNOWN_SOURCE) : store;
    const verdict = decide(call, view.over(known), isPlaced);
    this.simulated.push({ step, verdict, project: view.project });
    if (!isPlaced) this.take(unknownEffect(""));
    else assumeRun(verdict, store, !isBlocked(verdict) && isSureToLand(verdict, step));
  }
}

export function simulate(steps: readonly ShellStep[], sessionFolder: string): Simulated[] {
  const simulation = new Simulation(sessionFolder);
  for (const step of steps) simulation.take(step);
  return simulation.simulated;
}
