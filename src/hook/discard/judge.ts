// The rule `discard`, which blocks a command that is sure to throw away changes to records that git has no copy of.
//
// A command may lose records by removing a whole worktree, and the first part of this file finds those. Or it may wipe
// files in a store that stays, which losses.ts works out. `judgeDiscard`, at the end, words the verdict on both.

import path from "node:path";
import { isSameValue } from "../../base/json.ts";
import { isFolder, isInside, readBytesIfFile, realPathOf } from "../../base/paths.ts";
import { counted, shellLine, showName } from "../../base/text.ts";
import type { Finding } from "../../check/change.ts";
import { type Judgement, judgeFindings } from "../../check/judge.ts";
import { type ProjectView, passiveView } from "../../check/project-view.ts";
import { isRecordFile } from "../../forge/entities.ts";
import { findProject, findRoot, type Project } from "../../forge/project.ts";
import { branchOf, commitOf, findCheckout, repoPathOf } from "../../git/checkout.ts";
import { committedIn, readDiffsIfAny } from "../../git/diffs.ts";
import { uncommittedFiles } from "../../git/status.ts";
import { branchToKeep, lastingRefs } from "../../git/unheld-commits.ts";
import { findLostWork } from "../../lost/find.ts";
import { subjectsOfFiles } from "../../report/changes.ts";
import { soundRecord } from "../../store/source.ts";
import type { ShellStep } from "../shell/steps.ts";
import type { DiscardCommand, Discarding } from "./command.ts";
import { dryRun, type Fix, foldersNamed, gitWipeBy, recordsLostByOperand, removalWithout } from "./losses.ts";
import { inEachWorktree, rootsBelow, rootsInCheckout, type WorktreeProject } from "./projects.ts";
import { StoreInGit } from "./uncommitted.ts";

interface WorktreeRemoval {
  removed: WorktreeProject[];
  /** The worktree that can take their work: the one that the command runs in if it stays, or else the main one. */
  remaining: WorktreeProject;
}

/** Reads a name as `git worktree remove` does: it is the end of exactly one worktree's path, or else a path itself. */
function worktreeNamed(name: string, cwd: string, worktrees: readonly WorktreeProject[]): WorktreeProject | undefined {
  const endingInName = worktrees.filter(({ top }) => top.endsWith(`/${name}`));
  if (endingInName.length === 1) return endingInName[0];
  const target = realPathOf(path.resolve(cwd, name));
  return worktrees.find(({ top }) => top === target);
}

/** Without force, git refuses to remove a worktree that has changed or untracked files. */
function isClean({ top }: WorktreeProject): boolean {
  return [...(uncommittedFiles(top, "")?.values() ?? [])].every((status) => status === "ignored");
}

function foldersRemovedBy(discarding: Discarding, cwd: string): string[] {
  if (discarding.type === "clean") return dryRun(discarding, cwd) ?? [];
  return discarding.type === "remove" ? discarding.paths.flatMap((operand) => foldersNamed(operand, cwd)) : [];
}

function removedBy(
  { discarding }: DiscardCommand,
  cwd: string,
  worktrees: readonly WorktreeProject[],
): WorktreeProject[] {
  if (discarding.type === "remove-worktree") {
    const named = worktreeNamed(discarding.name, cwd, worktrees);
    // git removes only the worktrees of the repository that it runs in.
    const isInRepository = worktrees.some(({ top }) => top === findCheckout(cwd)?.top);
    return named && isInRepository && (discarding.isForced || isClean(named)) ? [named] : [];
  }
  const folders = worktrees.length > 1 ? foldersRemovedBy(discarding, cwd) : [];
  return worktrees.filter(({ top }) => folders.some((folder) => isInside(top, folder)));
}

/**
 * Returns one removal for each project that loses linked worktrees to the command. If the main worktree goes too, so
 * does the repository, and there is nowhere to bring the work. That case is judged as a plain `rm -r`.
 */
function worktreeRemovalsBy(command: DiscardCommand, cwd: string, projects: readonly Project[]): WorktreeRemoval[] {
  const removals: WorktreeRemoval[] = [];
  const seenStores = new Set<string>();
  for (const worktrees of projects.map(inEachWorktree)) {
    // `projects` may list one project twice, once for each of two worktrees.
    if (worktrees.some(({ project }) => seenStores.has(project.store))) continue;
    for (const { project } of worktrees) seenStores.add(project.store);
    const removed = removedBy(command, cwd, worktrees);
    const remaining = worktrees.find((worktree) => !removed.includes(worktree) && findRoot(worktree.project.base));
    if (remaining && removed.length > 0 && removed.every(({ isLinked }) => isLinked))
      removals.push({ removed, remaining });
  }
  return removals;
}

