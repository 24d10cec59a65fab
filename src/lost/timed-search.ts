// The full search for lost work, with a time limit, for the message of a blocked change. Few blocks get this far, so
// the build makes this file a bundle of its own, which loads only when it is called.

import type { ProjectView } from "../check/project-view.ts";
import { withGitTimeLimit } from "../git/run.ts";
import { findLostWork } from "./find.ts";

/** An agent gives its hook ten seconds, and runs the command if no denial has come by then. */
const MOST_GIT_MS = 3000;

/** Those of the files that `store-guard recover` would change. Throws a Failure where git takes too long. */
export function filesToRecover(view: ProjectView, files: ReadonlySet<string>): string[] {
  const { changes } = withGitTimeLimit(MOST_GIT_MS, () => findLostWork(view, { files }));
  return changes.map(({ file }) => file);
}
