// What a store-guard command is given, and how it answers.

import { Failure, isFailure, type SetupFailure } from "../base/failure.ts";
import { print, printWarnings, STDOUT } from "../base/output.ts";
import { escapeControls, quote, toLines } from "../base/text/escape.ts";
import { didYouMean, nearMiss } from "../base/text/near-miss.ts";
import { listed } from "../base/text/phrases.ts";
import { ProjectView, sourcesFor } from "../check/project-view.ts";
import type { TrackedEntity } from "../forge/entities.ts";
import { CONFIG_FILE, findProject } from "../forge/project.ts";
import { findRealTool, type Tool } from "../forge/real-tool.ts";
import type { StateMachine } from "../forge/transitions.ts";
import { isInBatch } from "../store/work-folder.ts";

export interface Invocation {
  words: string[];
  switches: ReadonlySet<string>;
  values: Readonly<Record<string, string | undefined>>;
}

/** Returns the exit code. */
export type Command = (invocation: Invocation) => number | Promise<number>;

export interface OpenProject {
  view: ProjectView;
  tool: Tool | SetupFailure;
}

/** The project around the working folder, as the shim would see it. */
export function openProject(): OpenProject {
  const project = findProject(process.cwd());
  const tool = findRealTool(project, process.env);
  return { tool, view: new ProjectView(project, sourcesFor(project, isFailure(tool) ? undefined : tool)) };
}

export function printLines(lines: readonly string[]): void {
  print(STDOUT, toLines(lines));
}

export function printJson(report: unknown): void {
  print(STDOUT, `${escapeControls(JSON.stringify(report))}\n`);
}

export function oneOf<Choice extends string>(
  what: string,
  word: string | undefined,
  choices: readonly Choice[],
): Choice {
  if (choices.includes(word as Choice)) return word as Choice;
  const problem = word === undefined ? `the ${what} is missing` : `unknown ${what} ${quote(word)}`;
  throw new Failure(`${problem}. It must be one of: ${listed(choices)}.${didYouMean(nearMiss(word ?? "", choices))}`);
}

export function requireProject({ project }: ProjectView): void {
  if (project.root) return;
  throw new Failure(`there is no Forge project (${CONFIG_FILE}) at or above ${project.cwd}. Run this inside one.`);
}

export function machineOf(view: ProjectView, entity: TrackedEntity): StateMachine {
  const machine = view.machine(entity);
  printWarnings([...view.notices]);
  if (!machine) throw new Failure("the transitions of this Forge are not known.");
  return machine;
}

/** For a report that reads records without taking the lock. */
export function noteUnfinishedBatch({ project, notices }: ProjectView): void {
  if (!isInBatch(project.store)) return;
  notices.add("the store is in the middle of a batch. If that was killed, the next guarded write undoes it.");
}