/** A worktree's commits that no branch will hold. */
interface UnheldCommits {
  commit: string;
  /** A free name for a branch that would hold them. */
  branch: string;
  /** The records whose work is in those commits. */
  files: string[];
}

/** What would go with one worktree. Each list has the files of records, relative to the store. */
interface WorktreeLoss {
  top: string;
  /** The project that stays, into which the work can come. */
  view: ProjectView;
  /** `store-guard recover --worktree` would bring the uncommitted changes to these. */
  recoverable: string[];
  /** The project that stays has other records with the same ids, or would get them from another removed worktree. */
  clashing: string[];
  /** These have uncommitted changes, which cannot come until a merge has brought the records themselves. */
  unmerged: string[];
  unheld: UnheldCommits | undefined;
}

function unheldCommitsOf(
  { top, project }: WorktreeProject,
  view: ProjectView,
  deletesBranch: boolean,
  recoverable: readonly string[],
): UnheldCommits | undefined {
  const checkout = findCheckout(top);
  const commit = checkout && commitOf(checkout);
  if (!checkout || !commit) return undefined;
  const deletedBranch = (deletesBranch && branchOf(checkout)) || undefined;
  const branch = branchToKeep(top, commit, top, deletedBranch);
  if (!branch) return undefined;

  const store = new StoreInGit(project.store, checkout);
  const refs = lastingRefs(deletedBranch);
  const changed = readDiffsIfAny(top, ["log", "--format=", commit, "--not", ...refs], store.prefix).map(
    ({ file }) => file,
  );
  // After a squash merge or a cherry-pick, a branch has the same version of a record in a commit of its own.
  const isOnBranch = committedIn(top, store.prefix, refs);
  const isOnlyThere = (file: string): boolean => {
    const content = store.version("HEAD").read(file);
    return content !== undefined && !isOnBranch(content);
  };
  // A record that `recover` has brought over, or would bring, tells of work whose code is only in those commits.
  const recordAt = (folder: string, file: string): unknown => soundRecord(readBytesIfFile(`${folder}/${file}`));
  const wasBrought = (file: string): boolean =>
    store.work.get(file) !== "ignored" && isSameValue(recordAt(store.folder, file), recordAt(view.project.store, file));
  const files = new Set([...changed.filter(isOnlyThere), ...recoverable, ...[...store.work.keys()].filter(wasBrought)]);
  return { commit, branch, files: [...files].filter(isRecordFile) };
}

/** `view` is the project in the worktree that stays. Earlier steps bring the work of the `recovered` worktrees into it. */
function lossesBy(
  { removed }: WorktreeRemoval,
  view: ProjectView,
  deletesBranch: boolean,
  recovered: readonly string[],
): WorktreeLoss[] {
  const [, ...others] = inEachWorktree(view.project);
  const goingFirst = others.filter(({ top }) => recovered.includes(top) && !removed.some((one) => one.top === top));
  // The records that the worktrees so far would add to the store that stays.
  const added = new Map<string, unknown>();
  const losses = [...goingFirst, ...removed].map((worktree) => {
    const { top } = worktree;
    const { changes, leftOut } = findLostWork(view, { worktree: top });
    const leftOutFor = (obstacle: string): string[] =>
      leftOut.filter((item) => item.obstacle === obstacle && isRecordFile(item.file)).map(({ file }) => file);
    const recoverable: string[] = [];
    const clashing = leftOutFor("other-record");
    for (const { file, before, after } of changes.filter(({ file }) => isRecordFile(file))) {
      if (!before && !added.has(file)) added.set(file, soundRecord(after));
      if (before || isSameValue(added.get(file), soundRecord(after))) recoverable.push(file);
      else clashing.push(file);
    }
    const unheld = unheldCommitsOf(worktree, view, deletesBranch, recoverable);
    return { top, view, recoverable, clashing, unmerged: leftOutFor("no-record"), unheld };
  });
  return losses.slice(goingFirst.length);
}

export interface DiscardVerdict extends Judgement {
  project: Project;
  /**
   * Shell text that does the rest of the command's work and keeps the records, or undefined if there is none.
   * `guardProgram` is how the agent's shell starts store-guard.
   */
  spellFix(guardProgram: string): string | undefined;
}

/** What one project would lose. */
interface ProjectLoss {
  view: ProjectView;
  /** The records' files, relative to the store. */
  files: string[];
}

