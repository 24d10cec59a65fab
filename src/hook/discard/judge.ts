// discard: a command would surely throw away changes to records that git has no copy of.

import path from "node:path";
import { filesMatching, isInside, linkStatOf, realPathOf, withContents } from "../../base/paths.ts";
import { showName } from "../../base/text/escape.ts";
import { counted, listed } from "../../base/text/phrases.ts";
import { shellLine } from "../../base/text/shell-quote.ts";
import { type Judgement, judgeFindings } from "../../check/judge.ts";
import { ProjectView } from "../../check/project-view.ts";
import { passiveSources } from "../../check/sources.ts";
import { isRecordFile } from "../../forge/entities.ts";
import { findProject, findRoot, type Project } from "../../forge/project.ts";
import { findCheckout } from "../../git/checkout.ts";
import { escapeGlob } from "../../git/repository.ts";
import { askGit } from "../../git/run.ts";
import { objectIdAt } from "../../git/tree.ts";
import { subjectOfFile } from "../../report/changes.ts";
import type { DiscardCommand, Discarding } from "./command.ts";
import { StoreInGit } from "./uncommitted.ts";
import { recordsOnlyIn, type WorktreeRemoval, worktreeRemovalBy } from "./worktree-removal.ts";

export interface DiscardVerdict extends Judgement {
  project: Project;
  /** Shell text that does the same and spares the records. `guardProgram` is how the agent's shell starts store-guard. */
  spellFix(guardProgram: string): string | undefined;
}

interface Loss {
  /** Relative to the store. */
  files: string[];
  /** Commands to run one after the other. */
  fix?: string[][];
}

const MOST_NAMED = 3;

function recordsUnder(place: string, store: string): string[] {
  const folder = isInside(store, place) ? store : isInside(place, store) ? place : undefined;
  return (folder ? withContents(folder) : []).map((file) => path.relative(store, file)).filter(isRecordFile);
}

function sparing({ place }: StoreInGit): string {
  return `:(top,literal,exclude)${place}`;
}

function changedAgainst(git: StoreInGit, files: Iterable<string>, target: string | undefined): string[] {
  return [...new Set(files)].filter(
    (file) => isRecordFile(file) && git.differs(file, "HEAD") && git.differs(file, target),
  );
}

function lossByReset(
  { program }: DiscardCommand,
  { target, rest }: Discarding & { type: "reset" },
  git: StoreInGit,
): Loss | undefined {
  if (!objectIdAt(git.checkout.top, target, "")) return undefined;
  const files = changedAgainst(git, [...git.version("HEAD").entries.keys(), ...git.version().entries.keys()], target);
  const isReset = rest?.[0] === "reset";
  const restore = [
    ...program,
    "restore",
    `--source=${isReset ? target : "HEAD"}`,
    "--staged",
    "--worktree",
    "--",
    ":/",
    sparing(git),
  ];
  // Without force, git refuses to switch where the other branch has changed the same records.
  const clashing = new Set(isReset ? [] : git.version(target).changedSince(git.version("HEAD")));
  return {
    files,
    fix: files.some((file) => clashing.has(file)) ? undefined : [restore, ...(rest ? [[...program, ...rest]] : [])],
  };
}

/** Whether one of git's paths names the store or a part of it, which shows that the store is meant. */
function namesStore(paths: readonly string[], cwd: string, store: string): boolean {
  return paths.some((name) => (name.startsWith(":") ? name !== ":/" : isInside(path.resolve(cwd, name), store)));
}

function lossByRestore(
  { program, args }: DiscardCommand,
  { source, paths }: Discarding & { type: "restore" },
  git: StoreInGit,
  cwd: string,
): Loss | undefined {
  const store = path.join(git.checkout.top, git.place);
  if (namesStore(paths, cwd, store) || !paths.some((name) => name === ":/" || isInside(store, path.resolve(cwd, name))))
    return undefined;
  return {
    files: changedAgainst(git, git.version(source).entries.keys(), source),
    fix: [[...program, ...args, sparing(git)]],
  };
}

/** git's own dry run tells what it would remove, and whether a fix spares the store. */
function lossByClean({ program, args: [, ...args] }: DiscardCommand, git: StoreInGit, cwd: string): Loss | undefined {
  const store = path.join(git.checkout.top, git.place);
  const removedWith = (more: readonly string[]): string[] => {
    const said = askGit(
      cwd,
      "clean",
      "--dry-run",
      ...more,
      ...args.filter((word) => word !== "--quiet").map((word) => word.replace(/^(-\w*)q/, "$1f")),
    );
    return [...(said ?? "").matchAll(/^Would remove (.*)$/gm)].flatMap(([, name = ""]) =>
      recordsUnder(path.resolve(cwd, name), store),
    );
  };
  if (
    namesStore(
      args.filter((word) => !word.startsWith("-")),
      cwd,
      store,
    )
  )
    return undefined;
  const files = removedWith([]).filter((file) => git.differs(file, "HEAD"));
  const excluding = ["-e", `/${escapeGlob(git.place)}`];
  return {
    files,
    fix:
      files.length > 0 && removedWith(excluding).length === 0
        ? [[...program, "clean", ...excluding, ...args]]
        : undefined,
  };
}

