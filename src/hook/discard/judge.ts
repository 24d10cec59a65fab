// The rule `discard`, which blocks a command that is sure to throw away changes to records that git has no copy of.
// This file finds the projects that the command reaches and words the verdict. Each kind of command has a file of its
// own that says which records would go: reset.ts, restore.ts, clean.ts, removal.ts and worktree-removal.ts.

import path from "node:path";
import { isFolder, isInside, realPathOf } from "../../base/paths.ts";
import { showName } from "../../base/text/escape.ts";
import { counted, listed } from "../../base/text/phrases.ts";
import { shellLine } from "../../base/text/shell-quote.ts";
import { type Judgement, judgeFindings } from "../../check/judge.ts";
import { ProjectView } from "../../check/project-view.ts";
import type { Finding } from "../../check/rules/rule.ts";
import { passiveSources } from "../../check/sources.ts";
import { findProject, findRoot, type Project } from "../../forge/project.ts";
import { type Checkout, findCheckout, repoPathOf } from "../../git/checkout.ts";
import { subjectOfFile } from "../../report/changes.ts";
import { wipeByClean } from "./clean.ts";
import type { DiscardCommand } from "./command.ts";
import { rootsBelow, rootsInCheckout } from "./projects.ts";
import { fixWithout, foldersNamed, recordsLostByOperand } from "./removal.ts";
import { wipeByReset } from "./reset.ts";
import { wipeByRestore } from "./restore.ts";
import { StoreInGit } from "./uncommitted.ts";
import type { Fix, GitWipe } from "./wipe.ts";
import { recordsOnlyIn, type WorktreeRemoval, worktreeRemovalsBy } from "./worktree-removal.ts";

export interface DiscardVerdict extends Judgement {
  project: Project;
  /**
   * Shell text that does the rest of the command's work and keeps the records, or undefined if there is none.
   * `guardProgram` is how the agent's shell starts store-guard.
   */
  spellFix(guardProgram: string): string | undefined;
}

/** What one project would lose. */
interface Loss {
  view: ProjectView;
  /** The records' files, relative to the store. */
  files: string[];
}

interface Damage {
  /** One for each project that would lose records. */
  losses: Loss[];
  /** One fix spares all of those projects. */
  fix: Fix | undefined;
}

const MOST_NAMED = 3;

function viewOf(project: Project): ProjectView {
  return new ProjectView(project, passiveSources(project));
}

/** Where the project's config turns the rule off or down to a warning, the command is allowed after a snapshot. */
function isProtected({ levels }: ProjectView): boolean {
  return levels.discard === "block";
}

/** The projects that the command may reach. git reaches its whole checkout from any folder of it. */
function projectsReached({ discarding }: DiscardCommand, cwd: string, sessionFolder: string): Project[] {
  const folders = [cwd, sessionFolder];
  if (discarding.type === "remove") {
    const removed = discarding.paths.flatMap((operand) => foldersNamed(operand, cwd));
    folders.push(...removed, ...removed.flatMap(rootsBelow));
  } else folders.push(...rootsInCheckout(cwd));
  const roots = folders.flatMap((folder) => findRoot(folder) ?? []).map(realPathOf);
  return [...new Set(roots)].map(findProject);
}

function gitWipeBy(command: DiscardCommand, cwd: string, checkout: Checkout): GitWipe | undefined {
  const { program, discarding } = command;
  if (discarding.type === "reset") return wipeByReset(program, discarding, checkout);
  if (discarding.type === "restore") return wipeByRestore(command, discarding, cwd, checkout);
  if (discarding.type === "clean") return wipeByClean(program, discarding, cwd);
  return undefined;
}

function damageByGit(command: DiscardCommand, cwd: string, views: readonly ProjectView[]): Damage | undefined {
  const checkout = isFolder(cwd) ? findCheckout(cwd) : undefined;
  if (!checkout) return undefined;
  const inCheckout = views.filter(({ project }) => findCheckout(project.store)?.top === checkout.top);
  const wipe = inCheckout.length > 0 ? gitWipeBy(command, cwd, checkout) : undefined;
  if (!wipe) return undefined;
  const losses = inCheckout
    .map((view) => {
      const store = new StoreInGit(realPathOf(view.project.store), checkout);
      return { view, store, files: wipe.recordsLost(store) };
    })
    .filter(({ files }) => files.length > 0);
  return losses.length > 0 ? { losses, fix: wipe.fixSparing(losses.map(({ store }) => store)) } : undefined;
}

