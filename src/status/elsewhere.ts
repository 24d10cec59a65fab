// Finds work that git holds somewhere other than in the user's worktree: in a stash, in a commit that no branch has, or
// in another worktree.

import { objectAt } from "../base/json.ts";
import { shellLine, showName } from "../base/text.ts";
import { recordNameOf } from "../forge/entities.ts";
import { type Checkout, commitOf, findCheckout, prefixOf } from "../git/checkout.ts";
import { type FileDiff, readDiffsIfAny, withContentsOf } from "../git/diffs.ts";
import { readHeadMoves } from "../git/reflog.ts";
import { askGit, listStashes, runGit, shortCommitId } from "../git/run.ts";
import { openCommittedFolder, readObjectsIfThere } from "../git/tree.ts";
import { recordArguments, subjectsOfFiles } from "../report/changes.ts";
import { areAlike } from "../store/identity.ts";
import { type Content, type FileChange, recordIn, statusIn } from "../store/source.ts";
import { rulesBrokenBy } from "../timeline/edits.ts";
import { readPresent } from "../timeline/gaps.ts";
import { lacksApprovals, machineFor } from "./misdeeds.ts";
import { type Advice, daysSince, type Need, pathForGit } from "./need.ts";
import type { Survey } from "./survey.ts";
import { inWorktree, type LiveWorktree, worktreeName } from "./worktrees.ts";

export class WorkElsewhere {
  readonly #own: LiveWorktree;
  readonly #surveys: readonly Survey[];
  readonly #checkout: Checkout;
  readonly #prefix: string;

  /** The first of `surveys` is that of the user's own worktree. */
  constructor(own: LiveWorktree, checkout: Checkout, surveys: readonly Survey[]) {
    this.#own = own;
    this.#surveys = surveys;
    this.#checkout = checkout;
    this.#prefix = prefixOf(checkout, own.view.project.store);
  }

  #git(...args: string[]): string | undefined {
    return askGit(this.#checkout.top, ...args);
  }

  #here(file: string): Content {
    return readPresent(this.#own.view.project.store, file);
  }

  /** Whether a version has a later status than another, or the same status and more summaries, or is the only one. */
  #isFurther(file: string, version: Content, other: Content = this.#here(file)): boolean {
    const [status, otherStatus] = [statusIn(version), statusIn(other)];
    if (status === undefined || otherStatus === undefined) return status !== undefined && !other;
    const phasesIn = (content: Content): string[] => Object.keys(objectAt(recordIn(content), ["summaries"]));
    if (status === otherStatus) return phasesIn(version).some((phase) => !phasesIn(other).includes(phase));
    const machine = machineFor(file, this.#own.view);
    const hasSetOut = otherStatus === machine?.states[0] && status !== "abandoned";
    return hasSetOut || machine?.isPast(status, otherStatus) === true;
  }

