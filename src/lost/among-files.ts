// Tells which of a few files have lost work. The message for a blocked change asks this, so that it can advise
// `recover`. A block must be quick, so the full search, which starts git, is made only for files whose history has a
// gap.

import { ProjectView } from "../check/project-view.ts";
import { type WorktreeHistory, worktreeHistories } from "../history/git-links.ts";
import { encodedEntries, historyOf } from "../history/read.ts";
import { filesWithGaps } from "./recorded.ts";
import { readPresent } from "./store-files.ts";
import { filesToRecover } from "./timed-search.ts";

/** Those of the files that have a gap in this worktree's history, or in that of a removed worktree. */
function withGaps(view: ProjectView, files: ReadonlySet<string>): Set<string> {
  const [own, ...others] = worktreeHistories(view.project);
  const histories = [own as WorktreeHistory, ...others.filter(({ removedAt }) => removedAt !== undefined)];
  const search = {
    wants: (file: string): boolean => files.has(file),
    contentNow: (file: string): Buffer | undefined => readPresent(view.project.store, file),
    isCreatedOverTracked: (): boolean => false,
  };
  return new Set(
    histories.flatMap(({ store, folder }) => [
      ...filesWithGaps(encodedEntries({ ...historyOf(view), store, folder, onlyAbout: files }), search),
    ]),
  );
}

/** Those of the files that `store-guard recover` would change. */
export function filesWithLostWork({ project, sources }: ProjectView, files: ReadonlySet<string>): string[] {
  // A view of its own keeps the notices about the history out of the caller's message.
  const view = new ProjectView(project, sources);
  const candidates = withGaps(view, files);
  return candidates.size > 0 ? filesToRecover(view, candidates) : [];
}