interface Damage {
  /** One for each project that would lose records. */
  losses: ProjectLoss[];
  /** The command, changed so that it spares all of those projects, and each one that receives a worktree's work. */
  fix: Fix | undefined;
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

function isReceiving({ project }: ProjectView, inWorktrees: readonly WorktreeLoss[]): boolean {
  return inWorktrees.some(({ view }) => realPathOf(view.project.store) === realPathOf(project.store));
}

function damageByGit(
  command: DiscardCommand,
  cwd: string,
  views: readonly ProjectView[],
  inWorktrees: readonly WorktreeLoss[],
): Damage {
  const checkout = isFolder(cwd) ? findCheckout(cwd) : undefined;
  const inCheckout = views.filter(({ project }) => findCheckout(project.store)?.top === checkout?.top);
  const wipe = checkout && inCheckout.length > 0 && gitWipeBy(command, cwd, checkout);
  const unchanged = { losses: [], fix: { commands: [[...command.program, ...command.args]] } };
  if (!wipe) return unchanged;
  const spared = inCheckout
    .map((view) => {
      const store = new StoreInGit(realPathOf(view.project.store), checkout);
      return { view, store, files: wipe.recordsLost(store) };
    })
    .filter(({ view, files }) => files.length > 0 || isReceiving(view, inWorktrees));
  if (spared.length === 0) return unchanged;
  const losses = spared.filter(({ files }) => files.length > 0);
  return { losses, fix: wipe.fixSparing(spared.map(({ store }) => store)) };
}

function damageByRemoval(
  command: DiscardCommand,
  operands: readonly string[],
  cwd: string,
  views: readonly ProjectView[],
  inWorktrees: readonly WorktreeLoss[],
): Damage {
  const losses: ProjectLoss[] = [];
  const spared: string[] = [];
  for (const view of views) {
    const store = realPathOf(view.project.store);
    const lost = recordsLostByOperand(operands, cwd, store);
    const files = [...new Set([...lost.values()].flat())];
    if (files.length > 0) losses.push({ view, files });
    const reachesStore = (operand: string): boolean =>
      foldersNamed(operand, cwd).some((folder) => isInside(store, folder) || isInside(folder, store));
    const isSpared = (operand: string): boolean =>
      Boolean(lost.get(operand)?.length) || (isReceiving(view, inWorktrees) && reachesStore(operand));
    spared.push(...operands.filter(isSpared));
  }
  return { losses, fix: removalWithout(command, operands, spared, cwd) };
}

function isShellIn({ store }: Project, shellFolder: string): boolean {
  return realPathOf(findProject(shellFolder).store) === realPathOf(store);
}

/** The reason names the project if it is in a subfolder of its repository, since a monorepo may have several. */
function reasonFor({ view: { project }, files }: ProjectLoss): string {
  const checkout = findCheckout(project.base);
  const repoPath = checkout && repoPathOf(checkout, project.base);
  const where = repoPath ? ` of the project ${showName(repoPath)}` : "";
  return `this would throw away uncommitted changes to ${counted(files.length, "record")}${where}: ${subjectsOfFiles(files)}.`;
}

/** Gives no reason if the worktree can go without a loss. */
function reasonsForWorktree(loss: WorktreeLoss, recovered: readonly string[], mayHaveMadeBranch: boolean): string[] {
  const { top, view, recoverable, clashing, unmerged, unheld } = loss;
  const files = [...new Set([...(recovered.includes(top) ? [] : recoverable), ...clashing, ...unmerged])];
  const reasons = files.length > 0 ? [reasonFor({ view, files })] : [];
  if (unheld?.files.length && !mayHaveMadeBranch)
    reasons.push(
      `this would leave the commits of ${showName(top)} on no branch, with work on ${subjectsOfFiles(unheld.files)}.`,
    );
  return reasons;
}

/** What must be done by hand before the worktree can go. Returns undefined if a fix can do all that is needed. */
function obstacleOf({ top, view, clashing, unmerged }: WorktreeLoss): string | undefined {
  const there = showName(top);
  const here = showName(view.project.base);
  if (clashing.length > 0)
    return `Another worktree has given the id of ${subjectsOfFiles(clashing)} to a different record. To keep both, run store-cli write in ${there} to store that record under an id that no worktree uses, and then store-cli delete there for the old id.`;
  if (unmerged.length > 0)
    return `Only the commits of ${there} have ${subjectsOfFiles(unmerged)}. Commit the changes there, or merge those commits into ${here} first.`;
  return undefined;
}

/** Claude Code lets a session in a worktree run git only there, so the fix stays in the shell's folder where it can. */
function spellBranch({ top, view, unheld }: WorktreeLoss, shellFolder: string): string {
  const isInRepository = findCheckout(shellFolder)?.top === top || isShellIn(view.project, shellFolder);
  return unheld
    ? shellLine(["git", ...(isInRepository ? [] : ["-C", top]), "branch", unheld.branch, unheld.commit])
    : "";
}

function spellRecovery({ top, view: { project } }: WorktreeLoss, guardProgram: string, shellFolder: string): string {
  const recovery = shellLine([guardProgram, "recover", "--worktree", top]);
  return isShellIn(project, shellFolder) ? recovery : `(${shellLine(["cd", project.base])} && ${recovery})`;
}

function cautionForWorktrees(
  losses: readonly WorktreeLoss[],
  obstacle: string | undefined,
  fix: Fix | undefined,
): string {
  const dismissal =
    "To drop a worktree's uncommitted changes on purpose, run store-guard recover --worktree on it with --dismiss.";
  if (obstacle) return `${obstacle} ${dismissal}`;
  if (!fix) return "Remove each worktree by a command of its own, with git worktree remove.";
  const destinations = [...new Set(losses.map(({ view }) => showName(view.project.base)))].join(" and ");
  const branching = losses.some(({ unheld }) => unheld) ? "gives the worktree's commits a branch, and " : "";
  return `The fix first ${branching}brings the uncommitted changes into ${destinations}. ${dismissal}`;
}

function cautionForDamage({ discarding }: DiscardCommand, fix: Fix | undefined): string {
  const onPurpose =
    discarding.type === "remove"
      ? "To remove records on purpose, use store-cli delete or purge-events."
      : "To drop those changes on purpose, run git restore or git clean on the store's folder alone.";
  const opening = fix ? fix.note : "Commit the store's changes first.";
  return opening ? `${opening} ${onPurpose}` : onPurpose;
}

/**
 * Returns a blocking verdict, or undefined if the command would lose no record. `shellFolder` is where the command
 * runs, and `sessionFolder` is where the agent's shell was before any `cd` in it.
 */
export function judgeDiscard(
  command: DiscardCommand,
  shellFolder: string,
  sessionFolder: string,
  earlier: readonly ShellStep[],
): DiscardVerdict | undefined {
  const { discarding } = command;
  const cwd = realPathOf(path.resolve(shellFolder, command.folder));
  const projects = projectsReached(command, cwd, sessionFolder);
  const removals = worktreeRemovalsBy(command, cwd, projects);
  const removedWorktrees = removals.flatMap(({ removed }) => removed);
  const deletesBranch = discarding.type === "remove-worktree" && discarding.isByTool === true;
  const recovered = earlier.flatMap((step) => (step.type === "recovery" ? realPathOf(step.worktree) : []));
  const mayHaveMadeBranch = earlier.some(({ type }) => type === "branching");
  const reasonsFor = (loss: WorktreeLoss): string[] => reasonsForWorktree(loss, recovered, mayHaveMadeBranch);
  const inWorktrees = removals
    .flatMap((removal) => {
      const view = passiveView(removal.remaining.project);
      // recover needs the history, so a project that keeps none would be denied with a fix that fails.
      return isProtected(view) && view.config.keepsHistory ? lossesBy(removal, view, deletesBranch, recovered) : [];
    })
    .filter((loss) => reasonsFor(loss).length > 0);
  const views = projects
    .filter(({ store }) => !removedWorktrees.some(({ top }) => isInside(realPathOf(store), top)))
    .map(passiveView)
    .filter(isProtected);
  const { losses, fix } =
    discarding.type === "remove"
      ? damageByRemoval(command, discarding.paths, cwd, views, inWorktrees)
      : damageByGit(command, cwd, views, inWorktrees);
  const view = (losses[0] ?? inWorktrees[0])?.view;
  if (!view) return undefined;

  const obstacle = inWorktrees.map(obstacleOf).find(Boolean);
  const caution = cautionForWorktrees(inWorktrees, obstacle, fix);
  const findings: Finding[] = [
    ...losses.map((loss) => ({ reason: reasonFor(loss), caution: cautionForDamage(command, fix) })),
    ...inWorktrees.flatMap(reasonsFor).map((reason) => ({ reason, caution })),
  ];
  const spellFix = (guardProgram: string): string | undefined => {
    if (obstacle || !fix) return undefined;
    // The projects of a monorepo share a worktree's commits, and git makes a branch only once.
    const branches = new Map(inWorktrees.map((loss) => [loss.unheld?.branch, spellBranch(loss, shellFolder)]));
    const recoveries = inWorktrees.map((loss) => spellRecovery(loss, guardProgram, shellFolder));
    // An agent's own tool has no command, so there the fix ends before the removal.
    return [...branches.values(), ...recoveries, ...fix.commands.map(shellLine)].filter(Boolean).join(" && ");
  };
  return { ...judgeFindings("discard", findings, view), project: view.project, spellFix };
}