function damageByRemoval(
  command: DiscardCommand,
  operands: readonly string[],
  cwd: string,
  views: readonly ProjectView[],
): Damage {
  const losses: Loss[] = [];
  const harmful: string[] = [];
  for (const view of views) {
    const lost = recordsLostByOperand(operands, cwd, realPathOf(view.project.store));
    const files = [...new Set([...lost.values()].flat())];
    if (files.length > 0) losses.push({ view, files });
    harmful.push(...operands.filter((operand) => lost.get(operand)?.length));
  }
  return { losses, fix: fixWithout(command, operands, harmful) };
}

function isShellIn({ store }: Project, shellFolder: string): boolean {
  return realPathOf(findProject(shellFolder).store) === realPathOf(store);
}

/** The reason names the project if it is in a subfolder of its repository, since a monorepo may have several. */
function reasonFor({ view: { project }, files }: Loss): string {
  const checkout = findCheckout(project.base);
  const repoPath = checkout && repoPathOf(checkout, project.base);
  const where = repoPath ? ` of the project ${showName(repoPath)}` : "";
  const records = listed(files.map(subjectOfFile), MOST_NAMED);
  return `this would throw away uncommitted changes to ${counted(files.length, "record")}${where}: ${records}.`;
}

function verdictOn(
  losses: readonly Loss[],
  caution: string,
  spellFix: DiscardVerdict["spellFix"],
): DiscardVerdict | undefined {
  const view = losses[0]?.view;
  if (!view) return undefined;
  const findings = losses.map((loss): Finding => ({ reason: reasonFor(loss), caution }));
  return { ...judgeFindings("discard", findings, view), project: view.project, spellFix };
}

/**
 * The fix for removing a worktree first runs `recover --worktree`, which copies its work into a worktree that stays.
 */
function judgeWorktreeRemovals(
  { program, args }: DiscardCommand,
  shellFolder: string,
  removals: readonly WorktreeRemoval[],
): DiscardVerdict | undefined {
  const losses = removals.flatMap(({ removed, remaining }) => {
    const view = viewOf(remaining.project);
    // recover needs the history, so a project that keeps none would be denied with a fix that fails.
    if (!isProtected(view) || !view.config.keepsHistory) return [];
    return removed
      .map(({ top }) => ({ view, top, files: recordsOnlyIn(top, view) }))
      .filter(({ files }) => files.length > 0);
  });
  const spellFix = (guardProgram: string): string => {
    const recoveries = losses.map(({ view: { project }, top }) => {
      const recovery = shellLine([guardProgram, "recover", "--worktree", top]);
      return isShellIn(project, shellFolder) ? recovery : `(${shellLine(["cd", project.base])} && ${recovery})`;
    });
    return [...recoveries, shellLine([...program, ...args])].join(" && ");
  };
  const destinations = [...new Set(losses.map(({ view }) => showName(view.project.base)))].join(" and ");
  const caution = `The fix first brings those changes into ${destinations}. To drop them on purpose, add --dismiss to the recover command in the fix.`;
  return verdictOn(losses, caution, spellFix);
}

function judgeDamage({ discarding }: DiscardCommand, { losses, fix }: Damage): DiscardVerdict | undefined {
  const onPurpose =
    discarding.type === "remove"
      ? "To remove records on purpose, use store-cli delete or purge-events."
      : "To drop those changes on purpose, run git restore or git clean on the store's folder alone.";
  const opening = fix ? fix.note : "Commit the store's changes first.";
  const caution = opening ? `${opening} ${onPurpose}` : onPurpose;
  return verdictOn(losses, caution, () => fix?.commands.map(shellLine).join(" && "));
}

/**
 * Returns a blocking verdict, or undefined if the command would lose no record. `shellFolder` is where the command
 * runs, and `sessionFolder` is where the agent's shell was before any `cd` in it.
 */
export function judgeDiscard(
  command: DiscardCommand,
  shellFolder: string,
  sessionFolder: string,
): DiscardVerdict | undefined {
  const { discarding } = command;
  const cwd = realPathOf(path.resolve(shellFolder, command.folder));
  const projects = projectsReached(command, cwd, sessionFolder);
  const removals = worktreeRemovalsBy(command, cwd, projects);
  const removedWorktrees = removals.flatMap(({ removed }) => removed);
  // A store that goes with its whole worktree has another fix, and is judged last.
  const views = projects
    .filter(({ store }) => !removedWorktrees.some(({ top }) => isInside(realPathOf(store), top)))
    .map(viewOf)
    .filter(isProtected);
  const damage =
    discarding.type === "remove"
      ? damageByRemoval(command, discarding.paths, cwd, views)
      : damageByGit(command, cwd, views);
  const verdict = damage && judgeDamage(command, damage);
  return verdict ?? judgeWorktreeRemovals(command, shellFolder, removals);
}