  /** Whether a change from `time` is good work that the user's worktree lacks, and has not begun again since. */
  #isMissed(change: FileChange, time: number): boolean {
    const { file, before, after } = change;
    const { view } = this.#own;
    if (!recordNameOf(file) || !this.#isFurther(file, after) || (before && !this.#isFurther(file, after, before)))
      return false;
    const newest = this.#surveys[0]?.newest.get(file)?.closing;
    // git keeps whole seconds.
    if (newest && newest.time > time + 1000 && !newest.undoes && statusIn(before) !== statusIn(this.#here(file)))
      return false;
    const wasWrittenByCalls = this.#surveys.some((survey) => survey.newest.has(file));
    return !lacksApprovals(file, after, view) && (wasWrittenByCalls || rulesBrokenBy(change, view).length === 0);
  }

  /** What each of the commits did to the store. An item of `pairs` is a commit, perhaps with the one to compare it to. */
  #changesIn(pairs: readonly string[]): (FileChange & FileDiff)[] {
    if (pairs.length === 0) return [];
    const { top } = this.#checkout;
    const diffs = readDiffsIfAny(top, ["diff-tree", "--stdin"], this.#prefix, `${pairs.join("\n")}\n`);
    return withContentsOf(
      top,
      diffs.filter(({ file }) => recordNameOf(file)),
    );
  }

  #need(files: string[], state: string, time: number, identity: unknown, advice: Advice): Need[] {
    if (files.length === 0) return [];
    const problem = `${subjectsOfFiles(files)} ${files.length > 1 ? "are" : "is"} ${state}`;
    return [{ topic: "elsewhere", files, worktree: this.#own, time, problem, identity, ...advice }];
  }

  /** `since` is when the watch began. */
  heldByGit(since: number): Need[] {
    return [...this.#inStashes(since), ...this.#inDroppedCommits(since), ...this.#withoutTheirCode()];
  }

  /** The oldest stash comes first, because popping a stash renumbers the older ones. */
  #inStashes(since: number): Need[] {
    const needs = listStashes(this.#checkout.top).flatMap(({ commit, second, parents }, index) => {
      const [base, _index, ...untracked] = parents;
      const time = second * 1000;
      const changes = time + 1000 > since ? this.#changesIn([`${commit} ${base}`, ...untracked]) : [];
      const files = changes.filter((change) => this.#isMissed(change, time)).map(({ file }) => file);
      const command = shellLine(["git", "stash", "pop", `stash@{${index}}`]);
      return this.#need(files, "further along in a stash", time, ["stash", commit], {
        action: "Bring all of that stash back",
        command,
      });
    });
    return needs.reverse();
  }

  /** git refuses to merge into a file that has uncommitted changes, so those are committed first. */
  #mergeAdvice(commit: string): Advice {
    const incoming = readDiffsIfAny(this.#checkout.top, ["diff", `HEAD...${commit}`], this.#prefix);
    const uncommitted = this.#surveys[0]?.timelines.uncommitted;
    const inTheWay = incoming.map(({ file }) => file).filter((file) => uncommitted?.has(file));
    const paths = inTheWay.map((file) => pathForGit(this.#own, file));
    const keep = [
      ["git", "add", "--", ...paths],
      ["git", "commit", "-m", "Keep the store's changes", "--", ...paths],
    ];
    const merge = ["git", "merge", "--no-edit", shortCommitId(commit)];
    return {
      action: "Merge its commits",
      command: [...(paths.length > 0 ? keep : []), merge].map(shellLine).join(" && "),
    };
  }

  #inDroppedCommits(since: number): Need[] {
    const moves = readHeadMoves(this.#own.history.reflog, this.#checkout);
    const made = moves.filter(({ isCommit, second }) => isCommit && (second + 1) * 1000 > since);
    const input = `${made.map(({ commit }) => commit).join("\n")}\n`;
    const listing = runGit(this.#checkout.top, ["rev-list", "--ignore-missing", "--stdin", "--not", "--all"], input);
    const unheld = new Set(listing.stdout.toString().split("\n"));
    const dropped = made.filter(({ commit }) => unheld.has(commit));
    const timeOf = (id: string): number => (dropped.find(({ commit }) => commit === id)?.second ?? 0) * 1000;
    const missed = this.#changesIn(dropped.map(({ commit }) => commit)).filter((change) =>
      this.#isMissed(change, timeOf(change.heading)),
    );
    if (missed.length === 0) return [];
    // A rebase or an amend drops a commit too, and leaves its work on a branch.
    const tips = this.#git("for-each-ref", "--format=%(objectname)", "refs/heads", "refs/remotes")?.split("\n") ?? [];
    const namesOf = (file: string): string[] => tips.map((tip) => `${tip}:${this.#prefix}${file}`);
    const onBranches = readObjectsIfThere(
      this.#checkout.top,
      missed.flatMap(({ file }) => namesOf(file)),
    );
    const isOnBranch = ({ file, after }: FileChange): boolean =>
      namesOf(file).some((name) => onBranches.has(name) && !this.#isFurther(file, after, onBranches.get(name)));
    const newestByFile = new Map(
      missed.filter((change) => !isOnBranch(change)).map(({ file, heading }) => [file, heading]),
    );
    return [...new Set(newestByFile.values())].flatMap((commit) => {
      const files = [...newestByFile.keys()].filter((file) => newestByFile.get(file) === commit);
      const state = `further along in commit ${shortCommitId(commit)}, which no branch has`;
      return this.#need(files, state, timeOf(commit), ["commit", commit], this.#mergeAdvice(commit));
    });
  }

  /** Whether HEAD lacks some of a commit's work. A squash or a cherry-pick brings the work without the commit. */
  #isUnmerged(commit: string): boolean {
    const base = this.#git("merge-base", "--end-of-options", "HEAD", commit);
    if (!base || !/^\+/m.test(this.#git("cherry", "HEAD", commit) ?? "")) return false;
    const diffsOf = (...args: string[]): FileDiff[] => readDiffsIfAny(this.#checkout.top, args, "");
    const merged = new Set(
      diffsOf("log", "--full-history", "--format=", `${base}..HEAD`).map(({ newBlob }) => newBlob),
    );
    const changed = diffsOf("diff-tree", base, commit);
    const code = changed.filter(({ file }) => !file.startsWith(this.#prefix));
    return (code.length > 0 ? code : changed).some(({ newBlob }) => newBlob && !merged.has(newBlob));
  }

  /** The records that `recover` brought from a worktree whose commits have not come too. */
  #withoutTheirCode(): Need[] {
    const recoveries =
      this.#surveys[0]?.timelines.entries.filter(({ closing }) => closing.settled || closing.undoes) ?? [];
    const undone = new Set(recoveries.map(({ closing }) => closing.undoes?.entry));
    return recoveries.flatMap(({ closing: { entry, settled = [], time }, changes }) => {
      const marks = settled.filter(({ file }) => recordNameOf(file) && changes.some((change) => change.file === file));
      const commits = new Set(undone.has(entry) ? [] : marks.flatMap(({ commit }) => commit ?? []));
      return [...commits]
        .filter((commit) => this.#isUnmerged(commit))
        .flatMap((commit) => {
          const brought = marks.filter((mark) => mark.commit === commit);
          const state = `here from worktree ${worktreeName(brought[0]?.worktree ?? "")}, whose commits have not been merged`;
          return this.#need(
            [...new Set(brought.map(({ file }) => file))],
            state,
            time,
            ["commit", commit],
            this.#mergeAdvice(commit),
          );
        });
    });
  }

  /** The records that another worktree has worked on, and whose state there has not come to the user's own. */
  unmergedIn({ worktree, newest, timelines }: Survey): string[] {
    const { store } = worktree.history;
    const checkout = findCheckout(store);
    const files = [...new Set([...newest.keys(), ...timelines.editedFiles])].filter(recordNameOf);
    if (!checkout || files.length === 0) return [];
    const base = this.#git("merge-base", "HEAD", commitOf(checkout) ?? "HEAD");
    const shared = openCommittedFolder(this.#own.view.project.store, base);
    shared.fetch(files);
    return files.filter((file) => {
      const [theirs, ours] = [readPresent(store, file), this.#here(file)];
      const differsFrom = (other: Content): boolean =>
        statusIn(theirs) !== statusIn(other) || this.#isFurther(file, theirs, other);
      const isBehind =
        statusIn(theirs) !== statusIn(ours) &&
        ours &&
        this.#isFurther(file, ours, theirs) &&
        areAlike(file, ours, theirs);
      return theirs && differsFrom(shared.read(file)) && differsFrom(ours) && !isBehind;
    });
  }

  /** `files` come from `unmergedIn`. A worktree is idle if it has had no entry and no commit for a day. */
  inIdleWorktree({ worktree, timelines }: Survey, files: readonly string[]): Need[] {
    const { store, reflog, worktree: top } = worktree.history;
    const lastMove = readHeadMoves(reflog, findCheckout(store)).at(-1);
    const time = Math.max(timelines.entries[0]?.closing.time ?? 0, lastMove?.isCommit ? lastMove.second * 1000 : 0);
    if (!lastMove || daysSince(time) < 1) return [];
    const merge = this.#isUnmerged(lastMove.commit) ? this.#mergeAdvice(lastMove.commit).command : undefined;
    return files.flatMap((file) => {
      const theirs = readPresent(store, file);
      if (!this.#isFurther(file, theirs)) return [];
      const recover = shellLine(["store-guard", "recover", "--worktree", top, ...recordArguments(file)]);
      const command = [merge ?? [], timelines.uncommitted.has(file) || !merge ? recover : []].flat().join(" && ");
      const action = merge ? "Merge that worktree's commits, and bring the record here" : "Bring it here";
      const state = `${showName(statusIn(theirs) ?? "")}${inWorktree(worktree)}, which nobody has merged`;
      return this.#need([file], state, time, ["worktree", top, statusIn(theirs)], { action, command });
    });
  }
}