function lossByRemoval(
  { program, args }: DiscardCommand,
  paths: readonly string[],
  store: string,
  git: StoreInGit | undefined,
  cwd: string,
): Loss {
  const recordsAt = (name: string): string[] =>
    filesMatching(path.resolve(cwd, name)).flatMap((place) =>
      linkStatOf(place)?.isDirectory() ? recordsUnder(realPathOf(place), store) : [],
    );
  const lost = new Map(
    paths.map((name) => [name, recordsAt(name).filter((file) => git?.differs(file, "HEAD") ?? true)]),
  );
  const others = paths.filter((name) => lost.get(name)?.length === 0);
  const fix =
    others.length > 0 && !others.some((name) => /[*?]/.test(name))
      ? [[...program, ...args.filter((word) => !lost.get(word)?.length)]]
      : undefined;
  return { files: [...lost.values()].flat(), fix };
}

function lossBy(command: DiscardCommand, cwd: string, project: Project): Loss | undefined {
  const { discarding } = command;
  const [store, checkout] = [realPathOf(project.store), findCheckout(project.store)];
  const git = checkout && new StoreInGit(store, checkout);
  if (discarding?.type === "remove") return lossByRemoval(command, discarding.paths, store, git, cwd);
  if (discarding?.type === "remove-worktree") return undefined;
  if (!discarding || !git || git.isMerging || findCheckout(cwd)?.top !== checkout.top) return undefined;
  if (discarding.type === "clean") return lossByClean(command, git, cwd);
  return discarding.type === "reset"
    ? lossByReset(command, discarding, git)
    : lossByRestore(command, discarding, git, cwd);
}

/** The projects that the command may reach: the one at its folder, the session's, and those that rm names a part of. */
function projectsOf({ discarding }: DiscardCommand, cwd: string, sessionFolder: string): Project[] {
  const named =
    discarding?.type === "remove" ? discarding.paths.map((name) => path.dirname(path.resolve(cwd, name))) : [];
  return [...new Set([cwd, sessionFolder, ...named].flatMap((folder) => findRoot(folder) ?? []))].map(findProject);
}

function reasonFor(files: readonly string[]): string {
  return `this would throw away uncommitted changes to ${counted(files.length, "record")}: ${listed(files.map(subjectOfFile), MOST_NAMED)}.`;
}

function judgeWorktreeRemoval(
  { program, args }: DiscardCommand,
  shellFolder: string,
  { removed, remaining }: WorktreeRemoval,
): DiscardVerdict | undefined {
  const { project } = remaining;
  const view = new ProjectView(project, passiveSources(project, false));
  // Without the history, recover could not run.
  if (!view.config.keepsHistory) return undefined;
  const losses = removed
    .map(({ top }) => ({ top, files: recordsOnlyIn(top, view) }))
    .filter(({ files }) => files.length > 0);
  if (losses.length === 0) return undefined;
  const isShellInProject = realPathOf(findProject(shellFolder).store) === realPathOf(project.store);
  const spellFix = (guardProgram: string): string => {
    const recovery = losses.map(({ top }) => shellLine([guardProgram, "recover", "--worktree", top])).join(" && ");
    const inProject = isShellInProject ? recovery : `(${shellLine(["cd", project.base])} && ${recovery})`;
    return `${inProject} && ${shellLine([...program, ...args])}`;
  };
  const finding = {
    reason: reasonFor([...new Set(losses.flatMap(({ files }) => files))]),
    caution: `The fix first brings those changes into ${showName(project.base)}. To drop them on purpose, add --dismiss to its recover command.`,
  };
  return { ...judgeFindings("discard", [finding], view), project, spellFix };
}

export function judgeDiscard(
  command: DiscardCommand,
  shellFolder: string,
  sessionFolder: string,
): DiscardVerdict | undefined {
  const cwd = realPathOf(path.resolve(shellFolder, command.folder));
  const projects = projectsOf(command, cwd, sessionFolder);
  const removal = worktreeRemovalBy(command, cwd, projects);
  for (const project of projects) {
    if (removal?.removed.some(({ top }) => isInside(realPathOf(project.store), top))) continue;
    const { files = [], fix } = lossBy(command, cwd, project) ?? {};
    if (files.length === 0) continue;
    const onPurpose =
      command.discarding?.type === "remove"
        ? "To remove records on purpose, use store-cli delete or purge-events."
        : "To drop those changes on purpose, give git restore or git clean the store's own path.";
    const finding = {
      reason: reasonFor(files),
      caution: `${fix ? "" : "Commit the store's changes first. "}${onPurpose}`,
    };
    const view = new ProjectView(project, passiveSources(project, false));
    return { ...judgeFindings("discard", [finding], view), project, spellFix: () => fix?.map(shellLine).join(" && ") };
  }
  return removal && judgeWorktreeRemoval(command, shellFolder, removal);
}
