// Tells which of a few files have lost work. A block asks this, so it starts git only for a file with a gap.

import { ProjectView } from "../check/project-view.ts";
import { withGitTimeLimit } from "../git/run.ts";
import { worktreeHistories } from "../history/git-links.ts";
import { historyOf } from "../history/read.ts";
import { findLostWork } from "./find.ts";
import { filesWithGaps } from "./recorded.ts";
import { readPresent } from "./store-files.ts";

/** An agent gives its hook ten seconds, and runs the command if no denial has come by then. */
const MOST_GIT_MS = 3000;

function withGaps(view: ProjectView, files: ReadonlySet<string>): Set<string> {
  const histories = worktreeHistories(view.project).filter(({ removedAt }, at) => at === 0 || removedAt !== undefined);
  const search = {
    wants: (file: string): boolean => files.has(file),
    contentNow: (file: string): Buffer | undefined => readPresent(view.project.store, file),
    isCreatedOverTracked: (): boolean => false,
  };
  return new Set(
    histories.flatMap(({ store, folder }) => [
      ...filesWithGaps({ ...historyOf(view), store, folder, onlyAbout: files }, search),
    ]),
  );
}

/** Those of the files that `store-guard recover` would change. */
export function filesWithLostWork({ project, sources }: ProjectView, files: ReadonlySet<string>): string[] {
  // A view of its own keeps the notices about the history out of the caller's message.
  const view = new ProjectView(project, sources);
  const candidates = withGaps(view, files);
  if (candidates.size === 0) return [];
  const { changes } = withGitTimeLimit(MOST_GIT_MS, () => findLostWork(view, { files: candidates }));
  return changes.map(({ file }) => file);
}
